"""A graph under construction, and the views that carry our axis order into ggml's."""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backends.ggml.binding import PRECISION_BF16, PRECISION_F32, Type, library, node
from backends.ggml.memory import Context, Storage, extents
from engine.compute.precision import DType
from engine.compute.tensor import Array, Shape, Tensor

MAX_NODES = 65_536
MAX_INPUTS = 4_096
_ROUNDED_ROWS = 16  # Up to this many, CUDA rounds the inputs of an f32 product to 10 bits.
_FEW_ROWS_LEAST_INPUTS = 2048  # CUDA's kernel for a few rows takes no fewer.
_LARGE_COPY, _WIDEST_ZEROS = 1 << 15, 1 << 14  # In values.

# Other Vulkan kernels abort on, or misread, a view that does not start at a multiple of the device's
# alignment, which is at most this.
_VULKAN_ALIGNMENT = 256
_TAKE_ANY_OFFSET = {
    *("view_1d", "reshape_4d", "permute", "cont", "cast", "cpy", "set_rows", "concat", "pad_ext"),
    *("repeat_4d", "add", "sub", "mul", "div", "scale_bias", "clamp", "leaky_relu", "sum_rows"),
    *("abs", "elu", "gelu_erf", "relu", "sigmoid", "silu", "sin", "step", "tanh"),
}

# Between ops ggml keeps every float as f32; masks are f16, added to the scores.
HOST_TYPES = {DType.I32: Type.I32, DType.BOOL: Type.F16}
FLOAT_TYPES = {DType.F32: Type.F32, DType.F16: Type.F16, DType.BF16: Type.BF16}

_HIDDEN = np.float16(-np.inf).view(np.uint16)


def device_form(value: Array) -> Array:
    return ~value * _HIDDEN if value.dtype == np.bool_ else value


def _vector_rows(outer: Sequence[int]) -> int:
    """The most rows that Vulkan's vector kernels take on every GPU. They keep f32 whole."""
    return 4 if max(outer) == 1 else 1


class Graph:
    """A ggml graph under construction."""

    def __init__(self, backend_handle: int, device: str, card: str = "") -> None:
        self.device = device
        self._is_hopper = any(name in card for name in ("H100", "H200"))
        self.g = library()
        self.backend_handle = backend_handle
        self.context = Context(2 * MAX_NODES, self.g.graph_overhead_custom(MAX_NODES, False))
        self.pointer: int = self.g.new_graph_custom(self.context.pointer, MAX_NODES, False)
        self.inputs = Storage(MAX_INPUTS)
        self.constants: list[tuple[int, Array]] = []
        self._zeros: dict[Type, int] = {}

    def op(self, name: str, *arguments: Any) -> int:
        function = getattr(self.g, name)
        if self.device == "vulkan" and name not in _TAKE_ANY_OFFSET:
            pairs = zip(function.argtypes[1:], arguments, strict=True)
            arguments = tuple(self.aligned(x) if x and kind is ctypes.c_void_p else x for kind, x in pairs)
        return function(self.context.pointer, *arguments)

    def aligned(self, tensor: int) -> int:
        """Return `tensor`, or a copy of it if some kernels could not read from where it starts."""
        is_astray = self.device == "vulkan" and node(tensor).view_offs % _VULKAN_ALIGNMENT
        return self.op("cont", tensor) if is_astray else tensor

    def schedule(self, tensor: int) -> int:
        """Run `tensor`, and all that it needs, before anything scheduled later."""
        self.g.build_forward_expand(self.pointer, tensor)
        return tensor

    def supports(self, tensor: int) -> bool:
        return self.g.backend_supports_op(self.backend_handle, tensor)

    def input(self, shape: Shape, dtype: DType) -> int:
        return self.inputs.declare(HOST_TYPES.get(dtype, Type.F32), shape)

    def view(self, tensor: int, shape: Shape, strides: Sequence[int], offset: int = 0) -> int:
        """Make a strided view of `tensor`, whose rows may overlap. Strides and offset are in bytes."""
        # ggml's own checks want a source with dense rows, so start from one block and then widen it.
        block = self.g.blck_size(node(tensor).type)
        view = self.op("view_1d", tensor, block, offset)
        fields = node(view)
        fields.ne[:] = extents(shape)
        for axis in range(4):
            if fields.ne[axis] > 1:
                fields.nb[axis] = strides[-1 - axis]
            elif axis > 0:  # The whole extent so far, by which CUDA knows a transposed matrix.
                fields.nb[axis] = max(fields.nb[inner] * fields.ne[inner] for inner in range(axis))
        return view

    def strides(self, x: Tensor) -> list[int]:
        return node(x.handle).nb[: x.ndim][::-1]

    def reshape(self, tensor: int, shape: Shape) -> int:
        if self.g.op_desc(tensor) == b"RESHAPE":  # Even a node that does nothing keeps two from fusing.
            tensor = node(tensor).src[0]
        fields = node(tensor)
        if tuple(fields.ne) == extents(shape):
            return tensor
        if not self.g.is_contiguous(tensor):
            # NumPy knows when new strides are enough; it never touches the memory to find out.
            layout = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), fields.ne[::-1], fields.nb[::-1])
            try:
                return self.view(tensor, shape, layout.reshape(shape, copy=False).strides)
            except ValueError:
                tensor = self.typed(tensor, Type(fields.type))
        return self.op("reshape_4d", tensor, *extents(shape))

    def typed(self, tensor: int, kind: Type) -> int:
        """Return `tensor` as a contiguous one of this type."""
        fields = node(tensor)
        if fields.type == kind and self.g.is_contiguous(tensor):
            return tensor
        has_rows = fields.type == Type.F32 and fields.nb[0] == 4 and fields.ne[0] <= _WIDEST_ZEROS
        if self.device == "cuda" and has_rows and math.prod(fields.ne) >= _LARGE_COPY:
            return self._added_to_zeros(tensor, kind)
        return self.op("cont", tensor) if fields.type == kind else self.op("cast", tensor, kind)

    def _added_to_zeros(self, tensor: int, kind: Type) -> int:
        """Copy by a sum, which takes the type of its first operand.

        CUDA's copy starts a block of threads for every 64 values, and divides six times in 64 bits to find
        each. Its sum takes 256 values a block, and divides by multiplying.
        """
        value_bytes = self.g.row_size(kind, 1)
        if kind not in self._zeros:
            self._zeros[kind] = self.inputs.declare(kind, (_WIDEST_ZEROS,))
            self.constants.append((self._zeros[kind], np.zeros(_WIDEST_ZEROS * value_bytes, np.uint8)))
        zeros = self.view(self._zeros[kind], tuple(node(tensor).ne[::-1]), (0, 0, 0, value_bytes))
        return self.op("add", zeros, tensor)

    def dense(self, x: Tensor) -> int:
        return self.typed(x.handle, HOST_TYPES.get(x.dtype, Type.F32))

    def rows(self, x: Tensor) -> int:
        """Return a tensor as f32 with contiguous rows, which may lie apart."""
        fields = node(x.handle)
        return x.handle if fields.type == Type.F32 and fields.nb[0] == 4 else self.dense(x)

    def product(
        self, weights: int, source: int, dtype: DType, rows_of: Callable[[int], int] = lambda x: x
    ) -> int:
        """Multiply each row of `source` with each row of `weights`. Only f16 activations are summed in f16.

        `rows_of` gives a view to multiply in the place of `source`, which may be far larger than it.
        """
        _, rows, *outer = node(x := rows_of(source)).ne
        if self.device == "cuda" and node(weights).type == Type.F32 and 1 < rows <= _ROUNDED_ROWS:
            more = self.op("pad_ext", self.typed(x, Type.F32), 0, 0, 0, _ROUNDED_ROWS + 1 - rows, 0, 0, 0, 0)
            fields = node(whole := self.product(weights, more, dtype))
            return self.typed(self.view(whole, (*outer[::-1], rows, fields.ne[0]), fields.nb[::-1]), Type.F32)
        if self.device == "cuda" and node(weights).type == Type.Q8_0 and (rows, *outer) == (1, 1, 1):
            return self._row_product(weights, x, dtype)
        if self.device == "vulkan" and node(weights).type == Type.F32 and rows > _vector_rows(outer):
            return self._product_in_halves(weights, source, rows_of)
        return self._plain_product(weights, x, dtype)

    def _row_product(self, weights: int, row: int, dtype: DType) -> int:
        """CUDA's kernel for two rows reads short rows of weights a quarter faster than its kernel for one.

        A product that narrows has long rows, and is left to fuse with the sum that follows it. But at
        Hopper's bandwidth the kernel for five rows or more beats both: it takes 3% off a 4B model's step.
        """
        inputs, outputs = node(weights).ne[:2]
        if self._is_hopper and inputs >= _FEW_ROWS_LEAST_INPUTS:
            copies = 5
        elif outputs > inputs:
            copies = 2
        else:
            return self._plain_product(weights, row, dtype)
        every = self._plain_product(weights, self.view(row, (copies, inputs), (0, 4)), dtype)
        return self.view(every, (outputs,), (4,))

    def _product_in_halves(self, weights: int, source: int, rows_of: Callable[[int], int]) -> int:
        """Vulkan rounds both matrices to f16, so what that would lose is multiplied separately."""

        def halves(tensor: int) -> tuple[int, int]:
            """The value in f16, and by how much that is too large, also in f16."""
            whole = self.typed(tensor, Type.F32)
            rounded = self.typed(whole, Type.F16)
            return rounded, self.op("sub", rounded, whole)

        (weights, weights_excess), (x, x_excess) = halves(weights), map(rows_of, halves(source))
        pairs = ((weights, x), (weights_excess, x), (weights, x_excess))
        result, *excesses = (self._plain_product(*pair, DType.F32) for pair in pairs)
        return self.op("sub", result, self.op("add", *excesses))

    def _plain_product(self, weights: int, x: int, dtype: DType) -> int:
        result = self.op("mul_mat", weights, x)
        # Both mean sums in f32, but for `PRECISION_F32` CUDA also widens both matrices, and so does without
        # its tensor cores.
        if dtype is not DType.F16 or self.device == "vulkan":
            self.g.prec_set_acc(result, PRECISION_BF16 if dtype is DType.BF16 else PRECISION_F32)
        return result
