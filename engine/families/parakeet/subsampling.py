"""The three strided 2-D convolutions that turn 10 ms frames of features into 80 ms frames of the encoder."""

from functools import reduce
from operator import add

import numpy as np

from engine.compute import ops
from engine.compute.tensor import Tensor
from engine.families.parakeet.config import SUBSAMPLING_FACTOR, Config
from engine.layers.basic import Linear
from engine.layers.conv import Conv1d
from engine.weights.loader import Scope
from engine.weights.source import Source

TAPS = 3  # Along each axis, at a stride of 2.
PATCH_SIZE = TAPS * TAPS + 1
PART_ROWS = 400  # The first convolution's output takes 3.4 MB a second, so it is made 8 s at a time.


def patches(features: Tensor, is_real: Tensor) -> Tensor:
    """Unfolds features `[B, 8 T, bins]` into the first convolution's input: `[B, 1 + 4 T, 1 + bins / 2, 10]`.

    Each patch ends in a 1, which meets the bias. Padding is patches of zeros, so the convolution's output is
    zero there, and the largest tensor of the model needs neither a mask nor a padded copy.
    """
    _, frames, bins = features.shape
    padded, real = ops.pad(ops.pad(features, 2, 1, 0), 1, 1, 0), is_real[:, :, None]
    planes = [
        padded[:, time : time + frames - 1 : 2, band : band + bins - 1 : 2]
        for time, band in np.ndindex(TAPS, TAPS)
    ]
    planes.append(real * ops.constant(np.ones(bins // 2, np.float32)))
    every = ops.concat([plane[None] for plane in planes], 0) * real
    return ops.pad(ops.pad(every, 3, 1, 0), 2, 1, 0).transpose(1, 2, 3, 0)


class _SeparableConv:
    """A depthwise 3 x 3 convolution, as three along frequency, and then a pointwise one and a ReLU."""

    def __init__(self, depthwise: Scope, pointwise: Scope, channels: int) -> None:
        by_time = depthwise.tensor("weight", channels, 1, TAPS, TAPS).transpose(2, 0, 1, 3)
        biases = [depthwise.tensor("bias", channels), None, None]
        self.depthwise = [
            Conv1d(depthwise, by_time.cut(tap, tap + 1).reshape(channels, 1, TAPS), bias, stride=2)
            for tap, bias in enumerate(biases)
        ]
        weight = pointwise.tensor("weight", channels, channels, 1, 1).reshape(channels, channels)
        self.pointwise = Linear(pointwise, weight, pointwise.tensor("bias", channels))

    def __call__(self, x: Tensor) -> Tensor:
        """From `[1 + 2 T, 1 + 2 F, C]`, which begins with zeros along both axes, to `[T, F, C]`."""
        steps = x.shape[0] - 1
        parts = (conv(x[tap : tap + steps : 2]) for tap, conv in enumerate(self.depthwise))
        return ops.relu(self.pointwise(reduce(add, parts)))


class Subsampling:
    def __init__(self, scope: Scope, config: Config) -> None:
        channels, bins, layers = (
            config.subsampling_channels,
            config.mel_bins // SUBSAMPLING_FACTOR,
            scope["layers"],
        )
        first = Source.derive(
            "with bias",
            (channels, PATCH_SIZE),
            lambda weight, bias: np.column_stack([weight.reshape(channels, -1), bias]),
            layers[0].tensor("weight", channels, 1, TAPS, TAPS),
            layers[0].tensor("bias", channels),
        )
        self.first = Linear(scope, first)
        self.second, self.third = (_SeparableConv(layers[at], layers[at + 1], channels) for at in (2, 5))
        weight = scope["linear"].tensor("weight", config.width, channels * bins)
        channels_last = weight.reshape(config.width, channels, bins).transpose(0, 2, 1).reshape(*weight.shape)
        self.linear = Linear(scope, channels_last, scope["linear"].tensor("bias", config.width))

    def __call__(self, unfolded: Tensor, is_real: Tensor) -> Tensor:
        """From one clip's `patches` to `[T, width]`. `is_real [2 T]` is 0 at each 40 ms of padding."""
        parts = (unfolded[at : at + PART_ROWS + 1] for at in range(0, unfolded.shape[0] - 1, PART_ROWS))
        x = ops.concat([self.second(ops.relu(self.first(part))) for part in parts], 0)
        x = x * is_real[:, None, None]
        x = self.third(ops.pad(ops.pad(x, 1, 1, 0), 0, 1, 0))
        return self.linear(x.reshape(x.shape[0], -1))
