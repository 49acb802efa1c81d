"""English tokens that are not read as they are written. Digits are left for the synthesiser to read."""

import re

_MONTHS = ("January February March April June July August September October November December").split()  # noqa: SIM905
_MONTH_BY_SHORT_FORM = {month[:3]: month for month in _MONTHS} | {"Sept": "September"}
_SHORT_MONTH = "|".join(_MONTH_BY_SHORT_FORM)
_MONTH_BESIDE_NUMBER = re.compile(
    rf"\b({_SHORT_MONTH})\.?(?= \d)|(?<=\d )({_SHORT_MONTH})\b(?:\.(?= ?[a-z,]))?"
)

_CURRENCIES = {  # One, several, and the same for hundredths.
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_AMOUNT = re.compile(
    rf"(?P<sign>[{''.join(_CURRENCIES)}]) ?(?P<whole>\d{{1,3}}(?:,\d{{3}})++|\d++)(?:\.(?P<fraction>\d++))?+"
    rf"(?: (?P<scale>thousand|million|billion|trillion)|(?P<short_scale>{'|'.join(_SCALES)}))?(?!\w|,\d)",
    re.IGNORECASE,
)

_ABBREVIATIONS = [
    (re.compile(pattern), words)
    for pattern, words in (
        (r"\bNo\.(?= ?\d)", "number "),
        (r"\bMt\.?(?= [A-Z])", "Mount"),
        (r"\bProf\.?(?= [A-Z])", "Professor"),
        (r"\bvs\.?(?= \w)", "versus"),
    )
]


def expand(text: str) -> str:
    text = _AMOUNT.sub(_amount, text)
    text = _MONTH_BESIDE_NUMBER.sub(lambda match: _MONTH_BY_SHORT_FORM[match[1] or match[2]], text)
    for pattern, words in _ABBREVIATIONS:
        text = pattern.sub(words, text)
    return " ".join(text.split())


def _amount(match: re.Match[str]) -> str:
    unit, units, hundredth, hundredths = _CURRENCIES[match["sign"]]
    whole, fraction = match["whole"], match["fraction"] or ""
    scale = match["scale"] or _SCALES.get((match["short_scale"] or "").lower())
    if scale or len(fraction) not in (0, 2):
        return f" {whole}{fraction and '.'}{fraction} {scale or ''} {units}"
    large = f"{whole} {unit if whole == '1' else units}"
    if not fraction.strip("0"):
        return f" {large}"
    small = f"{fraction.lstrip('0')} {hundredth if fraction == '01' else hundredths}"
    return f" {large} and {small}" if whole.strip("0") else f" {small}"
