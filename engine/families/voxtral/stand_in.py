"""Voxtral Realtime at its published size, with random weights and the token pattern of real speech."""

import json
from base64 import b64encode
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np

from engine.compute.backend import Backend, Result
from engine.compute.tensor import Array
from engine.decoding.sampling import Draw
from engine.families.voxtral import load_parts
from engine.families.voxtral.model import Config, Voxtral
from engine.families.voxtral.recogniser import VoxtralRecogniser
from engine.families.voxtral.stream import Answers, Runner, State, Token
from engine.families.voxtral.tokens import PAD, WORD
from engine.profile import Stage
from engine.weights.config import Settings
from engine.weights.loader import LoadOptions
from engine.weights.stand_in import layout_of, write_safetensors

CONTROLS = 1000

_TOWER = {"rms_norm_eps": 1e-5, "rope_parameters": {"rope_theta": 1e6, "rope_type": "default"}}
PUBLISHED: dict[str, Any] = {
    "model_type": "voxtral_realtime",
    "audio_length_per_tok": 8,
    "downsample_factor": 4,
    "default_num_delay_tokens": 6,
    "audio_config": _TOWER
    | {
        "hidden_size": 1280,
        "intermediate_size": 5120,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "head_dim": 64,
        "sliding_window": 750,
        "num_mel_bins": 128,
    },
    "text_config": _TOWER
    | {
        "hidden_size": 3072,
        "intermediate_size": 9216,
        "num_hidden_layers": 26,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "sliding_window": 8192,
        "vocab_size": 131_072,
        "max_position_embeddings": 131_072,
    },
}


def write(folder: Path, settings: dict[str, Any] = PUBLISHED) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(settings))
    config = Config.read(Settings.read(folder / "config.json"))
    words = islice(product(ascii_lowercase, repeat=4), config.vocabulary - CONTROLS)
    vocabulary = [{"token_bytes": b64encode("".join((" ", *word)).encode()).decode()} for word in words]
    tekken = {"config": {"default_num_special_tokens": CONTROLS}, "vocab": vocabulary}
    (folder / "tekken.json").write_text(json.dumps(tekken))
    write_safetensors(folder / "model.safetensors", layout_of(lambda scope: Voxtral(scope, config)))


def speech_pattern(vocabulary: int) -> list[int]:
    """65% padding. In every hundred tokens, 15 groups of one or two text tokens lie at random."""
    random = np.random.default_rng(0)
    sizes = [size for _ in range(20) for size in random.permutation([0] * 65 + [1] * 10 + [2] * 5)]
    groups = (
        [WORD, *random.integers(CONTROLS, vocabulary, size).tolist()] if size else [PAD] for size in sizes
    )
    return [token for group in groups for token in group]


class Patterned(Runner):
    """Does all the work of every step, then answers as real weights would."""

    def __init__(self, backend: Backend, model: Voxtral) -> None:
        super().__init__(backend, model)
        self._pattern = speech_pattern(model.config.vocabulary)

    def ask(
        self, state: State, positions: list[int], tokens: Array, rows: Array | Result, by: Draw
    ) -> Answers:
        answers = super().ask(state, positions, tokens, rows, by)
        return lambda: list(map(self._patterned, positions, answers()))

    def _patterned(self, position: int, chosen: list[Token]) -> list[Token]:
        if not all(token.probability for token in chosen):
            raise ArithmeticError(f"The logits at position {position} are not finite.")
        return [Token(self._pattern[(position + at) % len(self._pattern)], 1) for at in range(len(chosen))]


def load(folder: Path, backend: Backend, options: LoadOptions) -> VoxtralRecogniser:
    with backend.profile.stage(Stage.LOAD):
        model, vocabulary = load_parts(folder, backend, options)
        return VoxtralRecogniser(Patterned(backend, model), vocabulary)
