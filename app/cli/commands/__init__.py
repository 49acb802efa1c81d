"""A module for each command, found by its name. Each has:

    SUMMARY: str
    def add_arguments(parser: ArgumentParser) -> None
    def run(arguments: Namespace, console: Console) -> int    # The exit status.

`sayso --help` imports them all, so a command imports what is slow to load inside `run`.
"""
