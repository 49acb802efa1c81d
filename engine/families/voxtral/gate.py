"""Finding stretches of speech as the audio arrives, so that the model never runs on silence or music.

The engine's other gate waits for a whole piece. This one decides row by row, from the past alone, so how
the audio is cut into chunks changes nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine.audio.frames import is_voiced
from engine.audio.gate import CLEAR
from engine.audio.voice import FRAME_SAMPLES, VoiceDetector, finite
from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array
from engine.families.voxtral.model import ROW_SAMPLES
from engine.recogniser import SAMPLE_RATE

# In beats of 80 ms.
LEAD = 12  # Kept before speech.
ONSET = 6  # A sound is judged over this long. The model could not have written its first word any sooner.
FEWEST_VOICED = 4  # Of an onset that is never clear; less is a noise.
LONGEST_PAUSE = 40  # A longer one ends the stretch.
FULL_STOP = 7  # A pause at which a stretch that is long enough can end.
BREATH = 4  # A pause at which a stretch that is nearly too long can end.
BLOCK = 256  # The most that is worked on at once.


class Beat(NamedTuple):
    """One row's worth of the recording."""

    number: int
    samples: Array  # Fewer than a row's only at the very end.
    voiced: bool
    clear: bool

    @property
    def end_seconds(self) -> float:
        return (self.number * ROW_SAMPLES + len(self.samples)) / SAMPLE_RATE


@dataclass(frozen=True)
class Part:
    """The next beats of a stretch. Its first part is always the same beats, ending with the onset."""

    beats: list[Beat]
    ends: bool = False
    skipped: int = 0  # With no stretch open: nothing before this beat will be in one.


def start_seconds(beat: int) -> float:
    return beat * ROW_SAMPLES / SAMPLE_RATE


def clear(beats: Sequence[Beat]) -> int:
    return sum(beat.clear for beat in beats)


def _is_speech(onset: Sequence[Beat]) -> bool:
    return voiced(onset) >= (2 if clear(onset) else FEWEST_VOICED)


def voiced(beats: Sequence[Beat]) -> int:
    return sum(beat.voiced for beat in beats)


def sentences(beats: Sequence[Beat]) -> list[list[Beat]]:
    """Group the voiced beats, with a break wherever a sentence could have ended."""
    said = [beat for beat in beats if beat.voiced]
    breaks = [at for at in range(1, len(said)) if said[at].number - said[at - 1].number > FULL_STOP]
    return [said[start:stop] for start, stop in pairwise([0, *breaks, len(said)]) if said]


class _Judge:
    """Cuts audio into beats. A beat is voiced if any of the detector's frames that end in it is."""

    def __init__(self, expect: Callable[[Array], None], host: Host) -> None:
        self._expect = expect
        self._detector = VoiceDetector(host)
        self._uncut = self._unjudged = np.zeros(0, np.float32)
        self._number = 0
        self._speaking = False

    def beats(self, samples: Array, is_last: bool = False) -> list[Beat]:
        samples = np.concatenate([self._uncut, finite(samples)], dtype=np.float32)
        length = len(samples) if is_last else len(samples) // ROW_SAMPLES * ROW_SAMPLES
        samples, self._uncut = samples[:length], samples[length:]
        if length == ROW_SAMPLES:
            self._expect(samples)

        waiting = np.concatenate([self._unjudged, samples])
        ends = range(FRAME_SAMPLES - len(self._unjudged), length + 1, FRAME_SAMPLES)
        frames, self._unjudged = waiting[: len(ends) * FRAME_SAMPLES], waiting[len(ends) * FRAME_SAMPLES :]
        chances = self._detector.probabilities(frames.reshape(-1, FRAME_SAMPLES)).tolist() if ends else []
        starts = range(0, length, ROW_SAMPLES)
        strengths = [0.0] * len(starts)
        for end, chance in zip(ends, chances, strict=True):
            self._speaking = is_voiced(self._speaking, chance)
            if self._speaking:
                index = (end - 1) // ROW_SAMPLES
                strengths[index] = max(strengths[index], chance)

        beats = [
            Beat(self._number + index, samples[start : start + ROW_SAMPLES], strength > 0, strength > CLEAR)
            for index, (start, strength) in enumerate(zip(starts, strengths, strict=True))
        ]
        self._number += len(beats)
        return beats


class _Gate:
    def __init__(self, longest: int, enough: int) -> None:
        self._longest = longest
        self._enough = enough
        self._lead: list[Beat] = []
        self._length = 0  # Of the open stretch.
        self._pause = 0

    def parts(self, beats: list[Beat]) -> Iterator[Part]:
        gathered: list[Beat] = []
        for beat in beats:
            self._pause = 0 if beat.voiced else self._pause + 1
            if self._length:
                gathered.append(beat)
                self._length += 1
                if self._pause >= self._ending_pause() or self._length >= self._longest:
                    yield Part(gathered, ends=True)
                    gathered, self._length = [], 0
                continue
            self._lead = [*self._lead, beat][-(LEAD + ONSET) :]
            onset = self._lead[-ONSET:]
            if len(onset) == ONSET and onset[0].voiced and _is_speech(onset):
                yield Part(self._lead)
                self._length, self._lead = len(self._lead), []
        yield Part(gathered, skipped=self._lead[0].number if self._lead else 0)

    def _ending_pause(self) -> int:
        if self._length > min(self._longest * 7 // 8, self._enough * 3 // 2):
            return BREATH
        return FULL_STOP if self._length > self._enough else LONGEST_PAUSE

    def last_part(self) -> Part:
        """With any onset that the end has cut short."""
        return Part(self._lead if _is_speech(self._lead[-ONSET:]) else [], ends=True)


def parts(
    audio: Iterable[Array],
    longest: int,
    enough: int | None = None,
    expect: Callable[[Array], None] = lambda samples: None,
    host: Host = UNAIDED,
) -> Iterator[Part]:
    """At least one part for each chunk, before the next is read.

    No stretch has over `longest` beats, and one of over `enough` ends at a short pause. A beat that comes
    alone goes to `expect` before it is judged: any open stretch will take it, whatever it holds.
    """
    judge, gate = _Judge(expect, host), _Gate(longest, enough or longest)
    for chunk in audio:
        for start in range(0, max(len(chunk), 1), BLOCK * ROW_SAMPLES):
            yield from gate.parts(judge.beats(chunk[start : start + BLOCK * ROW_SAMPLES]))
    yield from gate.parts(judge.beats(np.zeros(0, np.float32), is_last=True))
    yield gate.last_part()
