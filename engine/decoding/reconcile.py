"""Checking what a model wrote against the speech that was detected.

The result keeps one promise: every stretch of speech has words or a flag, and no word lies in a gap.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from engine.audio.gate import SENTENCE_PAUSE, Piece
from engine.audio.voice import FRAME_SECONDS
from engine.compute.tensor import Array
from engine.decoding.drift import stray_words
from engine.decoding.locating import located
from engine.recogniser import Passage, Word

# In frames of 32 ms. A sound is speech, and not music or a cough, if:
CLEAR_SPEECH = 16  # this much of it is clear;
SHORTEST_SPEECH = 6  # or this much, and that is most of it;
UNCLEAR_SPEECH = 47  # or it is voiced for this long, and the model does not call it noise.
SLACK = 4  # A word accounts for this much on either side of its times.
NEAR_SPEECH = 62  # Words this close to speech are kept, however unsure.
SMALL_HOLE = 12  # Clear speech without words that is suspect only beside a fault.

UNSURE = 0.5  # A mean confidence.


class Tolerance(NamedTuple):
    """How many frames of clear speech must lack words before they count as missed."""

    whole_stretch: int  # Where a stretch has no word at all, though the piece has some.
    within_stretch: int


MEASURED_TIMES = Tolerance(whole_stretch=0, within_stretch=25)
ROUGH_TIMES = Tolerance(whole_stretch=31, within_stretch=62)  # Estimates, and the times of a translation.


@dataclass(frozen=True)
class Decoded:
    """What a model made of one piece. Times are seconds from the start of `piece.samples`."""

    words: tuple[Word, ...]
    language: str | None = None
    failed: bool = False  # It looped, ran out of room or met a NaN, so none of the words can be trusted.
    at_users_limit: bool = False  # It ran into the user's limit on tokens, so another try is no use.
    no_speech: bool = False  # The model takes the piece for noise, and its words for guesses.
    suspect: tuple[tuple[float, float], ...] = ()  # Spans to decode again alone, as in another language.
    guessed: bool = False  # The model could not make out the speech. It is flagged, but not tried again.


@dataclass(frozen=True)
class Reconciled:
    """A decoded piece, with its words on the recording's clock and the spans where they are wanting."""

    piece: Piece
    decoded: Decoded
    words: tuple[Word, ...]
    faults: tuple[range, ...]  # Speech that has no words, or none to be trusted.

    @property
    def suspect(self) -> list[range]:
        before = self.piece.padding[0]
        return [self.piece.span(start - before, end - before) for start, end in self.decoded.suspect]

    @property
    def faulty_frames(self) -> int:
        return int((_marked(self.piece, self.faults) & self.piece.voiced).sum())

    @property
    def only_skips_sentences(self) -> bool:
        """Whether every fault is a wordless stretch, too long to have had its words timed beside it."""
        spans = _spans(self.piece, self.words)
        has_word, stretches = _marked(self.piece, spans), self.piece.stretches()
        # A hole too small to be a fault by itself may be where the model stopped.
        holes = _missed(self.piece, self.words, Tolerance(0, SMALL_HOLE), is_noise=False)
        return not self.decoded.failed and all(
            fault in stretches and len(fault) >= ROUGH_TIMES.whole_stretch and not _count(has_word, fault)
            for fault in (*self.faults, *holes)
        )

    def cut(self, indices: Sequence[int]) -> list[Reconciled]:
        """Cut the piece before each of these frames, and share out its words and faults."""
        parts: list[Reconciled] = []
        words = self.words
        is_faulty = np.split(_marked(self.piece, self.faults), indices)
        for piece, marks in zip(self.piece.cut(indices), is_faulty, strict=True):
            end = piece.end_seconds
            is_last = len(parts) == len(indices)
            count = len(words) if is_last else sum(word.start < end for word in words)
            said = tuple(word if word.end <= end else replace(word, end=end) for word in words[:count])
            words = words[count:]
            parts.append(Reconciled(piece, self.decoded, said, tuple(piece.runs(marks, 0))))
        return parts

    def passages(self) -> Iterator[Passage]:
        """Yield the words, with the phrases that hold a fault as doubtful passages of their own."""
        parts = self.cut(cuts_around(self.piece, self.faults, self.piece.phrases()))
        for doubtful, group in groupby(parts, lambda part: bool(part.faults)):
            run = list(group)
            words, last = tuple(word for part in run for word in part.words), run[-1].piece
            language = self.decoded.language if words else None
            if doubtful:
                end = min(last.end_seconds, last.heard_seconds)
                yield Passage((), run[0].piece.start_of(0))
                yield Passage(words, end, language, doubtful=True)
            else:
                yield Passage(words, last.heard_seconds, language)


def reconcile(piece: Piece, decoded: Decoded, tolerance: Tolerance) -> Reconciled:
    """Locate the words of a piece, and find the speech that they do not account for."""
    words = () if decoded.no_speech else located(piece, decoded.words)
    if (decoded.failed or decoded.guessed) and not decoded.no_speech:
        return Reconciled(piece, decoded, words, (range(len(piece.frames)),))
    words = tuple(_without_phantoms(piece, words))
    strays = _spans(piece, stray_words(words, decoded.language))
    missed = _missed(piece, words, tolerance, decoded.no_speech)
    return Reconciled(piece, decoded, words, (*missed, *strays))


def cuts_around(piece: Piece, spans: Sequence[range], units: Sequence[range]) -> list[int]:
    """Return the frames, each in a pause between two `units`, at which to cut to set the spans apart."""
    pauses = [piece.pause_between(*pair) for pair in pairwise(units)]
    cuts: set[int] = set()
    for span in spans:
        touched = [at for at, each in enumerate(units) if each.start < span.stop and span.start < each.stop]
        if touched:
            cuts.update(pauses[max(touched[0] - 1, 0) : touched[0]], pauses[touched[-1] : touched[-1] + 1])
    return sorted(cuts)


def _without_phantoms(piece: Piece, words: Sequence[Word]) -> Iterator[Word]:
    """Leave out words that the model is unsure of and that lie far from any speech, as in music."""
    speech = [
        (piece.numbers[stretch[0]] - NEAR_SPEECH, piece.numbers[stretch[-1]] + NEAR_SPEECH)
        for stretch in piece.stretches()
        if is_speech(_count(piece.clear, stretch), _count(piece.voiced, stretch), is_noise=False)
    ]
    starts = np.array([word.start for word in words])[:, None] / FRAME_SECONDS
    earliest, latest = np.reshape(speech, (-1, 2)).T
    near = ((earliest <= starts) & (starts <= latest)).any(axis=1).tolist()
    for is_near, group in groupby(zip(near, words, strict=True), itemgetter(0)):
        run = [word for _, word in group]
        if is_near or np.mean([word.confidence for word in run]) >= UNSURE:
            yield from run


def _missed(piece: Piece, words: Sequence[Word], tolerance: Tolerance, is_noise: bool) -> Iterator[range]:
    spans = _spans(piece, words)
    has_word = _marked(piece, spans)
    covered = _marked(piece, [range(max(0, span.start - SLACK), span.stop + SLACK) for span in spans])
    holes = piece.runs(piece.voiced & ~covered, SLACK)
    for stretch in piece.stretches():
        clear, voiced = (_count(frames, stretch) for frames in (piece.clear, piece.voiced))
        # A word may lie just outside what the detector heard of it.
        near = range(max(0, stretch.start - SENTENCE_PAUSE // 3), stretch.stop)
        if _count(has_word, near):
            inside = (hole for hole in holes if hole.start in stretch)
            yield from (hole for hole in inside if _count(piece.clear, hole) >= tolerance.within_stretch)
        elif is_speech(clear, voiced, is_noise) and (not words or voiced >= tolerance.whole_stretch):
            yield stretch


def is_speech(clear: int, voiced: int, is_noise: bool) -> bool:
    """Whether a sound with so many clear and voiced frames is speech, and not music or a cough."""
    is_clear = clear >= CLEAR_SPEECH or clear >= max(SHORTEST_SPEECH, voiced / 2)
    return is_clear or (voiced >= UNCLEAR_SPEECH and not is_noise)


def _spans(piece: Piece, words: Sequence[Word]) -> list[range]:
    """Return the frames of each word, which is on the recording's clock; at least one."""
    starts, ends = np.array([(word.start, word.end) for word in words]).reshape(-1, 2).T / FRAME_SECONDS
    firsts = np.minimum(np.searchsorted(piece.numbers, starts - 1 + 1e-6), len(piece.frames) - 1)
    stops = np.maximum(firsts + 1, np.searchsorted(piece.numbers, ends - 1e-6))
    return list(map(range, firsts.tolist(), stops.tolist()))


def _marked(piece: Piece, spans: Sequence[range]) -> Array:
    marks = np.zeros(len(piece.frames), bool)
    for span in spans:
        marks[span.start : span.stop] = True
    return marks


def _count(marks: Array, span: range) -> int:
    return int(marks[span.start : span.stop].sum())
