"""The ops that go to our own kernels on the CPU, and when."""

import ctypes
import platform
import struct

from backends.ggml.binding import Type, TypeTraits, node
from backends.ggml.graph import Graph
from backends.ggml.kernels import GgmlKernels
from backends.ggml.memory import extents
from engine.compute.kernels import Unary
from engine.compute.tensor import Shape, Tensor
from engine.compute.weight import Weight

_ALL_THREADS = -1
# From this many rows, widening quantised weights to f32 panels beats ggml's integer products. ARM has
# dot-product instructions that x86 often lacks, and there it has not been measured.
_MANY_ROWS = 64
_WIDENS = platform.machine().lower() in ("x86_64", "amd64")


class CpuKernels(GgmlKernels):
    def __init__(self, graph: Graph, own: ctypes.CDLL) -> None:
        super().__init__(graph)
        self._own = own

    def _custom(self, name: str, shape: Shape, sources: list[int | None], extra: int | None = None) -> int:
        given = [source for source in sources if source]
        pointers = (ctypes.c_void_p * len(given))(*given)
        function = getattr(self._own, name)
        return self.op(
            "custom_4d", Type.F32, *extents(shape), pointers, len(given), function, _ALL_THREADS, extra
        )

    def unary(self, op: Unary, x: Tensor) -> int:
        return self._custom(op, x.shape, [self.graph.dense(x)]) if op == "gelu" else super().unary(op, x)

    def mix(self, q: Tensor, queries: int, keys: int, values: int, hidden: int | None, scale: float) -> int:
        if (
            q.shape[3] % self._own.head_size_step()
            or Type.BF16 in (node(keys).type, node(values).type)
            or scale <= 0
        ):
            return super().mix(q, queries, keys, values, hidden, scale)
        (scale_bits,) = struct.unpack("I", struct.pack("f", scale))
        return self._custom("attention", q.shape, [queries, keys, values, hidden], scale_bits)

    def _product(self, windows: int, weights: int, bias: Tensor | None) -> int:
        _, _, steps, batch = node(windows).ne
        widen = TypeTraits.from_address(self.graph.g.get_type_traits(node(weights).type)).to_float
        shape = (batch, steps, node(weights).ne[1])
        return self._custom(
            "product", shape, [windows, weights, self.graph.dense(bias) if bias else None], widen
        )

    def linear(self, x: Tensor, weight: Weight, bias: Tensor | None) -> int:
        rows, kind = x.size // x.shape[-1], node(weight.handle).type
        if rows < _MANY_ROWS or not (kind == Type.F32 or (_WIDENS and kind != Type.F16)):
            return super().linear(x, weight, bias)
        windows = self.graph.reshape(self.graph.dense(x), (rows, 1, x.shape[-1]))
        return self.graph.reshape(
            self._product(windows, weight.handle, bias), (*x.shape[:-1], weight.shape[0])
        )

    def filter(self, x: Tensor, windows: int, filters: int, bias: Tensor | None) -> int:
        return self._product(windows, filters, bias)
