"""Parakeet's front end: NeMo's log-mel spectrogram, with each bin standardised over the clip."""

import numpy as np

from engine.audio import spectrum
from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array

PRE_EMPHASIS = 0.97
FFT_SIZE = 512
LOG_GUARD = 2.0**-24
FEWEST_FRAMES = 2  # One frame has no deviation.

_SYMMETRIC_HANN = np.hanning(spectrum.WINDOW_SAMPLES).astype(np.float32)


def frame_count(samples: Array) -> int:
    return max(len(samples) // spectrum.HOP_SAMPLES, FEWEST_FRAMES)


def features(samples: Array, mel_bins: int, host: Host = UNAIDED) -> Array:
    """Returns `[frames, mel_bins]`, a frame for each whole 10 ms."""
    emphasised = np.concatenate([samples[:1], samples[1:] - np.float32(PRE_EMPHASIS) * samples[:-1]])
    centred = np.pad(emphasised, (spectrum.WINDOW_SAMPLES // 2, spectrum.WINDOW_SAMPLES))
    energy = spectrum.band_energies(
        centred, _SYMMETRIC_HANN, spectrum.slaney_filters(mel_bins, FFT_SIZE), host
    )
    # In f64, or a bin that never leaves the guard would have its rounding errors scaled up to a signal.
    logs = np.log(energy[: frame_count(samples)] + LOG_GUARD, dtype=float)
    return ((logs - logs.mean(0)) / (logs.std(0, ddof=1) + 1e-5)).astype(np.float32)
