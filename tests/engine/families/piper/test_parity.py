"""Published voices against onnxruntime. The ids are given, so this runs where espeak-ng does not."""

from functools import cache

import numpy as np
import pytest

from engine.compute.precision import PrecisionChoice, WeightType
from engine.families.piper.vits import Vits
from engine.families.piper.voice import Scales, Voice
from engine.weights.loader import LoadOptions
from tests.support.piper import HIGH, MEDIUM, OTHER_MEDIUM, published_voice, reference_waveform

pytestmark = pytest.mark.weights

SEED = 7
SENTENCE = ("həlˈəʊ, wˈɜːld, ðɪs ɪz ɐ tˈɛst.", Scales(noise=0.667, length=1.0, duration_noise=0.8))
QUICK_WORD = ("hˈaɪ", Scales(noise=0.667, length=0.3, duration_noise=0.8))  # MLX is slow on a CPU.


@cache
def reference(name, phonemes, scales):
    path = published_voice(name)
    ids = Voice.open(path).ids(phonemes)
    return ids, reference_waveform(path, ids, scales, SEED)


def ours_and_theirs(backend, name, precision):
    slow = (backend.name, backend.device) == ("mlx", "cpu")
    phonemes, scales = QUICK_WORD if slow else SENTENCE
    ids, expected = reference(name, phonemes, scales)
    network = Vits(published_voice(name), backend, LoadOptions(precision))
    _, chunks = network.generate([ids], scales, [np.random.default_rng(SEED)])
    (waveform,) = np.concatenate(list(chunks), axis=1)
    assert waveform.shape == expected.shape
    assert np.abs(expected).max() > 0.05
    return waveform, expected


@pytest.mark.parametrize("name", [MEDIUM, OTHER_MEDIUM, HIGH])
def test_waveform_matches_onnxruntime_at_fixed_noise(backend, name):
    waveform, expected = ours_and_theirs(backend, name, PrecisionChoice())
    # onnxruntime differs from itself by 1e-4 on the first voice when its optimisations are turned on.
    assert np.abs(waveform - expected).max() < 5e-4
    assert np.linalg.norm(waveform - expected) < 3e-4 * np.linalg.norm(expected)


def test_half_precision_keeps_the_durations_and_the_sound(backend):
    waveform, expected = ours_and_theirs(backend, MEDIUM, PrecisionChoice(WeightType.F16))
    assert np.linalg.norm(waveform - expected) < 0.05 * np.linalg.norm(expected)
