"""Speaking a text, as a job that survives the engine's death."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from app.events import Sound
from app.speak import SpeakJob, speak
from app.worker.job import Engine, Job


@dataclass(frozen=True)
class Speaking(Job):
    """A new engine makes the same sound from the same seed, and holds back what was already delivered."""

    request: SpeakJob
    delivered_frames: int = 0
    spare_seed: int = field(default_factory=lambda: secrets.randbits(31))  # For a request that names none.

    def run(self, engine: Engine) -> Iterator[object]:
        choice = self.request.choice
        if choice.seed is None:
            choice = replace(choice, seed=self.spare_seed)
        to_skip = self.delivered_frames
        for event in speak(engine.runtime, replace(self.request, choice=choice)):
            if not isinstance(event, Sound):
                yield event
                continue
            if len(event.samples) > to_skip:
                yield replace(event, samples=event.samples[to_skip:])
            to_skip = max(0, to_skip - len(event.samples))

    def after(self, event: object) -> Job:
        if isinstance(event, Sound):
            return replace(self, delivered_frames=self.delivered_frames + len(event.samples))
        return self
