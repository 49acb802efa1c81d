"""Bringing faint, overloaded or offset sound to an ordinary level. Ordinary speech keeps its level."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from engine.compute.tensor import Array

MOST_GAIN = 1000.0
# Peaks of the samples.
DETECTOR_PEAK = 0.1  # The voice detector begins to miss speech below this.
FAINT_PEAK = 0.05  # Speech below this is raised for a recogniser,
RAISED_PEAK = 0.2  # to this.
FULL_SCALE = 1.0
LEAST_PEAK = DETECTOR_PEAK / MOST_GAIN

HOLD = 30  # Frames for which a peak is kept, so that the breath in an ordinary pause is not raised.
RELEASE = 0.87  # What is left of it for each frame after that: 38 dB a second.
NEGLIGIBLE_OFFSET = 0.05  # As a share of the peak.


def _means(frames: Array) -> Array:
    return np.einsum("ns->n", frames) / frames.shape[1]  # Nearly three times as fast as `mean` on short rows.


class AutomaticGain:
    """Levels a stream for the voice detector, frame by frame and from the past alone."""

    def __init__(self) -> None:
        self._peak = 0.0
        self._recent = np.zeros(HOLD - 1)

    def __call__(self, frames: Array) -> Array:
        """Return the next `[N, samples]` frames, each without its offset and at a level fit to judge."""
        centred = frames - _means(frames)[:, None]
        recent = np.concatenate([self._recent, np.maximum(centred.max(axis=1), -centred.min(axis=1))])
        held = recent[np.arange(len(frames))[:, None] + np.arange(HOLD)].max(axis=1, initial=LEAST_PEAK)
        _, *peaks = accumulate(held.tolist(), lambda last, own: max(own, last * RELEASE), initial=self._peak)
        self._recent, self._peak = recent[len(frames) :], peaks[-1]
        gains = np.clip(peaks, DETECTOR_PEAK, FULL_SCALE) / peaks
        centred *= gains[:, None].astype(np.float32)
        return centred


def _if_it_matters(offset: float, highest: float, lowest: float) -> float:
    return offset if abs(offset) > NEGLIGIBLE_OFFSET * max(highest - offset, offset - lowest) else 0.0


def offset_of(samples: Array) -> float:
    """Return the constant that has been added to the samples, or 0 if it is too small to matter."""
    return _if_it_matters(float(samples.mean()), float(samples.max()), float(samples.min()))


def levelled(frames: Array, voiced: Array, cuts: Sequence[int]) -> Array:
    """Return `[N, samples]` frames with each part between `cuts` free of offset, and at an ordinary level.

    Both are judged by the part's `voiced` frames.
    """
    figures = np.stack([_means(frames), frames.max(axis=1), frames.min(axis=1)])
    result = frames
    for start, stop in pairwise([0, *cuts, len(frames)]):
        means, highs, lows = figures[:, start:stop][:, voiced[start:stop]]
        if not len(means):
            continue
        offset = np.float32(_if_it_matters(float(means.mean()), highs.max(), lows.min()))
        # Not the highest peak, which may be a click.
        peak = float(np.quantile(np.maximum(highs - offset, offset - lows), 0.9))
        is_ordinary = peak == 0 or FAINT_PEAK <= peak <= FULL_SCALE
        if offset or not is_ordinary:
            result = frames.copy() if result is frames else result
            part = result[start:stop]
            part -= offset
            if not is_ordinary:
                np.clip(part * min(RAISED_PEAK / peak, MOST_GAIN), -FULL_SCALE, FULL_SCALE, out=part)
    return result
