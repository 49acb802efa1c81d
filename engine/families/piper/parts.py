"""What the parts of the network share. A voice states no sizes, so they come from its weights.

The flow and the vocoder see a stretch of a sentence with some context on each side. Their
convolutions add no padding, so each gives a little less than it was given, about the same centre,
and nothing is computed that the result does not depend on.
"""

from engine.compute.tensor import Tensor
from engine.families.piper.export import Export
from engine.layers.basic import LayerNorm
from engine.layers.conv import Conv1d
from engine.weights.loader import Scope

UNPADDED = (0, 0)


def convolution(
    export: Export, scope: Scope, inputs: int, outputs: int, *, groups: int = 1, bias: bool = True
) -> Conv1d:
    """A convolution that keeps the length of its input, with the voice's own taps and dilation."""
    taps = export.shape(f"{scope.prefix}weight", 3)[2]
    geometry = export.geometry(scope.prefix)
    dilation = geometry.dilation
    reach = dilation * (taps - 1) // 2
    # The encoder pads in a node of its own.
    centred = taps % 2 == 1 and geometry.padding in (UNPADDED, (reach, reach))
    if not centred or geometry.stride != 1 or dilation < 1:
        raise export.unsupported(f"its convolution '{scope.prefix[:-1]}' is not centred")
    return Conv1d.of(scope, inputs, outputs, taps, dilation=dilation, padding=reach, groups=groups, bias=bias)


def width(export: Export, scope: Scope) -> int:
    """The outputs of a convolution."""
    return export.shape(f"{scope.prefix}weight", 3)[0]


def centre(x: Tensor, steps: int) -> Tensor:
    """The middle `steps` of `x [B, T, C]`."""
    margin = (x.shape[1] - steps) // 2
    return x[:, margin : margin + steps]


def masked(x: Tensor, mask: Tensor | None) -> Tensor:
    """Zeros where a stretch overhangs its sentence, as a convolution over the whole would pad it."""
    return x if mask is None else x * centre(mask, x.shape[1])


def channel_norm(scope: Scope, channels: int) -> LayerNorm:
    return LayerNorm(scope, channels, names=("gamma", "beta"))
