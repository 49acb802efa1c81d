"""Convolutions on a GPU, which read their windows where they lie.

ggml's own dense convolution does not serve: it wants the channels first, CUDA's rounds f32 to f16, and
Vulkan's sums in f16.
"""

from dataclasses import dataclass

from backends.ggml.binding import Type, node
from backends.ggml.graph import Graph
from engine.compute import ops
from engine.compute.tensor import Tensor
from engine.compute.weight import Weight

# With fewer rows in each phase, reading the filters again for each costs more than copying the windows.
_LEAST_ROWS = 32
_LEAST_ROUNDS = 4  # One more than is needed is always worked out.
_ALIGNED_VALUES = 8  # Matrix kernels load so many at once.


@dataclass(frozen=True)
class Convolution:
    """One convolution of `x [B, T, C]` that gives `steps` steps."""

    graph: Graph
    x: Tensor
    kernel: Weight
    stride: int
    dilation: int
    padding: tuple[int, int]
    steps: int

    def by_channel(self) -> int:
        """Filter each channel with its own taps, in one kernel."""
        graph, (before, after) = self.graph, self.padding
        # ggml pads both ends alike, and cannot tell that a single step has its channels innermost.
        own = min(before, after) if self.x.shape[1] > 1 else 0
        x = ops.pad(self.x, 1, before - own, after - own)
        (batch, length, channels), taps = x.shape, self.kernel.shape[1]
        row_bytes = 4 * channels
        # Both are images one step high, `[.., C, 1, T]`, whose channels lie innermost.
        filters = graph.op("permute", graph.reshape(self.kernel.handle, (taps, channels, 1)), 2, 3, 0, 1)
        strides = (length * row_bytes, 4, 0, row_bytes)
        image = graph.view(graph.aligned(graph.dense(x)), (batch, channels, 1, length), strides)
        made = graph.op("conv_2d_dw_direct", filters, image, self.stride, 1, own, 0, self.dilation, 1)
        return graph.view(made, (batch, self.steps, channels), (self.steps * row_bytes, row_bytes, 4))

    @property
    def _phases(self) -> int:
        """How many windows begin before the first has ended."""
        return -(-self.kernel.shape[1] // self.stride)

    @property
    def _rounds(self) -> int:
        """How many outputs each phase gives for one stretch of input."""
        return -(-self.steps // (self._phases * self.dilation))

    @property
    def _rows(self) -> int:
        """The rows of one phase. A spare round parts each stretch from the next."""
        return self.dilation * self.x.shape[0] * (self._rounds + 1) - 1

    @property
    def suits_phases(self) -> bool:
        channels, (_, taps, group_size) = self.x.shape[2], self.kernel.shape
        if self.graph.device == "vulkan" and taps % self.stride:  # It copies rows that lie apart.
            return False
        # cuBLAS has only slow kernels for a batch in f32: Higgs's codec took 6.3 ms so, and 4.0 with copies.
        if self.graph.device == "cuda" and node(self.kernel.handle).type == Type.F32:
            return False
        is_dense = group_size == channels > 1 and 1 in (self.stride, self.dilation)
        is_long = self._rows >= _LEAST_ROWS and self._rounds >= _LEAST_ROUNDS
        return is_dense and is_long and self._phases > 1 and self.stride * channels % _ALIGNED_VALUES == 0

    def in_phases(self, bias: Tensor | None) -> int:
        """Convolve as one batched product, over a single copy of the input.

        Windows overlap, and a matrix's rows may not. But with 7 taps, every 7th window follows on from the
        last, so the input is 7 matrices, each one step further on. A dilation of 3 first deals the steps
        out into 3 stretches, in which a window's taps are neighbours. Adding the bias restores the order.
        """
        graph, dilation, phases, rows = self.graph, self.dilation, self._phases, self._rows
        (batch, length, channels), (outputs, taps, _) = self.x.shape, self.kernel.shape
        rounds, period = self._rounds + 1, phases * dilation
        before = self.padding[0]
        padded = ops.pad(self.x, 1, before, rounds * period * self.stride - before - length)
        stretches = padded.reshape(batch, -1, dilation, channels).transpose(2, 0, 1, 3)

        def windows(signal: int) -> int:
            value_bytes = node(signal).nb[0]
            hop = self.stride * channels * value_bytes
            return graph.view(signal, (phases, rows, taps * channels), (hop, phases * hop, value_bytes))

        filters, stored = self.kernel.handle, node(self.kernel.handle)
        if graph.device == "cuda":  # With a matrix for each phase, cuBLAS needs no table of addresses.
            filters = graph.view(filters, (phases, outputs, taps * channels), (0, stored.nb[1], stored.nb[0]))
        # Metal converts as it loads. The others would convert every window.
        signal = graph.typed(stretches.handle, Type.F32 if graph.device == "metal" else Type(stored.type))
        made = graph.product(filters, signal, self.x.dtype, windows)

        row_bytes = 4 * outputs
        strides = (row_bytes, rows * row_bytes, batch * rounds * row_bytes, 4)
        ordered = graph.view(made, (batch * rounds - 1, phases, dilation, outputs), strides)
        whole = graph.op("add", ordered, graph.dense(bias)) if bias else graph.typed(ordered, Type.F32)
        return graph.view(whole, (batch, self.steps, outputs), (rounds * period * row_bytes, row_bytes, 4))
