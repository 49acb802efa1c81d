"""English tokens that are not read as they are written."""

from engine.text.english import abbreviations, calendar, quantities

# A rule sees only the digits that those before it have left.
_RULES = (*abbreviations.RULES, *quantities.CODE_RULES, *calendar.RULES, *quantities.RULES)


def expand(text: str) -> str:
    has_digits = any(map(str.isnumeric, text))
    for pattern, words in _RULES if has_digits else abbreviations.RULES:
        text = pattern.sub(words, text)
    return text
