"""Both published models beside independent implementations, on every backend."""

import kaldi_native_fbank
import numpy as np
import onnxruntime
import pytest
import torch

import backends
from app.models.trials import known_speech
from engine.speakers import embedding, segmentation
from engine.weights.loader import LoadOptions
from tests.support import speakers
from tests.support.campplus import Reference
from tests.support.data import utterances


def test_the_features_are_kaldis(host):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    oracle, samples = kaldi_native_fbank.OnlineFbank(options), known_speech()
    oracle.accept_waveform(16_000, samples)
    expected = np.stack([oracle.get_frame(index) for index in range(oracle.num_frames_ready)])
    np.testing.assert_allclose(embedding.features(samples, host=host), expected - expected.mean(0), atol=5e-3)


@pytest.mark.weights
def test_the_segmentation_matches_onnxruntime(backend):
    speech = np.resize(known_speech(), segmentation.WINDOW_SAMPLES)
    windows = np.stack(
        [speech, 0.02 * (speech + np.roll(speech[::-1], 9000)), speech * (np.arange(len(speech)) < 30_000)]
    )
    session = onnxruntime.InferenceSession(speakers.segmentation_file())
    (expected,) = session.run(None, {"input_values": windows[:, None]})
    found = segmentation.Segmenter(speakers.segmentation_file(), backend, LoadOptions())(windows)
    assert found[0].argmax(1).any()
    np.testing.assert_allclose(found, np.exp(expected), atol=2e-3)


@pytest.mark.weights
def test_clips_that_share_a_row_match_pytorch_on_each_alone(backend):
    features = embedding.features(known_speech())
    clips = [
        features[start : start + length]
        for start, length in ((30, 77), (0, 203), (90, 18), (40, 200), (9, 351))
    ]
    found = embedding.Embedder(speakers.embedding_file(), backend, LoadOptions())(clips)
    reference = Reference(speakers.embedding_file())
    for clip, vector in zip(clips, found, strict=True):
        np.testing.assert_allclose(vector, reference(torch.from_numpy(clip)[None])[0], atol=2e-3)


@pytest.mark.weights
def test_the_wider_batches_and_plain_kernels_of_a_gpu_give_the_same():
    speech = np.resize(known_speech(), (2, segmentation.WINDOW_SAMPLES))
    clips = [embedding.features(speech[0, start : start + 20_000]) for start in (0, 9000, 30_000)]
    results = []
    for device in ("cpu", "metal"):
        backend = backends.create("ggml", "cpu", 1)
        if device == "metal":
            backend.device, backend.own_kernels = device, None
        segmenter = segmentation.Segmenter(speakers.segmentation_file(), backend, LoadOptions())
        embedder = embedding.Embedder(speakers.embedding_file(), backend, LoadOptions())
        results.append(np.append(segmenter(speech), embedder(clips)))
    np.testing.assert_allclose(*results, atol=2e-3)


@pytest.mark.weights
def test_the_reference_gives_the_vector_that_the_makers_code_gives():
    (utterance,) = utterances("en/test-clean/61-70968-0000")
    features = torch.from_numpy(embedding.features(utterance.audio))
    vector = Reference(speakers.embedding_file())(features[None])[0].numpy()
    np.testing.assert_allclose(
        [np.linalg.norm(vector), *vector[:3]], [5.949, -0.0607, 0.5009, -0.0868], atol=1e-3
    )
