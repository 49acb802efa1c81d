"""Speaking a text in one go, for programs: nothing is stored, checked or redone."""

from collections.abc import Iterator
from dataclasses import replace

from app import pronunciation
from app.events import Sound
from app.narration.narrator import stretched
from app.narration.script import refuse_unspeakable, with_headings_apart
from app.runtime import Runtime
from app.voices.choice import FASTEST, SLOWEST, VoiceChoice, resolve
from engine.errors import InputError


def speak(runtime: Runtime, text: str, choice: VoiceChoice) -> Iterator[Sound]:
    """The text and the choice are checked, and the model is loaded, before this returns."""
    refuse_unspeakable(text)
    if not SLOWEST <= choice.speed <= FASTEST:
        raise InputError(f"The speed must be from {SLOWEST:g} to {FASTEST:g}, not {choice.speed:g}.")
    synthesiser, options = resolve(runtime, replace(choice, speed=1.0))
    abilities = synthesiser.abilities
    if "speed" in abilities.options:
        options = replace(options, speed=choice.speed)
    # No tokenizer takes a lone surrogate.
    said = pronunciation.load().apply(with_headings_apart(text.encode(errors="ignore").decode()))
    sounds = (
        Sound(speech.samples, abilities.sample_rate, speech.progress)
        for speech in synthesiser.speak(said, options)
        if len(speech.samples)
    )
    return stretched(sounds, choice.speed / options.speed)
