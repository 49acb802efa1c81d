"""One piece of audio, and how far its transcript has come."""

import threading
import time
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.events import Heard, Notice, Progress, Transcribed
from app.transcript import Segment, Transcript
from engine.errors import AudioError, Cancelled, SaysoError
from ui.jobs import Errand, Jobs, Task


class Transcription(QObject):
    changed = Signal()

    def __init__(self, path: Path, when: float | None = None) -> None:
        super().__init__()
        self.path = path
        self.when = when or time.time()
        self.title = path.name
        self.seconds: float | None = None
        self.segments: list[Segment] = []  # Only ever appended to; a new run makes a new list.
        self.finished: Transcript | None = None  # Set only if `segments` reaches the end of the audio.
        self.task: Task | None = None
        self.trouble: SaysoError | None = None
        self.remarks: list[str] = []
        self.peaks: list[float] = []
        self._outlining: threading.Event | None = None  # Set to give up.
        self._replacing = False

    @property
    def running(self) -> bool:
        return bool(self.task and self.task.running)

    @property
    def state(self) -> str:
        """Empty once it is done."""
        if self.running:
            return "Transcribing"
        if self.finished:
            return ""
        return "Failed" if self.trouble else "Unfinished" if self.segments else "Not transcribed"

    @property
    def transcript(self) -> Transcript:
        """The text so far."""
        warning = ("This transcript is unfinished.",)
        return self.finished or Transcript(tuple(self.segments), None, self.seconds or 0.0, warnings=warning)

    def start(self, jobs: Jobs, model: str, language: str | None) -> None:
        from app.recognition import Recognition
        from app.transcribe import TranscribeJob
        from app.worker.transcribing import Transcribing

        if self.running:
            return
        self.trouble, self.remarks = None, []
        self._replacing = True
        self.task = jobs.submit(
            Transcribing(TranscribeJob(self.path, Recognition(model, language))), self.title
        )
        self.task.reported.connect(self._take)
        self.task.ended.connect(self._end)
        self.changed.emit()

    def measure(self) -> None:
        """Learn the length, if no job has told it."""
        from app import replay

        # Opening a pipe would hang the window.
        if self.seconds is None and not (self.running or self.trouble or self.path.is_fifo()):
            try:
                self.seconds = replay.length_seconds(self.path)
            except AudioError as error:
                self._end(error)

    def start_outline(self) -> None:
        """Fill in `peaks`, unless that is under way or done."""
        from app import replay

        if self._outlining is None and not self.peaks:
            stop = self._outlining = threading.Event()
            errand = Errand(self)
            errand.ended.connect(self.changed)  # A file that cannot be read is reported by its job.
            errand.start(lambda: setattr(self, "peaks", replay.outline(self.path, stop.is_set) or self.peaks))

    def stop_outline(self) -> None:
        if self._outlining:
            self._outlining.set()
            self._outlining = None

    def _take(self, event: object) -> None:
        # An earlier text stays until there is a new one, so that a failed second try loses nothing.
        if self._replacing and isinstance(event, Heard | Transcribed):
            self.segments, self.finished, self._replacing = [], None, False
        match event:
            case Heard(segments):
                self.segments += segments
            case Transcribed(transcript):
                self.finished, self.seconds = transcript, transcript.duration
            case Notice(text) if self._plainly(text) not in self.remarks:
                self.remarks.append(self._plainly(text))
            case Progress(unit="seconds", total=total) if total != self.seconds:
                self.seconds = total
            case _:
                return
        self.changed.emit()

    def _end(self, error: SaysoError | None) -> None:
        if error and not isinstance(error, Cancelled):
            self.trouble = type(error)(self._plainly(str(error)))
        self.changed.emit()

    def _plainly(self, message: str) -> str:
        return message.replace(str(self.path), f"“{self.title}”")
