"""3D-Speaker's CAM++: a vector for the voice in a clip.

A 2-D residual front, three dense blocks whose layers are gated by the clip's mean, and the mean and deviation
over time. Clips of any lengths lie end to end in one row, with zeros between them, and each mean is a product
with a matrix of shares. So there is one graph, little padding, and no clip affects another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import numpy as np

from engine.audio import kaldi, spectrum
from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.host import UNAIDED, Host
from engine.compute.precision import FULL
from engine.compute.tensor import Array, Tensor, require
from engine.layers.basic import Linear
from engine.layers.conv import Conv1d
from engine.profile import Stage
from engine.weights.loader import LoadOptions, Scope
from engine.weights.pytorch import open_pytorch
from engine.weights.source import Source

SIZE = 192

_BANDS, _PLANES, _WIDTH, _GROWTH = 80, 32, 128, 32
_BLOCKS = ((12, 1), (24, 2), (16, 2))  # Layers, and their dilation.
_EPS = 1e-5
# The blocks work in steps of two frames.
_RUN_STEPS = 100  # A gate also sees the mean of the run that its step is in.
_GAP_STEPS = 2  # As far as any convolution reaches.
_CPU_ROW_STEPS, _GPU_ROW_STEPS = 384, 2048
_CPU_ROW_RUNS, _GPU_ROW_RUNS = 24, 64


def _norm(scope: Scope, size: int) -> tuple[Source, Source]:
    """Reduce a batch norm to a gain and a bias."""
    weight, bias, mean, variance = (
        scope.tensor(name, size) for name in ("weight", "bias", "running_mean", "running_var")
    )
    gain = Source.derive("gain", (size,), lambda w, v: w / np.sqrt(v + _EPS), weight, variance)
    return gain, Source.derive("bias", (size,), lambda b, m, g: b - m * g, bias, mean, gain)


def _folded(conv: Scope, norm: Scope, *shape: int) -> tuple[Source, Source]:
    """Fold a batch norm into the weight before it, which gains a bias."""
    gain, bias = _norm(norm, shape[0])
    return Source.derive("scaled", shape, lambda w, g: (w.T * g).T, conv.tensor("weight", *shape), gain), bias


def _pointwise(scope: Scope, inputs: int, outputs: int, bias: bool = True) -> Linear:
    weight = scope.tensor("weight", outputs, inputs, 1).reshape(outputs, inputs)
    return Linear(scope, weight, scope.tensor("bias", outputs) if bias else None)


def _mixed(shares: Tensor, x: Tensor) -> Tensor:
    """Compute `shares [M, N] @ x [N, C]`."""
    return ops.dot_rows(shares, x.transpose(1, 0))


def _masked(x: Tensor, is_real: Tensor) -> Tensor:
    return (x.reshape(x.shape[0], -1) * is_real).reshape(*x.shape)


@dataclass(frozen=True)
class _Row:
    """Clips end to end, over `T` steps and `R` runs. The parts are arrays, and tensors inside the step."""

    features: Any  # [2 T, bands, 3]: each frame between its neighbours.
    real_frames: Any  # [2 T, 1]
    real_steps: Any  # [T, 1]
    runs: Any  # [T, R]: 1 where a step is in a run.
    means: Any  # [R, T]: the shares that give the mean of a run's clip.
    contexts: Any  # [R, T]: those, and the shares that give the run's own mean.


class _Conv2d:
    """A 3 x 3 convolution of `[time, bands, C]` and its norm, as three convolutions along the bands."""

    def __init__(self, conv: Scope, norm: Scope, stride: int = 1) -> None:
        weight, bias = _folded(conv, norm, _PLANES, _PLANES, 3, 3)
        by_time = weight.transpose(3, 0, 1, 2)
        self.taps = [
            Conv1d(conv, by_time.cut(tap, tap + 1).reshape(_PLANES, _PLANES, 3), offsets, stride=stride)
            for tap, offsets in enumerate((bias, None, None))
        ]

    def __call__(self, x: Tensor, row: _Row) -> Tensor:
        padded = ops.pad(ops.pad(_masked(x, row.real_frames), 1, 1, 1), 0, 1, 1)
        return reduce(add, (conv(padded[tap : tap + x.shape[0]]) for tap, conv in enumerate(self.taps)))


class _Residual:
    def __init__(self, scope: Scope, stride: int) -> None:
        self.first = _Conv2d(scope["conv1"], scope["bn1"], stride)
        self.second = _Conv2d(scope["conv2"], scope["bn2"])
        self.shortcut = None
        if stride > 1:
            weight, bias = _folded(scope["shortcut"][0], scope["shortcut"][1], _PLANES, _PLANES, 1, 1)
            self.shortcut = Conv1d(scope, weight.reshape(_PLANES, _PLANES, 1), bias, stride=stride)

    def __call__(self, x: Tensor, row: _Row) -> Tensor:
        y = self.second(ops.relu(self.first(x, row)), row)
        return ops.relu(y + (self.shortcut(x) if self.shortcut else x))


class _Front:
    """Takes a row's features to `[T, 128]`."""

    def __init__(self, head: Scope, tdnn: Scope) -> None:
        weight, bias = _folded(head["conv1"], head["bn1"], _PLANES, 1, 3, 3)
        self.first = Conv1d(head, weight.reshape(_PLANES, 3, 3).transpose(0, 2, 1), bias, padding=1)
        self.blocks = [_Residual(head[f"layer{layer}"][at], 2 - at) for layer in (1, 2) for at in (0, 1)]
        self.last = _Conv2d(head["conv2"], head["bn2"], 2)
        bands = _BANDS // 8
        weight, bias = _folded(tdnn["linear"], tdnn["nonlinear.batchnorm"], _WIDTH, _PLANES * bands, 5)
        planes_last = weight.reshape(_WIDTH, _PLANES, bands, 5).transpose(0, 2, 1, 3).reshape(*weight.shape)
        self.halve = Conv1d(tdnn, planes_last, bias, stride=2, padding=2)

    def __call__(self, row: _Row) -> Tensor:
        x = ops.relu(self.first(row.features))
        for block in self.blocks:
            x = block(x, row)
        x = _masked(ops.relu(self.last(x, row)), row.real_frames)
        return ops.relu(self.halve(x.reshape(1, x.shape[0], -1)))[0]


class _NormRelu:
    def __init__(self, scope: Scope, size: int) -> None:
        self.gain, self.bias = map(scope.plain, _norm(scope["batchnorm"], size))

    def __call__(self, x: Tensor) -> Tensor:
        return ops.relu(x * self.gain + self.bias)


class _DenseLayer:
    """Appends 32 gated channels to its input."""

    def __init__(self, scope: Scope, inputs: int, dilation: int) -> None:
        self.before = _NormRelu(scope["nonlinear1"], inputs)
        weight, bias = _folded(scope["linear1"], scope["nonlinear2.batchnorm"], _WIDTH, inputs, 1)
        self.narrow = Linear(scope, weight.reshape(_WIDTH, inputs), bias)
        cam = scope["cam_layer"]
        self.local = Conv1d.of(
            cam["linear_local"], _WIDTH, _GROWTH, 3, dilation=dilation, padding=dilation, bias=False
        )
        self.squeeze = _pointwise(cam["linear1"], _WIDTH, _WIDTH // 2)
        self.excite = _pointwise(cam["linear2"], _WIDTH // 2, _GROWTH)

    def __call__(self, x: Tensor, row: _Row) -> Tensor:
        hidden = ops.relu(self.narrow(self.before(x))) * row.real_steps
        gates = ops.sigmoid(self.excite(ops.relu(self.squeeze(_mixed(row.contexts, hidden)))))
        return ops.concat([x, self.local(hidden[None])[0] * _mixed(row.runs, gates)], 1)


class _DenseBlock:
    def __init__(self, block: Scope, transit: Scope, inputs: int, layers: int, dilation: int) -> None:
        self.layers = [
            _DenseLayer(block[f"tdnnd{at + 1}"], inputs + at * _GROWTH, dilation) for at in range(layers)
        ]
        width = inputs + layers * _GROWTH
        self.outputs = width // 2
        self.before = _NormRelu(transit["nonlinear"], width)
        self.halve = _pointwise(transit["linear"], width, self.outputs, bias=False)

    def __call__(self, x: Tensor, row: _Row) -> Tensor:
        for layer in self.layers:
            x = layer(x, row)
        return self.halve(self.before(x))


def features(samples: Array, gain: float = 1, host: Host = UNAIDED) -> Array:
    """Compute the model's input for one clip, `[frames, 80]`."""
    bank = kaldi.log_energies(samples, _BANDS, kaldi.POVEY * np.float32(gain), host)
    return bank - bank.mean(0)


def _steps(clip: Array) -> int:
    return -(-len(clip) // 2)


class Embedder:
    """CAM++ on a backend, in f32."""

    def __init__(self, path: Path, backend: Backend, options: LoadOptions) -> None:
        scope = Scope(open_pytorch(path), FULL)
        trunk, width = scope["xvector"], _WIDTH
        self._front = _Front(scope["head"], trunk["tdnn"])
        self._blocks = []
        for number, sizes in enumerate(_BLOCKS, 1):
            self._blocks.append(
                _DenseBlock(trunk[f"block{number}"], trunk[f"transit{number}"], width, *sizes)
            )
            width = self._blocks[-1].outputs
        self._after = _NormRelu(trunk["out_nonlinear"], width)
        # The last layer follows a square root, for which there is no op, and is small enough for the host.
        self._projection = trunk["dense.linear"].tensor("weight", SIZE, 2 * width, 1).read()[..., 0].T
        norm = trunk["dense.nonlinear.batchnorm"]
        self._mean, self._variance = (
            norm.tensor(name, SIZE).read() for name in ("running_mean", "running_var")
        )
        scope.refuse_unused("*.num_batches_tracked")
        scope.load(backend, options)
        self._row_steps = _GPU_ROW_STEPS if backend.rows_are_cheap else _CPU_ROW_STEPS
        self._row_runs = _GPU_ROW_RUNS if backend.rows_are_cheap else _CPU_ROW_RUNS
        self._backend = backend
        self._step = backend.compile(self._moments, Stage.ENCODE)

    def __call__(self, clips: Sequence[Array]) -> Array:
        """Turn the `features` of clips, each of 30 ms to 7 s, into `[clips, SIZE]`."""
        vectors = np.zeros((len(clips), SIZE), np.float32)
        packed = list(self._packed(clips))
        rows = self._backend.host.map(self._row, [[clips[member] for member in each] for each in packed])
        queued = self._backend.ahead((self._step(row), first_runs) for row, first_runs in rows)
        for members, (results, first_runs) in zip(packed, queued, strict=True):
            mean, variance = (result.get()[first_runs] for result in results)
            steps = np.array([[_steps(clips[member])] for member in members], np.float32)
            moments = np.hstack([mean, np.sqrt(variance * steps / (steps - 1))])
            vectors[members] = spectrum.product(moments, self._projection)
        if not np.isfinite(vectors).all():
            raise FULL.overflowed()
        return (vectors - self._mean) / np.sqrt(self._variance + _EPS)

    def _packed(self, clips: Sequence[Array]) -> Iterator[list[int]]:
        """Share the clips out among few rows: the longest that fits goes next."""
        steps = [_steps(clip) for clip in clips]
        waiting = sorted(range(len(clips)), key=lambda index: -len(clips[index]))
        while waiting:
            members, left, room, runs = [], [], self._row_steps, self._row_runs
            for index in waiting:
                if steps[index] <= room and (own_runs := -(-steps[index] // _RUN_STEPS)) <= runs:
                    members.append(index)
                    room, runs = room - steps[index] - _GAP_STEPS, runs - own_runs
                else:
                    left.append(index)
            require(bool(members), "a row of clips", len(clips[waiting[0]]))
            waiting = left
            yield members

    def _row(self, clips: Sequence[Array]) -> tuple[_Row, list[int]]:
        """Lay clips end to end, and say which is the first run of each."""
        frames = np.zeros((2 * self._row_steps + 2, _BANDS), np.float32)
        real_frames = np.zeros((2 * self._row_steps, 1), np.float32)
        runs, means = np.zeros((2, self._row_runs, self._row_steps), np.float32)
        first_runs, start, run = [], 0, 0
        for clip in clips:
            stop = start + _steps(clip)
            frames[2 * start + 1 :][: len(clip)] = clip
            real_frames[2 * start :][: len(clip)] = 1
            first_runs.append(run)
            for at in range(start, stop, _RUN_STEPS):
                runs[run, at : min(at + _RUN_STEPS, stop)] = 1
                means[run, start:stop] = 1 / (stop - start)
                run += 1
            start = stop + _GAP_STEPS
        contexts = means + runs / np.maximum(runs.sum(1, keepdims=True), 1)
        neighbours = np.stack([frames[:-2], frames[1:-1], frames[2:]], axis=2)
        return _Row(neighbours, real_frames, real_frames[::2], runs.T.copy(), means, contexts), first_runs

    def _moments(self, row: _Row) -> tuple[Tensor, Tensor]:
        x = self._front(row)
        for block in self._blocks:
            x = block(x, row)
        x = self._after(x)
        mean = _mixed(row.means, x)
        centred = x - _mixed(row.runs, mean)
        return mean, _mixed(row.means, centred * centred)
