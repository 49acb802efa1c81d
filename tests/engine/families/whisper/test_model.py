"""Whisper's network against transformers."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from engine.compute.host import UNAIDED
from engine.compute.precision import PrecisionChoice, WeightType
from engine.families import load_recogniser
from engine.families.whisper import load_model
from engine.families.whisper.model import features
from engine.layers.attention import place
from engine.weights.loader import LoadOptions
from tests.support.data import hub_folder, utterances
from tests.support.steps import assert_close, f32_tolerance, normal
from tests.support.whisper import words_of

F32 = LoadOptions(PrecisionChoice(WeightType.F32))
# The start token, English, transcribe, no timestamps, then " He began a confused".
TOKENS = np.array([[50258, 50259, 50359, 50363, 634, 4283, 257, 9019]])

# What sets the larger sizes apart: mel bins, vocabulary, heads, and how the layers are shared out.
LARGER = {
    "medium": (80, 51865, 16, 3, 3),
    "large-v3": (128, 51866, 20, 2, 2),
    "large-v3-turbo": (128, 51866, 20, 3, 1),
}


def assert_matches_transformers(backend, folder, audio):
    reference = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    config = reference.config
    extractor = WhisperFeatureExtractor(config.num_mel_bins, chunk_length=config.max_source_positions // 50)
    expected_mel = extractor(audio, sampling_rate=16_000, return_tensors="pt").input_features
    with torch.no_grad():
        expected = reference(expected_mel, decoder_input_ids=torch.tensor(TOKENS)).logits[0].numpy()

    model = load_model(folder, backend, F32)
    for host in (UNAIDED, backend.host):
        mel = features(audio, model.config, host=host)
        assert_close(mel, expected_mel[0].numpy().T, 1e-4)
    state, decode = model.new_state(backend, 2), backend.compile(model.decode)
    backend.compile(model.encode)(mel[None], state, 1)
    logits = [
        decode(TOKENS[:, start:stop], place(start, stop - start, 448, lane=1), state)[0].get()[0]
        for start, stop in [(0, 4), (4, 5), (5, 6), (6, 7), (7, 8)]
    ]
    assert_close(np.array(logits), expected[3:], f32_tolerance(backend))


@pytest.mark.weights
def test_logits_match_transformers_on_real_weights_and_speech(backend):
    assert_matches_transformers(
        backend, hub_folder("openai/whisper-tiny"), utterances("en/test-clean")[0].audio
    )


def write_random(folder, size):
    mel_bins, vocabulary, heads, encoder_layers, decoder_layers = LARGER[size]
    torch.manual_seed(0)
    config = WhisperConfig(
        vocab_size=vocabulary,
        num_mel_bins=mel_bins,
        d_model=8 * heads,
        encoder_attention_heads=heads,
        decoder_attention_heads=heads,
        encoder_layers=encoder_layers,
        decoder_layers=decoder_layers,
        encoder_ffn_dim=96,
        decoder_ffn_dim=64,
        max_source_positions=100,
    )
    model = WhisperForConditionalGeneration(config)
    for name, parameter in model.named_parameters():
        parameter.data.normal_(1.0 if name.endswith("norm.weight") else 0.0, 0.1)
    model.half().save_pretrained(folder)  # The largest sizes are published in f16.
    return folder


@pytest.mark.parametrize("size", LARGER)
def test_logits_match_transformers_in_the_layout_of_each_larger_size(backend, tmp_path, size):
    assert_matches_transformers(backend, write_random(tmp_path, size), normal(21_000) / 10)


def test_a_token_that_hears_part_of_a_window_gets_the_logits_of_that_part_alone(backend, tmp_path):
    model = load_model(write_random(tmp_path, "large-v3-turbo"), backend, F32)
    state, ids, spans = model.new_state(backend, 2), np.arange(50259, 50300), (100, 37, 64)
    for lane in range(2):
        mel = features(normal(21_000) / 10 ** (lane + 1), model.config)
        backend.compile(model.encode)(mel[None], state, lane)
    zeros, start = np.zeros(2, int), TOKENS[0, 0]
    decode = backend.compile(model.decode)
    expected = [decode(np.full((2, 1), start), place(zeros, 1, 448), state, rows)[0].get() for rows in spans]

    at = place(zeros, 3, 448)
    alone = replace(at, positions=0 * at.positions, mask=at.mask & np.eye(3, at.mask.shape[2], dtype=bool))
    heard = np.tile(np.arange(100) < np.array(spans)[:, None], (2, 1, 1))
    logits = backend.compile(model.decode_masked)(np.full((2, 3), start), alone, state, heard, ids).get()
    assert_close(logits, np.stack(expected, 1)[..., ids], f32_tolerance(backend))
    assert np.abs(logits[:, 0] - logits[:, 1]).max() > 1e-3


@pytest.mark.weights
@pytest.mark.parametrize("backend", ["ggml:cpu"], indirect=True)
def test_control_tokens_follow_a_vocabulary_that_has_one_more_language(backend, tmp_path):
    tiny, folder = hub_folder("openai/whisper-tiny"), write_random(tmp_path, "large-v3-turbo")
    tokenizer = json.loads((tiny / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    at = next(index for index, token in enumerate(added) if token["content"] == "<|translate|>")
    added[at:] = [added[at] | {"content": "<|yue|>"}] + [
        token | {"id": token["id"] + 1} for token in added[at:]
    ]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    settings = json.loads((tiny / "generation_config.json").read_bytes())
    settings["lang_to_id"]["<|yue|>"] = 50358
    (folder / "generation_config.json").unlink()
    (folder / "generation_config.json").write_text(json.dumps(settings))

    recogniser = load_recogniser(folder, backend, LoadOptions())
    assert recogniser._decoder.tokens.prompt("yue") == [50358, 50360, 50364]
    words = words_of(recogniser, utterances("en/test-clean")[0].audio, language="yue", max_tokens=3)
    assert 0 < len(words) <= 3 * 4  # Three tokens for each 2 s window.
