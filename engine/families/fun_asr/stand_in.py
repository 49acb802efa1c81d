"""Fun-ASR-Nano at full size with random weights, writing as many tokens as real speech takes."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from engine.compute.backend import Backend
from engine.compute.tensor import Array
from engine.decoding.greedy import Hypothesis
from engine.families import fun_asr
from engine.families.fun_asr.decoding import BatchDecoder
from engine.families.fun_asr.features import ROW_SECONDS
from engine.families.fun_asr.model import PUBLISHED, Config, FunAsr
from engine.families.fun_asr.prompt import SYSTEM, Prompt, instruction
from engine.families.fun_asr.recogniser import FunAsrRecogniser
from engine.recogniser import RecognitionOptions
from engine.weights.config import Settings
from engine.weights.loader import LoadOptions
from engine.weights.stand_in import layout_of, write_safetensors

TOKENS_PER_SECOND = 4
SCRIPT = " The ferry left the harbour a little after seven, when the fog had thinned."


def write_tokenizer(path: Path) -> None:
    """Byte-level BPE that has learnt the prompt, so that it takes about as many tokens as in Qwen's."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False)
    tokenizer.train_from_iterator(
        [SYSTEM, "user", "assistant", instruction(RecognitionOptions()), SCRIPT], trainer
    )
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tokenizer.save(str(path))


def write(folder: Path, config: dict[str, Any] = PUBLISHED) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "fun_asr_nano"} | config))
    sizes = Config.read(Settings.read(folder / "config.json"))
    write_safetensors(folder / "model.safetensors", layout_of(lambda scope: FunAsr(scope["model"], sizes)))
    write_tokenizer(folder / "tokenizer.json")


@dataclass
class _PacedReading(Hypothesis):
    """Random weights never stop, and they loop. Their choices drive the steps, but a script is written."""

    script: tuple[int, ...] = ()

    def add(self, token: int, probability: float, *extras: Array) -> None:
        if not probability > 0:
            raise ArithmeticError("The model's outputs are not finite.")
        if len(self.tokens) < len(self.script):
            self.tokens.append(self.script[len(self.tokens)])
            self.probabilities.append(probability)
        else:
            self.done = True


class _PacedDecoder(BatchDecoder):
    def __init__(self, backend: Backend, model: FunAsr, script: list[int]) -> None:
        super().__init__(backend, model)
        self._script = script

    def new_reading(self, features: Array, prompt: Prompt, limit: int) -> Hypothesis:
        count = min(math.ceil(len(features) * ROW_SECONDS * TOKENS_PER_SECOND), limit)
        return _PacedReading(prompt.ends, limit, script=tuple((self._script * count)[:count]))


def load(folder: Path, backend: Backend, options: LoadOptions) -> FunAsrRecogniser:
    loaded = fun_asr.load(folder, backend, options)
    decoder = _PacedDecoder(backend, loaded.decoder.model, loaded.vocabulary.encode(SCRIPT))
    return FunAsrRecogniser(decoder, loaded.vocabulary)
