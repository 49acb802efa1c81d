"""Short-time spectra and mel filters, on the host."""

from functools import cache

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from engine.compute.tensor import Array
from engine.recogniser import SAMPLE_RATE

WINDOW_SAMPLES = 400
HOP_SAMPLES = 160

_HANN = np.hanning(WINDOW_SAMPLES + 1)[:-1].astype(np.float32)


@cache
def _blas_pools() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def product(a: Array, b: Array) -> Array:
    """`a @ b` on one thread: idle BLAS threads spin, on the very cores that the next step needs."""
    # By hand, since the library's context manager costs more than the small products of live audio.
    before = [(pool, pool.num_threads) for pool in _blas_pools()]
    for pool, _ in before:
        pool.set_num_threads(1)
    try:
        return a @ b
    finally:
        for pool, threads in before:
            pool.set_num_threads(threads)


def frames(samples: Array) -> Array:
    """`[frames, WINDOW_SAMPLES]`, as many as fit."""
    return np.lib.stride_tricks.sliding_window_view(samples, WINDOW_SAMPLES)[::HOP_SAMPLES]


def power(windowed: Array, size: int) -> Array:
    spectrum = np.fft.rfft(windowed, size)
    return spectrum.real**2 + spectrum.imag**2


def triangles(points: Array, edges: Array) -> Array:
    """`[points, filters]`: filter i rises from `edges[i]` to 1 at the next edge, then falls."""
    return np.stack([np.interp(points, edges[i : i + 3], (0, 1, 0)) for i in range(len(edges) - 2)], axis=1)


@cache
def slaney_filters(bands: int) -> Array:
    # Slaney's scale is linear up to 1 kHz, which is mel 15, then has 27 mels to each factor of 6.4.
    mels = np.linspace(0, 15 + 27 * np.log(SAMPLE_RATE / 2000) / np.log(6.4), bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    filters = triangles(np.fft.rfftfreq(WINDOW_SAMPLES, 1 / SAMPLE_RATE), edges)
    return (filters * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


def log_mel(samples: Array, bands: int) -> Array:
    """`[frames, bands]` of log10 energy, from samples that are already padded."""
    energy = product(power(frames(samples) * _HANN, WINDOW_SAMPLES), slaney_filters(bands))
    return np.log10(np.maximum(energy, 1e-10))
