import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.audio.limiter import CEILING, Limiter

RATE = 8000


def limited(samples, cuts=()):
    limiter = Limiter(RATE, samples.shape[1])
    return np.concatenate([*map(limiter.push, np.split(samples, sorted(cuts))), limiter.flush()])


def tone(level):
    return (level * np.sin(2 * np.pi * 100 * np.arange(RATE) / RATE)).astype(np.float32)[:, None]


def test_quiet_sound_is_untouched():
    np.testing.assert_array_equal(limited(tone(0.9), [1, 500]), tone(0.9))


def test_a_loud_tone_is_turned_down_and_not_clipped():
    np.testing.assert_allclose(limited(tone(3))[200:], tone(CEILING)[200:], atol=1e-5)


def test_the_level_recovers_after_a_peak():
    samples = tone(0.5)
    samples[1000] = 4
    result = limited(samples)
    assert 0.9 < result[1000, 0] <= CEILING + 1e-6
    np.testing.assert_allclose(result[1400:], samples[1400:], atol=1e-6)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 1500), st.integers(1, 2), st.lists(st.integers(0, 1500), max_size=8))
def test_any_chunks_give_the_same_sound_under_the_ceiling(frames, channels, cuts):
    samples = (0.3 * np.random.default_rng(frames).standard_t(3, (frames, channels))).astype(np.float32)
    result = limited(samples, cuts)
    assert result.shape == samples.shape and result.dtype == np.float32
    assert np.abs(result).max() <= CEILING + 1e-6
    np.testing.assert_allclose(result, limited(samples), atol=1e-6)
