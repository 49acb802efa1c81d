"""The one sampler. It runs inside a step; the host supplies the settings and seeded noise as inputs."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.compute import ops
from engine.compute.precision import DType
from engine.compute.tensor import Tensor
from engine.errors import InputError

COLDEST = 1e-3  # Below this temperature the choice is greedy.


@dataclass(frozen=True)
class Sampling:
    """Temperature, then top-k, then top-p over what is left, keeping the token that crosses p."""

    temperature: float = 0.0
    top_k: int = 0  # 0: no limit.
    top_p: float = 1.0
    # Instead take top-p first, on the whole untempered distribution, and drop the token that crosses it.
    filters_first: bool = False

    def __post_init__(self) -> None:
        if not (0 <= self.temperature < math.inf and self.top_k >= 0 and 0 < self.top_p <= 1):
            raise InputError(
                "Give a temperature and a top-k of 0 or more, and a top-p above 0 and at most 1."
            )


@dataclass(frozen=True)
class SamplingChoice:
    """What the user asked for; the model family's defaults fill in the rest."""

    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None

    def settle(self, default: Sampling) -> Sampling:
        return replace(default, **{name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True)
class Draw:
    """Made of arrays on the host; inside a step they are tensors. With no noise, the choice is greedy."""

    noise: Any = None  # [..., candidates]
    coldness: Any = None  # [1]: one over the temperature
    limits: Any = None  # [candidates]: top-p, but more for the best, which always stays. None: no top-p.
    filters_first: bool = False

    def part(self, index: int) -> Draw:
        """For one of several choices in a step, from noise `[B, choices, candidates]`."""
        return self if self.noise is None else replace(self, noise=self.noise[:, index])


def draw(sampling: Sampling, random: np.random.Generator, *shape: int) -> Draw:
    """On the host: what `sample` needs for logits of this shape."""
    if sampling.temperature < COLDEST or sampling.top_k == 1:
        return Draw()
    count = min(sampling.top_k or shape[-1], shape[-1])
    # An exponential race: the largest probability over an exponential draw wins as often as it should.
    noise = 1 / np.maximum(random.standard_exponential((*shape[:-1], count), np.float32), 1e-20)
    limits = np.where(np.arange(count) == 0, 2, sampling.top_p) if sampling.top_p < 1 else None
    return Draw(noise, np.array([1 / sampling.temperature]), limits, sampling.filters_first)


def sample(logits: Tensor, given: Draw) -> Tensor:
    """Inside a step: an index `[..., 1]` for each row of `logits [..., V]`."""
    logits = logits.astype(DType.F32)
    if given.noise is None:
        return ops.argmax(logits)
    count = given.noise.shape[-1]
    if count == logits.shape[-1] and given.limits is None:
        return ops.argmax(ops.softmax(logits * given.coldness) * given.noise)
    candidates = ops.top_k(logits, count)
    shares = ops.softmax(ops.take(logits, candidates) * given.coldness)
    if given.limits is not None:
        if given.filters_first:
            reached = ops.cumsum(ops.take(ops.softmax(logits), candidates))
        else:
            reached = ops.cumsum(shares) - shares
        shares = shares * ops.step(given.limits - reached)
    return ops.take(candidates, ops.argmax(shares * given.noise))
