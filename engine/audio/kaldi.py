"""Kaldi's log-mel filter bank, on the host."""

from functools import cache

import numpy as np

from engine.audio import spectrum
from engine.compute.host import Host
from engine.compute.tensor import Array
from engine.recogniser import SAMPLE_RATE

PRE_EMPHASIS = 0.97
FFT_SIZE = 512
LOWEST_HZ = 20

HAMMING = np.hamming(spectrum.WINDOW_SAMPLES).astype(np.float32)
POVEY = (np.hanning(spectrum.WINDOW_SAMPLES) ** 0.85).astype(np.float32)


@cache
def _filters(mel_bins: int) -> Array:
    # The triangles are straight on the mel scale, where the scale's constant factor cancels.
    points = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    edges = np.linspace(np.log1p(LOWEST_HZ / 700), points[-1], mel_bins + 2)
    return spectrum.triangles(points, edges).astype(np.float32)


def log_energies(samples: Array, mel_bins: int, window: Array, host: Host) -> Array:
    """Compute `[frames, mel_bins]` from at least one frame of samples."""
    energy = spectrum.band_energies(samples, window, _filters(mel_bins), host, PRE_EMPHASIS)
    return np.log(np.maximum(energy, np.finfo(np.float32).eps))
