"""Moving words from the clock of a piece, whose silences were taken out, to the clock of the recording."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from engine.audio.gate import SENTENCE_PAUSE, Piece
from engine.audio.voice import FRAME_SECONDS
from engine.decoding.words import is_unspaced
from engine.recogniser import Word

# In frames of 32 ms.
SHORTEST_WORD = 7  # A sentence's first word that has less speech than this before a pause is after it.
LONGEST_WORD = 25
ANY_WORD_SECONDS = 0.6  # May be taken by a word, besides the time for its letters.
SLIVER = 3  # A model's times are often off by this much.


def located(piece: Piece, words: Sequence[Word]) -> tuple[Word, ...]:
    """Return words that were timed within `piece.samples` with the times that they have in the recording.

    They come out in order, and none spans a pause: a model gives a pause to the word beside it.
    """
    phrases, before = piece.phrases(), piece.padding[0]
    placed: list[Word] = []
    taken = -1  # The last frame of the word before.
    closes = True
    for word in words:
        start, end = word.start - before, word.end - before
        opens, closes = closes, _ends_with_mark(word)
        timed = piece.span(start, end)
        first = min(timed.start, len(piece.frames) - 1)
        timed = range(first, max(timed.stop, first + 1))  # A model may give a word no time at all.
        span = _sayable(piece, timed, word.text, keeps_end=opens and not closes)
        span = _spoken_span(piece, phrases, span, opens, closes, taken) or timed[:1]
        taken = span[-1]
        start, end = _source_seconds(piece, span[0], start), _source_seconds(piece, span[-1], end)
        start = max(start, placed[-1].end) if placed else start
        placed.append(Word(start, max(start, end), word.text, word.confidence))
    return tuple(placed)


def _ends_with_mark(word: Word) -> bool:
    last = word.text.rstrip()[-1:]
    return bool(last) and unicodedata.category(last) in ("Po", "Pf", "Pe")


def _sayable(piece: Piece, span: range, text: str, keeps_end: bool) -> range:
    """Cut a span to as much speech as its word can take. A model stretches a word over what it skips."""
    if len(span) * FRAME_SECONDS <= ANY_WORD_SECONDS:
        return span
    letters = sum(0.5 if each.isdigit() or is_unspaced(each) else 0.1 for each in text.strip())
    most = round((ANY_WORD_SECONDS + letters) / FRAME_SECONDS)
    voiced = span.start + np.flatnonzero(piece.voiced[span.start : span.stop])
    if len(voiced) <= most:
        return span
    return range(voiced[-most], span.stop) if keeps_end else range(span.start, voiced[most - 1] + 1)


def _spoken_span(
    piece: Piece, phrases: list[range], span: range, opens: bool, closes: bool, taken: int
) -> range:
    """Choose the part of one phrase in which a word was said. It is empty if the word touches none.

    A word that `opens` a sentence or a clause stays with what follows, and one that `closes` it with what
    came before.
    """
    first = bisect_right(phrases, span.start, key=attrgetter("stop"))
    touched = phrases[first : bisect_left(phrases, span.stop, key=attrgetter("start"))]
    parts = [range(max(span.start, phrase.start), min(span.stop, phrase.stop)) for phrase in touched]
    # With no marks to go by, a word that has only a sliver of the speech before a pause comes after it.
    if (
        not closes
        and len(parts) == 1
        and len(parts[0]) <= SLIVER
        and span.stop > parts[0].stop + SENTENCE_PAUSE
    ):
        opens = True
    if opens == closes or _stands_alone(parts, phrases):
        return max(parts, key=len, default=range(0))
    if opens:
        last = parts[-1] if parts else range(span.start, span.start)
        following = next((phrase for phrase in phrases if phrase.start >= last.stop), None)
        if following and not parts:
            return following[:1]
        if following and _is_pause(piece, last, following):
            crosses = span.stop > piece.pause_between(last, following)
            is_shared = any(taken in phrase and last.start in phrase for phrase in phrases)
            if crosses or (is_shared and len(last) < SHORTEST_WORD):
                return following[:1]
    pauses = [at for at in range(1, len(parts)) if _is_pause(piece, parts[at - 1], parts[at])]
    if pauses:
        parts = parts[pauses[-1] :] if opens else parts[: pauses[0]]
    nearest = (part for part in (reversed(parts) if opens else parts) if len(part) > SLIVER)
    return next(nearest, max(parts, key=len, default=range(0)))


def _stands_alone(parts: list[range], phrases: list[range]) -> bool:
    """Whether the word is a short phrase of its own, as in "So ... we went", and barely touches another."""
    said = [part for part in parts if len(part) > SLIVER]
    return len(said) == 1 and said[0] in phrases and len(said[0]) <= LONGEST_WORD


def _is_pause(piece: Piece, before: range, after: range) -> bool:
    """Whether there is no speech between two spans, for as long as between two sentences."""
    is_long = piece.numbers[after.start] - piece.numbers[before.stop - 1] > SENTENCE_PAUSE + 1
    return bool(is_long) and not piece.voiced[before.stop : after.start].any()


def _source_seconds(piece: Piece, index: int, seconds: float) -> float:
    """Return the moment of the recording, within one frame, that is nearest to `seconds` of the piece."""
    within = min(max(seconds - index * FRAME_SECONDS, 0), FRAME_SECONDS)
    return piece.start_of(index) + within
