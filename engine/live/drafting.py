"""What live text needs of a recogniser that does not stream: a quick reading of the speech so far."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from engine.audio.gate import Piece
from engine.recogniser import Passage, Recogniser, RecognitionOptions, Word


@dataclass(frozen=True)
class Request:
    piece: Piece  # Already gated. It may end in mid-word.
    known: tuple[Word, ...]  # The settled words that it begins with, give or take the first.
    is_last: bool  # Every word of this reading will be settled, and no more of this speech will come.


# Gives only the words after the known ones. The passage is doubtful if the model lost its way.
Drafter = Callable[[Request], Passage]


class DraftingRecogniser(Recogniser):
    longest_seconds: float  # Of a piece.

    @abstractmethod
    def drafter(self, options: RecognitionOptions) -> Drafter:
        """For one stream of speech."""
