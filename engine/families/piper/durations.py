"""The stochastic duration predictor: two channels of noise, bent by splines into log-durations.

The network that shapes each spline runs on the device. The splines themselves are a few hundred
values and all branches, so they run on the host.
"""

import numpy as np

from engine.compute import ops
from engine.compute.tensor import Array, Tensor
from engine.families.piper.export import Export
from engine.families.piper.parts import channel_norm, convolution, width
from engine.weights.loader import Scope

SPLINE_FLOWS = (7, 5, 3)  # In the order of use. Flow 1 bends only the channel that is thrown away.
BINS = 10
BOUND = 5.0
SMALLEST = 1e-3  # Of a bin's share of each axis, and of a slope.


class SeparableStack:
    def __init__(self, export: Export, scope: Scope, channels: int) -> None:
        self._layers = [
            (
                convolution(export, scope["convs_sep"][index], channels, channels, groups=channels),
                channel_norm(scope["norms_1"][index], channels),
                convolution(export, scope["convs_1x1"][index], channels, channels),
                channel_norm(scope["norms_2"][index], channels),
            )
            for index in export.numbered(scope["convs_sep"].prefix)
        ]

    def __call__(self, x: Tensor, mask: Tensor) -> Tensor:
        for over_time, time_norm, over_channels, mixed_norm in self._layers:
            y = ops.gelu(time_norm(over_time(x * mask)))
            x = x + ops.gelu(mixed_norm(over_channels(y)))
        return x


class SplineShaper:
    def __init__(self, export: Export, scope: Scope, channels: int) -> None:
        self._pre = convolution(export, scope["pre"], 1, channels)
        self._stack = SeparableStack(export, scope["convs"], channels)
        self._project = convolution(export, scope["proj"], channels, 3 * BINS - 1)

    def __call__(self, other_channel: Tensor, condition: Tensor, mask: Tensor) -> Tensor:
        """`[B, T, 1]` to each id's `[widths | heights | inner slopes]`, unnormalised."""
        return self._project(self._stack(self._pre(other_channel) + condition, mask))


class DurationPredictor:
    def __init__(self, export: Export, scope: Scope, inputs: int, speaker_size: int) -> None:
        self.channels = channels = width(export, scope["pre"])
        self._pre = convolution(export, scope["pre"], inputs, channels)
        self._speaker = convolution(export, scope["cond"], speaker_size, channels) if speaker_size else None
        self._stack = SeparableStack(export, scope["convs"], channels)
        self._project = convolution(export, scope["proj"], channels, channels)
        self.shapers = [SplineShaper(export, scope["flows"][index], channels) for index in SPLINE_FLOWS]
        self.shift, self.scale = (
            float(scope["flows"][0].tensor(name, 2, 1).read()[0, 0]) for name in ("m", "scale")
        )

    def condition(self, features: Tensor, mask: Tensor, speaker: Tensor | None) -> Tensor:
        x = self._pre(features)
        if self._speaker and speaker:
            x = x + self._speaker(speaker)
        return self._project(self._stack(x, mask))


def _knots(logits: Array) -> Array:
    shares = np.exp(logits - logits.max(-1, keepdims=True))
    shares = SMALLEST + (1 - SMALLEST * BINS) * shares / shares.sum(-1, keepdims=True)
    return BOUND * (2 * np.insert(shares.cumsum(-1), 0, 0, axis=-1) - 1)


def invert_spline(values: Array, shape: Array, channels: int) -> Array:
    """Undo a rational-quadratic spline, which is the identity out of bounds, at `values [..., 1]`."""
    shape = shape.astype(np.float64)
    xs, ys = (_knots(shape[..., start : start + BINS] / channels**0.5) for start in (0, BINS))
    slopes = np.ones_like(xs)
    slopes[..., 1:-1] = SMALLEST + np.logaddexp(0, shape[..., 2 * BINS :])

    y = np.clip(values, -BOUND, BOUND)
    bins = (y >= ys[..., 1:-1]).sum(-1, keepdims=True)
    (x0, x1), (y0, y1), (slope0, slope1) = (
        [np.take_along_axis(knots, bins + side, -1) for side in (0, 1)] for knots in (xs, ys, slopes)
    )
    mean_slope = (y1 - y0) / (x1 - x0)
    bend = (y - y0) * (slope0 + slope1 - 2 * mean_slope)
    a, b, c = bend + (y1 - y0) * (mean_slope - slope0), (y1 - y0) * slope0 - bend, mean_slope * (y0 - y)
    share = -2 * c / (b + np.sqrt(np.maximum(b * b - 4 * a * c, 0)))
    return np.where(np.abs(values) <= BOUND, x0 + share * (x1 - x0), values)
