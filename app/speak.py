"""Speaking one text."""

from collections.abc import Iterator
from dataclasses import dataclass

from app.events import Event, Sound
from app.runtime import Runtime
from engine.errors import InputError
from engine.synthesiser import SpeechOptions

SLOWEST, FASTEST = 0.25, 4.0


@dataclass(frozen=True)
class SpeakJob:
    text: str
    model: str | None = None  # A name or a folder; None is the catalogue's default.
    voice: str | None = None  # A name or a file; None is the model's default.
    speaker: str | None = None  # One of the speakers built into that voice.
    speed: float = 1.0
    seed: int | None = None
    max_tokens: int | None = None


def speak(runtime: Runtime, job: SpeakJob) -> Iterator[Event]:
    """Yields `Sound` as it is made. Raises a `SaysoError` on failure."""
    if not job.text.strip():
        raise InputError("There is nothing to say; give some text.")
    if not SLOWEST <= job.speed <= FASTEST:
        raise InputError(f"The speed must be from {SLOWEST:g} to {FASTEST:g}, not {job.speed:g}.")
    synthesiser = runtime.synthesiser(job.model, job.voice)
    options = SpeechOptions(speed=job.speed, seed=job.seed, speaker=job.speaker, max_tokens=job.max_tokens)
    synthesiser.check(options)
    for speech in synthesiser.speak(job.text, options):
        yield Sound(speech.samples, synthesiser.abilities.sample_rate, speech.progress)
