"""Fun-ASR's front end: Kaldi's log-mel filter bank, stacked into rows of 60 ms."""

import numpy as np

from engine.audio import kaldi
from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array

FULL_SCALE = 32768  # Kaldi works on 16-bit values. Without this, quiet bins sink to the floor of the log.
STRIDE_FRAMES = 6
ROW_SECONDS = 0.06


def filter_bank(samples: Array, mel_bins: int, host: Host = UNAIDED) -> Array:
    """Compute Kaldi's log-mel energies, `[frames, mel_bins]`, from at least one frame of samples."""
    return kaldi.log_energies(samples, mel_bins, kaldi.HAMMING * np.float32(FULL_SCALE), host)


def features(samples: Array, mel_bins: int, stacked: int, host: Host = UNAIDED) -> Array:
    """Stack every sixth frame with its neighbours, as `[T, stacked * mel_bins]`. The ends are repeated."""
    bank = filter_bank(samples, mel_bins, host)
    around = np.arange(0, len(bank), STRIDE_FRAMES)[:, None] + np.arange(stacked) - (stacked - 1) // 2
    return bank[np.clip(around, 0, len(bank) - 1)].reshape(len(around), -1)
