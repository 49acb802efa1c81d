"""Keeping a converted copy of a model's matrices, so that a killed conversion leaves nothing that loads."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

log = logging.getLogger(__name__)


def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob("partial-*"):
        writer = path.name.split("-")[1]
        if writer.isdigit() and not psutil.pid_exists(int(writer)):
            path.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a name to write to; the file takes the name `path` only once it is whole and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    partial = path.with_name(f"partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def warn_not_kept(path: Path, error: Exception) -> None:
    log.warning(
        "Could not keep the converted weights in %s (%s); each load will convert them.", path.parent, error
    )
