"""Saying single sentences so that they belong together."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from app.events import Sound
from app.narration.store import VOICE_KEY, Narration, Recipe
from app.runtime import Runtime
from app.voices.choice import FASTEST, SLOWEST, VoiceChoice, resolve
from engine.errors import InputError
from engine.synthesiser import SpeechOptions, Synthesiser, VoiceSample

# A model that clones invents a new voice at each call. Its first sentences are its sample for the rest.
SETTLED_SECONDS = 6.0
SHORTEST_SAMPLE_SECONDS = 1.5
SLOWEST_STRETCH, FASTEST_STRETCH = 0.5, 2.0  # In one pass.


class Narrator:
    def __init__(self, runtime: Runtime, narration: Narration, choice: VoiceChoice) -> None:
        self._runtime, self._narration = runtime, narration
        self._seed = narration.seed
        self._voice_key = VOICE_KEY + _digest(choice.model, choice.seed)
        self._own_voice: VoiceSample | None = None
        self._settled = False
        self._resolved: tuple[VoiceChoice, Synthesiser, SpeechOptions] | None = None
        if clip := narration.clip(self._voice_key):
            self._adopt(narration.sound(clip), narration.recipe(clip.key).said)

    def key(self, recipe: Recipe) -> str:
        return _digest(recipe.said, recipe.choice.to_json(), self._voice_key)

    def language(self, choice: VoiceChoice) -> str | None:
        """None if the model speaks several, and was not told which."""
        synthesiser, options = self.prepare(choice)
        known = synthesiser.abilities.languages
        return options.language or (known[0] if len(known) == 1 else None)

    def prepare(self, choice: VoiceChoice) -> tuple[Synthesiser, SpeechOptions]:
        """Raises for what is wrong with the choice, whatever the sentence."""
        if self._resolved is None or self._resolved[0] != choice:
            if not SLOWEST <= choice.speed <= FASTEST:
                raise InputError(f"The speed must be from {SLOWEST:g} to {FASTEST:g}, not {choice.speed:g}.")
            self._resolved = None  # The device may not hold two models.
            self._resolved = (choice, *resolve(self._runtime, replace(choice, speed=1.0)))
        return self._resolved[1:]

    def say(self, recipe: Recipe, attempt: int = 0) -> Iterator[Sound]:
        """The same sound for the same attempt, so that a new engine can take over in mid-sentence."""
        choice = recipe.choice
        synthesiser, options = self.prepare(choice)
        abilities = synthesiser.abilities
        options = replace(options, seed=(self._seed if choice.seed is None else choice.seed) + attempt)
        if "speed" in abilities.options:
            options = replace(options, speed=choice.speed)
        invents = "voice" in abilities.options and options.voice is None
        if invents:
            options = replace(options, voice=self._own_voice)
        sounds = (
            Sound(speech.samples, abilities.sample_rate, speech.progress)
            for speech in synthesiser.speak(recipe.said, options)
            if len(speech.samples)
        )
        if invents and not self._settled and not attempt:
            yield from _stretched(self._learning(sounds, recipe), choice.speed / options.speed)
        else:
            yield from _stretched(sounds, choice.speed / options.speed)

    def _learning(self, sounds: Iterable[Sound], recipe: Recipe) -> Iterator[Sound]:
        made = []
        for sound in sounds:
            made.append(sound)
            yield sound
        if not made:
            return
        synthesiser, options = self.prepare(recipe.choice)
        before, rate = self._own_voice, made[0].sample_rate
        samples = joined([Sound(before.samples, rate, 0), *made] if before else made).samples
        samples = np.pad(samples, ((0, max(0, round(SHORTEST_SAMPLE_SECONDS * rate) - len(samples))), (0, 0)))
        said = f"{before.text} {recipe.said}" if before else recipe.said
        try:
            synthesiser.check(replace(options, voice=VoiceSample(samples, rate, said)))
        except InputError:  # Silent, or too long: the next sentence may do.
            return
        clip = self._narration.write_sound(self._voice_key, Sound(samples, rate, 0))
        self._narration.keep(clip, Recipe(said, recipe.choice))
        self._adopt(self._narration.sound(clip), said)  # As stored, so that a resumed job has the same.

    def _adopt(self, sound: Sound, said: str) -> None:
        self._own_voice = VoiceSample(sound.samples, sound.sample_rate, said)
        self._settled = len(sound.samples) >= SETTLED_SECONDS * sound.sample_rate


def joined(sounds: Iterable[Sound]) -> Sound:
    parts = list(sounds)
    if not parts:
        raise InputError("The model made no sound for it; reword it, or try another voice.")
    return Sound(np.concatenate([part.samples for part in parts]), parts[0].sample_rate, 1.0)


def _stretched(sounds: Iterator[Sound], speed: float) -> Iterator[Sound]:
    """For a model that has no speed of its own."""
    if speed == 1:
        return sounds
    from app.tempo import at_speed

    step = min(max(speed, SLOWEST_STRETCH), FASTEST_STRETCH)
    return _stretched(at_speed(sounds, step), speed / step)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]
