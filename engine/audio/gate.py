"""Cutting a stream of any length into pieces of speech, at pauses, with long silences taken out."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine.audio.ahead import mapped
from engine.audio.voice import FRAME_SAMPLES, FRAME_SECONDS, VoiceDetector, gate_inputs, whole_frames
from engine.compute.tensor import Array
from engine.recogniser import SAMPLE_RATE

# Speech begins above one probability and ends below the other.
BEGINS, ENDS = 0.5, 0.35
# In frames of 32 ms.
LEAD = 10  # Kept before speech,
TAIL = 12  # and after it.
LONGEST_BLIP = 2  # Speech no longer than this, and far from any other, is a noise.
LONG_SILENCE = 940  # After this much, what has been gathered is handed over.
BLOCK = 120  # Judged together, where no one is waiting: larger blocks cost no less.
PAUSE = 15  # The stretch over which a cut is judged.


class Frame(NamedTuple):
    number: int
    samples: Array
    probability: float
    voiced: bool


@dataclass(frozen=True)
class Piece:
    """Frames of speech and the quiet close around them. With no frames, it only marks progress."""

    frames: tuple[Frame, ...]
    heard_seconds: float  # No later piece holds anything before this moment.

    @property
    def samples(self) -> Array:
        return np.concatenate([frame.samples for frame in self.frames])

    @property
    def seconds(self) -> float:
        return len(self.frames) * FRAME_SECONDS

    def _voiced_within(self, start: float, end: float) -> list[int]:
        first, last = int(start / FRAME_SECONDS), math.ceil(end / FRAME_SECONDS)
        return [index for index in range(first, min(last, len(self.frames))) if self.frames[index].voiced]

    def voiced_seconds(self, start: float = 0, end: float | None = None) -> float:
        return len(self._voiced_within(start, self.seconds if end is None else end)) * FRAME_SECONDS

    def _source_seconds(self, index: int, seconds: float) -> float:
        within = min(max(seconds - index * FRAME_SECONDS, 0), FRAME_SECONDS)
        return self.frames[index].number * FRAME_SECONDS + within

    def locate(self, start: float, end: float) -> tuple[float, float]:
        """Where a word that lies between these times of the piece lies in the original audio.

        A model gives a pause to the word beside it, so the span shrinks to its longest run of speech.
        """
        voiced = self._voiced_within(start, end)
        if not voiced:
            first = min(int(start / FRAME_SECONDS), len(self.frames) - 1)
            return self._source_seconds(first, start), self._source_seconds(first, end)
        runs = [voiced[:1]]
        for before, index in pairwise(voiced):
            if self.frames[index].number - self.frames[before].number > 4:
                runs.append([])
            runs[-1].append(index)
        run = max(runs, key=len)
        return self._source_seconds(run[0], start), self._source_seconds(run[-1], end)

    def split(self, earliest: float, latest: float) -> tuple[Piece, Piece]:
        """Cut at the clearest pause between two times of the piece."""
        probabilities = np.pad([frame.probability for frame in self.frames], PAUSE // 2, mode="edge")
        speech = np.convolve(probabilities, np.hanning(PAUSE), mode="valid")
        first = min(max(1, int(earliest / FRAME_SECONDS)), len(self.frames) - 1)
        candidates = speech[first : max(first + 1, int(latest / FRAME_SECONDS))]
        # Of pauses that are much alike, the latest fills the model's window best.
        cut = first + int(np.argmin(candidates - np.linspace(0, 0.5, len(candidates))))
        before = Piece(self.frames[:cut], self.frames[cut].number * FRAME_SECONDS)
        return before, Piece(self.frames[cut:], self.heard_seconds)


class Judge:
    """Numbers the frames of one stream, and says which hold speech."""

    def __init__(self, first_number: int = 0) -> None:
        self._detector = VoiceDetector()
        self._number = first_number
        self._voiced = False

    def frames(self, block: Array) -> Iterator[Frame]:
        return self._judged(block, self._detector.probabilities(block))

    def recording(self, audio: Iterable[Array], threads: int) -> Iterator[Frame]:
        """Every frame. The threads take the detector's convolutions, which are two thirds of its work."""
        detector = self._detector
        blocks = ((block, detector.windows(block)) for block in whole_frames(audio, fewest=BLOCK))
        for block, inputs in mapped(lambda pair: (pair[0], gate_inputs(pair[1])), blocks, threads):
            yield from self._judged(block, detector.recur(inputs))

    def _judged(self, block: Array, probabilities: Array) -> Iterator[Frame]:
        for samples, probability in zip(block, probabilities.tolist(), strict=True):
            self._voiced = probability > (ENDS if self._voiced else BEGINS)
            yield Frame(self._number, samples, probability, self._voiced)
            self._number += 1


def speech_pieces(audio: Iterable[Array], longest_seconds: float = 30, threads: int = 0) -> Iterator[Piece]:
    """The speech in `audio`, in order. The last piece has heard all of it."""
    longest = int(longest_seconds * SAMPLE_RATE) // FRAME_SAMPLES
    kept: list[Frame] = []
    lead: deque[Frame] = deque(maxlen=LEAD)
    quiet, burst, heard = TAIL, 0, 0  # Frames since speech; voiced ones since a gap; all so far.
    for frame in Judge().recording(audio, threads):
        heard += 1
        quiet = 0 if frame.voiced else quiet + 1
        burst += frame.voiced
        if quiet <= TAIL:
            kept += [*lead, frame]
            lead.clear()
        else:
            if 0 < burst <= LONGEST_BLIP:
                while kept and burst:
                    burst -= kept.pop().voiced
                del kept[-LEAD:]
            burst = 0
            lead.append(frame)
        while len(kept) > longest:
            piece, rest = Piece(tuple(kept), 0).split(longest_seconds * 2 / 3, longest * FRAME_SECONDS)
            kept = list(rest.frames)
            yield piece
        if quiet % LONG_SILENCE == 0 and quiet:
            yield from _last_pieces(kept, heard - LEAD)
            kept = []
    yield from _last_pieces(kept, heard)


def _last_pieces(kept: list[Frame], heard: int) -> Iterator[Piece]:
    if any(frame.voiced for frame in kept):
        yield Piece(tuple(kept), heard * FRAME_SECONDS)
    yield Piece((), heard * FRAME_SECONDS)


def batches(pieces: Iterable[Piece], size: int) -> Iterator[list[Piece]]:
    """Pieces to decode together. The first comes alone, so that text appears early; so does a marker."""
    batch: list[Piece] = []
    limit = 1
    for piece in pieces:
        if piece.frames:
            batch.append(piece)
        if batch and (len(batch) == limit or not piece.frames):
            yield batch
            batch, limit = [], size
        if not piece.frames:
            yield [piece]
