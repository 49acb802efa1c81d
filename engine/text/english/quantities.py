"""Money, measures, telephone numbers, and every number that is left."""

import re
import unicodedata
from decimal import Decimal

from engine.text.measures import CURRENCIES, UNITS, any_of, currency_name, with_unit
from engine.text.numbers import cardinal, is_code, ordinal, year
from engine.text.rules import END, START, rules

_NUMBER = r"(?:(?:[1-9]\d{0,2}(?:,\d{3})++|\d++)(?:\.\d++)?+|(?<![.\w])\.\d++)"
_FRACTIONS = "¼-¾⅐-⅞"
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "tn": "trillion"}
_SCALE = rf"(?i: (?P<scale>thousand|million|billion|trillion)|(?P<short_scale>{any_of(_SCALES)}))?"
_SIGN = rf"(?P<sign>{any_of(CURRENCIES)})"
_AMOUNT = rf"(?P<number>{_NUMBER}){_SCALE}"
_ARTICLE = r"(?P<article>\b[Aa]n? )?"
_EVERYDAY_NAMES = {  # One, several, and the same for hundredths.
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
    "₹": ("rupee", "rupees", "paisa", "paise"),
    "¥": ("yen", "yen", "", ""),
}


def _digits(digits: str) -> str:
    # With commas between equal digits, whisper-base misheard 0.00042 in 4 of 5 tries; without, in 1 of 8.
    return " ".join(cardinal(int(digit)) for digit in digits)


def _number(written: str) -> str:
    whole, point, fraction = written.replace(",", "").partition(".")
    words = "" if not whole else _digits(whole) if is_code(whole) else cardinal(int(whole))
    if len(whole) > 6:
        words = re.sub(r"(llion|thousand) ", r"\1, ", words)
    return f"{words} point {_digits(fraction)}".strip() if point else words


def _count(match: re.Match[str]) -> Decimal:
    """1 or 2, for the singular or the plural. In "a 5 km run" the measure is an adjective."""
    adjective = match["article"] and re.match(r"[ -]\w", match.string[match.end() :])
    return Decimal(1 if adjective or (match["number"] == "1" and not _scale(match)) else 2)


def _scale(match: re.Match[str]) -> str:
    found = match.groupdict()
    return found.get("scale") or _SCALES.get((found.get("short_scale") or "").casefold(), "")


def _money(match: re.Match[str]) -> str:
    sign, number, count = match["sign"], match["number"], _count(match)
    names = _EVERYDAY_NAMES.get(sign)
    unit = names[count != 1] if names else currency_name(count, sign, "en")
    whole, _, fraction = number.partition(".")
    if _scale(match) or len(fraction) != 2 or not (names and names[2]):
        words = f"{_number(number)} {_scale(match)} {unit}"
    else:
        large = f"{_number(whole or '0')} {names[0] if whole == '1' else unit}"
        small = f"{cardinal(int(fraction))} {names[2] if fraction == '01' else names[3]}"
        words = large if fraction == "00" else f"{large} and {small}" if whole.strip("0") else small
    return (match["article"] or "") + words


def _money_range(match: re.Match[str]) -> str:
    """As "5 to $10", so that the currency is named once."""
    return f"{_number(match['low'])} to {match['sign']}"


def _measure(match: re.Match[str]) -> str:
    if match["unit"] in ("m", "g", "l", "L", "V", "W") and not match["space"] and match["number"].isdigit():
        return match[0]  # 5m may be metres, minutes or millions, and 12L a seat.
    words = with_unit(_number(match["number"]), _count(match), match["unit"], "en")
    return (match["article"] or "") + words


def _telephone(match: re.Match[str]) -> str:
    groups = re.findall(r"\d+", match[0])
    if len(groups) == 2 and groups[0].endswith("0") and re.fullmatch(r"[1-9]\d00", groups[1]):
        return match[0]  # 500-1000 is a range.
    return "plus " * match[0].startswith("+") + ", ".join(map(_digits, groups))


def _fraction(above: int, below: int, after_whole: bool) -> str:
    name = {2: "half", 4: "quarter"}.get(below) or ordinal(below)
    if above > 1:
        name = "halves" if below == 2 else f"{name}s"
    count = ("an" if below == 8 else "a") if after_whole and above == 1 else cardinal(above)
    return f"{' and ' * after_whole}{count} {name}"


def _typed_fraction(match: re.Match[str]) -> str:
    whole, above, below = match[1] or "", int(match[2]), int(match[3])
    if above < below and (below <= 10 or below in (16, 32)):
        return whole + _fraction(above, below, bool(whole))
    return f"{whole} {match[2]} {match[3]}" if match[0] in ("24/7", "9/11", "50/50") else match[0]


def _printed_fraction(match: re.Match[str]) -> str:
    above, below = map(int, unicodedata.normalize("NFKD", match[2]).split("⁄"))
    return f"{match[1] or ''}{_fraction(above, below, bool(match[1]))}{' ' * bool(match[3])}"


def _bare(match: re.Match[str]) -> str:
    written = match[0]
    if written.isdigit() and len(written) == 4 and 1100 <= int(written) <= 2099:
        return year(int(written))
    return _digits(written) if written.isdigit() and len(written) > 6 else _number(written)


CODE_RULES = rules(
    (rf"(?<![\w+])\+\d{{1,3}}(?:[ .-]?\(?\d{{1,4}}\)?){{2,5}}(?<=\d{{2}}){END}", _telephone),
    (rf"{START}(?<![-$£€])(?:1[ -])?(?:\(\d{{3}}\) ?|\d{{3}}-)?\d{{3}}-\d{{4}}{END}(?!-\d)", _telephone),
    (rf"{START}(?:\d{{3}}([. ])\d{{3}}\1\d{{4}}|0\d{{2,4}}(?: \d{{3,6}}){{1,2}}){END}", _telephone),
)
RULES = rules(
    (r"(?<![^\s(\[])[-−](?=[$£€]?\.?\d)", "minus "),
    (rf"(?<!\w){_SIGN}(?P<low>{_NUMBER}) ?[-–] ?(?P=sign)?(?=\d)", _money_range),
    (rf"{_ARTICLE}(?<!\w){_SIGN} ?{_AMOUNT}{END}", _money),
    (rf"{_ARTICLE}{START}{_AMOUNT} ?{_SIGN}(?!\w)", _money),
    (rf"{START}(\d+) ?¢", lambda match: f"{_number(match[1])} cent{'s' * (match[1] != '1')}"),
    (rf"{START}\d+(?:-\d+){{2,}}{END}", _telephone),  # Such as a book's number.
    (rf"{START}(?<!-)({_NUMBER}%?)(?:-| ?– ?)(?=\d)", r"\1 to "),
    (rf"{START}(?<!:)(\d+):(?=\d+{END}(?!:))", r"\1 to "),
    (rf"{START}(\d+) ?[x×] ?(?=\d+{END})(?<!\b0x)", lambda m: f"{m[1]} {'by' if 'x' in m[0] else 'times'} "),
    (rf"{START}(\d)['′] ?(\d\d?)[\"″]", r"\1 foot \2"),
    (rf"{START}(?<!/)(?:(\d+) )?([1-9]\d?)/([1-9]\d?){END}(?!/)", _typed_fraction),
    (rf"(?:(\d+) ?)?([{_FRACTIONS}])(?=(\w)?)", _printed_fraction),
    (
        rf"{_ARTICLE}{START}(?P<number>{_NUMBER})(?P<space> ?)(?P<unit>{any_of(UNITS)})(?![\w'’]|-[a-z])",
        _measure,
    ),
    (r"(?<=[a-z])/(?=(?:hour|day|week|month|year|second|minute|person|night)\b)", " per "),
    (
        rf"{START}([1-9]\d{{0,2}}(?:,\d{{3}}){{1,3}}|[1-9]\d{{0,11}})(?i:st|nd|rd|th)\b",
        lambda match: ordinal(int(match[1].replace(",", ""))),
    ),
    (
        rf"{START}(v?)(\d+(?:\.\d+){{2,}}){END}",
        lambda match: "version " * bool(match[1]) + " point ".join(map(_number, match[2].split("."))),
    ),
    (rf"{START}{_NUMBER}{END}", _bare),
)
