"""All that the window knows of a panel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from ui.jobs import Jobs


@dataclass(frozen=True)
class Item:
    """Something for the sidebar's list of recent work."""

    title: str
    when: float  # Seconds since the epoch.
    show: Callable[[], object] = field(compare=False)
    state: str = ""  # Shown after the time, such as "Not transcribed".
    current: bool = False  # Its panel is showing it.


class Panel(QWidget):
    title: ClassVar[str]
    icon: ClassVar[str]

    items_changed = Signal()
    wanted = Signal()  # Asks the window to bring this panel to the front.

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.jobs = jobs
        self.commands: list[QAction] = []  # The panel's menu.
        self._front_keys: dict[QAction, QKeySequence] = {}
        self.setAccessibleName(self.title)

    def command(self, name: str, keys: str, action: Callable[[], object], anywhere: bool = False) -> QAction:
        """Its keys work while this panel is in front; or from `anywhere`, bringing it to the front."""
        command = QAction(name, self)
        if anywhere:
            command.setShortcut(QKeySequence(keys))
        else:
            self._front_keys[command] = QKeySequence(keys)
        command.triggered.connect(self.wanted)
        command.triggered.connect(lambda: action())
        self.commands.append(command)
        return command

    def set_in_front(self, in_front: bool) -> None:
        """Panels may share keys, and Qt ignores a key that two commands hold at once."""
        for command, keys in self._front_keys.items():
            command.setShortcut(keys if in_front else QKeySequence())

    def enter(self) -> None:
        """The user chose this panel in the sidebar."""

    def items(self) -> list[Item]:
        return []

    def drop_hint(self, paths: list[Path]) -> str | None:
        """What dropping these files would do; None if this panel does not take them."""
        return None

    def open_files(self, paths: list[Path]) -> None:
        """Only called with files for which there is a `drop_hint`."""

    def shut_down(self) -> None:
        """The window is closing: release devices, and keep whatever must not be lost."""
