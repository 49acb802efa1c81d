"""Tensors on the host that are read only when needed, so that a model is converted piece by piece."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.compute.precision import WeightType
from engine.compute.tensor import Array, Shape, require

PIECE_VALUES = 1 << 22


@dataclass(frozen=True)
class Source:
    name: str  # With the shape, it identifies the values within one checkpoint.
    shape: Shape
    stored: WeightType
    rows: Callable[[int, int], Array]  # A range of the first axis, as f32.

    @staticmethod
    def of(name: str, value: Array) -> Source:
        """An array that is already in memory."""
        value = np.asarray(value, np.float32)
        return Source(name, value.shape, WeightType.F32, lambda start, stop: value[start:stop])

    @staticmethod
    def join(parts: Sequence[Source]) -> Source:
        """The parts one after another along the first axis, as for packed projections."""
        require(len({part.shape[1:] for part in parts}) == 1, "join", *[part.shape for part in parts])
        edges = np.cumsum([0] + [part.shape[0] for part in parts]).tolist()

        def rows(start: int, stop: int) -> Array:
            return np.concatenate(
                [
                    part.rows(max(start, low) - low, min(stop, high) - low)
                    for part, low, high in zip(parts, edges, edges[1:], strict=False)
                    if low < stop and start < high
                ]
            )

        name = "+".join(part.name for part in parts)
        return Source(name, (edges[-1], *parts[0].shape[1:]), parts[0].stored, rows)

    @staticmethod
    def derive(label: str, shape: Shape, function: Callable[..., Array], *parts: Source) -> Source:
        """`function` of the parts' whole arrays. `label` keys the cache: change it with the function."""

        def rows(start: int, stop: int) -> Array:
            value = np.asarray(function(*[part.read() for part in parts]), np.float32)
            require(value.shape == shape, label, value.shape, shape)
            return value[start:stop]

        name = f"{label}({','.join(part.name for part in parts)})"
        return Source(name, shape, parts[0].stored, rows)

    def cut(self, start: int, stop: int) -> Source:
        """Rows `start` to `stop`."""
        require(0 <= start < stop <= self.shape[0], "cut", self.shape, start, stop)
        return replace(
            self,
            name=f"{self.name}[{start}:{stop}]",
            shape=(stop - start, *self.shape[1:]),
            rows=lambda low, high: self.rows(start + low, start + high),
        )

    def reshape(self, *shape: int) -> Source:
        return Source.derive("reshape", shape, lambda value: value.reshape(shape), self)

    def transpose(self, *axes: int) -> Source:
        shape = tuple(self.shape[axis] for axis in axes)
        return Source.derive(f"transpose{axes}", shape, lambda value: value.transpose(axes), self)

    def read(self) -> Array:
        return self.rows(0, self.shape[0])

    def pieces(self) -> Iterator[tuple[int, int]]:
        """Row ranges small enough to hold as f32."""
        count = max(1, PIECE_VALUES // math.prod(self.shape[1:]))
        return ((start, min(start + count, self.shape[0])) for start in range(0, self.shape[0], count))
