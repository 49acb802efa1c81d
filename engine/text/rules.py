"""Rewriting rules, and the edges of a number that stands as a token of its own."""

import re
from collections.abc import Callable

Replacement = str | Callable[[re.Match[str]], str]
Rule = tuple[re.Pattern[str], Replacement]

START = r"(?<!\w)(?<!\d[.,])"
END = r"(?!\w|[.,]\d)"
# An abbreviation's full stop, unless it also ends the text.
STOP = r"(?:\.(?!\W*$))?"


def rules(*pairs: tuple[str, Replacement]) -> tuple[Rule, ...]:
    return tuple((re.compile(pattern), replacement) for pattern, replacement in pairs)


def abbreviation_rule(words: dict[str, str], before: str = "", after: str = "") -> tuple[str, Replacement]:
    """For short forms given without their last full stop. A space may follow an inner one."""
    forms = "|".join(form.replace(".", r"\. ?") for form in sorted(words, key=len, reverse=True))
    return (
        rf"{before}(?<![\w.])({forms})(?!\w){STOP}{after}",
        lambda match: words[match[1].replace(" ", "")],
    )
