"""The published weights: beside onnxruntime stage by stage, and as a listener hears them."""

from contextlib import closing

import numpy as np
import pytest
import soxr

import backends
from engine.families import load_recogniser, load_synthesiser
from engine.families.kokoro import waves
from engine.families.kokoro.config import FRAME_SAMPLES, SAMPLE_RATE
from engine.families.kokoro.network import Phrase
from engine.families.kokoro.stretches import Planned, cuts, stretches
from engine.recogniser import RecognitionOptions, spelled
from engine.synthesiser import SpeechOptions
from engine.text.comparable import sounded_letters
from engine.weights.loader import LoadOptions
from tests.conftest import FAST_BACKENDS
from tests.support.data import hub_folder
from tests.support.kokoro import SYMBOLS, oracle, published_folder, published_ids, published_voice
from tests.support.steps import assert_close, f32_tolerance

pytestmark = pytest.mark.weights

STAGES = (
    "/encoder/Clip_output_0",
    "/encoder/MatMul_1_output_0",
    "/encoder/F0_proj/Conv_output_0",
    "/encoder/N_proj/Conv_output_0",
    "/decoder/decoder/generator/m_source/l_tanh/Tanh_output_0",
    "/decoder/decoder/generator/Concat_3_output_0",
    "/decoder/decoder/generator/conv_post/Conv_output_0",
)


# MLX on a CPU would take minutes for a word. The tiny network holds it to ggml there.
@pytest.fixture(scope="module", params=FAST_BACKENDS)
def kokoro(request):
    backend = backends.create(*request.param.split(":"), threads=1)
    with closing(load_synthesiser(published_folder(), backend, LoadOptions())) as loaded:
        yield loaded.in_voice([(published_voice("af_heart"), 1)])


@pytest.fixture(scope="module")
def reference():
    return oracle(published_folder() / "onnx" / "model.onnx", STAGES)


def test_the_other_tests_use_the_published_symbols():
    assert set(published_ids()) == {"$", *SYMBOLS}


@pytest.mark.parametrize(
    ("voice", "symbols"),
    [("af_heart", "həlˈO, wˈɜɹld."), ("am_michael", "ɪz ðə sˈi kˈOld tədˈA?")],
)
def test_each_stage_matches_onnxruntime(kokoro, reference, voice, symbols):
    network, tolerance = kokoro.network, f32_tolerance(kokoro.network.backend)
    ids, style = kokoro.ids(symbols), kokoro.in_voice([(published_voice(voice), 1)]).voice.style(len(symbols))
    waveform, frames, text, (pitch,), (energy,), excitation, harmonics, spectrum = reference(ids, style)

    (prosody,) = network.predict([Phrase(ids, style)])
    assert prosody.frames.tolist() == frames.tolist()
    assert_close(prosody.text, text.T, tolerance)
    assert_close(prosody.pitch, pitch, tolerance)
    assert_close(prosody.energy, energy, tolerance)

    # The export wraps a pitch below zero round to 24 kHz, which turns over the half frame before it.
    kept = np.repeat(np.append(pitch[1:], 0) >= 0, waves.PITCH_SAMPLES)
    assert_close(
        network.excitation(pitch, None)[kept], excitation[kept, 0], 1e-2
    )  # Its phase is summed in f32.
    # The phase of a nearly empty bin is rounding error, so bins are compared as complex numbers.
    ours, theirs = (
        both[:, :11] * np.exp(1j * both[:, 11:]) for both in (waves.analyse(excitation[:, 0]), harmonics.T)
    )
    assert_close(ours, theirs, 1e-5)

    (decoded,) = network.spectra([(*network.latents([prosody], [style]), harmonics.T, style)])
    assert_close(decoded, spectrum.T, tolerance)
    assert_close(waves.synthesise(decoded), waveform, 5 * tolerance)


def test_stretches_keep_the_loudness_of_the_whole(kokoro):
    text = "The old keeper climbed the narrow stairs every evening to light the lamp for the boats."
    network, symbols = kokoro.network, kokoro.phonemes(text, SpeechOptions())
    style = kokoro.voice.style(len(symbols))
    (prosody,) = network.predict([Phrase(kokoro.ids(symbols), style)])

    def levels(edges):
        sound = np.concatenate(
            list(stretches(network, [Planned(prosody, style, edges, np.random.default_rng(0))]))
        )
        return sound.reshape(-1, FRAME_SAMPLES).std(axis=1)

    start, cut, stop = cuts(prosody, 0)
    whole, parted = levels([start, stop]), levels([start, cut, stop])
    heard = whole > whole.max() / 10
    decibels = np.abs(20 * np.log10(parted / whole))[heard]
    assert np.median(decibels) < 1.5 and decibels.max() < 6


def test_a_blend_is_understood_and_its_words_are_timed_where_they_are_heard(kokoro):
    text = "The children saw 2 boats, and then they went home."
    blend = kokoro.in_voice([(published_voice("af_heart"), 1), (published_voice("am_michael"), 1)])
    speeches = list(blend.speak(text, SpeechOptions(seed=0)))
    sound = np.concatenate([speech.samples[:, 0] for speech in speeches])
    words = [word for speech in speeches for word in speech.words]
    recogniser = load_recogniser(hub_folder("openai/whisper-tiny"), kokoro.network.backend, LoadOptions())
    passages = recogniser.transcribe([soxr.resample(sound, SAMPLE_RATE, 16_000)], RecognitionOptions("en"))
    heard = [word for passage in passages for word in passage.words]

    assert sounded_letters(spelled(heard), "en") == sounded_letters(text, "en")
    assert [text[word.start : word.stop] for word in words] == text.replace(",", "").rstrip(".").split()
    assert np.median([abs(a.start_seconds - b.start) for a, b in zip(words, heard, strict=True)]) < 0.15
    assert words[0].start_seconds < 0.15 and len(sound) / SAMPLE_RATE - words[-1].end_seconds < 0.3
    assert 0.2 < np.abs(sound).max() <= 1
