"""Documents to read aloud: a file or a text becomes a title and chapters of paragraphs."""

from pathlib import Path

from app.documents import plain
from app.documents.chapters import chapters, tidied
from app.documents.document import MOST_CHARACTERS, Chapter, Document
from app.text_input import read_text

__all__ = ["EXTENSIONS", "MOST_CHARACTERS", "Chapter", "Document", "from_text", "read"]

EXTENSIONS = ("txt", "md", "markdown", "docx", "epub", "pdf")


def from_text(text: str, title: str = "") -> Document:
    """Typed or pasted text, where a line such as "# Heading" opens a chapter. It may have no chapters."""
    return Document(title, chapters(tidied(plain.blocks(text), "The text")))


def read(path: Path) -> Document:
    """Raises `InputError` for a file that is unreadable, empty or too large. A book can take seconds."""
    text, remark = read_text(path)
    return Document(path.stem, from_text(text).chapters, (remark,) if remark else ())
