"""What the processor can do for a model while its device works."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engine.compute.tensor import Array

T = TypeVar("T")
U = TypeVar("U")

MOST_THREADS = 8  # More would only queue for Python's lock.

# From each step's share of the gates `[T, 4 H]`, the recurrent weights `[H, 4 H]`, the last output `[H]` and
# the cell `[H]`, which is updated, to the outputs `[T, H]`. All are dense f32, in PyTorch's order of gates.
Lstm = Callable[[Array, Array, Array, Array], Array]


@dataclass(frozen=True)
class Host:
    threads: int = 0  # Beside the one that drives the device. With none, nothing is done before it is needed.
    lstm: Lstm | None = None  # In native code, which other threads need not wait for.

    def map(self, function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """`map`, with up to two items begun for each thread.

        The items are read on the caller's thread, and a fault in reading them waits its turn.
        """
        if not self.threads or (isinstance(items, Sized) and len(items) < 2):
            yield from map(function, items)
            return
        begun: deque[Future[U]] = deque()
        source = iter(items)
        with ThreadPoolExecutor(self.threads, "host") as pool:
            while True:
                try:
                    begun.append(pool.submit(function, next(source)))
                except Exception as end:
                    yield from (each.result() for each in begun)
                    if isinstance(end, StopIteration):
                        return
                    raise
                while begun and (begun[0].done() or len(begun) == 2 * self.threads):
                    yield begun.popleft().result()


UNAIDED = Host()


def stacked(rows: Sequence[Array]) -> Array:
    """Stack many small, dense arrays of one shape and type, to be read only.

    NumPy would let go of Python's lock for each, and beside busy threads it is slow to get back.
    """
    return np.frombuffer(b"".join([row.data for row in rows]), rows[0].dtype).reshape(-1, *rows[0].shape)


def padded_stack(sequences: Sequence[Array], length: int) -> Array:
    """Stack `[T, ...]` of any lengths as f32, with zeros after each."""
    batch = np.zeros((len(sequences), length, *sequences[0].shape[1:]), np.float32)
    for whole, sequence in zip(batch, sequences, strict=True):
        whole[: len(sequence)] = sequence
    return batch


def allowed_cores() -> int:
    """Count the logical cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_threads() -> int:
    return max(1, min(MOST_THREADS, allowed_cores() - 1))
