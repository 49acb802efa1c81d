"""A tiny Voxtral written by transformers, the reference, and a model that says what it is told."""

import atexit
import json
import shutil
import tempfile
from copy import deepcopy
from functools import cache
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from engine.compute.precision import PrecisionChoice, WeightType
from engine.families.voxtral.stand_in import CONTROLS, PUBLISHED
from engine.families.voxtral.stream import ROWS_BEFORE, Runner, Token
from engine.families.voxtral.tokens import PAD, WORD
from engine.weights.loader import LoadOptions
from tests.support.data import utterances

F32 = LoadOptions(PrecisionChoice(WeightType.F32))
VOCABULARY = 1280

TINY = deepcopy(PUBLISHED)
_SMALL = {"num_hidden_layers": 2, "num_attention_heads": 4}
TINY["audio_config"] |= _SMALL | {"hidden_size": 32, "intermediate_size": 64, "head_dim": 16}
TINY["text_config"] |= _SMALL | {"hidden_size": 64, "intermediate_size": 96, "head_dim": 32}
TINY["audio_config"] |= {"sliding_window": 22}
TINY["text_config"] |= {"sliding_window": 48, "num_key_value_heads": 2, "vocab_size": VOCABULARY}


@cache
def speech(seconds):
    """Unbroken speech, in values that survive the reference's trip through a 16-bit WAV file."""
    audio = np.concatenate([part.audio for part in utterances("en/test-other")[:6]])
    assert len(audio) >= seconds * 16_000
    return np.round(audio[: round(seconds * 16_000)] * 32768) / 32768


def _tekken():
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    whole = json.loads(files("mistral_common").joinpath("data/tekken_240911.json").read_bytes())
    named = {entry["rank"]: entry["token_str"] for entry in Tekkenizer.DEPRECATED_SPECIAL_TOKENS}
    named |= {
        24: "[AUDIO]",
        25: "[BEGIN_AUDIO]",
        32: "[STREAMING_PAD]",
        33: "[STREAMING_WORD]",
        34: "[TRANSCRIBE]",
    }
    return {
        "config": whole["config"]
        | {"version": "v7", "default_vocab_size": VOCABULARY, "num_vocab_tokens": 300},
        "vocab": whole["vocab"][:300],
        "special_tokens": [
            {"rank": rank, "token_str": named.get(rank, f"<SPECIAL_{rank}>"), "is_control": True}
            for rank in range(CONTROLS)
        ],
        "audio": {
            "sampling_rate": 16_000,
            "frame_rate": 12.5,
            "audio_encoding_config": {"num_mel_bins": 128, "hop_length": 160, "window_size": 400},
            "transcription_format": "streaming",
            "transcription_delay_ms": 480,
            "streaming_look_ahead_ms": 2.5,
            "streaming_look_back_ms": 52.5,
            "streaming_n_left_pad_tokens": 32,
        },
    }


def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="voxtral-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@cache
def reference():
    """Random throughout, but leaning towards padding, word marks and letters, so that it writes words."""
    import torch
    import transformers

    torch.manual_seed(0)
    settings = {key: value for key, value in deepcopy(TINY).items() if key != "model_type"}
    model = transformers.VoxtralRealtimeForConditionalGeneration(
        transformers.VoxtralRealtimeConfig(**settings)
    )
    for name, parameter in model.named_parameters():
        spread = 0.2 if parameter.ndim == 1 else 1.5 * parameter[0].numel() ** -0.5
        parameter.data.normal_(float("norm.weight" in name), spread)
    sizes = torch.full((VOCABULARY, 1), 0.2)
    sizes[CONTROLS + ord("a") : CONTROLS + ord("z")] = sizes[CONTROLS + 256 :] = 1
    sizes[[PAD, WORD]] = 2.5
    model.get_input_embeddings().weight.data *= sizes
    return model.eval()


@cache
def tiny_folder():
    folder = _scratch()
    reference().save_pretrained(folder)
    (folder / "tekken.json").write_text(json.dumps(_tekken()))
    return folder


@cache
def processor(delay_ms=480):
    import transformers

    tekken = json.loads((tiny_folder() / "tekken.json").read_text())
    tekken["audio"]["transcription_delay_ms"] = delay_ms
    path = _scratch() / "tekken.json"
    path.write_text(json.dumps(tekken))
    return transformers.VoxtralRealtimeProcessor(
        transformers.VoxtralRealtimeFeatureExtractor(), transformers.MistralCommonBackend(tokenizer_path=path)
    )


class Scripted(Runner):
    """Answers from scripts, one for each stream in turn and the last for all the rest.

    A script maps the index of a generated token to its id or `Token`; any other token is PAD.
    """

    def __init__(self, backend, model, *scripts):
        super().__init__(backend, model)
        self._scripts = scripts
        self.heard = []  # For each stream, its samples after the silence that every stream begins with.
        self.last_position = 0

    def encode(self, state, first_row, samples):
        if first_row == 0:
            self.heard.append(np.zeros(0, np.float32))
        skipped = max(0, ROWS_BEFORE - first_row) * 1280
        self.heard[-1] = np.concatenate([self.heard[-1], samples[680 + skipped : -40]])
        rows = np.zeros((1, len(samples) // 1280, self.model.config.decoder.width), np.float32)
        return SimpleNamespace(get=lambda: rows)

    def prefill(self, state, tokens, rows):
        self._first = len(tokens)

    def ask(self, state, positions, tokens, rows, by):
        (position,) = positions
        self.last_position = max(self.last_position, position)
        script = self._scripts[min(len(self.heard), len(self._scripts)) - 1]
        answers = (script.get(position - self._first + at, PAD) for at in range(tokens.size))
        return lambda: [[answer if isinstance(answer, Token) else Token(answer, 0.5) for answer in answers]]
