import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.families.piper.vits import CPU_VOCODER_CHUNKS, FLOW_CHUNKS, GPU_VOCODER_CHUNKS, Chunking, Vits
from engine.families.piper.voice import Scales
from engine.weights.loader import LoadOptions
from tests.support.piper import reference_waveform

SCALES = Scales(noise=0.667, length=1.7, duration_noise=0.8)


def some_ids(count):
    return np.random.default_rng(count).integers(0, 256, count).tolist()


def waveforms(network, rows, speaker=0, scales=SCALES):
    noise = [np.random.default_rng(len(row)) for row in rows]
    lengths, chunks = network.generate(rows, scales, noise, speaker)
    return [row[:length] for row, length in zip(np.concatenate(list(chunks), axis=1), lengths, strict=True)]


@pytest.fixture
def network(backend, tiny_voice):
    return Vits(tiny_voice, backend, LoadOptions())


@pytest.mark.parametrize(("speaker", "count"), [(0, 3), (1, 32), (2, 75)])
def test_each_speaker_matches_onnxruntime(network, tiny_voice, speaker, count):
    ids = some_ids(count)
    expected = reference_waveform(tiny_voice, ids, SCALES, count, speaker)
    np.testing.assert_allclose(waveforms(network, [ids], speaker)[0], expected, atol=5e-5)
    other = waveforms(network, [ids], speaker - 1)[0]
    assert other.shape != expected.shape or np.abs(other - expected).max() > 1e-3


def test_noise_beyond_the_splines_bounds_matches_onnxruntime(network, tiny_voice):
    ids, scales = some_ids(40), Scales(noise=0.5, length=0.05, duration_noise=3.0)
    expected = reference_waveform(tiny_voice, ids, scales, 40, 0)
    np.testing.assert_allclose(waveforms(network, [ids], scales=scales)[0], expected, atol=5e-5)


def test_chunks_equal_the_whole(network):
    ids = some_ids(90)
    (chunked,) = waveforms(network, [ids])
    frames = len(chunked) // network.hop_samples
    assert len(list(network.flow_chunks.spans(frames))) > 1
    network.flow_chunks = network.vocoder_chunks = Chunking((), (frames,))
    np.testing.assert_allclose(chunked, waveforms(network, [ids])[0], atol=1e-5)


def test_a_row_sounds_the_same_in_a_batch(network):
    rows = [some_ids(9), some_ids(70)]
    for row, together in zip(rows, waveforms(network, rows), strict=True):
        np.testing.assert_allclose(together, waveforms(network, [row])[0], atol=1e-5)


def test_the_first_chunk_comes_before_the_rest_is_computed(network, backend):
    network.vocoder_chunks = CPU_VOCODER_CHUNKS  # A GPU's would hold most of so short a text.
    _, chunks = network.generate([some_ids(200)], SCALES, [np.random.default_rng(0)])
    next(chunks)
    assert backend.profile.calls["step"] == 1
    assert backend.profile.calls["decode"] <= 2 < len(list(chunks))


def test_sentences_of_many_lengths_share_a_few_graphs(network, backend):
    for count in range(33, 65):
        waveforms(network, [some_ids(count)])
    assert backend.profile.graph_builds <= 4 + len(network.flow_chunks.later) + 6


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3000), st.sampled_from([FLOW_CHUNKS, CPU_VOCODER_CHUNKS, GPU_VOCODER_CHUNKS]))
def test_spans_tile_the_frames_with_little_padding(frames, chunking):
    starts, stops = zip(*chunking.spans(frames), strict=True)
    assert starts == (0, *stops[:-1])
    assert 0 <= stops[-1] - frames < chunking.later[0]
    assert set(np.subtract(stops, starts)) <= {*chunking.first, *chunking.later}
