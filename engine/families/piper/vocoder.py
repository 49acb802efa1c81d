"""The HiFi-GAN vocoder: stages that each upsample, then average a few residual blocks."""

import math

import numpy as np

from engine.compute import ops
from engine.compute.tensor import Tensor
from engine.families.piper.export import Export
from engine.families.piper.parts import UNPADDED, centre, convolution, masked, width
from engine.layers.conv import Conv1d, ConvTranspose1d
from engine.weights.loader import Scope
from engine.weights.source import Source

SLOPE = 0.1
LAST_SLOPE = 0.01


def _activate(x: Tensor, mask: Tensor | None, slope: float = SLOPE) -> Tensor:
    return ops.leaky_relu(masked(x, mask), slope)


def _divided(weight: Source, divisor: int) -> Source:
    """A leaky ReLU commutes with scaling, so the weights after one can turn a sum into its average."""
    return Source.derive(f"over{divisor}", weight.shape, lambda value: value / divisor, weight)


class ResidualBlock:
    """Each residual branch is one convolution, or two in high-quality voices."""

    def __init__(self, export: Export, scope: Scope, channels: int) -> None:
        names = ["convs"] if "convs.0.weight" in scope else ["convs1", "convs2"]
        self._branches = [
            [convolution(export, scope[name][index], channels, channels) for name in names]
            for index in export.numbered(scope[names[0]].prefix)
        ]
        self.context = sum(conv.context for branch in self._branches for conv in branch)

    def __call__(self, x: Tensor, activated: Tensor, mask: Tensor | None) -> Tensor:
        y = activated
        for branch in self._branches:
            for conv in branch:
                y = conv(y if y is activated else _activate(y, mask), UNPADDED)
            x = y = centre(x, y.shape[1]) + y
        return x


class UpsamplingStage:
    def __init__(
        self, export: Export, scope: Scope, blocks: list[Scope], inputs: int, summed_inputs: int
    ) -> None:
        _, self.channels, taps = export.shape(f"{scope.prefix}weight", 3)
        geometry = export.geometry(scope.prefix)
        self.stride = geometry.stride
        self._overlap = overlap = taps - self.stride
        if self.stride < 1 or overlap < 0 or geometry.dilation != 1 or geometry.padding != (overlap / 2,) * 2:
            raise export.unsupported(f"its upsampler '{scope.prefix[:-1]}' is not centred")
        weight = _divided(scope.tensor("weight", inputs, self.channels, taps), summed_inputs)
        bias = scope.tensor("bias", self.channels)
        self._upsample = ConvTranspose1d(scope, weight, bias, stride=self.stride)
        self._blocks = [ResidualBlock(export, block, self.channels) for block in blocks]
        self._context = max(block.context for block in self._blocks)

    def input_reach(self, output_reach: int) -> int:
        return math.ceil((output_reach + (self._context + self._overlap) // 2) / self.stride)

    def __call__(self, activated: Tensor, mask: Tensor | None, steps: int) -> Tensor:
        """The sum of the blocks over the middle `steps`. `mask` is at the output's rate."""
        spare = (activated.shape[1] * self.stride + self._overlap - steps - self._context) // 2
        x = self._upsample(activated, (spare, spare))
        activated = _activate(x, mask)
        outputs = [
            block(centre(x, steps + block.context), centre(activated, steps + block.context), mask)
            for block in self._blocks
        ]
        return sum(outputs[1:], outputs[0])


class Vocoder:
    def __init__(self, export: Export, scope: Scope, latents: int, speaker_size: int) -> None:
        channels = width(export, scope["conv_pre"])
        self._pre = convolution(export, scope["conv_pre"], latents, channels)
        self._speaker = convolution(export, scope["cond"], speaker_size, channels) if speaker_size else None

        stages = export.numbered(scope["ups"].prefix)
        blocks = [scope["resblocks"][index] for index in export.numbered(scope["resblocks"].prefix)]
        if not stages or not blocks or len(blocks) % len(stages):
            raise export.unsupported("its vocoder is not a HiFi-GAN")
        each = len(blocks) // len(stages)
        self._stages: list[UpsamplingStage] = []
        for index in stages:
            own = blocks[index * each : (index + 1) * each]
            self._stages.append(
                UpsamplingStage(export, scope["ups"][index], own, channels, each if index else 1)
            )
            channels = self._stages[-1].channels

        taps = export.shape(f"{scope.prefix}conv_post.weight", 3)[2]
        self._post = Conv1d(
            scope, _divided(scope["conv_post"].tensor("weight", 1, channels, taps), each), None
        )

        # The context that each stage must leave on each side for those after it, in its own steps.
        self._margins: list[int] = []
        reach = self._post.context // 2
        for stage in reversed(self._stages):
            self._margins.insert(0, reach)
            reach = stage.input_reach(reach)
        self.reach = reach + self._pre.context // 2  # Frames each side.
        self.hop_samples = math.prod(stage.stride for stage in self._stages)

    def __call__(self, latents: Tensor, mask: Tensor | None, speaker: Tensor | None) -> Tensor:
        """`[B, reach + T + reach, C]` to `[B, T * hop]`. Well inside a sentence, `mask` can be left out."""
        batch, steps = latents.shape[0], latents.shape[1] - 2 * self.reach
        x = self._pre(masked(latents, mask), UNPADDED)
        if self._speaker and speaker:
            x = x + self._speaker(speaker)
        mask = mask and mask.astype(x.dtype)
        for stage, margin in zip(self._stages, self._margins, strict=True):
            x = _activate(x, mask)
            if mask:
                repeats = ops.constant(np.ones(stage.stride)).astype(x.dtype)
                mask = (centre(mask, x.shape[1]) * repeats).reshape(batch, -1, 1)
            steps *= stage.stride
            x = stage(x, mask, steps + 2 * margin)
        return ops.tanh(self._post(_activate(x, mask, LAST_SLOPE))).reshape(batch, -1)
