"""Where live text has come to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from engine.recogniser import Word

LEAD_IN_SECONDS = 3.0


@dataclass(frozen=True)
class Bookmark:
    """All that another run needs to go on without losing or doubling a word."""

    settled_seconds: float = 0.0
    last_words: tuple[Word, ...] = ()

    @property
    def start_seconds(self) -> float:
        """Where the audio must begin. A model cannot start in mid-sentence, so it goes back a little."""
        return self.last_words[0].start if self.last_words else self.settled_seconds

    def after(self, settled: Iterable[Word], settled_seconds: float) -> Bookmark:
        words = (*self.last_words, *settled)
        return Bookmark(settled_seconds, tuple(w for w in words if w.end > settled_seconds - LEAD_IN_SECONDS))
