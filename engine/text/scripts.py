"""Which writing systems a voice of one language can read."""

import logging
import re
import unicodedata
from functools import cache

from engine.errors import InputError
from engine.text.sentences import NOTHING_TO_SAY

# A book is not refused for one quotation.
TOLERATED_SHARE = 0.02

# Scripts go by the first word of their letters' Unicode names. Every voice makes something of Latin.
_LANGUAGES = {
    "ARABIC": "ar fa ku ps sd ug ur",
    "ARMENIAN": "hy hyw",
    "BENGALI": "as bn bpy",
    "CJK": "hak ja yue zh",
    "CYRILLIC": "ba be bg cv kk ky mk mn nog ru sr tt uk uz",
    "DEVANAGARI": "hi kok mr ne",
    "ETHIOPIC": "am ti",
    "GEORGIAN": "ka",
    "GREEK": "el grc",
    "GUJARATI": "gu",
    "GURMUKHI": "pa",
    "HANGUL": "ko",
    "HEBREW": "he",
    "HIRAGANA": "ja",
    "KANNADA": "kn",
    "KATAKANA": "ja",
    "MALAYALAM": "ml",
    "MYANMAR": "my shn",
    "ORIYA": "or",
    "SINHALA": "si",
    "TAMIL": "ta",
    "TELUGU": "te",
    "THAI": "th",
}

_log = logging.getLogger(__name__)


@cache
def _script(character: str) -> str | None:
    """None for anything but a letter of one script. Styled and full-width letters count as plain ones."""
    plain = unicodedata.normalize("NFKC", character)[0]
    if unicodedata.category(plain) not in ("Lu", "Ll", "Lt", "Lo"):
        return None
    return unicodedata.name(plain, "UNKNOWN").split()[0]


class Alphabet:
    def __init__(self, language: str) -> None:
        self._language = language
        self._scripts = {None, "LATIN"} | {
            script for script, languages in _LANGUAGES.items() if language in languages.split()
        }

    def check(self, text: str) -> None:
        """Refuse a text without words, or with more than a trace of a script that cannot be read."""
        if not any(map(str.isalnum, text)):
            raise InputError(NOTHING_TO_SAY)
        runs = self._foreign(text)
        if not runs:
            return
        sample = runs[0].group()[:20]
        script = (_script(sample[0]) or "").title().replace("Cjk", "Chinese")
        fault = f"This voice speaks '{self._language}' and cannot read {script} script, as in '{sample}'"
        if sum(len(run.group()) for run in runs) > TOLERATED_SHARE * len(text):
            raise InputError(f"{fault}; choose a voice for that language, or remove those words.")
        _log.warning("%s; such words are left out.", fault)

    def keep(self, text: str) -> str:
        """`text` with a space for each stretch that cannot be read."""
        for run in reversed(self._foreign(text)):
            text = f"{text[: run.start()]} {text[run.end() :]}"
        return text

    def _foreign(self, text: str) -> list[re.Match[str]]:
        letters = "".join(sorted(letter for letter in set(text) if _script(letter) not in self._scripts))
        if not letters:
            return []
        runs = re.finditer(f"[{letters}]+", text)
        # A lone Greek letter, such as π, is a symbol and is read by name.
        return [run for run in runs if len(run.group()) > 1 or _script(run.group()) != "GREEK"]
