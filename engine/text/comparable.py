"""A form of a text in which two spellings of the same speech agree."""

import re
import unicodedata

from engine.text.spoken import spoken_form

# In scripts without spaces each character stands for a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


def comparable(text: str, language: str) -> list[str]:
    """Its words, without case or marks, and with numbers in one form whether written as digits or words."""
    text = unicodedata.normalize("NFKD", spoken_form(text, language).casefold())
    return _WORD.findall("".join(c for c in text if not unicodedata.combining(c) and c not in "'’"))
