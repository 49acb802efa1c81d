"""Many channels to one, losing nothing that any of them holds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.compute.tensor import Array

OPPOSED = -0.5  # A channel that correlates this badly with the loudest one is wired the wrong way round.
FADE_FRAMES = 256  # A sudden change of mix would click.
LOUDEST_SAMPLE = 1e6  # Some programs write float files at the scale of 16-bit integers.
CROSSTALK = 0.1  # Sound this much fainter than another channel's may have leaked from it.
LEVEL_SECONDS = 0.02  # Levels are measured over this long,
HELD_LEVELS = 25  # and so many are remembered, since an echo comes late and a word fades.


class Downmix:
    """Sums the channels of each piece, in phase, at the level of the loudest.

    A plain mean would cancel out-of-phase stereo, and quarter the speech on one channel of four.
    """

    def __init__(self) -> None:
        self._gains: Array | None = None

    def __call__(self, samples: Array) -> Array:  # [frames, channels] -> [frames]
        samples = plausible(samples)
        if samples.shape[1] == 1:
            return np.ascontiguousarray(samples[:, 0])
        channels = np.ascontiguousarray(samples.T)
        gains = _gains(channels)
        before = gains if self._gains is None else self._gains
        if gains @ before < 0:
            gains = -gains
        # einsum stays on one thread, where BLAS would wake a pool that competes with the model's.
        mixed = np.einsum("c,cf->f", gains, channels)
        head = channels[:, :FADE_FRAMES]
        mixed[:FADE_FRAMES] += np.einsum("c,cf->f", before - gains, head) * np.linspace(1, 0, head.shape[1])
        self._gains = gains
        return mixed


@dataclass(frozen=True)
class Mix:
    """Some of a file's channels, to be heard without the rest."""

    channels: tuple[int, ...]
    total: int  # How many the file has.
    has_crosstalk: bool = False  # The rest can be heard faintly in them.
    held_seconds: float = 0.0  # Its mixer holds back this much sound, which as much silence brings out.

    def mixer(self, rate: int, total: int) -> Callable[[Array], Array]:
        """Return what mixes each next `[frames, total]` samples of a stream to `[frames]`."""
        downmix, gate = Downmix(), _CrosstalkGate(round(rate * LEVEL_SECONDS))
        if total != self.total:  # The layout has changed on the way, so one mix takes all of it.
            return downmix if 0 in self.channels else lambda samples: np.zeros(len(samples), np.float32)

        def mixed(samples: Array) -> Array:
            own = downmix(samples[:, self.channels])
            return gate(own, plausible(np.delete(samples, self.channels, 1))) if self.has_crosstalk else own

        return mixed


class _CrosstalkGate:
    """Silences a channel while it holds only a faint copy of the others, which would be transcribed twice."""

    def __init__(self, hop: int) -> None:
        self._hop = hop
        self._past = np.zeros((2, HELD_LEVELS))

    def __call__(self, own: Array, others: Array) -> Array:
        starts = np.arange(0, len(own), self._hop)
        sizes = np.abs(own - own.mean()), np.abs(others - others.mean(axis=0)).max(axis=1)
        levels = np.concatenate([self._past, np.maximum.reduceat(sizes, starts, axis=1)], axis=1)
        self._past = levels[:, -HELD_LEVELS:]
        ahead = HELD_LEVELS // 5  # A word starts softly.
        padded = np.pad(levels, [(0, 0), (0, ahead)])
        held = np.lib.stride_tricks.sliding_window_view(padded, HELD_LEVELS + 1 + ahead, axis=1).max(axis=2)
        is_open = held[0] > CROSSTALK * held[1]
        return own * np.interp(np.arange(len(own)), starts, is_open).astype(np.float32)


def plausible(samples: Array) -> Array:
    """Return the samples with silence for any that is absurdly large or not a number."""
    if np.einsum("fc,fc->", samples, samples) <= LOUDEST_SAMPLE**2:  # As nearly always. A NaN is not less.
        return samples
    return np.where(np.abs(samples) <= LOUDEST_SAMPLE, samples, np.float32(0))


def _gains(channels: Array) -> Array:
    centred = channels - channels.mean(axis=1, keepdims=True)
    covariance = np.einsum("af,bf->ab", centred, centred).astype(np.float64)
    power = covariance.diagonal()
    loudest = power.argmax()
    signs = np.where(covariance[loudest] < OPPOSED * np.sqrt(power * power[loudest]), -1.0, 1.0)
    summed_power = signs @ covariance @ signs
    gain = min(1.0, np.sqrt(power[loudest] / summed_power)) if summed_power > 0 else 1 / len(signs)
    return (signs * gain).astype(np.float32)
