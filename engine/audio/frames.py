"""Frames of 32 ms, each numbered and judged to hold speech or not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from engine.audio.voice import FRAME_SAMPLES, VoiceDetector
from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array

# Speech begins above one probability and ends below the other.
BEGINS, ENDS = 0.5, 0.35


class Frame(NamedTuple):
    number: int
    samples: Array
    probability: float
    voiced: bool


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames in order, with an array for each field: an hour has over 100,000."""

    numbers: Array
    samples: Array  # [N, FRAME_SAMPLES]. Other frames may share them, so they are never written to.
    probabilities: Array
    voiced: Array

    @staticmethod
    def of(frames: Sequence[Frame]) -> Frames:
        return Frames(
            np.array([frame.number for frame in frames], int),
            np.array([frame.samples for frame in frames], np.float32).reshape(-1, FRAME_SAMPLES),
            np.array([frame.probability for frame in frames], float),
            np.array([frame.voiced for frame in frames], bool),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Frame]:
        return map(
            Frame, self.numbers.tolist(), self.samples, self.probabilities.tolist(), self.voiced.tolist()
        )

    def __getitem__(self, chosen: slice | Array) -> Frames:
        return Frames(*(field[chosen] for field in vars(self).values()))

    def __add__(self, later: Frames) -> Frames:
        return Frames(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))


NO_FRAMES = Frames.of([])


class Judge:
    """Numbers the frames of one stream, and says which hold speech."""

    def __init__(self, first_number: int = 0, host: Host = UNAIDED) -> None:
        self._detector = VoiceDetector(host)
        self._number = first_number
        self._voiced = False

    def frames(self, block: Array) -> Frames:
        return self._judged(block, self._detector.probabilities(block))

    def recording(self, audio: Iterable[Array]) -> Iterator[Frames]:
        for block, probabilities in self._detector.recording(audio):
            yield self._judged(block, probabilities)

    def _judged(self, block: Array, probabilities: Array) -> Frames:
        _, *voiced = accumulate(probabilities.tolist(), is_voiced, initial=self._voiced)
        first, self._number, self._voiced = self._number, self._number + len(block), voiced[-1]
        return Frames(np.arange(first, self._number), block, probabilities.astype(float), np.array(voiced))


def is_voiced(was_voiced: bool, probability: float) -> bool:
    return probability > (ENDS if was_voiced else BEGINS)
