"""What the processor can do for a model while its device works."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from engine.compute.tensor import Array

T = TypeVar("T")
U = TypeVar("U")

MOST_THREADS = 8  # More would only queue for Python's lock.


class Native(Protocol):
    """The host's heavier jobs, each as one call of native code. Without these, the callers use NumPy.

    NumPy lets go of Python's lock in every call, and beside busy threads it is slow to get back.
    """

    def lstm(self, inputs: Array, weights: Array, hidden: Array, cell: Array) -> Array:
        """Give the outputs `[T, H]`, and update the cell `[H]`. All are dense f32.

        `inputs [T, 4 H]` are each step's share of the gates, in PyTorch's order. `weights` are `[H, 4 H]`.
        """

    def band_energies(
        self, samples: Array, hop: int, window: Array, filters: Array, emphasis: float
    ) -> Array:
        """As in `engine.audio.spectrum`."""

    def attention_map(self, queries: Array, keys: Array) -> Array:
        """As in `engine.families.whisper.timing`."""

    def first_rows(self, affinity: Array) -> list[int]:
        """As in `engine.families.whisper.timing`."""


@dataclass(frozen=True)
class Host:
    threads: int = 0  # Beside the one that drives the device. With none, nothing is done before it is needed.
    native: Native | None = None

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
