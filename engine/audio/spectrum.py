"""Short-time spectra and mel filters, on the host."""

from functools import cache
from threading import Lock

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array
from engine.recogniser import SAMPLE_RATE

WINDOW_SAMPLES = 400
HOP_SAMPLES = 160

_FEW_ROWS = 12
_HANN = np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)


@cache
def _blas_pools() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _OneThread:
    """Holds BLAS to one thread: idle ones spin, on the very cores that the next step needs.

    The library's own context manager costs more than the small products of live audio, and threads that
    overlap in it would restore each other's limits.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._holders = 0
        self._before: list[tuple[LibController, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._before = [(pool, count) for pool in _blas_pools() if (count := pool.num_threads) != 1]
                for pool, _ in self._before:
                    pool.set_num_threads(1)
            self._holders += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                for pool, count in self._before:
                    pool.set_num_threads(count)


one_thread = _OneThread()


def times(rows: Array, matrix: Array) -> Array:
    """`rows @ matrix`. BLAS repacks the matrix for each call, which for three rows takes 45 µs, not 10."""
    return (rows[:, None] @ matrix)[:, 0] if len(rows) <= _FEW_ROWS else rows @ matrix


def product(a: Array, b: Array) -> Array:
    with one_thread:
        return a @ b


def band_energies(samples: Array, window: Array, filters: Array, host: Host, emphasis: float = 0) -> Array:
    """Give `[frames, bands]` for as many frames as fit. `filters` are `[1 + half the FFT's size, bands]`.

    With `emphasis`, each frame first loses its mean, and then each sample that share of the one before.
    """
    if host.native:
        return host.native.band_energies(samples, HOP_SAMPLES, window, filters, emphasis)
    frames = np.lib.stride_tricks.sliding_window_view(samples, len(window))[::HOP_SAMPLES]
    if emphasis:
        frames = frames - frames.mean(1, keepdims=True)
        frames -= emphasis * np.concatenate([frames[:, :1], frames[:, :-1]], 1)
    spectrum = np.fft.rfft(frames * window, 2 * (len(filters) - 1))
    return product(spectrum.real**2 + spectrum.imag**2, filters)


def triangles(points: Array, edges: Array) -> Array:
    """`[points, filters]`: filter i rises from `edges[i]` to 1 at the next edge, then falls."""
    return np.stack([np.interp(points, edges[i : i + 3], (0, 1, 0)) for i in range(len(edges) - 2)], axis=1)


@cache
def slaney_filters(mel_bins: int, fft_size: int = WINDOW_SAMPLES) -> Array:
    # Slaney's scale is linear up to 1 kHz, which is mel 15, then has 27 mels to each factor of 6.4.
    mels = np.linspace(0, 15 + 27 * np.log(SAMPLE_RATE / 2000) / np.log(6.4), mel_bins + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    filters = triangles(np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE), edges)
    return (filters * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def log_mel(samples: Array, mel_bins: int, host: Host = UNAIDED) -> Array:
    """`[frames, mel_bins]` of log10 energy, from samples that are already padded."""
    return np.log10(np.maximum(band_energies(samples, _HANN, slaney_filters(mel_bins), host), 1e-10))
