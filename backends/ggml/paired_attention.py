"""An encoder's attention on CUDA, reshaped for the kernel that loads keys while it multiplies.

ggml keeps that kernel for heads that share their keys, under a mask, over a multiple of 256 positions.
So each head's odd and even queries pose as two heads, and its keys are padded.
"""

import numpy as np

from backends.ggml.binding import PRECISION_F32, Type, node
from backends.ggml.graph import Graph
from engine.compute import ops
from engine.compute.precision import DType
from engine.compute.tensor import Tensor

_SPAN_STEP = 256
_LEAST_STEPS = 1024  # With fewer, the copies cost more than is saved.


class PairedAttention:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._masks: dict[int, int] = {}  # By steps.

    def suits(self, q: Tensor, k: Tensor) -> bool:
        """Whether it pays, for attention with no mask or bias."""
        is_long = q.shape[1] >= _LEAST_STEPS and q.shape[1] % 2 == 0 and q.shape == k.shape
        return (
            self._graph.device == "cuda" and q.dtype is not DType.F32 and is_long and q.shape[3] in (64, 128)
        )

    def __call__(self, q: Tensor, keys: int, values: int, scale: float) -> int:
        """Attend from `q [B, T, H, D]` over f16 `[B, H, T, D]`, to `[B, T, H * D]`."""
        graph, (batch, steps, heads, size) = self._graph, q.shape
        half, spare = steps // 2, -steps % _SPAN_STEP

        def padded(tensor: int) -> int:
            """With its own first rows, which are at least finite."""
            first = graph.view(tensor, (batch, heads, spare, size), node(tensor).nb[::-1])
            return graph.op("concat", tensor, graph.typed(first, Type.F16), 1) if spare else tensor

        def swapped(x: Tensor, *middle: int) -> Tensor:
            moved = x.reshape(batch * half, *middle, size).transpose(0, 2, 1, 3)
            return Tensor(graph.dense(moved), moved.shape, q.dtype)

        if steps not in self._masks:
            self._masks[steps] = ops.constant(np.tile(np.arange(steps + spare) < steps, (half, 1))).handle
        paired = swapped(q, 2, heads).reshape(batch, half, 2 * heads, size).transpose(0, 2, 1, 3)
        given = paired.handle, padded(keys), padded(values), self._masks[steps]
        mixed = graph.op("flash_attn_ext", *given, scale, 0.0, 0.0)
        graph.g.prec_set_acc(mixed, PRECISION_F32)
        result = Tensor(graph.schedule(mixed), (batch, half, 2 * heads, size), q.dtype)
        return swapped(result, heads, 2).reshape(batch, steps, heads * size).handle
