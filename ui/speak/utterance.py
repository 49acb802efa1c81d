"""One text being turned into sound."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from app.events import Notice, Progress, Sound
from app.take import Take
from engine.errors import SaysoError
from ui.jobs import Jobs

if TYPE_CHECKING:
    from app.voices.choice import VoiceChoice

TITLE_CHARACTERS = 60


class Utterance(QObject):
    began = Signal()  # The first sound exists.
    grew = Signal()
    remarked = Signal(str)
    ended = Signal(object)  # None, or a `SaysoError`.

    def __init__(self, jobs: Jobs, text: str, choice: "VoiceChoice") -> None:
        from app.speak import SpeakJob
        from app.worker.speaking import Speaking

        super().__init__()
        self.title = " ".join(text.lstrip()[:TITLE_CHARACTERS].split())
        self.when = time.time()
        self.take = Take()
        self.whole = False  # The take reaches the end of the text.
        self.task = jobs.submit(Speaking(SpeakJob(text, choice)), self.title)
        self.task.reported.connect(self._take)
        self.task.ended.connect(self._end)

    def _take(self, event: object) -> None:
        if isinstance(event, Notice):
            self.remarked.emit(event.text)
        elif isinstance(event, Sound):
            first = not self.take.seconds
            try:
                self.take.add(event)
            except SaysoError as error:
                self.task.fail(error)
                return
            self.task.advance(Progress("Making the speech", event.progress, 1))
            if first:
                self.began.emit()
            self.grew.emit()

    def _end(self, error: SaysoError | None) -> None:
        self.whole = error is None
        self.take.finish()
        self.ended.emit(error)
