"""Each op as MLX calls, on its fast kernels where it has them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from backends.mlx import cuda_attention, cuda_widening
from backends.mlx.weights import DTYPES, Quantised
from engine.compute.kernels import Binary, Rope, Unary
from engine.compute.precision import DType
from engine.compute.state import Cache, Slot, State
from engine.compute.tensor import Array, Shape, Tensor
from engine.compute.weight import Weight

_BINARY = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_UNARY: dict[str, Callable[[mx.array], mx.array]] = {
    "abs": mx.abs,
    "elu": lambda x: mx.where(x > 0, x, mx.expm1(x)),
    "gelu": lambda x: x * (1 + mx.erf(x * 0.5**0.5)) * 0.5,
    "log": mx.log,
    "relu": lambda x: mx.maximum(x, 0),
    "sigmoid": mx.sigmoid,
    "silu": lambda x: x * mx.sigmoid(x),
    "sin": mx.sin,
    "step": lambda x: (x > 0).astype(x.dtype),
    "tanh": mx.tanh,
}


def _heads_first(x: mx.array) -> mx.array:
    return x.transpose(0, 2, 1, 3)


class MlxKernels:
    """The engine's ops in MLX. State comes in as arrays, and what was written goes out as results."""

    def __init__(self, state: dict[int, mx.array], device: str) -> None:
        self._device = device
        self._state = state  # By serial.
        self.written: dict[int, mx.array] = {}
        self._indices: dict[tuple[int, int, int], tuple[Tensor, tuple[mx.array, ...]]] = {}

    def constant(self, value: Array) -> mx.array:
        return mx.array(value)

    def cast(self, x: Tensor, dtype: DType) -> mx.array:
        return x.handle.astype(DTYPES[dtype])

    def reshape(self, x: Tensor, shape: Shape) -> mx.array:
        return x.handle.reshape(shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> mx.array:
        return x.handle.transpose(*axes)

    def slice(self, x: Tensor, ranges: Sequence[range]) -> mx.array:
        return x.handle[tuple(slice(part.start, part.stop, part.step) for part in ranges)]

    def concat(self, parts: Sequence[Tensor], axis: int) -> mx.array:
        return mx.concatenate([part.handle for part in parts], axis)

    def pad(self, x: Tensor, axis: int, before: int, after: int) -> mx.array:
        return mx.pad(x.handle, [(before, after) if at == axis else (0, 0) for at in range(x.ndim)])

    def affine(self, x: Tensor, scale: float, shift: float) -> mx.array:
        # In f32, or the constants themselves would be rounded to 16 bits. Compiling fuses the casts.
        result = x.handle.astype(mx.float32)
        result = result if scale == 1 else result * scale
        return (result if shift == 0 else result + shift).astype(x.handle.dtype)

    def binary(self, op: Binary, a: Tensor, b: Tensor, shape: Shape) -> mx.array:
        return _BINARY[op](a.handle, b.handle)

    def unary(self, op: Unary, x: Tensor) -> mx.array:
        return _UNARY[op](x.handle.astype(mx.float32)).astype(x.handle.dtype)

    def leaky_relu(self, x: Tensor, slope: float) -> mx.array:
        return mx.where(x.handle > 0, x.handle, x.handle * slope)

    def snake(self, x: Tensor, alpha: Tensor, inverse: Tensor) -> mx.array:
        values = x.handle.astype(mx.float32)
        return (values + mx.square(mx.sin(values * alpha.handle)) * inverse.handle).astype(x.handle.dtype)

    def clip(self, x: Tensor, low: float, high: float) -> mx.array:
        return mx.clip(x.handle, low, high)

    def swiglu(self, x: Tensor) -> mx.array:
        gate, up = mx.split(x.handle, 2, axis=-1)
        return _UNARY["silu"](gate) * up

    def sum(self, x: Tensor) -> mx.array:
        return x.handle.astype(mx.float32).sum(-1, keepdims=True).astype(x.handle.dtype)

    def cumsum(self, x: Tensor) -> mx.array:
        return mx.cumsum(x.handle.astype(mx.float32), -1).astype(x.handle.dtype)

    def softmax(self, x: Tensor) -> mx.array:
        return mx.softmax(x.handle, -1, precise=True)

    def argmax(self, x: Tensor) -> mx.array:
        return mx.argmax(x.handle, -1, keepdims=True).astype(mx.int32)

    def top_k(self, x: Tensor, count: int) -> mx.array:
        return mx.argsort(-x.handle, -1)[..., :count].astype(mx.int32)

    def take(self, x: Tensor, indices: Tensor) -> mx.array:
        return mx.take_along_axis(x.handle, indices.handle, -1)

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor, eps: float) -> mx.array:
        return mx.fast.layer_norm(x.handle, gain.handle, bias.handle, eps)

    def instance_norm(self, x: Tensor, gain: Tensor, bias: Tensor, mask: Tensor, eps: float) -> mx.array:
        values, counted = x.handle.astype(mx.float32), mask.handle.astype(mx.float32)
        shares = counted / counted.sum(1, keepdims=True)
        centred = values - (values * shares).sum(1, keepdims=True)
        factors = gain.handle * mx.rsqrt((mx.square(centred) * shares).sum(1, keepdims=True) + eps)
        return ((centred * factors + bias.handle) * counted).astype(x.handle.dtype)

    def rms_norm(self, x: Tensor, gain: Tensor, eps: float) -> mx.array:
        if gain.ndim > 1:
            return mx.fast.rms_norm(x.handle, None, eps) * gain.handle
        return mx.fast.rms_norm(x.handle, gain.handle, eps)

    def rope(self, x: Tensor, positions: Tensor, base: float, layout: Rope) -> mx.array:
        first = positions.handle[:, 0]
        options: dict[str, Any] = {"traditional": layout is Rope.PAIRS, "base": base, "scale": 1.0}
        return _heads_first(mx.fast.rope(_heads_first(x.handle), x.shape[3], offset=first, **options))

    def rope_with_tables(self, x: Tensor, cos: Tensor, sin: Tensor, layout: Rope) -> mx.array:
        if layout is Rope.HALVES:
            partners = x.handle.reshape(*x.shape[:3], 2, -1)[..., ::-1, :]
        else:
            partners = x.handle.reshape(*x.shape[:3], -1, 2)[..., ::-1]
        turned = x.handle * cos.handle[:, :, None] + partners.reshape(x.shape) * sin.handle[:, :, None]
        return turned.astype(x.handle.dtype)

    def attention(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float, bias: Tensor | None
    ) -> mx.array:
        # In the keys' format: converting the query costs far less than converting a cache.
        queries, keys, values = (x.handle.astype(k.handle.dtype) for x in (q, k, v))
        if self._device == "cuda" and mask and not bias and cuda_attention.suits(q.shape):
            return cuda_attention.attend(queries, keys, values, mask.handle, scale).astype(q.handle.dtype)
        queries, keys, values = map(_heads_first, (queries, keys, values))
        visible = mask.handle[:, None] if mask else None
        if bias:  # A mask of floats is added to the scores.
            added = bias.handle.astype(keys.dtype)
            visible = added if visible is None else mx.where(visible, added, -mx.inf)
        mixed = mx.fast.scaled_dot_product_attention(queries, keys, values, scale=scale, mask=visible)
        return _heads_first(mixed).reshape(*q.shape[:2], -1).astype(q.handle.dtype)

    def embedding(self, table: Weight, ids: Tensor) -> mx.array:
        stored = table.handle
        if isinstance(stored, Quantised):
            return mx.dequantize(*stored.rows(ids.handle))
        return stored[ids.handle].astype(DTYPES[table.dtype])

    def _widens(self, x: Tensor, stored: Quantised) -> bool:
        """For these shapes MLX's CUDA build would compile a quantised kernel at run time, for minutes."""
        return self._device == "cuda" and (x.size // x.shape[-1] >= 8 or x.shape[-1] == stored.group)

    def linear(self, x: Tensor, weight: Weight, bias: Tensor | None) -> mx.array:
        stored = weight.handle
        if isinstance(stored, Quantised) and self._widens(x, stored):
            stored = cuda_widening.widened(stored)
        if isinstance(stored, Quantised):
            result = mx.quantized_matmul(x.handle, *stored[:3], group_size=stored.group, bits=stored.bits)
        elif bias is None:
            result = x.handle @ stored.T
        else:
            return mx.addmm(bias.handle, x.handle, stored.T).astype(x.handle.dtype)
        return (result if bias is None else result + bias.handle).astype(x.handle.dtype)

    def dot_rows(self, a: Tensor, b: Tensor) -> mx.array:
        return a.handle @ b.handle.swapaxes(-1, -2)

    def conv1d(
        self,
        x: Tensor,
        kernel: Weight,
        bias: Tensor | None,
        stride: int,
        dilation: int,
        padding: tuple[int, int],
        shape: Shape,
    ) -> mx.array:
        even = padding[0] == padding[1]
        padded = x.handle if even else self.pad(x, 1, *padding)
        groups = x.shape[2] // kernel.shape[2]
        geometry = (stride, padding[0] if even else 0, dilation)
        if self._device == "cuda" and groups > 1 and kernel.shape[2] > 1:
            # One by one, since MLX's CUDA build faults on HuBERT's 16 groups of 128 taps.
            pairs = zip(mx.split(padded, groups, 2), mx.split(kernel.handle, groups), strict=True)
            result = mx.concatenate([mx.conv1d(*pair, *geometry) for pair in pairs], 2)
        else:
            result = mx.conv1d(padded, kernel.handle, *geometry, groups)
        return result if bias is None else result + bias.handle

    def _current(self, state: State) -> mx.array:
        return self.written.get(state.serial, self._state[state.serial])

    def read_slot(self, slot: Slot) -> mx.array:
        return self._current(slot)

    def write_slot(self, slot: Slot, value: Tensor) -> None:
        # A slice would keep the whole of what it was cut from alive.
        self.written[slot.serial] = mx.contiguous(value.handle)

    def read_cache(self, cache: Cache, lane: int, shape: Shape) -> mx.array:
        return _heads_first(self._current(cache)[lane : lane + shape[0], :, : shape[1]])

    def write_cache(self, cache: Cache, values: Tensor, rows: Tensor, lane: int) -> None:
        # Assigning to an item rebinds the array object, so it is done to a new one.
        stored = mx.stop_gradient(self._current(cache))
        stored[self._places(rows, lane, cache.shape[2])] = values.handle.astype(stored.dtype)
        self.written[cache.serial] = stored

    def _places(self, rows: Tensor, lane: int, heads: int) -> tuple[mx.array, ...]:
        """Index a cache's lanes, heads and rows, once for all layers.

        Every axis has a constant index: for a slice or `mx.arange`, each step would run four more kernels.
        """
        if (key := (id(rows.handle), lane, heads)) not in self._indices:
            lanes = mx.array(np.arange(lane, lane + rows.shape[0], dtype=np.int32).reshape(-1, 1, 1))
            each = mx.broadcast_arrays(
                lanes, mx.array(np.arange(heads, dtype=np.int32)), rows.handle[..., None]
            )
            self._indices[key] = rows, tuple(each)  # With the rows, or others could come to have their id.
        return self._indices[key][1]
