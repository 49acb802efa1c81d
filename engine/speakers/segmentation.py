"""pyannote's segmentation 3.0: which of up to three people speak in each frame of a 10 s window.

Learned band filters and two convolutions, four bidirectional LSTM layers, and a classifier over the sets of
at most two people. It is read from the ONNX export, whose LSTM and linear weights are known by their nodes.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.precision import FULL
from engine.compute.tensor import Array, Tensor
from engine.layers.attention import bucket
from engine.layers.basic import Linear
from engine.layers.conv import Conv1d
from engine.layers.recurrent import BidirectionalLstm, Chunked, LstmWeights
from engine.profile import Stage
from engine.weights.checkpoint import Checkpoint
from engine.weights.loader import LoadOptions, Scope
from engine.weights.onnx_file import read_onnx
from engine.weights.source import Source

WINDOW_SAMPLES = 160_000
WINDOW_FRAMES = 589
FRAME_SAMPLES = 270
FIRST_FRAME_SAMPLE = 360  # A frame sees 991 samples, and stands for those in their middle.
# Who speaks in each class. The three are told apart only within their window.
CLASSES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)

_FILTERS, _FILTER_TAPS, _FILTER_STRIDE = 80, 251, 10
_CHANNELS, _HIDDEN, _LSTM_LAYERS = 60, 128, 4
_POOL, _SLOPE, _EPS = 3, 0.01, 1e-5
_MOST_LANES, _LSTM_BUCKET = 4, 12


def _read_export(path: Path) -> Checkpoint:
    stored, nodes = read_onnx(path)
    names = {"filters": "/sincnet/conv1d.0/Concat_2_output_0"}
    for layer, node in enumerate(node for node in nodes if node.op_type == "LSTM"):
        names |= {f"lstm.{layer}.{part}": name for part, name in zip("WRB", node.input[1:], strict=False)}
    matrices = (name for node in nodes if node.op_type == "MatMul" for name in node.input[1:])
    names |= zip(("linear.0.weight", "linear.1.weight", "classifier.weight"), matrices, strict=False)
    known = {name: replace(stored[old], name=name) for name, old in names.items() if old in stored}
    return Checkpoint(str(path), stored | known)


def _band_filters(scope: Scope) -> Conv1d:
    """Make the filters as a convolution over rows of one stride's samples, which no backend has to unfold."""
    taps = -(-_FILTER_TAPS // _FILTER_STRIDE)

    def fold(filters: Array) -> Array:
        padded = np.pad(filters[:, 0], [(0, 0), (0, taps * _FILTER_STRIDE - _FILTER_TAPS)])
        return padded.reshape(_FILTERS, taps, _FILTER_STRIDE).transpose(0, 2, 1)

    filters = scope.tensor("filters", _FILTERS, 1, _FILTER_TAPS)
    return Conv1d(scope, Source.derive("rows", (_FILTERS, _FILTER_STRIDE, taps), fold, filters), None)


class _Pooling:
    """Keeps the largest of every three steps, standardises each channel, and applies a leaky ReLU."""

    def __init__(self, norm: Scope, channels: int) -> None:
        self.gain, self.bias = (norm.vector(name, channels) for name in ("weight", "bias"))

    def __call__(self, x: Tensor) -> Tensor:
        batch, steps = x.shape[0], x.shape[1] // _POOL
        phases = (x[:, phase : steps * _POOL : _POOL] for phase in range(_POOL))
        x = reduce(lambda a, b: ops.relu(b - a) + a, phases)
        rows = ops.constant(np.ones((batch, 1, 1), np.float32))
        every_step = ops.constant(np.ones((batch, steps, 1), np.float32))
        return ops.leaky_relu(
            ops.instance_norm(x, rows * self.gain, rows * self.bias, every_step, _EPS), _SLOPE
        )


def _lstm(scope: Scope, inputs: int) -> BidirectionalLstm:
    gates = 4 * _HIDDEN
    parts = (
        scope.tensor("W", 2, gates, inputs),
        scope.tensor("R", 2, gates, _HIDDEN),
        scope.tensor("B", 2, 2 * gates),
    )
    return BidirectionalLstm(scope, *(LstmWeights.from_onnx(*parts, direction) for direction in (0, 1)))


def _linear(scope: Scope, inputs: int, outputs: int) -> Linear:
    return Linear(
        scope, scope.tensor("weight", inputs, outputs).transpose(1, 0), scope.tensor("bias", outputs)
    )


class Segmenter:
    """The segmentation model on a backend, in f32."""

    def __init__(self, path: Path, backend: Backend, options: LoadOptions) -> None:
        scope = Scope(_read_export(path), FULL)
        front = scope["sincnet"]
        self._gain, self._bias = (front["wav_norm1d"].vector(name, 1) for name in ("weight", "bias"))
        self._filters = _band_filters(scope)
        widths = (_FILTERS, _CHANNELS, _CHANNELS)
        self._convs = [Conv1d.of(front["conv1d"][at], widths[at - 1], _CHANNELS, 5) for at in (1, 2)]
        self._poolings = [_Pooling(front["norm1d"][at], width) for at, width in enumerate(widths)]
        lstms = [_lstm(scope["lstm"][at], 2 * _HIDDEN if at else _CHANNELS) for at in range(_LSTM_LAYERS)]
        self._linears = [
            _linear(scope["linear"][at], _HIDDEN if at else 2 * _HIDDEN, _HIDDEN) for at in (0, 1)
        ]
        self._classifier = _linear(scope["classifier"], _HIDDEN, len(CLASSES))
        scope.load(backend, options)
        self._lanes = _MOST_LANES if backend.rows_are_cheap else 1
        self._front = backend.compile(self._features, Stage.ENCODE)
        self._lstms = [lstm.compile(backend, Stage.ENCODE) for lstm in lstms]
        self._head = backend.compile(self._classify, Stage.ENCODE)

    def __call__(self, windows: Sequence[Array]) -> Array:
        """Turn `B` windows of samples into each class's probability, `[B, WINDOW_FRAMES, 7]`."""
        count = len(windows)
        parts = [self._front(list(windows[at : at + self._lanes])) for at in range(0, count, self._lanes)]
        # All windows at once on any device, since they share each time step's weights. On a GPU, a few sizes.
        rows = bucket(count, _LSTM_BUCKET) if self._lanes > 1 else count
        spare = np.zeros((rows - count, *parts[0].shape[1:]), np.float32)
        x = Chunked.of(np.concatenate([*(part.get() for part in parts), spare]), [WINDOW_FRAMES] * rows)
        for lstm in self._lstms:
            x = lstm.over(x)
        return Chunked([[self._head(chunk)] for chunk in x.chunks], x.lengths).array(WINDOW_FRAMES)[:count]

    def _features(self, windows: list[Tensor]) -> Tensor:
        # Joined here, since stacking them on the host would be a second copy.
        samples = ops.concat([window[None] for window in windows], 0)
        ones = ops.constant(np.ones(WINDOW_SAMPLES, np.float32))
        standard = ops.layer_norm(samples, ones * self._gain, ones * self._bias, _EPS)
        rows = standard.reshape(samples.shape[0], -1, _FILTER_STRIDE)
        x = self._poolings[0](ops.absolute(self._filters(rows)))
        for conv, pooling in zip(self._convs, self._poolings[1:], strict=True):
            x = pooling(conv(x))
        return x

    def _classify(self, parts: list[Tensor]) -> Tensor:
        x = ops.concat(parts, 2)
        for linear in self._linears:
            x = ops.leaky_relu(linear(x), _SLOPE)
        return ops.softmax(self._classifier(x))
