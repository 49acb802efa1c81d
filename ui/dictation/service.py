"""The adapter between dictation and Qt. It loads nothing until it is used."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from app.base.events import Event, Notice
from app.models.catalogue import Kind
from app.transcription import vocabulary
from app.transcription.recognition import Recognition
from engine.errors import Cancelled, SaysoError
from ui import preferences
from ui.jobs import Errand, Jobs, signal_from_thread
from ui.models import menus
from ui.transcribe.levels import use_remembered_channel
from ui.transcribe.vocabulary import KEY as VOCABULARY

if TYPE_CHECKING:
    from app.dictation.resident import Resident
    from ui.dictation.indicator import Indicator

STAYS, MODEL, LANGUAGE = "dictation/stays", "dictation/model", "dictation/language"
EXPIRY_MS = 3_600_000


def recognition() -> Recognition:
    """What to dictate with: the model that was picked, or else the best that can be had without asking."""
    hints, replacements = vocabulary.parse(preferences.recall(VOCABULARY))
    model = preferences.recall(MODEL) or menus.chosen(Kind.RECOGNISER)
    language = preferences.recall(LANGUAGE) or None
    asked = Recognition(model, language, hotwords=hints, replacements=replacements, remembered=True)
    return asked.pinned(live=True, asks_first=True)


class Service(QObject):
    changed = Signal()
    noticed = Signal(Notice)
    _reported = Signal(Event)

    @classmethod
    def of(cls, jobs: Jobs) -> Service:
        """The one that uses this scheduler."""
        return jobs.findChild(cls) or cls(jobs)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.stays = False  # It has the keys and a warm model, and outlives the window.
        self.resident: Resident | None = None  # Once it has been opened.
        self.indicator: Indicator | None = None
        self._scheduler = jobs.scheduler
        self._opening, self._staying = threading.Lock(), threading.Lock()
        self._closed = False
        self._reported.connect(self._take_in, Qt.ConnectionType.QueuedConnection)
        for signal in (preferences.announcer.settings_changed, menus.announcer.changed):
            signal.connect(self.follow_settings)
        self._expiry = QTimer(self, interval=EXPIRY_MS)
        self._expiry.timeout.connect(self.expire)
        self._expiry.start()

    def opened(self) -> Resident:
        """Connect to the desktop if that is yet to be done. Not for the window's thread."""
        from app.dictation import desktops
        from app.dictation.resident import Resident

        with self._opening:
            if self._closed:
                raise Cancelled("Sayso is quitting.")
            if self.resident is None:
                desktop = desktops.open_desktop()
                self.resident = Resident(
                    self._scheduler, desktop, recognition, self._report, use_remembered_channel
                )
            return self.resident

    def do(self, work: Callable[[Resident], object], done: Callable[[], object] = lambda: None) -> None:
        """Do something off the window's thread, show any trouble, and then call `done` on that thread."""
        self._run(lambda: work(self.opened()), done)

    def tell(self, verb: str) -> None:
        def carry_out(resident: Resident) -> None:
            with suppress(SaysoError):  # It has reported that itself.
                resident.carry_out(verb)

        self.do(carry_out)

    def stay(self, stays: bool) -> None:
        self.stays = stays
        self.changed.emit()
        self.do(self.get_ready)

    def get_ready(self, resident: Resident, again: bool = False) -> str:
        with self._staying:
            return resident.stay(self.stays, again)

    def follow_settings(self) -> None:
        if self.stays:
            self.do(self.get_ready)
        self.expire()

    def expire(self) -> None:
        """Erase the dictations that are past their time."""

        def expire() -> None:
            from app.dictation import history

            with self._opening:
                (self.resident.dictation if self.resident else history).expire()

        self._run(expire)

    def say(self, notice: Notice) -> None:
        self._take_in(notice)

    def close(self) -> None:
        with self._opening:
            self._closed = True
            resident, self.resident = self.resident, None
        if resident:
            if self.indicator:
                self.indicator.shut_down()
            resident.close()

    def _run(self, work: Callable[[], object], done: Callable[[], object] = lambda: None) -> None:
        def end(error: SaysoError | None) -> None:
            errand.deleteLater()
            if error and not isinstance(error, Cancelled):
                self.say(Notice(error.cause, True, error.remedy))
            if not self._closed:
                done()

        if not self._closed:
            errand = Errand(self)
            errand.ended.connect(end)
            errand.start(work, daemon=True)

    def _report(self, event: Event) -> None:
        signal_from_thread(lambda: self._reported.emit(event))

    def _take_in(self, event: Event) -> None:
        from ui.dictation.indicator import Indicator

        if self.resident:
            self.indicator = self.indicator or Indicator(self.resident)
            self.indicator.follow(event if isinstance(event, Notice) else None)
        if isinstance(event, Notice):
            self.noticed.emit(event)
        self.changed.emit()
