"""Sentences that can each be spoken alone, with the tags that are in force written into them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from engine.speaking.pieces import InForce, Tags
from engine.text.sentences import Sentence, sentences

_MASK = "\ufffc"  # Over each character of a tag, so that none is cut or taken for words, and nothing moves.
_OPENING = re.compile(rf"[{_MASK}\s]*")


def standalone_sentences(text: str, language: str, tags: Tags) -> Iterator[Sentence]:
    """Tags between sentences go to the next one, or to the last."""
    masked = tags.pattern.sub(lambda tag: _MASK * len(tag.group()), text)
    in_force, done = InForce(tags), 0
    found = sentences(masked, language)
    sentence = next(found, None)
    while sentence:
        following = next(found, None)
        stop = sentence.stop if following else len(text)
        lead = _OPENING.match(masked, sentence.start)
        words_start = lead.end() if lead else sentence.start
        opening = _names(tags, text[done:words_start])
        later = _names(tags, text[words_start:stop])
        before = in_force.carried_into(opening, later) + "".join(_names(tags, text[done : sentence.start]))
        after = "".join(_names(tags, text[sentence.stop : stop]))
        yield replace(sentence, text=before + " ".join(text[sentence.start : sentence.stop].split()) + after)
        sentence, done = following, stop


def _names(tags: Tags, text: str) -> list[str]:
    return [tag.group() for tag in tags.pattern.finditer(text)]
