"""Reading the header of a WAV or AIFF file, and mending one that states less sound than the file holds.

A recorder writes the length now and then, or at the end, so one that dies leaves it too short.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

Patches = dict[int, bytes]  # What to read in place of the bytes at each offset.
Order = Literal["little", "big"]

_SLACK_BYTES = 256  # Padding, or a short tag.
_MOST_CHUNKS = 100
_CHUNK_NAME = re.compile(rb"[A-Za-z_(][A-Za-z0-9_ )]{3}")
_TAGS = (b"ID3", b"APETAGEX")
_PLAIN = (b"\x01\0", b"\x03\0", b"\xfe\xff")  # Integers, floats, and the "extensible" form of either.


def _chunks(file: BinaryIO, order: Order) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's name, offset and stated size, with the file at the start of its content."""
    at = 12
    for _ in range(_MOST_CHUNKS):
        file.seek(at)
        name, stated = file.read(4), int.from_bytes(file.read(4), order)
        yield name, at, stated
        at += 8 + stated + stated % 2


def is_plain_wav(path: Path) -> bool:
    """Whether it is a WAV file of integers or floats. A pipe is not asked, since it can be read only once."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        is_wav = file.read(12)[8:] == b"WAVE"
        return is_wav and any(
            name == b"fmt " and file.read(2) in _PLAIN for name, *_ in _chunks(file, "little")
        )


def length_patches(path: Path) -> Patches:
    """Return the patches that make the header state all of the sound. A sound header needs none."""
    if not path.is_file():
        return {}
    with path.open("rb") as file:
        head, size = file.read(36), file.seek(0, os.SEEK_END)
        kind = head[:4]
        if kind not in (b"RIFF", b"RF64", b"FORM"):
            return {}
        order: Order = "big" if kind == b"FORM" else "little"
        sound = next((chunk for chunk in _chunks(file, order) if chunk[0] in (b"data", b"SSND")), None)
        if sound is None:
            return {}
        _, at, stated = sound
        first = at + 8
        if kind == b"RF64":
            stated = int.from_bytes(head[28:36], order)
        if not _is_sound(file, first + stated, size, order):
            return {}
    if kind == b"RF64":
        return {28: (size - first).to_bytes(8, order)}
    return {at + 4: min(size - first, 0xFFFF_FFFF).to_bytes(4, order)}


def _is_sound(file: BinaryIO, at: int, size: int, order: Order) -> bool:
    """Whether what follows the stated sound, from `at` on, is more of it and not a chunk or a tag."""
    if size - at <= _SLACK_BYTES:
        return False
    for start in (at, at + at % 2):  # Writers disagree on whether an odd chunk is padded.
        file.seek(start)
        head = file.read(8)
        fits = start + int.from_bytes(head[4:], order) <= size
        if head.startswith(_TAGS) or (_CHUNK_NAME.fullmatch(head[:4]) and fits):
            return False
    return True
