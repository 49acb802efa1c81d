"""Fun-ASR-Nano against transformers, on real speech, with the publisher's two corrections to it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import backends
from engine.audio import kaldi
from engine.compute.kernels import Rope
from engine.compute.precision import PrecisionChoice, WeightType
from engine.families import fun_asr
from engine.families.fun_asr import decoding, features, model
from engine.families.fun_asr.prompt import build_prompt
from engine.layers.decoder import Decoder
from engine.recogniser import RecognitionOptions
from engine.weights.loader import LoadOptions
from tests.support.data import utterances
from tests.support.fun_asr import reference_features, reference_logits, reference_rows, tiny_folder
from tests.support.steps import assert_close, f32_tolerance

ANSWERS = np.random.default_rng(0).integers(300, size=(3, 6))


@cache
def clips():
    """Of three lengths, and one of them quiet: only in quiet bands does the scale of the samples show."""
    speech = np.concatenate([utterance.audio for utterance in utterances("en/test-other")[:4]])
    return [speech[:52_000] / 100, speech[:240_000], speech[60_000:69_000]]


def load(backend, weights=WeightType.F32):
    return fun_asr.load(tiny_folder(), backend, LoadOptions(PrecisionChoice(weights)))


def forced_logits(recogniser, pieces, prompt):
    """`[pieces, steps, V]`, a step at a time, with every piece in its own lane."""
    decoder = recogniser.decoder
    decoder.reserve(len(prompt.before) + 64)
    starts = decoder.prefill(prompt, list(decoder.embed_audio([*map(recogniser.front_end, pieces)])))
    tokens = np.insert(ANSWERS[: len(pieces)], 0, prompt.after[-1], axis=1)
    step, place = decoder.backend.compile(decoder.model.logits), decoder.model.decoder.place
    logits = [
        step(column[:, None], place(decoder.cache, starts + done), decoder.cache).get()
        for done, column in enumerate(tokens.T)
    ]
    return np.stack(logits, 1)


@cache
def expected_logits(count, prompt):
    return np.stack([reference_logits(clips()[i], prompt, ANSWERS[i]) for i in range(count)])


def check_logits(recogniser, count, tolerance, hotwords=()):
    prompt = build_prompt(recogniser.vocabulary, RecognitionOptions(hotwords=hotwords))
    logits = forced_logits(recogniser, clips()[:count], prompt)
    assert_close(logits, expected_logits(count, prompt), tolerance)


@pytest.mark.parametrize("length", [400, 559, 560, 1200, 1360, 1520, 52_000])
@pytest.mark.parametrize("gain", [1, 0.01, 0])
def test_features_match_kaldi(host, length, gain):
    samples = clips()[1][9000:][:length] * gain
    expected = reference_features(samples)["input_features"][0]
    assert_close(features.features(samples, 80, 7, host), expected, 1e-4)


def test_encoder_rows_match_whatever_the_padding_holds(backend):
    rows, real, mask = decoding.padded([features.features(clip, 80, 7) for clip in clips()], 128)
    encoded = backend.compile(load(backend).decoder.model.encode)(rows + 9 * (1 - real), real, mask).get()
    for clip, actual in zip(clips(), encoded, strict=True):
        expected, _ = reference_rows(clip)
        assert_close(actual[: len(expected)], expected, f32_tolerance(backend))


@pytest.mark.parametrize("plan", [decoding.CPU_PLAN, decoding.GPU_PLAN], ids=["one by one", "together"])
def test_audio_rows_and_logits_match_in_lanes_of_different_lengths(backend, plan):
    recogniser = load(backend)
    recogniser.decoder.plan = plan
    embedded = list(recogniser.decoder.embed_audio([*map(recogniser.front_end, clips())]))
    for clip, rows in zip(clips(), embedded, strict=True):
        assert_close(rows, reference_rows(clip)[1], f32_tolerance(backend))
    check_logits(recogniser, 3, f32_tolerance(backend))


def test_a_kept_prompt_serves_only_the_lanes_and_hotwords_that_it_was_made_for():
    recogniser = load(backends.create("ggml", "cpu", threads=1))
    many = tuple(f"name{number}" for number in range(70))  # More than one chunk of prefill.
    for count, hotwords in [(1, ()), (3, ()), (1, many), (1, ()), (2, many), (3, ()), (3, ())]:
        check_logits(recogniser, count, 1e-4, hotwords)


def test_each_greedy_choice_is_the_references_best(backend):
    recogniser = load(backend)
    prompt = build_prompt(recogniser.vocabulary, RecognitionOptions("ja", spoken_numbers=True))
    pieces = [*clips(), *clips()[::2]]  # More than the CPU has lanes.
    readings = list(recogniser.decoder.read([*map(recogniser.front_end, pieces)], prompt, 12))
    for clip, reading in zip(pieces, readings, strict=True):
        logits = reference_logits(clip, prompt, reading.tokens)[:-1]
        shares = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        assert len(reading.tokens) == 12
        assert_close(shares[range(12), reading.tokens], shares.max(1), f32_tolerance(backend))
        assert_close(np.array(reading.probabilities), shares.max(1), 10 * f32_tolerance(backend))


def test_the_default_of_8_bit_weights_and_bf16_activations_stays_close(backend):
    check_logits(load(backend, None), 1, 0.08)


def decoder_with(**changes):
    return model, "Decoder", lambda scope, config: Decoder(scope, replace(config, **changes))


def padding_with(change, padded=decoding.padded):
    return decoding, "padded", lambda *arguments: change(*padded(*arguments))


TRAPS = {
    "no 32768": (features, "FULL_SCALE", 1),
    "no pre-emphasis": (kaldi, "PRE_EMPHASIS", 0),
    "a periodic window": (kaldi, "HAMMING", np.hamming(401)[:-1]),
    "all rows kept": (model, "KEPT_ONE_IN", 1),
    "positions off by one": (
        model,
        "sinusoids",
        lambda rows, width, made=model.sinusoids: made(rows + 1, width)[1:],
    ),
    "RoPE in pairs": decoder_with(rope=Rope.PAIRS),
    "RoPE base 1e4": decoder_with(rope_base=1e4),
    "padding in the convolution": padding_with(lambda rows, real, mask: (rows, np.ones_like(real), mask)),
    "padding in attention": padding_with(lambda rows, real, mask: (rows, real, np.ones_like(mask))),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_parity_fails_with_a_trap(trap, monkeypatch):
    monkeypatch.setattr(*TRAPS[trap])
    recogniser = load(backends.create("ggml", "cpu", threads=1))
    with pytest.raises(AssertionError, match="off by"):
        check_logits(recogniser, 1, 1e-4)
