"""Dates, decades and times of day."""

import re

from engine.text.numbers import cardinal, ordinal, year
from engine.text.rules import END, START, STOP, rules

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:Sept|{'|'.join(month[:3] for month in _MONTHS)})\b{STOP})(?!\w)"
_DAYS = r"3[01]|[12]\d|0?[1-9]"
_DAY = rf"(?P<day>{_DAYS})(?:st|nd|rd|th)?(?: ?[-–] ?(?P<last>{_DAYS})(?:st|nd|rd|th)?)?"
_YEAR = r"(?P<year>[12]\d{3})"
_HALF = rf"(?: ?(?P<half>[apAP])(?:\. ?[mM]\b{STOP}|[mM]\b{STOP}))"


def _month(written: str) -> str:
    if written.isdigit():
        return _MONTHS[int(written) - 1]
    return next(month for month in _MONTHS if month.startswith(written[:3]))


def _days(match: re.Match[str]) -> str:
    return " to ".join(ordinal(int(day)) for day in (match["day"], match.groupdict().get("last")) if day)


def _year(match: re.Match[str]) -> str:
    return f", {year(int(match['year']))}" if match["year"] else ""


def _day_first(match: re.Match[str]) -> str:
    return f"{match.groupdict().get('the') or 'the '}{_days(match)} of {_month(match['month'])}{_year(match)}"


def _month_first(match: re.Match[str]) -> str:
    return f"{_month(match['month'])} {_days(match)}{_year(match)}"


def _figures(match: re.Match[str]) -> str:
    """3/5/2031 is March to some and May to others, so it is read as it stands."""
    first, second = int(match["first"]), int(match["second"])
    if second <= 12 < first:
        return f"the {ordinal(first)} of {_MONTHS[second - 1]}{_year(match)}"
    if first <= 12 < second:
        return f"{_MONTHS[first - 1]} {ordinal(second)}{_year(match)}"
    return f"{cardinal(first)}, {cardinal(second)}{_year(match)}"


def _decade(match: re.Match[str]) -> str:
    return re.sub("ys$", "ies", year(int(match[1])) + "s")


def _sixtieths(digits: str) -> str:
    return f"oh {cardinal(int(digits))}" if digits[0] == "0" else cardinal(int(digits))


def _time(match: re.Match[str]) -> str:
    hour, minute, half = int(match["hour"]), match["minute"] or "00", match["half"]
    words = [cardinal(hour)]
    if minute != "00":
        words.append(_sixtieths(minute))
    elif not half:
        words.append("o'clock" if 1 <= hour <= 12 else "hundred")
    if (second := int(match.groupdict().get("second") or 0)) > 0:
        words.append(f"and {cardinal(second)} second{'s' * (second > 1)}")
    return " ".join([*words, f"{half.upper()}-M"] if half else words)


RULES = rules(
    (rf"{START}{_YEAR}-(?P<month>0[1-9]|1[0-2])-(?P<day>3[01]|[12]\d|0[1-9]){END}", _day_first),
    (rf"{START}(?P<first>{_DAYS})(?P<mark>[-/.])(?P<second>{_DAYS})(?P=mark){_YEAR}{END}", _figures),
    (rf"(?P<the>\b[Tt]he )?{START}(?<!:){_DAY} (?:of )?{_MONTH}(?:,? {_YEAR}{END})?", _day_first),
    (rf"\b{_MONTH} {_DAY}{END}(?!:\d)(?:,? {_YEAR}{END})?", _month_first),
    (rf"\b{_MONTH} {_YEAR}{END}", lambda match: f"{_month(match['month'])} {year(int(match['year']))}"),
    (rf"{START}['’]?((?:1\d|20)\d0|[2-9]0)['’]?s\b", _decade),
    (r"(:\d\d|\d ?[ap]\.?m\.?) ?[-–] ?(?=\d\d?(?::\d\d| ?[ap]\.?m))", r"\1 to "),
    (rf"{START}(\d\d?) ?[-–] ?(?=\d\d? ?[ap]\.?m\b)", r"\1 to "),
    (rf"{START}(?<!:)(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))?{_HALF}", _time),
    (
        rf"{START}(?<!\d:)(?P<hour>2[0-4]|[01]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
        rf"(?:{_HALF}|{END}(?!:\d))",
        _time,
    ),
)
