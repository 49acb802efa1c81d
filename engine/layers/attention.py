"""The key-value cache of attention: where new positions are stored, and which positions each may see."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.precision import DType, Precision
from engine.compute.state import Cache
from engine.compute.tensor import Array, Tensor

SPAN_STEP = 256  # The GPU kernels are fastest on multiples of this.


def bucket(size: int, smallest: int = 1) -> int:
    """Round `size` up to `smallest` times 1, 2, 3, 4, 6, 8, 12 and so on, so that steps need few shapes."""
    units = -(-size // smallest)
    grain = 1 << max(0, (units - 1).bit_length() - 2)
    return -(-units // grain) * grain * smallest


def batch_rows(count: int, most: int | None = None) -> Array:
    """Say which of `count` items each row of a batch takes. The last is repeated to fill a `bucket`."""
    return np.minimum(np.arange(bucket(count))[:most], count - 1)


@dataclass(frozen=True)
class Placement:
    """Where a step's positions go in the cache, and the attention mask that follows from that.

    The fields are arrays on the host, and tensors inside a step.
    """

    positions: Any  # [B, T], rising by one along T
    rows: Any  # [B, T], in the cache
    mask: Any  # [B, T, span]
    lane: int = 0  # The cache's first batch row that the step works on.
    tables: tuple[Any, Any] | None = None  # For `ops.rope_with_tables`, where a model rounds them.


def place(
    starts: Array | int, steps: int, length: int, window: int | None = None, lane: int = 0
) -> Placement:
    """Place `steps` new positions from `starts [B]` in a cache of `length` rows, which is used as a ring.

    A query sees itself and the `window - 1` positions before it. For that to hold once the ring has
    wrapped, `length` is at least `window + steps - 1`. Rows ahead of a position are never seen, so going
    back to an earlier start cuts the cache back, and a padded prefill does no harm.
    """
    positions = np.atleast_1d(starts).astype(np.int32)[:, None] + np.arange(steps, dtype=np.int32)
    newest = positions[:, -1:]
    span = min(length, bucket(int(newest.max()) + 1, SPAN_STEP))
    if newest.max() < min(length, window or length):  # The usual case, for a tenth of the work.
        return Placement(positions, positions, np.arange(span, dtype=np.int32) <= positions[..., None], lane)
    # The position that each row holds.
    held = (newest - (newest - np.arange(span, dtype=np.int32)) % length)[:, None]
    oldest = np.maximum(positions - (window or length) + 1, 0)
    mask = (held >= oldest[..., None]) & (held <= positions[..., None])
    return Placement(positions, positions % length, mask, lane)


@dataclass(frozen=True)
class KeyValues:
    """One layer's cached attention keys and values."""

    keys: Cache
    values: Cache

    @staticmethod
    def new(
        backend: Backend, batch: int, length: int, heads: int, head_size: int, precision: Precision
    ) -> KeyValues:
        """Allocate zeroed keys and values of `length` positions."""
        return KeyValues(*(backend.cache(batch, length, heads, head_size, precision) for _ in range(2)))

    def write(self, k: Tensor, v: Tensor, rows: Tensor, lane: int = 0) -> None:
        """Store `k, v [B, T, H, D]` at the cache's `rows [B, T]`, starting from batch row `lane`."""
        self.keys.write(k, rows, lane)
        self.values.write(v, rows, lane)

    def cross_attend(
        self, q: Tensor, span: int | None = None, mask: Tensor | None = None, lane: int = 0
    ) -> Tensor:
        """Attend over the first `span` stored positions, without storing any."""
        k, v = (cache.read(span, lane, q.shape[0]) for cache in (self.keys, self.values))
        return ops.attention(q, k, v, mask)

    def attend(self, q: Tensor, k: Tensor, v: Tensor, at: Placement) -> Tensor:
        """Self-attention: store the new keys and values, then attend over all that `at` lets be seen."""
        self.write(k, v, at.rows, at.lane)
        return self.cross_attend(q, at.mask.shape[2], at.mask, at.lane)


class Joined:
    """One layer's keys and values within a single step, kept as tensors, for a run of a few positions."""

    def __init__(self, dtype: DType) -> None:
        self._dtype = dtype
        self._held: list[Tensor] = []  # [B, H, S, D], as the attention kernels read them.

    def attend(self, q: Tensor, k: Tensor, v: Tensor, at: Placement) -> Tensor:
        """As `KeyValues.attend`, for positions that follow straight on from the last."""
        new = [x.astype(self._dtype).transpose(0, 2, 1, 3) for x in (k, v)]
        self._held = [ops.concat([*self._held[side : side + 1], new[side]], 2) for side in (0, 1)]
        keys, values = (x.transpose(0, 2, 1, 3) for x in self._held)
        return ops.attention(q, keys, values, at.mask)


def split_heads(packed: Tensor, head_size: int, *heads: int) -> list[Tensor]:
    """Split packed projections `[B, T, C]` into one `[B, T, H, D]` for each count of heads."""
    every = packed.reshape(*packed.shape[:2], sum(heads), head_size)
    edges = np.cumsum([0, *heads]).tolist()
    return [every[:, :, start:stop] for start, stop in pairwise(edges)]
