import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from app.cli import build_parser
from app.cli.console import Console

SUMMARY = "print a script that makes a shell complete Sayso's commands"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "fish", "zsh"], help="the shell that will read it")


def run(arguments: argparse.Namespace, console: Console) -> int:
    import shtab

    parser = build_parser(["--help"])  # With every command.
    for action in _actions(parser):
        if action.type is Path or re.search("FILE|FOLDER|PATH", str(action.metavar)):
            vars(action)["complete"] = shtab.FILE
    console.result(shtab.complete(parser, arguments.shell).rstrip("\n") + "\n")
    return 0


def _actions(parser: argparse.ArgumentParser) -> Iterator[argparse.Action]:
    for action in parser._actions:
        yield action
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from _actions(command)
