"""Exact replacements in recognised words, and the user's list of them as text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.retiming import rewritten
from app.transcript import Segment
from engine.recogniser import Word

# In scripts with spaces, "cat" must not match within "category".
_LETTER = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


def parse_replacement(text: str) -> tuple[str, str] | None:
    """`heard=wanted`, or None if it is not of that form. With nothing wanted, the words are dropped."""
    heard, sign, wanted = (" ".join(part.split()) for part in text.partition("="))
    return (heard, wanted) if sign and heard else None


def parse(text: str) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """Hints and replacements, from a line for each. What a replacement writes is a hint too."""
    hints, replacements = [], []
    for line in text.splitlines():
        if pair := parse_replacement(line):
            replacements.append(pair)
        hints.append(pair[1] if pair else " ".join(line.strip("= \t").split()))
    return tuple(dict.fromkeys(filter(None, hints))), tuple(replacements)


class Replacer:
    """Whole words and phrases, whatever their case; the longest first; each place once."""

    def __init__(self, replacements: Iterable[tuple[str, str]]) -> None:
        pairs = sorted(dict(replacements).items(), key=lambda pair: -len(pair[0]))
        self._wanted = [wanted for _, wanted in pairs]
        self._pattern = re.compile("|".join(f"({_whole(heard)})" for heard, _ in pairs), re.IGNORECASE)

    def words(self, words: Sequence[Word]) -> tuple[Word, ...]:
        """What is written takes over the time of what it replaces."""
        if not self._wanted:
            return tuple(words)
        text = "".join(word.text for word in words)
        changed = self._pattern.sub(lambda match: self._wanted[(match.lastindex or 1) - 1], text)
        return tuple(words) if changed == text else rewritten(words, changed)

    def segments(self, segments: Iterable[Segment]) -> list[Segment]:
        return [replace(each, words=words) for each in segments if (words := self.words(each.words))]


def _whole(phrase: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, phrase[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, phrase[-1]) else ""
    return before + r"\s+".join(map(re.escape, phrase.split())) + after
