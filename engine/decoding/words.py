"""Grouping tokens into words, in scripts with and without spaces."""

import codecs
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


@dataclass
class WordSpan:
    """A word, and the tokens that it was made from."""

    text: str  # With its punctuation and any space before it.
    first: int  # The index of its first token,
    spoken_stop: int  # and the one after its last that is not mere punctuation.


def is_unspaced(character: str) -> bool:
    return (
        character > "\x7f"
        and character.isalpha()
        and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
    )


@lru_cache(maxsize=1 << 14)  # It is asked of every token and word, several times.
def is_spoken(text: str) -> bool:
    """Whether the text has a letter or a digit, and so is more than punctuation."""
    return any(character.isalnum() or unicodedata.combining(character) for character in text)


def group_words(tokens: Sequence[bytes]) -> list[WordSpan]:
    """Group tokens, given as UTF-8 bytes, into words.

    A character may span tokens. In a script without spaces, each token that begins a character is a word.
    """
    decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
    words: list[WordSpan] = []
    first = 0
    for index, token in enumerate(tokens):
        text = decoder.decode(token)
        if not text:
            continue
        last = words[-1] if words else None
        begins = last is None or (
            is_spoken(last.text)
            and (
                text[0].isspace()
                or last.text[-1].isspace()
                or is_unspaced(text[0])
                or (not last.text.isascii() and any(map(is_unspaced, last.text)) and is_spoken(text))
            )
        )
        if last is None or begins:
            words.append(WordSpan(text, first, index + 1))
        else:
            last.text += text
            if is_spoken(text):
                last.spoken_stop = index + 1
        first = index + 1
    if len(words) > 1 and not is_spoken(words[-1].text):
        marks = words.pop().text.rstrip()
        words[-1].text += marks
    return [word for word in words if is_spoken(word.text)]
