"""The flow from the text's prior to the vocoder's latents: couplings that each shift half the channels."""

import numpy as np

from engine.compute import ops
from engine.compute.tensor import Tensor
from engine.families.piper.export import Export
from engine.families.piper.parts import UNPADDED, centre, convolution, masked, width
from engine.layers.conv import Conv1d
from engine.weights.loader import Scope
from engine.weights.source import Source

COUPLINGS = (6, 4, 2, 0)  # In the order of use.


def _mirrored(source: Source, axis: int) -> Source:
    return Source.derive(f"mirror{axis}", source.shape, lambda value: np.flip(value, axis).copy(), source)


class WaveNet:
    def __init__(self, export: Export, scope: Scope, channels: int, speaker_size: int) -> None:
        layers = export.numbered(scope["in_layers"].prefix)
        if not layers:
            raise export.unsupported(f"'{scope.prefix[:-1]}' has no layers")
        self._channels = channels
        self._gates = [convolution(export, scope["in_layers"][n], channels, 2 * channels) for n in layers]
        # Each gives [residual | skip]; the last has nothing to pass a residual to.
        self._outputs = [
            convolution(export, scope["res_skip_layers"][n], channels, channels * (1 + (n != layers[-1])))
            for n in layers
        ]
        self._speaker = (
            convolution(export, scope["cond_layer"], speaker_size, 2 * channels * len(layers))
            if speaker_size
            else None
        )
        self.context = sum(gate.context for gate in self._gates)

    def __call__(self, x: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        channels, steps = self._channels, x.shape[1] - self.context
        offsets = self._speaker(speaker) if self._speaker and speaker else None
        skips = []
        for index, (gate, output) in enumerate(zip(self._gates, self._outputs, strict=True)):
            h = gate(masked(x, mask), UNPADDED)
            if offsets:
                h = h + offsets[..., 2 * channels * index : 2 * channels * (index + 1)]
            h = output(ops.tanh(h[..., :channels]) * ops.sigmoid(h[..., channels:]))
            skips.append(centre(h, steps)[..., -channels:])
            if output is not self._outputs[-1]:
                x = centre(x, h.shape[1]) + h[..., :channels]
        return sum(skips[1:], skips[0])


class Coupling:
    """The original reverses the channels before each coupling; here every other one has mirrored weights."""

    def __init__(self, export: Export, scope: Scope, half: int, speaker_size: int, mirror: bool) -> None:
        channels = width(export, scope["pre"])
        pre = scope["pre"].tensor("weight", channels, half, 1)
        post, post_bias = (
            scope["post"].tensor("weight", half, channels, 1),
            scope["post"].tensor("bias", half),
        )
        if mirror:
            pre, post, post_bias = _mirrored(pre, 1), _mirrored(post, 0), _mirrored(post_bias, 0)
        self._pre = Conv1d(scope, pre, scope["pre"].tensor("bias", channels))
        self._network = WaveNet(export, scope["enc"], channels, speaker_size)
        self._post = Conv1d(scope, post, post_bias)
        self.context = self._network.context

    def __call__(self, x: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        return self._post(self._network(self._pre(x), mask, speaker))


class Flow:
    def __init__(self, export: Export, scope: Scope, latents: int, speaker_size: int) -> None:
        self._half = latents // 2
        self._couplings = [
            Coupling(export, scope["flows"][index], self._half, speaker_size, mirror=turn % 2 == 0)
            for turn, index in enumerate(COUPLINGS)
        ]
        self.reach = sum(coupling.context for coupling in self._couplings) // 2  # Frames each side.

    def __call__(self, prior: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        """`[B, reach + T + reach, C]` to `[B, T, C]`."""
        shifted, guide = prior[..., : self._half], prior[..., self._half :]
        for coupling in self._couplings:
            shift = coupling(guide, mask, speaker)
            steps = shift.shape[1]
            shifted, guide = centre(guide, steps), centre(shifted, steps) - shift
        return ops.concat([shifted, guide], axis=2)
