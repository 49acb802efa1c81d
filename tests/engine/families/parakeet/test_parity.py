"""A tiny random Parakeet on every backend, against transformers."""

import numpy as np
import pytest

from engine.compute.precision import PrecisionChoice, WeightType
from engine.families import load_recogniser
from engine.families.parakeet import encoding
from engine.families.parakeet.boosting import Prefix
from engine.families.parakeet.features import features
from engine.profile import Stage
from engine.weights.loader import LoadOptions
from tests.support import parakeet
from tests.support.data import utterances
from tests.support.parakeet import reference, reference_frames
from tests.support.steps import assert_close, f32_tolerance, normal


def encoded(recogniser, clips):
    return recogniser.encoder([*map(recogniser.front_end, clips)])


def loaded(backend, weights=WeightType.F32):
    return load_recogniser(parakeet.tiny_folder(), backend, LoadOptions(PrecisionChoice(weights)))


def noise(samples):
    return normal(samples) * np.sin(np.arange(samples, dtype=np.float32) / 900) / 10


@pytest.mark.parametrize("samples", [320, 16_000, 24_159])
def test_features_match_transformers(host, samples):
    speech = utterances("en/test-clean")[0].audio[8000 : 8000 + samples]
    expected = parakeet.reference_features(speech)
    real = expected.input_features[expected.attention_mask].numpy()
    np.testing.assert_allclose(features(speech, 128, host), real, atol=2e-3)


@pytest.mark.parametrize("samples", [0, 1, 319, 16_000])
def test_the_features_of_silence_are_zeros(host, samples):
    np.testing.assert_allclose(features(np.zeros(samples, np.float32), 128, host), 0, atol=1e-6)


def test_each_clip_of_a_padded_batch_is_encoded_as_transformers_encodes_it_alone(backend, monkeypatch):
    monkeypatch.setattr(encoding, "GROUP_CLIPS", 5)
    # In 10 ms: a whole shape, and lengths that leave 1, 2 and 5 frames over for the last of the encoder's.
    clips = [noise(160 * count + 7) for count in (192, 9, 66, 101, 2, 40)]
    for clip, frames in zip(clips, encoded(loaded(backend), clips), strict=True):
        assert_close(frames, reference_frames(reference(), clip), f32_tolerance(backend, 2e-4))


def test_a_clip_is_encoded_alike_before_and_after_a_longer_one(backend):
    recogniser, short, long = loaded(backend), noise(8000), noise(11 * 16_000)
    for clip in (short, long, short):
        (frames,) = encoded(recogniser, [clip])
        assert_close(frames, reference_frames(reference(), clip), f32_tolerance(backend, 2e-4))


def test_logits_match_transformers_for_fixed_tokens(backend):
    model, frames, tokens = loaded(backend).model, normal(3, 32), [7, 33, 33, 2]
    expected = parakeet.reference_logits(reference(), frames, tokens)

    def logits(last, state, frames):
        predicted, state = model.predict(last, state)
        return model.joint(frames, predicted), state

    step, state = backend.compile(logits), np.zeros((3, 4, 32))
    for count, last in enumerate([model.config.blank, *tokens]):
        actual, state = step(np.full(3, last), state, frames)
        assert_close(actual.get(), expected[:, count], f32_tolerance(backend))


def test_a_batch_decodes_to_the_tokens_and_times_of_transformers_greedy_loop(backend):
    recogniser, clips = loaded(backend), [noise(samples) for samples in (60_000, 9_000, 21_000)]
    frames = [reference_frames(reference(), clip) for clip in clips]
    found = recogniser.decoder(frames, Prefix())
    expected = [parakeet.reference_tokens(reference(), clip) for clip in clips]
    assert [
        [(each.token, each.frame, each.duration) for each in best.emissions] for best in found
    ] == expected
    tokens, _, durations = zip(*expected[0], strict=True)
    assert len(set(tokens)) > 2 and len(set(durations)) > 1, expected


def test_the_default_precision_stays_close_to_f32(backend):
    clip = noise(30_000)
    assert_close(next(encoded(loaded(backend, None), [clip])), reference_frames(reference(), clip), 0.05)


def test_clips_of_about_one_length_share_a_graph(backend):
    recogniser = loaded(backend)
    encoded(recogniser, [noise(17_000)])
    built = backend.profile.calls[Stage.BUILD]
    encoded(recogniser, [noise(29_000)])
    assert backend.profile.calls[Stage.BUILD] == built
