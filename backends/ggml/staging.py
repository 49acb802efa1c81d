"""Pinned host memory, which a GPU reads and writes without making the host wait."""

import weakref
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from backends.ggml.binding import library
from backends.ggml.memory import free_with
from engine.compute.backend import out_of_memory

_ALIGNMENT = 256
_LEAST_BYTES = 1 << 16


class _Buffer:
    def __init__(self, buffer_type: int, size: int) -> None:
        g = library()
        buffer = g.backend_buft_alloc_buffer(buffer_type, size)
        if not buffer:
            raise out_of_memory()
        free_with(self, g.backend_buffer_free, buffer)
        self.start: int = g.backend_buffer_get_base(buffer)


class Loan:
    """The address of each of some values. Their memory is lent for as long as this is held."""

    def __init__(self, addresses: list[int]) -> None:
        self.addresses = addresses


class Staging:
    """Lends pinned memory. Pinning is slow, so what comes back is kept for the next loan."""

    def __init__(self, buffer_type: int) -> None:
        self._buffer_type = buffer_type
        self._spare: defaultdict[int, list[_Buffer]] = defaultdict(list)  # By size.

    def lend(self, sizes: Sequence[int]) -> Loan:
        """Find room for values of these many bytes."""
        *offsets, end = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
        size = max(_LEAST_BYTES, 1 << end.bit_length())
        spare = self._spare[size]
        buffer = spare.pop() if spare else _Buffer(self._buffer_type, size)
        loan = Loan([buffer.start + offset for offset in offsets])
        weakref.finalize(loan, spare.append, buffer).atexit = False
        return loan

    def trim(self) -> None:
        """Free what is not lent."""
        self._spare.clear()
