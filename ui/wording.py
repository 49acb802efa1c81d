"""Messages that were written with the command line in mind, as the window says them."""

import re

_HARDWARE = "try a smaller model, or run “sayso doctor” to check this computer"
_REMEDIES = {
    "model": "choose another model",
    "voice": "choose another voice",
    "track": "choose another track",
    "overwrite": "choose another name",
    "output": "save it as a file instead",
    "weights": _HARDWARE,
    "backend": _HARDWARE,
    "device": _HARDWARE,
}
# A message gives its cause and then its remedy, which starts after a semicolon or a full stop.
_FLAGGED = re.compile(rf"(?<=([;.]) )(?:(?![;.] ).)*? --({'|'.join(_REMEDIES)})\b(?:(?!\. ).)*")


def without_flags(message: str) -> str:
    def reworded(match: re.Match[str]) -> str:
        remedy = _REMEDIES[match[2]]
        if match[1] == ".":
            remedy = remedy[0].upper() + remedy[1:]
        return remedy + "." * (match.end() == len(message))

    return _FLAGGED.sub(reworded, message)
