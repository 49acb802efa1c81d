"""A transcript as a document: paragraphs in a centred column, with their times in the margin."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlockFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QTextEdit

from app.transcript import Segment, clock, ends_sentence
from ui import theme
from ui.widgets.controls import Button
from ui.widgets.layout import COLUMN_WIDTH

GUTTER = 64
PARAGRAPH_PAUSE_SECONDS = 1.5
PARAGRAPH_CHARACTERS = 260  # The sentence that passes this length ends its paragraph.
LINGER_SECONDS = 0.5  # A word stays tinted this long into a pause.


class _Placed(NamedTuple):
    start_seconds: float
    end_seconds: float
    first: int  # Positions in the document.
    last: int


class Document(QTextEdit):
    """Times are painted, not written, so that selecting and copying yields only what was said."""

    play_from = Signal(float)
    play_toggled = Signal()

    def __init__(self) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, tabChangesFocus=True)
        self.setAccessibleName("Transcript")
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.setMouseTracking(True)
        self.setCursorWidth(0)  # A caret invites typing, so it shows only once the keys move it.
        self._segments: Sequence[Segment] = ()
        self._shown = 0
        self._words: list[_Placed] = []
        self._paragraph_seconds: list[float] = []
        self._spoken: _Placed | None = None
        self._hovered: float | None = None
        self._following = True
        self.back = Button("Back to the spoken word", self.follow, "follow")
        self.back.setParent(self)
        self.back.hide()
        self.verticalScrollBar().actionTriggered.connect(self._yield_to_reader)

    def show_segments(self, segments: Sequence[Segment]) -> None:
        """Given the same list again, only what it has gained is added."""
        if segments is not self._segments:
            self._segments, self._shown, self._words, self._paragraph_seconds = segments, 0, [], []
            self.mark_spoken(None)
            self.clear()
            margins = self.document().rootFrame().frameFormat()
            margins.setTopMargin(24)
            margins.setBottomMargin(40)
            margins.setLeftMargin(GUTTER)
            self.document().rootFrame().setFrameFormat(margins)
        cursor = QTextCursor(self.document())
        cursor.movePosition(QTextCursor.MoveOperation.End)
        reading_at = self.textCursor().position()
        was_at_end = reading_at == cursor.position() and not self.textCursor().hasSelection()
        cursor.beginEditBlock()
        for segment in segments[self._shown :]:
            self._append(cursor, segment)
        cursor.endEditBlock()
        self._shown = len(segments)
        if was_at_end and cursor.position() != reading_at:  # The new text has pushed the caret along.
            scrolled = self.verticalScrollBar().value()
            cursor.setPosition(reading_at)
            self.setTextCursor(cursor)
            self.verticalScrollBar().setValue(scrolled)

    def mark_spoken(self, seconds: float | None) -> None:
        """Tint the word at this moment, and keep it in view unless the reader has gone elsewhere."""
        index = (
            -1 if seconds is None else bisect_right(self._words, seconds, key=lambda w: w.start_seconds) - 1
        )
        spoken = self._words[index] if index >= 0 else None
        if spoken and seconds and seconds > spoken.end_seconds + LINGER_SECONDS:
            spoken = None
        if seconds is None:
            self._following = True
            self.back.hide()
        if spoken != self._spoken:
            self._spoken = spoken
            self._tint()
            if self._following:
                self.follow()

    def follow(self) -> None:
        self._following = True
        self.back.hide()
        if self._spoken:
            top, height = self.cursorRect(self._cursor_at(self._spoken.first)).top(), self.viewport().height()
            if not 0 <= top <= height - 80:
                self.verticalScrollBar().setValue(self.verticalScrollBar().value() + top - height // 4)

    def timestamps(self) -> Iterator[tuple[QRect, float]]:
        """Those in view, with the places where they are drawn."""
        block = self.cursorForPosition(QPoint(GUTTER, 0)).block()
        while block.isValid() and block.blockNumber() < len(self._paragraph_seconds):
            line = self.cursorRect(QTextCursor(block))
            if line.top() > self.viewport().height():
                return
            yield (
                QRect(0, line.top() + 1, GUTTER - 16, line.height()),
                self._paragraph_seconds[block.blockNumber()],
            )
            block = block.next()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        font = self.font()
        font.setPixelSize(12)
        font.setFeature(QFont.Tag("tnum"), 1)
        with QPainter(self.viewport()) as painter:
            painter.setFont(font)
            for area, seconds in self.timestamps():
                painter.setPen(theme.colour("accent" if seconds == self._hovered else "secondary"))
                painter.drawText(
                    area, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, clock(seconds)
                )

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(16, (self.width() - COLUMN_WIDTH) // 2)
        right = side - self.verticalScrollBar().sizeHint().width() * self.verticalScrollBar().isVisible()
        self.setViewportMargins(side, 0, right, 0)
        self.back.adjustSize()
        self.back.move((self.width() - self.back.width()) // 2, self.height() - self.back.height() - 14)
        super().resizeEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.extraSelections():
            self._tint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (hovered := self._timestamp_at(event)) != self._hovered:
            self._hovered = hovered
            self.viewport().update()
        shapes = Qt.CursorShape
        self.viewport().setCursor(shapes.IBeamCursor if hovered is None else shapes.PointingHandCursor)
        super().mouseMoveEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        seconds = self._timestamp_at(event)
        if seconds is not None and event.button() == Qt.MouseButton.LeftButton:
            self._play(seconds)
        else:
            super().mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self.play_toggled.emit()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self._words:
            index = bisect_right(self._words, self.textCursor().position(), key=lambda word: word.first)
            self._play(self._words[max(0, index - 1)].start_seconds)
        else:
            before = self.textCursor().position()
            super().keyPressEvent(event)
            if self.textCursor().position() != before:
                self.setCursorWidth(1)
                self._yield_to_reader()

    def _append(self, cursor: QTextCursor, segment: Segment) -> None:
        last_word = cursor.block().text().rpartition(" ")[2]
        opens_paragraph = (
            not self._words
            or segment.start - self._words[-1].end_seconds > PARAGRAPH_PAUSE_SECONDS
            or cursor.positionInBlock() > PARAGRAPH_CHARACTERS * (1 if ends_sentence(last_word) else 3)
        )
        if opens_paragraph:
            spacing = QTextBlockFormat()
            spacing.setLineHeight(138, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
            spacing.setBottomMargin(14)
            if self._words:
                cursor.insertBlock(spacing)
            else:
                cursor.setBlockFormat(spacing)
            self._paragraph_seconds.append(segment.start)
        for word in segment.words:
            if word.text[:1].isspace() and not cursor.atBlockStart():
                cursor.insertText(" ")
            first = cursor.position()
            cursor.insertText(
                " ".join(word.text.split())
            )  # A line break would start a paragraph with no time.
            self._words.append(_Placed(word.start, word.end, first, cursor.position()))

    def _tint(self) -> None:
        selections = []
        if self._spoken:
            selection = QTextEdit.ExtraSelection()
            selection.cursor = self._cursor_at(self._spoken.first)
            selection.cursor.setPosition(self._spoken.last, QTextCursor.MoveMode.KeepAnchor)
            selection.format.setBackground(theme.colour("tint"))
            selections.append(selection)
        self.setExtraSelections(selections)

    def _cursor_at(self, position: int) -> QTextCursor:
        cursor = QTextCursor(self.document())
        cursor.setPosition(position)
        return cursor

    def _timestamp_at(self, event: QMouseEvent) -> float | None:
        point = event.position().toPoint()
        return next(
            (at for area, at in self.timestamps() if area.adjusted(0, -4, 8, 4).contains(point)), None
        )

    def _play(self, seconds: float) -> None:
        self.play_from.emit(seconds)
        self.follow()

    def _yield_to_reader(self) -> None:
        if self._spoken:
            self._following = False
            self.back.show()
