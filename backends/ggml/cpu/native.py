"""The host's heavier work, each part as one native call outside any graph."""

import ctypes
from functools import cache

import numpy as np

from backends.ggml.cpu.compiled import own_kernels
from engine.compute.host import Native
from engine.compute.tensor import Array, require

_WIDTH_GRAIN = 32  # Four gates of this many fill whole strips of the widest vectors.


def native_kernels() -> Native | None:
    return _Kernels(own) if (own := own_kernels()) else None


def _dense(*arrays: Array) -> list[Array]:
    return [np.ascontiguousarray(each, np.float32) for each in arrays]


def _addresses(*arrays: Array) -> list[ctypes.c_void_p]:
    return [ctypes.c_void_p(each.ctypes.data) for each in arrays]


@cache
def _roots(fft_size: int) -> Array:
    """The roots of unity, for an even size whose only factors are 2 and 5: it divides a power of ten."""
    require(fft_size % 2 == 0 and 10 ** fft_size.bit_length() % fft_size == 0, "a transform's size", fft_size)
    return np.exp(-2j * np.pi * np.arange(fft_size) / fft_size).astype(np.complex64)


class _Kernels:
    def __init__(self, own: ctypes.CDLL) -> None:
        self._own = own

    def lstm(self, inputs: Array, weights: Array, hidden: Array, cell: Array) -> Array:
        steps, width, given = len(inputs), len(cell), (inputs, weights, hidden, cell)
        shapes = [each.shape for each in given]
        fits = shapes == [(steps, 4 * width), (width, 4 * width), (width,), (width,)]
        are_dense = all(each.dtype == np.float32 and each.flags.c_contiguous for each in given)
        require(fits and are_dense and not width % _WIDTH_GRAIN, "lstm", shapes)
        outputs = np.empty((steps, width), np.float32)
        self._own.lstm(*_addresses(*given, outputs), steps, width)
        return outputs

    def band_energies(
        self, samples: Array, hop: int, window: Array, filters: Array, emphasis: float
    ) -> Array:
        samples, window, filters = _dense(samples, window, filters)
        width, fft_size, bands = len(window), 2 * (len(filters) - 1), filters.shape[1]
        require(samples.ndim == 1 and width <= min(fft_size, len(samples) + hop), "bands", samples.shape)
        energies = np.empty(((len(samples) - width) // hop + 1, bands), np.float32)
        arrays = _addresses(samples, window, _roots(fft_size), filters, energies)
        self._own.band_energies(*arrays, len(energies), hop, width, fft_size, bands, ctypes.c_float(emphasis))
        return energies

    def attention_map(self, queries: Array, keys: Array) -> Array:
        queries, keys = _dense(queries, keys)
        require(bool(queries.size and keys.size) and queries.shape[1:] == keys.shape[1:], "a map", keys.shape)
        (tokens, heads, size), rows = queries.shape, len(keys)
        affinity = np.empty((tokens, rows), np.float32)
        self._own.attention_map(*_addresses(queries, keys, affinity), tokens, rows, heads, size)
        return affinity

    def first_rows(self, affinity: Array) -> list[int]:
        (affinity,), (tokens, rows) = _dense(affinity), affinity.shape
        require(affinity.size > 0, "time warping", affinity.shape)
        firsts = np.empty(tokens, np.int32)
        self._own.first_rows(*_addresses(affinity, firsts), tokens, rows)
        return firsts.tolist()
