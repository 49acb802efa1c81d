"""The sidebar: the panels, the running jobs and recent work."""

import time
from datetime import date

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from ui import theme
from ui.jobs import Jobs, Task
from ui.panel import Item, Panel
from ui.widgets.controls import Button, Label, Picture
from ui.widgets.layout import HEADER_HEIGHT, STRETCH, column, frame, row
from ui.widgets.progress import TaskProgress

WIDTH = 288
JOBS_SHOWN = 3
_DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole


def relative_time(when: float, now: float) -> str:
    minutes = int(now - when) // 60
    day, today = date.fromtimestamp(when), date.fromtimestamp(now)
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "Just now"
    if day == today:
        return f"{minutes // 60} h ago"
    if (today - day).days == 1:
        return "Yesterday"
    return f"{day.day} {day:%b}" if day.year == today.year else f"{day.day} {day:%b %Y}"


class _NameOverTime(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, 52)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        lit = option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_MouseOver)
        focused = option.state & QStyle.StateFlag.State_HasFocus
        painter.setPen(theme.colour("accent") if focused else Qt.GlobalColor.transparent)
        painter.setBrush(theme.colour("hover") if lit else Qt.GlobalColor.transparent)
        painter.drawRoundedRect(option.rect.toRectF().adjusted(0.5, 1.5, -0.5, -1.5), 8, 8)
        area = option.rect.adjusted(11, 8, -11, -8)
        font = QFont(option.font)
        for text, ink, size, edge in (
            (index.data(), "text", 14, Qt.AlignmentFlag.AlignTop),
            (index.data(_DETAIL), "secondary", 12, Qt.AlignmentFlag.AlignBottom),
        ):
            font.setPixelSize(size)
            painter.setFont(font)
            painter.setPen(theme.colour(ink))
            painter.drawText(
                area, edge, QFontMetrics(font).elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            )
        painter.restore()


class Sidebar(QFrame):
    chosen = Signal(Panel)

    def __init__(self, panels: list[Panel], jobs: Jobs) -> None:
        super().__init__()
        self.setProperty("kind", "sidebar")
        self.setFixedWidth(WIDTH)
        self._items: list[Item] = []
        self._tasks: list[Task] = []
        self._front = panels[0]
        self.places = {panel: self._place(panel, number) for number, panel in enumerate(panels, 1)}

        self._task_rows = [TaskProgress(compact=True) for _ in range(JOBS_SHOWN)]
        self._working_heading = _heading("Working")
        self._working = frame(column(self._working_heading, *self._task_rows, gap=2))
        self._working.hide()
        jobs.submitted.connect(self._add_task)

        self.recent = QListWidget()
        self.recent.setMouseTracking(True)
        self.recent.setUniformItemSizes(True)
        self.recent.setAccessibleName("Recent")
        self.recent.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.recent.setItemDelegate(_NameOverTime(self.recent))
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.clicked.connect(self._open)
        self.recent.activated.connect(self._open)
        self._nothing_yet = Label("Recordings and files will appear here.", "caption")
        self._nothing_yet.setContentsMargins(11, 2, 0, 0)

        brand = frame(row(Picture("sayso", 24), Label("Sayso", "title"), STRETCH, margins=(8, 0, 0, 0)))
        brand.setFixedHeight(HEADER_HEIGHT)
        parts = (
            brand,
            *self.places.values(),
            self._working,
            _heading("Recent"),
            self._nothing_yet,
            self.recent,
        )
        self.setLayout(column(*parts, gap=2, margins=(12, 0, 12, 12), grow=self.recent))
        ageing = QTimer(self, interval=30_000)
        ageing.timeout.connect(self._list_items)
        ageing.start()

    def mark(self, front: Panel) -> None:
        self._front = front
        for panel, place in self.places.items():
            place.setChecked(panel is front)
        self._list_items()

    def _place(self, panel: Panel, number: int) -> Button:
        button = Button(panel.title, lambda: self.chosen.emit(panel), panel.icon, "place", f"Ctrl+{number}")
        button.setCheckable(True)
        panel.items_changed.connect(self._list_items)
        return button

    def _list_items(self) -> None:
        listed = [(item, panel) for panel in self.places for item in panel.items()]
        listed.sort(key=lambda pair: pair[0].when, reverse=True)
        self._items = [item for item, _ in listed]
        # Rows are reused, so that the list keeps its scroll position and the keyboard its place.
        while self.recent.count() > len(listed):
            self.recent.takeItem(0)
        while self.recent.count() < len(listed):
            self.recent.addItem(QListWidgetItem())
        for index, (item, panel) in enumerate(listed):
            entry = self.recent.item(index)
            entry.setText(" ".join(item.title.split()))
            entry.setData(
                _DETAIL, " · ".join(filter(None, (relative_time(item.when, time.time()), item.state)))
            )
            entry.setSelected(item.current and panel is self._front)
        self._nothing_yet.setVisible(not listed)

    def _open(self, index: QModelIndex) -> None:
        self._items[index.row()].show()

    def _add_task(self, task: Task) -> None:
        self._tasks.append(task)
        task.ended.connect(self._list_tasks)
        self._list_tasks()

    def _list_tasks(self) -> None:
        self._tasks = [task for task in self._tasks if task.running]
        for index, task_row in enumerate(self._task_rows):
            task_row.follow(self._tasks[index] if index < len(self._tasks) else None)
        count = len(self._tasks)
        self._working_heading.setText(f"Working · {count} jobs" if count > 1 else "Working")
        self._working.setVisible(count > 0)


def _heading(text: str) -> Label:
    label = Label(text, "caption")
    label.setContentsMargins(11, 22, 0, 6)
    return label
