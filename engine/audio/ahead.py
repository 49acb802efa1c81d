"""Doing the front end's work before it is asked for. A source is only ever read on the caller's thread."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T")
U = TypeVar("U")


def mapped(function: Callable[[T], U], items: Iterable[T], threads: int) -> Iterator[U]:
    """`map`, with up to two items begun for each thread. With no threads, nothing is read ahead."""
    if not threads:
        yield from map(function, items)
        return
    begun: deque[Future[U]] = deque()
    with ThreadPoolExecutor(threads, "front end") as pool:
        for item in items:
            begun.append(pool.submit(function, item))
            if len(begun) == 2 * threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


class Stock(Generic[T]):
    """An iterator that can be told to make its next items early, while the device is busy."""

    def __init__(self, items: Iterable[T], most: int) -> None:
        self._items = iter(items)
        self._most = most
        self._made: deque[T] = deque()
        self._fault: Exception | None = None

    def top_up(self) -> None:
        """Make one more, if there is room. A fault waits its turn, so that what came before is kept."""
        if self._fault is None and len(self._made) < self._most:
            try:
                self._made.extend(islice(self._items, 1))
            except Exception as fault:
                self._fault = fault

    def __iter__(self) -> Iterator[T]:
        return self

    def __next__(self) -> T:
        if self._made:
            return self._made.popleft()
        if self._fault is not None:
            raise self._fault
        return next(self._items)
