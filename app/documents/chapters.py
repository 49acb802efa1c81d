"""Deciding which headings open chapters."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from app.documents.document import Block, Chapter, check_length

_UNSEEN = re.compile(r"[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ud800-\udfff\ufffc\ufffe\uffff]")
_HASHES = re.compile(r"^(?:#+(?: |$))+")  # In `Document.text` they would open a chapter.


def tidied(blocks: Iterable[Block], label: str) -> list[Block]:
    """Each as one line. Reading stops as soon as the limit is passed."""
    kept, characters = [], 0
    for block in blocks:
        check_length(characters := characters + len(block.text), label)
        line = " ".join(unicodedata.normalize("NFC", _UNSEEN.sub("", block.text)).split())
        if line := _HASHES.sub("", line):
            kept.append(Block(line, block.level))
    return kept


def chapters(blocks: list[Block]) -> tuple[Chapter, ...]:
    """Chapters are the highest headings that there are several of, since a lone one is the book's name."""
    counts = Counter(block.level for block in blocks if block.level)
    deepest = min((level for level, count in counts.items() if count > 1), default=max(counts, default=0))
    found: list[tuple[str, list[str]]] = []
    for block in blocks:
        if 0 < block.level <= deepest:
            found.append((block.text, []))
        elif found:
            found[-1][1].append(block.text)
        else:
            found.append(("", [block.text]))
    return tuple(Chapter(title, tuple(paragraphs)) for title, paragraphs in found)
