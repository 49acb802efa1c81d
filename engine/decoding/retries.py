"""Decoding pieces in batches, and trying again wherever the words do not account for the speech.

A retry decodes the whole of a piece again, in parts or with other padding, and the better result is kept.
Splicing two results by their word times would double or lose a word wherever a time is off, so that is done
only around whole sentences that were skipped.

Mending is written as generators that ask for pieces to be decoded, so that retries share batches too.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from engine.audio.ahead import Stock
from engine.audio.gate import SENTENCE_PAUSE, Piece, batches
from engine.decoding.reconcile import (
    MEASURED_TIMES,
    SHORTEST_SPEECH,
    Decoded,
    Reconciled,
    Tolerance,
    cuts_around,
    reconcile,
)
from engine.recogniser import Passage

MOST_CUTS = 2  # How often a piece, and then its parts, may be cut up.
SHORTEST_CUT_SECONDS = 3  # A shorter sentence is not cut up.
CLAUSE_PAUSE = 7  # Frames.

# One result for each piece, in order. The call may queue steps that leave the model's state alone, and does
# the rest as its results are taken: another batch may be decoded in between.
Decode = Callable[[list[Piece]], Iterable[Decoded]]
Padding = tuple[float, float]  # Seconds of hiss before and after a piece.
# Yields pieces, is sent what the model made of them, and returns results for all of its speech, in order.
Mending = Generator[list[Piece], list[Reconciled], list[Reconciled]]


@dataclass(frozen=True)
class Retrier:
    """Gets the words of one recording's pieces from a model, and flags what no retry mends."""

    decode: Decode
    batch_size: int
    paddings: Sequence[Padding]  # The first is for the first try.
    tolerance: Tolerance
    whole_tails: bool = False  # As in `PieceRecogniser`.

    def passages(self, pieces: Iterable[Piece], works_ahead: bool = False) -> Iterator[Passage]:
        """If it `works_ahead`, the device begins each batch while the host checks the one before."""
        padded = (self._padded(batch, self.paddings[0]) for batch in batches(pieces, self.batch_size))
        begun = Stock(
            ((batch, self.decode(batch) if batch[0].frames else ()) for batch in padded), works_ahead
        )
        for batch, results in begun:
            if not batch[0].frames:
                yield Passage((), batch[0].heard_seconds)
                continue
            decoded = list(results)
            if len(batch) > 1:  # Someone is waiting for the text of the first piece, which comes alone.
                begun.top_up()
            firsts = self._reconciled(batch, decoded)
            for result in self._carried_out(_together([self._mended(first, MOST_CUTS) for first in firsts])):
                yield from result.passages()

    def _padded(self, pieces: list[Piece], padding: Padding) -> list[Piece]:
        return [piece.padded(padding, self.whole_tails) for piece in pieces]

    def _carried_out(self, mending: Mending) -> list[Reconciled]:
        try:
            asked = next(mending)
            while True:
                groups = (asked[at : at + self.batch_size] for at in range(0, len(asked), self.batch_size))
                decoded = [each for group in groups for each in self.decode(group)]
                asked = mending.send(self._reconciled(asked, decoded))
        except StopIteration as end:
            return end.value

    def _reconciled(self, pieces: list[Piece], decoded: list[Decoded]) -> list[Reconciled]:
        return [reconcile(*pair, self.tolerance) for pair in zip(pieces, decoded, strict=True)]

    def _mended(self, first: Reconciled, cuts_left: int) -> Mending:
        """Return the best result that can be had for a piece, as one part or several."""
        piece = first.piece
        if first.decoded.at_users_limit:
            return [first]
        sentences, clauses = _units(piece, SENTENCE_PAUSE), _units(piece, CLAUSE_PAUSE)
        for units in (sentences, clauses):
            if cuts_around(piece, first.suspect, units):
                cuts = cuts_around(piece, [*first.faults, *first.suspect], units)
                return (yield from self._in_parts(piece.cut(cuts), cuts_left))
        if not first.faults or first.decoded.guessed:
            return [first]
        cuts = cuts_around(piece, first.faults, sentences)
        if not cuts and cuts_left == 1:  # Halving has not found the fault, so each sentence goes alone.
            cuts = cuts_around(piece, sentences, sentences)
        if cuts and cuts_left:
            parts = yield from self._around_faults(first, cuts, cuts_left - 1)
            return min([first], parts, key=_faulty_frames)
        best = [first]
        for padding in self.paddings[1:]:
            if _has_faults(best):
                best = min(best, (yield self._padded([piece], padding)), key=_faulty_frames)
        if _has_faults(best) and cuts_left and piece.seconds > SHORTEST_CUT_SECONDS:
            cuts = cuts_around(piece, first.faults, clauses)
            smaller = piece.cut(cuts) if cuts else piece.split(piece.seconds / 3, piece.seconds * 2 / 3)
            parts = yield from self._in_parts(smaller, cuts_left - 1)
            # Parts that disagree on the language of one sentence are guessing.
            if (
                len({part.decoded.language for part in parts if part.words} - {None}) < 2
                or first.decoded.failed
            ):
                best = min(best, parts, key=_faulty_frames)
        return best

    def _around_faults(self, first: Reconciled, cuts: list[int], cuts_left: int) -> Mending:
        """Decode the parts between the cuts again, but for those whose words are beyond doubt."""
        if self.tolerance != MEASURED_TIMES or not first.only_skips_sentences:
            return (yield from self._in_parts(first.piece.cut(cuts), cuts_left))
        parts = first.cut(cuts)
        again = yield from self._in_parts((part.piece for part in parts if part.faults), cuts_left)
        kept = [part for part in parts if not part.faults]
        return sorted([*kept, *again], key=lambda part: part.piece.start_of(0))

    def _in_parts(self, parts: Iterable[Piece], cuts_left: int) -> Mending:
        tried = yield self._padded([part for part in parts if part.voiced_seconds()], self.paddings[0])
        return (yield from _together([self._mended(first, cuts_left) for first in tried]))


def _together(mendings: list[Mending]) -> Mending:
    """Run mendings side by side, asking at once for all that they ask for."""
    results: list[list[Reconciled]] = [[] for _ in mendings]
    answers: dict[int, list[Reconciled] | None] = dict.fromkeys(range(len(mendings)))
    while answers:
        asked: dict[int, list[Piece]] = {}
        for at, answer in answers.items():
            try:
                asked[at] = next(mendings[at]) if answer is None else mendings[at].send(answer)
            except StopIteration as end:
                results[at] = end.value
        found = iter((yield [piece for pieces in asked.values() for piece in pieces]))
        answers = {at: list(islice(found, len(pieces))) for at, pieces in asked.items()}
    return [part for parts in results for part in parts]


def _units(piece: Piece, pause: int) -> list[range]:
    """Return the speech between pauses of over so many frames. A click alone would be given a word."""
    return [run for run in piece.runs(piece.voiced, pause) if len(run) >= SHORTEST_SPEECH]


def _has_faults(results: list[Reconciled]) -> bool:
    return any(result.faults for result in results)


def _faulty_frames(results: list[Reconciled]) -> int:
    return sum(result.faulty_frames for result in results)
