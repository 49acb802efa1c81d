"""Each op as ggml nodes."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from backends.ggml.binding import PRECISION_F32, Type, node
from backends.ggml.convolution import Convolution
from backends.ggml.graph import HOST_TYPES, Graph, device_form
from backends.ggml.memory import extents
from engine.compute import ops
from engine.compute.kernels import Binary, Rope, Unary
from engine.compute.precision import DType
from engine.compute.state import Cache, Slot
from engine.compute.tensor import Array, Shape, Tensor
from engine.compute.weight import Weight

_ROPE_MODES = {Rope.PAIRS: 0, Rope.HALVES: 2}
_SHORT_ROW = 1024  # Up to here a GPU sorts a whole row in one kernel.
_TRANSPOSE_IN_TILES = ("cuda", "vulkan")


def is_depthwise(kernel: Weight) -> bool:
    """Whether a convolution has one filter for each channel. It is then stored as `[taps, out]` f32."""
    return kernel.shape[2] == 1


class GgmlKernels:
    """The engine's ops, as nodes added to a ggml graph."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.op = graph.op
        self.written: dict[Slot, int] = {}
        self._rotations: dict[tuple[int, int, Shape, Rope], Tensor] = {}
        self._columns_of: dict[int, Tensor] = {}  # Each instance norm's result, as `[B, C, T]`.
        self._shares: dict[tuple[int, Shape], tuple[Tensor, Tensor, Tensor]] = {}

    def constant(self, value: Array) -> int:
        tensor = self.graph.input(value.shape, ops.host_dtype(value))
        self.graph.constants.append((tensor, device_form(value)))
        return tensor

    def cast(self, x: Tensor, dtype: DType) -> int:
        if x.dtype.is_float and dtype.is_float:
            return x.handle
        return self.op("cast", self.graph.dense(x), HOST_TYPES.get(dtype, Type.F32))

    def reshape(self, x: Tensor, shape: Shape) -> int:
        return self.graph.reshape(x.handle, shape)

    def transpose(self, x: Tensor, axes: Sequence[int]) -> int:
        strides = self.graph.strides(x)
        return self.graph.view(x.handle, tuple(x.shape[a] for a in axes), [strides[a] for a in axes])

    def slice(self, x: Tensor, ranges: Sequence[range]) -> int:
        pairs = list(zip(ranges, self.graph.strides(x), strict=True))
        offset = sum(part.start * stride for part, stride in pairs)
        strides = [part.step * stride for part, stride in pairs]
        return self.graph.view(x.handle, tuple(map(len, ranges)), strides, offset)

    def concat(self, parts: Sequence[Tensor], axis: int) -> int:
        def join(tensors: Sequence[int]) -> int:
            half = len(tensors) // 2
            if half == 0:
                return tensors[0]
            return self.op("concat", join(tensors[:half]), join(tensors[half:]), parts[0].ndim - 1 - axis)

        return join([self.graph.dense(part) for part in parts])

    def pad(self, x: Tensor, axis: int, before: int, after: int) -> int:
        # As one long row for each outer index, since a GPU gives even a short row a whole block of threads.
        outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
        rows = self.graph.reshape(self.graph.dense(x), (outer, x.shape[axis] * inner))
        padded = self.op("pad_ext", rows, before * inner, after * inner, *[0] * 6)
        return self.graph.reshape(
            padded, (*x.shape[:axis], before + x.shape[axis] + after, *x.shape[axis + 1 :])
        )

    def affine(self, x: Tensor, scale: float, shift: float) -> int:
        return self.op("scale_bias", self.graph.dense(x), scale, shift)

    def binary(self, op: Binary, a: Tensor, b: Tensor, shape: Shape) -> int:
        # ggml broadcasts only its second operand.
        if extents(a.shape) != extents(shape) and op in ("add", "mul"):
            a, b = b, a
        first = self.graph.rows(a)
        if extents(a.shape) != extents(shape):
            first = self.op("repeat_4d", first, *extents(shape))
        return self.op(op, first, self.graph.rows(b))

    def unary(self, op: Unary, x: Tensor) -> int:
        return self.op("gelu_erf" if op == "gelu" else op, self.graph.dense(x))

    def leaky_relu(self, x: Tensor, slope: float) -> int:
        return self.op("leaky_relu", self.graph.dense(x), slope, False)

    def snake(self, x: Tensor, alpha: Tensor, inverse: Tensor) -> int:
        """A GPU runs these five nodes as one kernel, but only on a matrix that has a row for each channel."""
        graph, channels = self.graph, x.shape[-1]

        def nodes(values: int, alphas: int, inverses: int) -> int:
            wave = self.op("sin", self.op("mul", values, alphas))
            return self.op("add", values, self.op("mul", self.op("sqr", wave), inverses))

        columns = self._columns_of.get(x.handle)
        if columns is None:
            if graph.device not in _TRANSPOSE_IN_TILES:
                return nodes(*map(graph.dense, (x, alpha, inverse)))
            columns = self._transposed(x.reshape(1, -1, channels))
        batch, _, steps = columns.shape
        factors = [
            self._ready(ops.concat([part] * batch, 0), (batch * channels, 1)) for part in (alpha, inverse)
        ]
        made = nodes(graph.aligned(columns.reshape(-1, steps).handle), *factors)
        by_channel = Tensor(graph.reshape(made, columns.shape), columns.shape, x.dtype)
        return graph.reshape(self._transposed(by_channel).handle, x.shape)

    def _ready(self, x: Tensor, shape: Shape) -> int:
        """Schedule an operand now, so that it does not come between nodes that a GPU fuses if they adjoin."""
        return self.graph.schedule(self.graph.aligned(self.graph.reshape(self.graph.dense(x), shape)))

    def _transposed(self, x: Tensor) -> Tensor:
        """Copy `[B, M, N]` to `[B, N, M]`."""
        swapped = Tensor(self.graph.dense(x), x.shape, x.dtype).transpose(0, 2, 1)
        return Tensor(self.graph.dense(swapped), swapped.shape, x.dtype)

    def clip(self, x: Tensor, low: float, high: float) -> int:
        return self.op("clamp", self.graph.dense(x), low, high)

    def swiglu(self, x: Tensor) -> int:
        graph, made = self.graph, node(x.handle)
        if graph.device == "cuda" and x.size == x.shape[-1] and graph.g.op_desc(x.handle) == b"MUL_MAT":
            # For a single row, CUDA runs two products and their gating as one kernel, if they are neighbours.
            weights, row = node(made.src[0]), graph.schedule(made.src[1])
            half, row_bytes = x.size // 2, weights.nb[1]
            shape, strides = (half, weights.ne[0]), (row_bytes, weights.nb[0])
            parts = [
                graph.schedule(graph.view(made.src[0], shape, strides, at * row_bytes)) for at in (0, half)
            ]
            return self.op("swiglu_split", *[graph.product(part, row, x.dtype) for part in parts])
        return self.op("swiglu", self.graph.dense(x))

    def sum(self, x: Tensor) -> int:
        return self.op("sum_rows", self.graph.dense(x))

    def cumsum(self, x: Tensor) -> int:
        return self.op("cumsum", self.graph.dense(x))

    def softmax(self, x: Tensor) -> int:
        return self.op("soft_max", self.graph.dense(x))

    def _matrix(self, x: Tensor) -> int:
        return self.graph.reshape(self.graph.dense(x), (x.size // x.shape[-1], x.shape[-1]))

    def argmax(self, x: Tensor) -> int:
        best = self.op("argmax", self._matrix(x))
        if self.graph.device in ("cuda", "metal"):  # They give -1 among NaNs, which a later op would look up.
            best = self.op("cast", self.op("relu", self.op("cast", best, Type.F32)), Type.I32)
        return self.graph.reshape(best, (*x.shape[:-1], 1))

    def top_k(self, x: Tensor, count: int) -> int:
        if x.shape[-1] <= _SHORT_ROW or count == x.shape[-1]:
            return self.op("argsort_top_k", self.graph.dense(x), count)
        # ggml's selection leaves its picks unordered, so they are sorted afterwards.
        shape = (*x.shape[:-1], count)
        picks = Tensor(self.op("top_k", self.graph.dense(x), count), shape, DType.I32)
        order = self.op("argsort_top_k", self.take(x, picks), count)
        return self.take(picks, Tensor(order, shape, DType.I32))

    def take(self, x: Tensor, indices: Tensor) -> int:
        columns = self.graph.reshape(self.graph.dense(x), (x.size // x.shape[-1], x.shape[-1], 1))
        return self.graph.reshape(self.op("get_rows", columns, self._matrix(indices)), indices.shape)

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor, eps: float) -> int:
        scaled = self.op("mul", self.op("norm", self.graph.rows(x), eps), self.graph.dense(gain))
        return self.op("add", scaled, self.graph.dense(bias))

    def instance_norm(self, x: Tensor, gain: Tensor, bias: Tensor, mask: Tensor, eps: float) -> int:
        # ggml's norms take no mask. So the padding is zeroed, and the rest enlarged until the mean square
        # of the whole row is the variance of the steps that count. The gain undoes that.
        batch, steps, channels = x.shape
        counted = mask.reshape(batch, 1, steps)
        if (key := (mask.handle, mask.shape)) not in self._shares:
            count = ops.total(counted)
            root = Tensor(self.op("sqrt", (count / steps).handle), count.shape, DType.F32)
            self._shares[key] = counted / count, counted / root, root
        shares, enlarging, root = self._shares[key]
        columns = self._transposed(x)
        mean = ops.dot_rows(shares, columns).reshape(batch, channels, 1)
        gains, biases = self._ready(gain * root, mean.shape), self._ready(bias, mean.shape)
        normed = self.op("rms_norm", ((columns - mean) * enlarging).handle, eps)
        styled = Tensor(self.op("add", self.op("mul", normed, gains), biases), columns.shape, x.dtype)
        masked = styled * counted
        result = self._transposed(masked).handle
        self._columns_of[result] = masked  # For a snake. A node that nothing reads never runs.
        return result

    def rms_norm(self, x: Tensor, gain: Tensor, eps: float) -> int:
        # Heads take the shape that `rope` gives them, so that a GPU can norm and turn them in one kernel.
        shape = (math.prod(x.shape[:2]), *x.shape[2:]) if x.ndim == 4 and gain.ndim <= 2 else x.shape
        normed = self.op("rms_norm", self.graph.reshape(self.graph.rows(x), shape), eps)
        return self.graph.reshape(self.op("mul", normed, self.graph.dense(gain)), x.shape)

    def rope(self, x: Tensor, positions: Tensor, base: float, layout: Rope) -> int:
        steps = self.graph.reshape(self.graph.rows(x), (positions.size, *x.shape[2:]))
        places = self._ready(positions, (positions.size,))
        unscaled = (1.0, 0.0, 1.0, 0.0, 0.0)
        turned = self.op("rope_ext", steps, places, None, x.shape[3], _ROPE_MODES[layout], 0, base, *unscaled)
        return self.graph.reshape(turned, x.shape)

    def rope_with_tables(self, x: Tensor, cos: Tensor, sin: Tensor, layout: Rope) -> int:
        # Each value is a weighted sum of the two in its pair: one product, one sum, and shared weights.
        batch, steps, heads, size = x.shape
        rows, is_halves = batch * steps * heads, layout is Rope.HALVES
        pairs = (2, size // 2) if is_halves else (size // 2, 2)
        key = (cos.handle, sin.handle, x.shape, layout)
        if key not in self._rotations:
            own = np.stack([np.eye(2)] * (size // 2), 2 if is_halves else 1).reshape(2, 1, 1, size)
            cos, sin = (table.reshape(1, -1, 1, size) for table in (cos, sin))
            factors = cos * ops.constant(own) + sin * ops.constant(1 - own)
            shape = (2, batch * steps, heads, size)
            every = Tensor(self.op("repeat_4d", factors.handle, *extents(shape)), shape, DType.F32)
            self._rotations[key] = every.reshape(2, rows, *pairs)
        members = x.reshape(rows, 2, 1, size // 2) if is_halves else x.reshape(rows, size // 2, 2, 1)
        terms = self._rotations[key] * members.transpose(*((1, 0, 2, 3) if is_halves else (2, 0, 1, 3)))
        first, second = (terms.reshape(2, rows, size)[index] for index in (0, 1))
        return (first + second).reshape(*x.shape).handle

    def _heads_first(self, tensor: int) -> int:
        return self.op("permute", tensor, 0, 2, 1, 3)

    def _keys(self, x: Tensor) -> int:
        """`[B, H, S, D]`: a cache as it is stored, fresh f16 keys in f16, and others in f32."""
        fields = node(x.handle)
        if fields.type != Type.F32 and fields.nb[0] == 2:
            return self._heads_first(x.handle)
        # CUDA's flash kernel would narrow bf16 ones too, and more slowly.
        if x.dtype is DType.F16 or (x.dtype is DType.BF16 and self.graph.device == "cuda"):
            return self.graph.typed(self._heads_first(x.handle), Type.F16)
        return self._heads_first(self.graph.rows(x))

    def _with_bias(self, mask: int | None, bias: Tensor) -> int:
        """Make a mask for each head, which holds its bias too."""
        every = self.graph.rows(bias)
        if mask and (batch := node(mask).ne[3]) > bias.shape[0]:
            every = self.op("repeat_4d", every, *extents((batch, *bias.shape[1:])))
        narrow = self.graph.typed(every, Type.F16)
        return self.op("add", narrow, mask) if mask else narrow

    def attend(
        self,
        q: Tensor,
        queries: int,
        keys: int,
        values: int,
        mask: int | None,
        scale: float,
        bias: Tensor | None,
    ) -> int:
        """Attention from operands that have their heads first, to `[B, T, H, D]`."""
        graph = self.graph
        # On a GPU the flash kernels work in f16, whatever they are given.
        if q.dtype is not DType.F32 or (bias is None and node(keys).type != Type.F32):
            added = self._with_bias(mask, bias) if bias else mask
            flash = self.op("flash_attn_ext", queries, keys, values, added, scale, 0.0, 0.0)
            graph.g.prec_set_acc(flash, PRECISION_F32)
            if graph.supports(flash):
                return flash
        scores = graph.product(keys, queries, DType.F32)
        if bias is not None:
            scores, scale = self.op("add", self.op("scale_bias", scores, scale, 0.0), graph.rows(bias)), 1.0
        shares = self.op("soft_max_ext", scores, mask, scale, 0.0)
        columns = self.op("cont", self.op("permute", values, 1, 0, 2, 3))
        return self._heads_first(graph.product(columns, shares, DType.F32))

    def attention(
        self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, scale: float, bias: Tensor | None
    ) -> int:
        graph = self.graph
        queries, keys, values = self._heads_first(graph.rows(q)), self._keys(k), self._keys(v)
        if node(values).type != node(keys).type:
            values = graph.typed(values, Type(node(keys).type))
        per_head = graph.reshape(graph.dense(mask), (mask.shape[0], 1, *mask.shape[1:])) if mask else None
        # Scheduled now, so that it reads the cache before any later write.
        mixed = graph.schedule(self.attend(q, queries, keys, values, per_head, scale, bias))
        return graph.reshape(mixed, (*q.shape[:2], q.shape[2] * q.shape[3]))

    def embedding(self, table: Weight, ids: Tensor) -> int:
        rows = self.op("get_rows", table.handle, self.graph.reshape(self.graph.dense(ids), (ids.size,)))
        return self.graph.reshape(rows, (*ids.shape, table.shape[1]))

    def _biased(self, tensor: int, bias: Tensor | None) -> int:
        return tensor if bias is None else self.op("add", tensor, self.graph.dense(bias))

    def linear(self, x: Tensor, weight: Weight, bias: Tensor | None) -> int:
        # One matrix of rows, so that the weights are read once for the whole batch.
        result = self._biased(self.graph.product(weight.handle, self._matrix(x), x.dtype), bias)
        return self.graph.reshape(result, (*x.shape[:-1], weight.shape[0]))

    def dot_rows(self, a: Tensor, b: Tensor) -> int:
        # Rows that all meet the same `b` are one matrix.
        rows = self._matrix(a) if b.ndim == 2 else self.graph.dense(a)
        product = self.graph.product(self.graph.dense(b), rows, DType.F32)
        return self.graph.reshape(product, (*a.shape[:-1], b.shape[-2]))

    def conv1d(
        self,
        x: Tensor,
        kernel: Weight,
        bias: Tensor | None,
        stride: int,
        dilation: int,
        padding: tuple[int, int],
        shape: Shape,
    ) -> int:
        graph = self.graph
        (batch, steps, outputs), (_, taps, group_size) = shape, kernel.shape
        groups = x.shape[2] // group_size
        is_by_channel = is_depthwise(kernel) and groups == outputs
        if graph.device != "cpu":
            in_place = Convolution(graph, x, kernel, stride, dilation, padding, steps)
            if is_by_channel:
                return self._biased(in_place.by_channel(), bias)
            if in_place.suits_phases:
                return in_place.in_phases(bias)
        padded = self.pad(x, 1, *padding) if any(padding) else graph.rows(x)
        _, step_bytes, batch_bytes, _ = node(padded).nb

        def windows(first_channel: int, width: int, first_tap: int, count: int) -> int:
            strides = (batch_bytes, stride * step_bytes, dilation * step_bytes, 4)
            offset = first_tap * dilation * step_bytes + 4 * first_channel
            return graph.view(padded, (batch, steps, count, width), strides, offset)

        def group_product(group: int) -> Tensor:
            count = outputs // groups
            if is_depthwise(kernel):
                part = graph.view(kernel.handle, (count, taps), (4, 4 * outputs), 4 * group * count)
                filters = graph.typed(part, Type.F32)
            else:
                value_bytes, row_bytes = node(kernel.handle).nb[:2]
                size = (count, taps * group_size)
                filters = graph.view(kernel.handle, size, (row_bytes, value_bytes), group * count * row_bytes)
            seen = windows(group * group_size, group_size, 0, taps)
            product = self.filter(x, seen, filters, bias and bias[group * count : (group + 1) * count])
            return Tensor(graph.reshape(product, (batch, steps, count)), (batch, steps, count), x.dtype)

        if is_by_channel:
            return self.depthwise(windows(0, outputs, 0, taps), kernel, bias)
        return self.concat([group_product(group) for group in range(groups)], axis=2)

    def depthwise(self, windows: int, kernel: Weight, bias: Tensor | None) -> int:
        """Multiplies `windows [B, T, taps, C]` by each channel's own taps, and sums over the taps."""
        graph = self.graph
        (width, taps, steps, batch), (_, tap_bytes, step_bytes, batch_bytes) = (
            node(windows).ne,
            node(windows).nb,
        )

        def term(tap: int) -> int:
            seen = graph.view(windows, (batch, steps, width), (batch_bytes, step_bytes, 4), tap * tap_bytes)
            return self.op("mul", seen, graph.view(kernel.handle, (width,), (4,), 4 * tap * width))

        return self._biased(
            reduce(lambda total, part: self.op("add", total, part), map(term, range(taps))), bias
        )

    def filter(self, x: Tensor, windows: int, filters: int, bias: Tensor | None) -> int:
        """Multiply `windows [B, T, taps, C]`, a view of `x`, by `filters [out, taps * C]`."""
        width, taps, steps, batch = node(windows).ne
        # Windows that already lie end to end need no copy.
        is_narrowed = node(filters).type == Type.F16 and not self.graph.g.is_contiguous(windows)
        kind = Type.F16 if is_narrowed else Type.F32
        unfolded = self.graph.reshape(self.graph.typed(windows, kind), (batch * steps, taps * width))
        return self._biased(self.graph.product(filters, unfolded, x.dtype), bias)

    def read_slot(self, slot: Slot) -> int:
        return self.written.get(slot, slot.handle)

    def write_slot(self, slot: Slot, value: Tensor) -> None:
        self.written[slot] = self.own_copy(value)

    def own_copy(self, x: Tensor) -> int:
        """Copy a tensor now, into contiguous memory that later writes to state leave alone."""
        tensor = self.graph.dense(x)
        fields = node(tensor)
        is_computed = fields.op != 0 and not fields.view_src
        return self.graph.schedule(tensor if is_computed else self.op("cast", tensor, fields.type))

    def store_slots(self) -> None:
        """Write the slots' new values, at the graph's end, when nothing needs the old ones."""
        for slot, value in self.written.items():
            self.graph.schedule(self.op("cpy", value, slot.handle))

    def _lanes(self, cache: Cache, lane: int, lanes: int, span: int) -> int:
        _, _, heads, size = cache.shape
        strides = node(cache.handle).nb[::-1]
        return self.graph.view(cache.handle, (lanes, heads, span, size), strides, lane * strides[0])

    def read_cache(self, cache: Cache, lane: int, shape: Shape) -> int:
        return self._heads_first(self._lanes(cache, lane, shape[0], shape[1]))

    def write_cache(self, cache: Cache, values: Tensor, rows: Tensor, lane: int) -> None:
        batch, steps = rows.shape
        target = self._lanes(cache, lane, batch, cache.shape[1])
        places = self.graph.reshape(self.graph.dense(rows), (batch, 1, steps))
        self.graph.schedule(self.op("set_rows", target, self._heads_first(self.graph.rows(values)), places))
