"""A look-ahead limiter for streamed audio. How the stream is cut into chunks changes nothing."""

import numpy as np

from engine.compute.tensor import Array

CEILING = 0.95  # Leaves room for the overshoot of resampling and lossy encoding.
RAMP_SECONDS = 0.005  # The gain takes this long to fall or to recover; it is also the delay.
HOLD_SECONDS = 0.02  # Longer than a pitch period, or the gain would follow the waveform and distort it.


def _window_minima(values: Array, size: int) -> Array:
    covered = 1
    while covered < size:
        step = min(covered, size - covered)
        values = np.minimum(values[:-step], values[step:])
        covered += step
    return values


class Limiter:
    """Takes and gives f32 `[frames, channels]`. Sound that stays under the ceiling is left as it is."""

    def __init__(self, sample_rate: int, channels: int = 1) -> None:
        self._ramp = max(1, round(RAMP_SECONDS * sample_rate))
        self._past = self._ramp + round(HOLD_SECONDS * sample_rate)
        # The past, then what is not yet out.
        self._kept: Array = np.zeros((self._past, channels), np.float32)

    def push(self, samples: Array) -> Array:
        window = np.concatenate([self._kept, samples], dtype=np.float32)
        count = max(len(window) - self._past - self._ramp, 0)
        self._kept = window[count:]
        ready = window[self._past : self._past + count]
        peaks = np.abs(window).max(axis=1)
        if count == 0 or peaks.max() <= CEILING:
            return ready.copy()
        # Every minimum that is averaged into a frame's gain has seen that frame, so none gets through.
        allowed = _window_minima(CEILING / np.maximum(peaks, CEILING, dtype=np.float64), self._past + 1)
        sums = np.concatenate([[0], allowed.cumsum()])
        gain = (sums[self._ramp + 1 :] - sums[:count]) / (self._ramp + 1)
        return (ready * gain[:, None]).astype(np.float32)

    def flush(self) -> Array:
        """The last few milliseconds, which end the stream."""
        return self.push(np.zeros((self._ramp, self._kept.shape[1]), np.float32))
