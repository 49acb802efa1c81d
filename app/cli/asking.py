"""Questions for someone at a terminal."""

import sys

from app.cli.console import Console


def confirms(console: Console, question: str) -> bool:
    console.say(f"{question} [y/N]")
    return sys.stdin.readline().strip().casefold() in ("y", "yes")
