"""The host's native kernels, against plain sums in f64 and against their twins in NumPy."""

import numpy as np
import pytest

from engine.audio import kaldi, spectrum
from engine.compute.host import Host
from engine.families.whisper import timing
from tests.support.steps import normal

HOP, WIDTH = spectrum.HOP_SAMPLES, spectrum.WINDOW_SAMPLES


def plain_energies(samples, window, filters, emphasis):
    turns = np.exp(-1j * np.pi * np.outer(np.arange(WIDTH), np.linspace(0, 1, len(filters))))
    rows = []
    for start in range(0, len(samples) - WIDTH + 1, HOP):
        frame = samples[start : start + WIDTH].astype(float)
        if emphasis:
            frame -= frame.mean()
            frame -= emphasis * np.array([frame[0], *frame[:-1]])
        rows.append(np.abs(frame * window @ turns) ** 2 @ filters)
    return np.array(rows)


@pytest.mark.parametrize("frames", [1, 3, 16, 37])
@pytest.mark.parametrize(("fft_size", "bands", "emphasis"), [(400, 80, 0), (400, 128, 0), (512, 80, 0.97)])
def test_band_energies_match_the_plain_sum(host, frames, fft_size, bands, emphasis):
    samples = normal(WIDTH + HOP * frames - 1) + 0.3
    filters = spectrum.slaney_filters(bands, fft_size)
    actual = spectrum.band_energies(samples, kaldi.HAMMING, filters, host, emphasis)
    expected = plain_energies(samples, kaldi.HAMMING, filters, emphasis)
    assert actual.shape == (frames, bands) and actual.dtype == np.float32
    np.testing.assert_allclose(np.sqrt(actual), np.sqrt(expected), rtol=1e-5, atol=1e-5)


def test_any_filters_will_do_and_the_highest_frequency_counts(host):
    filters = np.abs(normal(257, 5))
    filters[:, 1], filters[:-1, 2], filters[1:, 3], filters[9:200, 4] = 0, 0, 0, 0
    samples = normal(2000)[::2]
    expected = plain_energies(samples, kaldi.POVEY, filters, 0)
    np.testing.assert_allclose(
        spectrum.band_energies(samples, kaldi.POVEY, filters, host), expected, rtol=1e-3
    )


def test_a_frame_is_not_touched_by_its_neighbours(native):
    samples = np.concatenate([1e4 * normal(5 * HOP), 1e-4 * normal(40 * HOP)])
    samples[0] = np.nan
    whole, later = (spectrum.log_mel(part, 80, Host(native=native)) for part in (samples, samples[5 * HOP :]))
    assert np.isfinite(later).all() and np.array_equal(whole[5:], later)


def test_a_constant_has_no_energy_in_kaldis_bands(native):
    energies = kaldi.log_energies(
        np.full(800, 0.7 * 32768, np.float32), 80, kaldi.HAMMING, Host(native=native)
    )
    assert (energies == np.log(np.finfo(np.float32).eps)).all()


@pytest.mark.parametrize(
    ("tokens", "rows", "heads", "size"), [(1, 1, 1, 8), (5, 2, 2, 3), (9, 64, 3, 64), (40, 333, 6, 64)]
)
def test_the_attention_map_is_numpys(native, tokens, rows, heads, size):
    queries, keys = 2 * normal(tokens, heads, size), normal(rows, heads, size)
    expected = timing.attention_map(queries, keys)
    np.testing.assert_allclose(native.attention_map(queries, keys), expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_time_warping_is_numpys_even_among_ties(native, seed):
    random = np.random.default_rng(seed)
    affinity = (2 * random.standard_normal(random.integers(1, 30, 2), np.float32)).round(seed % 2 * 6)
    assert native.first_rows(affinity) == timing.first_rows(affinity)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("spoilt", [np.nan, np.inf, 1e30])
def test_tokens_keep_their_order_after_an_overflow(host, spoilt):
    queries = normal(12, 2, 8)
    queries[4, 1] = spoilt
    rows = timing.token_rows(queries, normal(50, 2, 8), host)
    assert len(rows) == 12 and rows == sorted(rows) and rows[0] == 0 and rows[-1] < 50
