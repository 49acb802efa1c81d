"""Naming the language of the text, since the model does not."""

from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

LANGUAGES = ("ar", "de", "en", "es", "fr", "hi", "it", "ja", "ko", "nl", "pt", "ru", "zh")
RECENT_CHARACTERS = 200
FEWEST_BYTES = 10  # From one short word, the guess is wrong more often than right.


@cache
def _identifier() -> LanguageIdentifier:
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(LANGUAGES)
    return identifier


def load() -> None:
    """It takes most of a second, which should not fall on the first word."""
    _identifier()


class Language:
    """Follows one transcript, so that a change of language shows within a sentence or two."""

    def __init__(self) -> None:
        self._recent = ""

    def after(self, text: str) -> str | None:
        self._recent = (self._recent + text)[-RECENT_CHARACTERS:]
        return _identifier().classify(self._recent)[0] if len(self._recent.encode()) >= FEWEST_BYTES else None
