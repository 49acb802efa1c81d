"""Transcribing a file, as a job that survives the engine's death."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from app.events import Heard, Transcribed
from app.transcribe import TranscribeJob, transcribe
from app.transcript import Segment
from app.worker.job import Engine, Job


@dataclass(frozen=True)
class Transcribing(Job):
    """A new engine starts from the top, and holds back the words that were already delivered."""

    request: TranscribeJob
    delivered: tuple[Segment, ...] = ()

    def run(self, engine: Engine) -> Iterator[object]:
        segments = self.delivered
        for event in transcribe(engine.runtime, self.request):
            if isinstance(event, Heard):
                if fresh := tuple(self._undelivered(event.segments)):
                    segments += fresh
                    yield Heard(fresh)
            elif isinstance(event, Transcribed):
                yield Transcribed(replace(event.transcript, segments=segments))
            else:
                yield event

    def after(self, event: object) -> Job:
        return replace(self, delivered=self.delivered + event.segments) if isinstance(event, Heard) else self

    def _undelivered(self, segments: tuple[Segment, ...]) -> Iterator[Segment]:
        # By time and not by count, since a second run need not hear the very same words.
        reached = self.delivered[-1].end if self.delivered else -1.0
        for segment in segments:
            if words := tuple(word for word in segment.words if (word.start + word.end) / 2 > reached):
                yield replace(segment, words=words)
