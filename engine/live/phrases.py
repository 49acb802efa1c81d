"""Text for dictation: each phrase is read once, at the pause after it, so only the last is left at the end.

A reading is that of a file, retries included. It begins a few words early, and so mends the end of the phrase
before, punctuation included. Between pauses, quick drafts show that the speaker is being heard.
"""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from statistics import fmean

from engine.audio.frames import Frame, Frames
from engine.audio.gate import SENTENCE_PAUSE, Piece
from engine.audio.voice import FRAME_SECONDS
from engine.compute.tensor import Array
from engine.decoding.pieces import PieceRecogniser
from engine.decoding.reconcile import Decoded, is_speech
from engine.decoding.retries import CLAUSE_PAUSE
from engine.live.bookmark import Bookmark
from engine.live.buffer import Framer, SpeechBuffer
from engine.live.drafting import Request
from engine.live.overlap import after, letters
from engine.live.policy import Update
from engine.recogniser import RecognitionOptions, Word

# In seconds of speech.
LEAST_CONTEXT, MOST_CONTEXT = 1.5, 3.5  # Read again before a phrase.
LONG_PHRASE = 5.0  # After this much, a pause between clauses will do.
CLOSING = 0.4  # Of padding after a piece.
ROOM = 1.0  # More than those and one frame add to the buffer.
SLACK = 0.05  # Two readings of one word are no further apart.
REDRAFTED = 1.0  # Older words of a draft stay as they are, so that every draft costs the same.
LONGEST_DRAFT = 4.0
# On the clock.
DRAFT_GAP_SECONDS = 0.4
DRAFT_REST = 2.0  # Times its cost, so that the end of the speech seldom has to wait for a draft.

SURE = 0.7  # The mean confidence that makes words of a sound that may be a cough.
_MARKS = re.compile(r"[.,;:!?…。，、！？]*$")


def by_phrase(
    recogniser: PieceRecogniser,
    audio: Iterable[Array],
    options: RecognitionOptions,
    bookmark: Bookmark,
    has_time: Callable[[], bool],
    now: Callable[[], float] = time.monotonic,
) -> Iterator[Update]:
    """Transcribe audio as it arrives from the bookmark on. The last update leaves nothing tentative.

    Unless it `has_time`, as when audio is waiting or has ended, phrases are read together, and none drafted.
    """
    recogniser.check(options)
    phrases, framer = _Phrases(recogniser, options, bookmark), Framer(bookmark.start_seconds)
    draft_due = now() + DRAFT_GAP_SECONDS
    for chunk in audio:
        for frame in framer.frames(chunk):
            phrases.add(frame)
            if phrases.is_full:
                yield phrases.make_room()
        if not has_time():
            continue
        if phrases.has_paused:
            yield phrases.read_to_pause()
        elif phrases.is_speaking and (began := now()) >= draft_due:
            yield phrases.draft()
            draft_due = now() + max(DRAFT_GAP_SECONDS, DRAFT_REST * (now() - began))
    for frame in framer.last_frames():
        phrases.add(frame)
    yield phrases.finish()


class _Phrases:
    """The speech that is yet to be read, after the last few words of that which has been."""

    def __init__(self, recogniser: PieceRecogniser, options: RecognitionOptions, bookmark: Bookmark) -> None:
        self._recogniser, self._options = recogniser, options
        self._decode, self._drafter = recogniser.piece_decoder(options), recogniser.drafter(options)
        self._buffer = SpeechBuffer(bookmark.start_seconds)
        self._known = bookmark.last_words  # Those that an earlier run settled, which the buffer begins with.
        self._held: tuple[Word, ...] = ()  # The last words, which the next reading may revise.
        self._drafted: tuple[Word, ...] = ()
        self._settled_seconds = self._read_seconds = self._pause_seconds = bookmark.settled_seconds
        self._has_words = bool(bookmark.last_words)

    @property
    def has_paused(self) -> bool:
        return self._pause_seconds > self._read_seconds

    @property
    def is_speaking(self) -> bool:
        return self._buffer.spoken_seconds == self._buffer.heard_seconds > self._read_seconds

    @property
    def is_full(self) -> bool:
        return self._buffer.seconds + ROOM > self._recogniser.longest_seconds

    def add(self, frame: Frame) -> None:
        buffer = self._buffer
        buffer.add(frame)
        unread = buffer.seconds - buffer.seconds_before(self._read_seconds)
        quiet = round((buffer.heard_seconds - buffer.spoken_seconds) / FRAME_SECONDS)
        is_pause = quiet >= (CLAUSE_PAUSE if unread > LONG_PHRASE else SENTENCE_PAUSE)
        if is_pause and buffer.spoken_seconds > self._pause_seconds:
            self._pause_seconds = buffer.heard_seconds

    def read_to_pause(self) -> Update:
        return self._read(self._pause_seconds)

    def make_room(self) -> Update:
        """Read up to the last pause or, if the speaker has made none, to the nearest thing to one."""
        buffer = self._buffer
        if not self.has_paused:
            self._pause_seconds = buffer.piece.split(buffer.seconds / 2, buffer.seconds)[0].heard_seconds
        return self.read_to_pause()

    def finish(self) -> Update:
        buffer, update = self._buffer, self._update()
        if buffer.spoken_seconds > self._read_seconds:
            update = self._read(buffer.heard_seconds)
        end = buffer.heard_seconds
        return replace(update, settled=update.settled + self._held, tentative=(), settled_seconds=end)

    def draft(self) -> Update:
        now = self._buffer.heard_seconds
        kept = tuple(word for word in self._drafted[:-1] if now - word.end >= REDRAFTED)
        start = max(kept[-1].end if kept else self._read_seconds, now - LONGEST_DRAFT)
        request = Request(self._buffer.piece, (), is_last=False).after(start)
        self._drafted = kept + self._drafter(request).words
        return self._update()

    def _read(self, until: float) -> Update:
        """Read the speech before a moment in a pause."""
        buffer, cut = self._buffer, self._read_seconds
        count = round(buffer.seconds_before(until) / FRAME_SECONDS)
        piece = Piece(Frames.of(buffer.frames[:count]), until)
        pieces = [piece] if piece.voiced_seconds() else []
        passages = list(self._recogniser.passages(pieces, self._decode_closed, self._options))
        words = [word for passage in passages for word in passage.words]
        doubtful = any(passage.doubtful and passage.heard_seconds > cut for passage in passages)
        if not self._has_words and _is_noise(piece, words):
            words = []
        is_whole = not any(passage.doubtful for passage in passages)
        written = (is_whole and _revised(self._held, words, cut)) or self._extended(words, cut)
        self._has_words |= bool(written)
        self._read_seconds = until
        self._drafted = tuple(word for word in self._drafted if word.start >= until)
        language = next((passage.language for passage in passages if passage.words and words), None)
        settled = self._settle(written)
        return replace(self._update(), settled=settled, language=language, doubtful=doubtful)

    def _extended(self, words: list[Word], cut: float) -> tuple[Word, ...]:
        """Add the new words. Only one before the cut may be taken for an old one, so that none is lost."""
        early = sum(word.start < cut for word in words)
        fresh, held = (*after(self._known + self._held, words[:early]), *words[early:]), self._held
        if held and fresh and (context := words[: -len(fresh)]):
            held = (*held[:-1], _punctuated(held[-1], context[-1]))
        return held + fresh

    def _settle(self, words: tuple[Word, ...]) -> tuple[Word, ...]:
        """Hold the last words to be read again, if the model's times can set them apart. Return the rest."""
        buffer, start = self._buffer, self._read_seconds
        read = buffer.seconds_before(start)
        if words and not self._recogniser.abilities.estimated_times:
            start = buffer.start_seconds
            if read > MOST_CONTEXT:  # A model stumbles over speech that begins in mid-word.
                start = buffer.piece.split(read - MOST_CONTEXT, read - LEAST_CONTEXT)[0].heard_seconds
        count = sum(word.start + word.end < 2 * start for word in words)
        settled, self._held = words[:count], words[count:]
        self._known = tuple(word for word in self._known if word.start + word.end >= 2 * start)
        self._settled_seconds = settled[-1].end if settled else self._settled_seconds
        buffer.drop_before(start if self._held else self._read_seconds)
        return settled

    def _decode_closed(self, pieces: list[Piece]) -> Iterable[Decoded]:
        """Decode with more quiet at the end. Parakeet goes on from a comma with words that nobody said."""
        return self._decode(
            [each.padded((each.padding[0], max(each.padding[1], CLOSING))) for each in pieces]
        )

    def _update(self) -> Update:
        return Update((), self._held + self._drafted, self._settled_seconds, self._buffer.heard_seconds)


def _is_noise(piece: Piece, words: list[Word]) -> bool:
    """Whether words were made up for a cough or a clatter: models write something for almost any sound."""
    clear = int(piece.clear.sum())
    if is_speech(clear, int(piece.voiced.sum()), is_noise=False):
        return False
    return not clear or fmean([word.confidence for word in words] or [0.0]) < SURE


def _revised(held: tuple[Word, ...], words: list[Word], cut: float) -> tuple[Word, ...]:
    """Go over from the last reading to the new one at the last word on which they agree, if there is one."""
    early = [word for word in words if word.start < cut]
    for (index, old), (at, new) in product([*enumerate(held)][::-1], [*enumerate(early)][::-1]):
        overlap = min(old.end, new.end) - max(old.start, new.start)
        if overlap > -SLACK and letters(new.text) == letters(old.text):
            return (*held[:index], _punctuated(old, new), *words[at + 1 :])
    return ()


def _punctuated(word: Word, like: Word) -> Word:
    marks = like.text[len(_MARKS.sub("", like.text)) :]
    return replace(word, text=_MARKS.sub("", word.text) + marks)
