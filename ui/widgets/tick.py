"""A box to tick."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox

from ui import theme

SIZE = 18


class Tick(QCheckBox):
    """Qt's own box has no outline on a dark page."""

    def __init__(self, name: str) -> None:
        super().__init__(name.replace("&", "&&"))
        self.setProperty("kind", "tick")
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        top, ticked = (self.height() - SIZE) // 2, self.isChecked()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme.colour("text" if self.hasFocus() else "accent" if ticked else "secondary"))
            painter.setBrush(theme.colour("accent" if ticked else "raised"))
            painter.drawRoundedRect(QRectF(0.5, top + 0.5, SIZE - 1, SIZE - 1), 4, 4)
            if ticked:
                painter.drawPixmap(0, top, theme.picture("check", "on_accent", SIZE, self.devicePixelRatio()))
