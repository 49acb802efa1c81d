"""Live text from a model that reads whole pieces: the latest speech is read again as it grows.

A word settles once two readings in a row agree on it and enough speech has followed it, or when the
speaker pauses. Settled speech stays in the buffer for a while as context, and is then dropped.

With a `Pace`, a slow computer keeps less context, and a slower one leaves the drafts to a quick model:
the model itself then reads only at pauses and every few seconds, and one reading settles a word.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from engine.audio.frames import Frame
from engine.audio.gate import LEAD, TAIL
from engine.audio.voice import FRAME_SECONDS
from engine.live.buffer import SpeechBuffer
from engine.live.drafting import Drafter, Request
from engine.live.overlap import letters
from engine.live.pace import Pace
from engine.recogniser import Word

SURE = 0.5  # A word's confidence.
FINAL = 0.85  # The mean confidence of words that are settled without a last reading.
# In seconds.
SURE_MARGIN = 1.1  # How much must follow a word on which two readings agree,
UNSURE_MARGIN = 1.8  # one of those that the model has little confidence in,
LONE_MARGIN = 2.5  # and any other;
STRIDE_MARGIN = 1.5  # or any word, where the next reading is a stride away.
PAUSE = 0.9  # A silence this long settles everything before it,
FORGET = 10.0  # and after one this long, the context goes.
LEAST_CONTEXT, MOST_CONTEXT = 6.0, 13.0  # Of settled speech in the buffer.
WORDLESS = 8.0  # Of sound that yields no word, such as music, no more than this is read again.
_LEAD = (LEAD + 1) * FRAME_SECONDS  # The most that one frame adds to the buffer.
_TAIL = TAIL * FRAME_SECONDS  # Longer silence adds nothing to the buffer.


@dataclass(frozen=True)
class Update:
    """A change to the live text: the words that have settled, and the present guess at the rest."""

    settled: tuple[Word, ...]  # They follow those of earlier updates.
    tentative: tuple[Word, ...]  # They replace those of earlier updates.
    settled_seconds: float  # No later word begins before this moment.
    heard_seconds: float
    language: str | None = None
    doubtful: bool = False  # Some of the speech that it settles could not be made out.


class Policy:
    """Decides when to transcribe the latest speech again, and which words to settle."""

    def __init__(
        self,
        draft: Drafter,
        longest_seconds: float,
        start_seconds: float = 0,
        known: Sequence[Word] = (),
        pace: Pace | None = None,
    ) -> None:
        """Begin at `start_seconds`, with the `known` words if an earlier run settled any."""
        self._draft = pace.timed(draft) if pace else draft
        self._pace = pace
        self._longest = longest_seconds
        self._buffer = SpeechBuffer(start_seconds)
        self._known = list(known)
        self._tentative: tuple[Word, ...] = ()
        self._fresh: list[Word] = []  # Settled, and not yet reported.
        self._settled_seconds = known[-1].end if known else start_seconds
        self._read_seconds = self._settled_seconds  # No speech before this moment is new to the model.
        self._pause_seconds = start_seconds  # The middle of the latest pause.
        self._language: str | None = None

    def hear(self, frames: Sequence[Frame], ends: bool = False) -> Update:
        """Take the frames that have arrived, transcribe them in as few pieces as possible, and report."""
        buffer, pace = self._buffer, self._pace
        if pace:
            pace.note_backlog(len(frames) * FRAME_SECONDS)
        for frame in frames:
            if buffer.seconds + _LEAD > self._longest:
                self._make_room()
            buffer.add(frame)
            if pace and buffer.heard_seconds - buffer.spoken_seconds >= PAUSE:
                self._pause_seconds = buffer.spoken_seconds + PAUSE / 2
                if self._has_read_to_the_end():
                    self._settle_all()
            if buffer.frames and buffer.heard_seconds - buffer.spoken_seconds > FORGET:
                self._settle_all()
                self._drop_before(buffer.heard_seconds - _LEAD)
        is_resuming = bool(frames) and frames[-1].voiced  # Too little of a word to settle, or a click.
        if ends or (buffer.heard_seconds - buffer.spoken_seconds >= PAUSE and not is_resuming):
            self._settle_all()
        elif buffer.spoken_seconds > self._read_seconds:
            if pace and pace.quick and (stride := pace.stride()):
                self._stride(pace.quick, stride)
            else:
                self._advance()
        self._trim()
        fresh, self._fresh = tuple(self._fresh), []
        return Update(fresh, self._tentative, self._settled_seconds, buffer.heard_seconds, self._language)

    def _stride(self, quick: Drafter, stride: float) -> None:
        """Have the model settle what it can if that is due, or else the quick model extend the draft."""
        buffer = self._buffer
        unread = buffer.seconds - buffer.seconds_before(self._read_seconds)
        has_paused = self._pause_seconds > max(self._read_seconds - PAUSE / 2, self._settled_seconds)
        may_be_pausing = buffer.heard_seconds - buffer.spoken_seconds >= _TAIL  # Then read early.
        if has_paused or unread >= (stride / 2 if may_be_pausing else stride):
            self._advance(STRIDE_MARGIN)
            self._drop_before(self._pause_seconds)
            return
        # Older words stay as they are, so that the draft neither flickers nor costs more as it grows.
        kept = tuple(word for word in self._tentative if buffer.heard_seconds - word.end >= LONE_MARGIN)
        reached = kept[-1].end if kept else self._settled_seconds
        # A small model often writes nothing more after a whole sentence, so it gets only the unfinished one.
        ends = (word.end for word in kept if word.text.endswith((".", "?", "!")))
        request = Request(buffer.piece, kept, is_last=False).after(max(ends, default=self._settled_seconds))
        if request.piece.voiced_seconds():
            self._tentative = kept + _from(reached, quick(request).words)

    def _advance(self, fixed_margin: float | None = None) -> None:
        earlier, words = self._tentative, self._read(is_last=False)
        now, count = self._buffer.heard_seconds, 0
        for index, word in enumerate(words[:-1]):  # The last may be cut short, or gain punctuation.
            agreed = index < len(earlier) and letters(earlier[index].text) == letters(word.text)
            margin = LONE_MARGIN if not agreed else SURE_MARGIN if word.confidence >= SURE else UNSURE_MARGIN
            if now - word.end < (fixed_margin or margin):
                break
            count = index + 1
        count = max(count, sum(word.end < self._pause_seconds for word in words))
        self._settle(words[:count])
        self._tentative = words[count:]
        if not words:
            self._settled_seconds = max(self._settled_seconds, now - WORDLESS)

    def _settle_all(self) -> None:
        buffer = self._buffer
        if self._pace and self._has_read_to_the_end():
            self._settle(self._tentative)
        elif self._tentative or buffer.spoken_seconds > self._settled_seconds:
            self._settle(self._read(is_last=True))
        self._tentative = ()
        self._settled_seconds = max(
            self._settled_seconds, buffer.spoken_seconds, buffer.heard_seconds - _LEAD
        )
        if self._pace and self._pace.stride():  # What came before a pause is not worth its time here.
            self._drop_before(buffer.heard_seconds - _LEAD)

    def _has_read_to_the_end(self) -> bool:
        """Whether the last reading heard all that another would, and is sure of its words to the last."""
        spoken, words = self._buffer.spoken_seconds, self._tentative
        if not words or self._read_seconds < spoken + _TAIL or abs(words[-1].end - spoken) > _TAIL:
            return False
        return fmean(word.confidence for word in words) >= FINAL

    def _make_room(self) -> None:
        self._advance()
        self._trim()
        if self._buffer.seconds > self._longest * 3 / 4:  # The model is getting nowhere.
            self._settle(self._tentative)
            self._tentative = ()
            self._drop_before(max(self._settled_seconds, self._buffer.heard_seconds - self._longest / 2))

    def _read(self, is_last: bool) -> tuple[Word, ...]:
        """Transcribe the buffer, and return the words that are not settled yet."""
        buffer = self._buffer
        self._read_seconds = buffer.heard_seconds
        while (piece := buffer.piece).voiced_seconds():
            passage = self._draft(Request(piece, tuple(self._known), is_last))
            words = _from(self._settled_seconds, passage.words)
            if words:
                self._language = passage.language
            if not passage.doubtful:
                return words
            # A model that stalls, as at a change of speaker, goes on once the speech before is out of sight.
            if not buffer.seconds_before(self._settled_seconds) or not self._known:
                margin = 0 if is_last else LONE_MARGIN
                sure = [word for word in words if buffer.heard_seconds - word.end >= margin]
                if not sure or not buffer.seconds_before(sure[-1].end):
                    return words
                self._settle(sure)
            self._drop_before(self._settled_seconds)
        return ()

    def _settle(self, words: Sequence[Word]) -> None:
        self._fresh += words
        self._known += words
        if words:
            self._settled_seconds = words[-1].end

    def _trim(self) -> None:
        buffer = self._buffer
        context = buffer.seconds_before(self._settled_seconds)
        scale = min(1, self._longest / 2 / MOST_CONTEXT)
        least, most = LEAST_CONTEXT * scale, MOST_CONTEXT * scale
        if self._pace:
            least, most = self._pace.context(least, most)
        if context > most:
            buffer.drop_at_pause(context - most * (1 - 2 / MOST_CONTEXT), context - least)
            self._drop_before(buffer.start_seconds)

    def _drop_before(self, moment: float) -> None:
        self._buffer.drop_before(moment)
        self._known = [word for word in self._known if word.start + word.end > 2 * moment]
        self._settled_seconds = max(self._settled_seconds, moment)


def _from(moment: float, words: Iterable[Word]) -> tuple[Word, ...]:
    """Move words that begin before `moment` up to it, so that none overlaps a settled word."""
    return tuple(replace(word, start=max(moment, word.start), end=max(moment, word.end)) for word in words)
