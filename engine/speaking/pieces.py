"""Cutting a text into pieces that a model can say in one go, with its tags whole and still in force."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from engine.decoding.bpe import Vocabulary
from engine.text.sentences import Sentence, cut_points, sentences

# Long enough to serve as a voice, and short of the half minute after which these models begin to drift.
PIECE_SECONDS = 24.0
LONGEST_PART_SECONDS = 30.0  # A sentence is left whole up to this.
SCRAP_SECONDS = 6.0  # A paragraph shorter than this, such as a heading, shares a piece with the next.

_NEVER = re.compile(r"(?!)")
_MARK = "\ufffc"  # Stands for a tag while the text is split, so that none is cut or taken for words.
_OPENING = re.compile(rf"[{_MARK}\s]*")
_UNSAID = re.compile(rf"[\x00-\x08\x0e-\x1b\x7f\xad\ufeff\ud800-\udfff{_MARK}]")


@dataclass(frozen=True)
class Tags:
    """The marks that a model obeys in a text. `styles` and `speakers` match some of what `pattern` does."""

    offered: tuple[str, ...] = ()  # To show to users.
    pattern: re.Pattern[str] = _NEVER  # Any tag. A group named `seconds` is the time that the tag takes.
    styles: re.Pattern[str] = _NEVER  # These open a sentence, and hold until a new style or speaker.
    speakers: re.Pattern[str] = _NEVER  # One holds until the next, wherever it stands.


class InForce:
    """Follows the speaker and the styles through a text, a part at a time."""

    def __init__(self, tags: Tags) -> None:
        self._is_speaker, self._is_style = tags.speakers.fullmatch, tags.styles.fullmatch
        self._speaker = self._styles = ""

    def carried_into(self, opening: Sequence[str], later: Sequence[str]) -> str:
        """The tags to repeat before the next part, given its own: those before its words, and the rest."""
        own_styles = "".join(filter(self._is_style, opening))
        if any(map(self._is_speaker, opening)):
            self._speaker = self._styles = ""
        carried = self._speaker + ("" if own_styles else self._styles)
        self._styles = "" if any(map(self._is_speaker, later)) else own_styles or self._styles
        self._speaker = next(filter(self._is_speaker, reversed([*opening, *later])), self._speaker)
        return carried


@dataclass(frozen=True)
class Piece:
    text: str
    seconds: float  # Roughly how long it takes to say.
    reached: float  # The share of the whole text that is spoken by its end.
    opens_paragraph: bool


def encode_with_controls(vocabulary: Vocabulary, text: str, controls: Collection[str]) -> list[int]:
    """For models whose tags are control tokens. Any other control token's name stays text."""
    parts = re.split(f"({'|'.join(map(re.escape, controls))})", text) if controls else [text]
    return [
        token
        for index, part in enumerate(parts)
        for token in ([vocabulary.control(part)] if index % 2 else vocabulary.encode(part))
    ]


def spoken_seconds(text: str) -> float:
    """At an ordinary pace. A digit or an ideograph is a syllable or two; a letter is part of one."""
    digits = sum(map(str.isdigit, text))
    wide = 0 if text.isascii() else sum(unicodedata.east_asian_width(each) == "W" for each in text)
    return 0.07 * len(text) + 0.28 * digits + 0.18 * wide


def pieces(text: str, language: str, tags: Tags) -> Iterator[Piece]:
    """Nothing, if the text has no words outside its tags."""
    text = _UNSAID.sub("", text)
    found = tags.pattern.finditer(text)
    in_force = InForce(tags)
    for piece in _packed(_parts(tags.pattern.sub(_MARK, text), text, language, tags)):
        own = [next(found) for _ in range(piece.text.count(_MARK))]
        names = [tag.group() for tag in own]
        opening = _opening_tags(piece.text)
        carried = in_force.carried_into(names[:opening], names[opening:])
        words = piece.text.split(_MARK)
        said = "".join(part + name for part, name in zip(words, [*names, ""], strict=True))
        held = sum(float(tag.groupdict().get("seconds") or 0) for tag in own)
        yield replace(piece, text=carried + said, seconds=piece.seconds + held)


def _opening_tags(marked: str) -> int:
    opening = _OPENING.match(marked)
    return opening.group().count(_MARK) if opening else 0


def _tagged_sentences(marked: str, language: str) -> Iterator[Sentence]:
    """With the tags that stand between sentences given to the next one, or to the last."""
    done, last = 0, None
    for sentence in sentences(marked, language):
        if last:
            yield last
        last = replace(sentence, text=_MARK * marked.count(_MARK, done, sentence.start) + sentence.text)
        done = sentence.stop
    if last:
        yield replace(last, text=last.text + _MARK * marked.count(_MARK, done), stop=len(marked))


def _short_spans(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    longest = int((stop - start) * LONGEST_PART_SECONDS / spoken_seconds(text[start:stop]))
    if stop - start <= longest:
        yield start, stop
        return
    for low, high in cut_points(text[start:stop], longest):
        yield from _short_spans(text, start + low, start + high)  # A part may be denser than the whole.


def _parts(marked: str, text: str, language: str, tags: Tags) -> Iterator[tuple[Piece, bool]]:
    """Sentences, or parts of long ones, each with whether it changes the style."""
    is_style = [bool(tags.styles.fullmatch(tag.group())) for tag in tags.pattern.finditer(text)]
    seen = 0
    for sentence in _tagged_sentences(marked, language):
        size = len(sentence.text)
        restyles = any(is_style[seen : seen + _opening_tags(sentence.text)])
        seen += sentence.text.count(_MARK)
        for start, stop in _short_spans(sentence.text, 0, size):
            part = sentence.text[start:stop].strip()
            reached = (sentence.start + (sentence.stop - sentence.start) * stop / size) / len(marked)
            first = start == 0
            yield (
                Piece(part, spoken_seconds(part), reached, first and sentence.opens_paragraph),
                first and restyles,
            )


def _packed(parts: Iterator[tuple[Piece, bool]]) -> Iterator[Piece]:
    piece = None
    for part, restyles in parts:
        if piece is None:
            piece = part
            continue
        fits = piece.seconds + part.seconds <= PIECE_SECONDS and not part.opens_paragraph
        if (fits or piece.seconds < SCRAP_SECONDS) and not restyles:
            unspaced = unicodedata.east_asian_width(piece.text[-1]) in "WF" and not piece.text[-1].isalpha()
            gap = "\n" if part.opens_paragraph else "" if unspaced else " "
            text, seconds = piece.text + gap + part.text, piece.seconds + part.seconds + spoken_seconds(gap)
            piece = Piece(text, seconds, part.reached, piece.opens_paragraph)
        else:
            yield piece
            piece = part
    if piece:
        yield piece
