"""Cutting a stream of any length into pieces of speech, at pauses, with long silences taken out."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from engine.audio.frames import NO_FRAMES, Frames, Judge
from engine.audio.level import levelled
from engine.audio.voice import FRAME_SAMPLES, FRAME_SECONDS
from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array
from engine.recogniser import SAMPLE_RATE

CLEAR = 0.9  # The detector seldom gives more to music or a clatter.
# In frames of 32 ms.
LEAD = 10  # Kept before speech,
TAIL = 12  # and after it.
LONG_LEAD = 24  # The detector is slow to wake, so up to this much is kept before speech
DROWSY = 60  # that follows so long a silence.
LONGEST_BLIP = 2  # Speech no longer than this, and far from any other, is a noise.
LONG_SILENCE = 940  # After this much, what has been gathered is handed over.
PAUSE = 15  # The stretch over which a cut is judged.
WORD_PAUSE = 3  # No word holds a longer silence,
SENTENCE_PAUSE = 12  # and few sentences hold a longer one than this.
# Of the speech's level. Parakeet wrote 8 of 10 clips in this that it had left empty between zeros.
PADDING_LEVEL = 0.06
SHORTEST_LEVELLED = 16  # A shorter stretch is not given a level of its own.


@dataclass(frozen=True)
class Piece:
    """Frames of speech and the quiet close around them. With no frames, it only marks progress.

    A span of a piece is a `range` of indices into its frames.
    """

    frames: Frames
    heard_seconds: float  # No later piece holds anything before this moment.
    padding: tuple[float, float] = (0, 0)  # Seconds of hiss before and after. Only `samples` has them.
    _features: dict[Callable[[Array], Array], Array] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def samples(self) -> Array:
        """What a model should hear: each stretch at an ordinary level and without offset, then padded."""
        # A breath or a click is no measure of level, so it goes with the speech beside it.
        long = [stretch for stretch in self.stretches() if len(stretch) >= SHORTEST_LEVELLED]
        cuts = [self.pause_between(*pair) for pair in pairwise(long)]
        sound = levelled(self.frames.samples, self.voiced, cuts).ravel()
        before, after = (round(seconds * SAMPLE_RATE) for seconds in self.padding)
        if not (before or after):
            return sound
        hiss = np.random.default_rng(0).standard_normal(before + after, np.float32) * (
            PADDING_LEVEL * sound.std()
        )
        return np.concatenate([hiss[:before], sound, hiss[before:]])

    def padded(self, padding: tuple[float, float], whole_tail: bool = False) -> Piece:
        """Return it with this padding, and for a `whole_tail` at least the usual quiet after speech."""
        before, after = padding
        if whole_tail and self.voiced[-TAIL:].any():
            after = max(after, (TAIL - int(self.voiced[::-1].argmax())) * FRAME_SECONDS)
        return self if self.padding == (before, after) else replace(self, padding=(before, after))

    def features(self, front_end: Callable[[Array], Array]) -> Array:
        """Return what a model's front end makes of `samples`. It is kept, so it can be made early."""
        if front_end not in self._features:
            self._features[front_end] = front_end(self.samples)
        return self._features[front_end]

    @property
    def seconds(self) -> float:
        return len(self.frames) * FRAME_SECONDS

    @property
    def numbers(self) -> Array:
        """Each frame's place in the recording."""
        return self.frames.numbers

    @property
    def voiced(self) -> Array:
        """Whether each frame holds speech."""
        return self.frames.voiced

    @cached_property
    def clear(self) -> Array:
        """Whether each frame holds speech beyond doubt."""
        return self.frames.probabilities > CLEAR

    def start_of(self, index: int) -> float:
        """Return the moment of the recording at which one of the frames begins."""
        return self.numbers.item(index) * FRAME_SECONDS

    @property
    def end_seconds(self) -> float:
        """The moment of the recording at which the last frame ends."""
        return (self.numbers.item(-1) + 1) * FRAME_SECONDS

    def span(self, start: float, end: float) -> range:
        """Return the frames that the time from `start` to `end`, in seconds of the piece, touches."""
        first, stop = math.floor(start / FRAME_SECONDS + 1e-6), math.ceil(end / FRAME_SECONDS - 1e-6)
        return range(max(first, 0), min(max(stop, 0), len(self.frames)))

    def voiced_seconds(self, start: float = 0, end: float | None = None) -> float:
        span = self.span(start, self.seconds if end is None else end)
        return int(self.voiced[span.start : span.stop].sum()) * FRAME_SECONDS

    def runs(self, chosen: Array, longest_gap: int) -> list[range]:
        """Group the `chosen` frames into spans, broken by over `longest_gap` frames of the recording."""
        (indices,) = chosen.nonzero()
        numbers = self.numbers[indices]
        breaks = ((numbers[1:] - numbers[:-1] > longest_gap + 1).nonzero()[0] + 1).tolist()
        edges = pairwise([0, *breaks, len(indices)]) if len(indices) else ()
        return [range(indices[first], indices[stop - 1] + 1) for first, stop in edges]

    def stretches(self) -> list[range]:
        """Return the spans of speech between pauses as long as those between sentences."""
        return self.runs(self.voiced, SENTENCE_PAUSE)

    def phrases(self) -> list[range]:
        """Return the spans of speech between any pauses that are too long to be inside a word."""
        return self.runs(self.voiced, WORD_PAUSE)

    def pause_between(self, before: range, after: range) -> int:
        """Return the frame at which to cut between two spans: where silence was taken out, or the middle."""
        steps = np.diff(self.numbers[before.stop - 1 : after.start + 1])
        if steps.max() > 1:
            return before.stop + int(steps.argmax())
        quiet = np.flatnonzero(~self.voiced[before.stop : after.start])
        return before.stop + int(quiet[len(quiet) // 2])

    def cut(self, indices: Sequence[int]) -> list[Piece]:
        """Cut the piece before each of these frames, which are in order."""
        ends = [*map(self.start_of, indices), self.heard_seconds]
        bounds = pairwise([0, *indices, len(self.frames)])
        return [Piece(self.frames[a:b], end) for (a, b), end in zip(bounds, ends, strict=True)]

    def split(self, earliest: float, latest: float) -> tuple[Piece, Piece]:
        """Cut at the clearest pause between two times of the piece."""
        probabilities = np.pad(self.frames.probabilities, PAUSE // 2, mode="edge")
        speech = np.convolve(probabilities, np.hanning(PAUSE), mode="valid")
        first = min(max(1, int(earliest / FRAME_SECONDS)), len(self.frames) - 1)
        candidates = speech[first : max(first + 1, int(latest / FRAME_SECONDS))]
        # Of pauses that are much alike, the latest fills the model's window best.
        before, after = self.cut([first + int(np.argmin(candidates - np.linspace(0, 0.5, len(candidates))))])
        return before, after


def speech_pieces(
    audio: Iterable[Array], longest_seconds: float = 30, host: Host = UNAIDED, gated: bool = True
) -> Iterator[Piece]:
    """Yield the speech in `audio`, in order. The last piece has heard all of it.

    Unless `gated`, any sound counts as speech, and the detector only chooses where to cut.
    """
    gate = _Gate(longest_seconds)
    for block in Judge(host=host).recording(audio):
        voiced = block.voiced if gated else np.count_nonzero(block.samples, 1) > 0
        yield from gate.pieces(replace(block, voiced=voiced))
    yield from gate.last_pieces()


class _Gate:
    """Keeps the frames of one stream that hold speech or lie close to it."""

    def __init__(self, longest_seconds: float) -> None:
        self._longest_seconds = longest_seconds
        self._longest = int(longest_seconds * SAMPLE_RATE) // FRAME_SAMPLES
        self._held = NO_FRAMES
        # Indices into those: what the next piece has so far, and the latest of the silence since.
        self._kept: list[int] = []
        self._lead: deque[int] = deque(maxlen=LONG_LEAD)
        self._quiet, self._burst, self._heard = TAIL, 0, 0  # Frames since speech; voiced since a gap; all.
        self._led = 0  # Frames that were kept before the latest burst.

    def pieces(self, block: Frames) -> Iterator[Piece]:
        """Yield the pieces that the next frames complete."""
        kept, count = len(self._kept), len(self._kept) + len(self._lead)
        self._held = self._at([*self._kept, *self._lead]) + block
        self._kept, self._lead = list(range(kept)), deque(range(kept, count), LONG_LEAD)
        for index, voiced in enumerate(block.voiced.tolist(), count):
            self._add(index, voiced)
            while len(self._kept) > self._longest:
                whole = Piece(self._at(self._kept), 0)
                piece, _ = whole.split(self._longest_seconds * 2 / 3, self._longest * FRAME_SECONDS)
                del self._kept[: len(piece.frames)]
                yield piece
            if self._quiet % LONG_SILENCE == 0 and self._quiet:
                yield from self.last_pieces(LONG_LEAD)

    def last_pieces(self, undecided: int = 0) -> Iterator[Piece]:
        """Hand over what is kept, and mark all as heard but the latest `undecided` frames."""
        frames, heard_seconds = self._at(self._kept), (self._heard - undecided) * FRAME_SECONDS
        self._kept = []
        if frames.voiced.any():
            yield Piece(frames, heard_seconds)
        yield Piece(NO_FRAMES, heard_seconds)

    def _at(self, indices: list[int]) -> Frames:
        return self._held[np.array(indices, int)]

    def _add(self, index: int, voiced: bool) -> None:
        kept, lead = self._kept, self._lead
        self._heard += 1
        if voiced and lead:
            is_late = self._quiet > DROWSY and self._is_audible(index)
            self._led = min(len(lead), LONG_LEAD if is_late else LEAD)
            kept += list(lead)[-self._led :]
            lead.clear()
        self._quiet = 0 if voiced else self._quiet + 1
        self._burst += voiced
        if self._quiet <= TAIL:
            kept.append(index)
            return
        if 0 < self._burst <= LONGEST_BLIP:
            while kept and self._burst:
                self._burst -= self._held.voiced.item(kept.pop())
            del kept[max(0, len(kept) - self._led) :]
        self._burst = 0
        lead.append(index)

    def _is_audible(self, onset: int) -> bool:
        """Whether the frames before the usual lead are loud enough to hold the start of this speech."""
        *levels, level = self._held.samples[[*list(self._lead)[:-LEAD], onset]].std(axis=1)
        return any(each > level / 4 for each in levels)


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
    if batch:
        yield batch
