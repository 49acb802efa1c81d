"""Plain text: paragraphs however they are wrapped, and the headings that people type."""

import re
from collections.abc import Iterator

from app.documents.document import Block
from engine.text.sentences import paragraph_spans

_MARKED_HEADING = re.compile(r"^[ \t]*+(#{1,6})[ \t]++(\S.*)$", re.MULTILINE)


def blocks(text: str) -> Iterator[Block]:
    text, start = re.sub("\r\n?", "\n", text), 0
    for heading in _MARKED_HEADING.finditer(text):
        yield from _paragraphs(text[start : heading.start()])
        yield Block(heading[2], len(heading[1]))
        start = heading.end()
    yield from _paragraphs(text[start:])


def _paragraphs(text: str) -> Iterator[Block]:
    return (Block(text[start:stop]) for start, stop in paragraph_spans(text))
