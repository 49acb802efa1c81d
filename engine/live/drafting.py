"""What live text needs of a recogniser that does not stream: a quick transcript of the speech so far."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from engine.audio.gate import Piece
from engine.audio.voice import FRAME_SECONDS
from engine.recogniser import Passage, Recogniser, RecognitionOptions, Word


@dataclass(frozen=True)
class Request:
    """The speech to transcribe for one update of live text."""

    piece: Piece  # Already gated. It may end in mid-word.
    known: tuple[Word, ...]  # The settled words that it begins with, give or take the first.
    is_last: bool  # Every word of this reading will be settled, and no more of this speech will come.

    def after(self, moment: float) -> Self:
        """Return the part of the request that follows a moment of the stream."""
        frames = self.piece.frames[self.piece.numbers * FRAME_SECONDS >= moment]
        known = tuple(word for word in self.known if word.start + word.end > 2 * moment)
        return replace(self, piece=replace(self.piece, frames=frames), known=known)


# Gives only the words after the known ones. The passage is doubtful if the model lost its way.
Drafter = Callable[[Request], Passage]


class DraftingRecogniser(Recogniser):
    """A recogniser that gives live text by transcribing the latest speech again and again."""

    longest_seconds: float  # Of a piece.

    @abstractmethod
    def drafter(self, options: RecognitionOptions) -> Drafter:
        """Make the function that transcribes each `Request` of one stream of speech."""
