"""Speaking one text."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from app.events import Event, Sound
from app.runtime import Runtime
from app.voices.choice import VoiceChoice, resolve
from engine.errors import InputError


@dataclass(frozen=True)
class SpeakJob:
    text: str
    choice: VoiceChoice = field(default_factory=VoiceChoice)


def speak(runtime: Runtime, job: SpeakJob) -> Iterator[Event]:
    """Yields `Sound` as it is made. Raises a `SaysoError` on failure."""
    if not job.text.strip():
        raise InputError("There is nothing to say; give some text.")
    synthesiser, options = resolve(runtime, job.choice)
    for speech in synthesiser.speak(job.text, options):
        yield Sound(speech.samples, synthesiser.abilities.sample_rate, speech.progress)
