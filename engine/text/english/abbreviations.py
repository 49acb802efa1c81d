"""Short forms and Roman numerals, where their neighbours show what they are."""

import re

from engine.text.numbers import cardinal, ordinal
from engine.text.rules import STOP, abbreviation_rule, rules

_TITLES = {
    "Mr": "Mister", "Mrs": "Missus", "Ms": "Miz", "Dr": "Doctor", "Prof": "Professor", "St": "Saint",
    "Mt": "Mount", "Ft": "Fort", "Rev": "Reverend", "Fr": "Father", "Capt": "Captain", "Col": "Colonel",
    "Gen": "General", "Lt": "Lieutenant", "Sgt": "Sergeant", "Maj": "Major", "Sen": "Senator",
    "Gov": "Governor", "Rep": "Representative", "Hon": "Honourable",
}  # fmt: skip
_AFTER_NAMES = {
    "St": "Street", "Dr": "Drive", "Rd": "Road", "Ave": "Avenue", "Blvd": "Boulevard", "Jr": "Junior",
    "Sr": "Senior", "Ltd": "Limited", "Inc": "Incorporated", "Corp": "Corporation", "Bros": "Brothers",
}  # fmt: skip
_BEFORE_NUMBERS = {
    "No": "number", "Nos": "numbers", "p": "page", "pp": "pages", "vol": "volume", "Vol": "Volume",
    "ch": "chapter", "Ch": "Chapter", "fig": "figure", "Fig": "Figure", "ca": "circa", "c": "circa",
    "Apt": "Apartment", "ext": "extension", "Tel": "Telephone", "tel": "telephone",
}  # fmt: skip
_ANYWHERE = {
    "e.g": "for example", "E.g": "For example", "i.e": "that is", "I.e": "That is", "etc": "et cetera",
    "vs": "versus", "approx": "approximately", "cf": "compare", "viz": "namely", "dept": "department",
    "Dept": "Department", "Ph.D": "PhD",
}  # fmt: skip

_ROMAN = r"(?=[IVXLC])(C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3}))(?![\w'’]\w|\w)"
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_COUNTED = "Chapter|Part|Book|Volume|Act|Scene|Section|Canto|Phase|Stage|Type|War"
_RULERS = (
    "Alexander|Benedict|Catherine|Charles|Edward|Elizabeth|Frederick|George|Gregory|Henry|James|John|Leo|"
    "Louis|Napoleon|Nicholas|Paul|Peter|Philip|Pius|Richard|William"
)


def _value(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(-each if each < after else each for each, after in zip(values, [*values[1:], 0], strict=True))


def _counted(match: re.Match[str]) -> str:
    # "Section C" is lettered, and in "the part I like" it is a person.
    if match[2] in ("C", "L") or (match[2] == "I" and match[1].islower()):
        return match[0]
    return f"{match[1]} {cardinal(_value(match[2]))}"


def _ruler(match: re.Match[str]) -> str:
    # A lone letter with words after it is an initial, or "I" as in "I told John I would".
    if len(match[2]) == 1 and re.match(r"\.? \w", match.string[match.end() :]):
        return match[0]
    return f"{match[1]} the {ordinal(_value(match[2]))}"


RULES = rules(
    # With a house number, "12 Elm St. North" is a street although a name follows.
    (rf"(\d (?:[A-Z][a-z]+ ){{1,2}})St\b{STOP}", r"\1Street"),
    abbreviation_rule(_TITLES, after=r"(?= [A-ZÀ-Þ]| and Mrs\b)"),
    abbreviation_rule(_AFTER_NAMES, before=r"(?<=[\w,] )"),
    (rf"(?<![\w.])({'|'.join(_BEFORE_NUMBERS)})\. ?(?=\d)", lambda match: f"{_BEFORE_NUMBERS[match[1]]} "),
    (r"(?<![\w&])[#№] ?(?=\d+\b)", "number "),
    (r"§ ?(?=\d)", "section "),
    abbreviation_rule(_ANYWHERE),
    (r"(?<= )&(?= )", "and"),
    (rf"\b((?i:{_COUNTED})) {_ROMAN}", _counted),
    (rf"\b({_RULERS}) {_ROMAN}", _ruler),
    (rf"^(?!I\W*$){_ROMAN}(?=\.?$)", lambda match: cardinal(_value(match[1]))),  # A chapter's heading.
)
