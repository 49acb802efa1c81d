"""Fun-ASR-Nano at full size with random weights, writing as many tokens as real speech takes."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from engine.compute.backend import Backend
from engine.compute.tensor import Array
from engine.families.fun_asr import load
from engine.families.fun_asr.decoding import Reader, Reading
from engine.families.fun_asr.model import PUBLISHED, Config, FunAsr
from engine.families.fun_asr.prompt import SYSTEM, Prompt, instruction
from engine.families.fun_asr.recogniser import FunAsrRecogniser
from engine.recogniser import SAMPLE_RATE, RecognitionOptions
from engine.weights.config import Settings
from engine.weights.loader import LoadOptions
from engine.weights.stand_in import layout_of, write_safetensors

TOKENS_PER_SECOND = 4
QUICK_SECONDS = 14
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
class _PacedReading(Reading):
    """Random weights never stop, and they loop. Their choices drive the steps, but a script is written."""

    script: tuple[int, ...] = ()

    def add(self, token: int, probability: float) -> None:
        if len(self.tokens) < len(self.script) and probability > 0:
            self.tokens.append(self.script[len(self.tokens)])
            self.probabilities.append(probability)
        else:
            self.done, self.failed = True, not probability > 0


class _PacedReader(Reader):
    script: list[int]
    tokens_per_sample = TOKENS_PER_SECOND / SAMPLE_RATE
    samples = tokens = 0

    def new_reading(self, samples: Array, prompt: Prompt, limit: int) -> Reading:
        count = min(round(len(samples) * self.tokens_per_sample), limit)
        self.samples += len(samples)
        self.tokens += count
        return _PacedReading(prompt.ends, limit, script=tuple((self.script * count)[:count]))


def measure(
    folder: Path, backend: Backend, options: LoadOptions, audio: Array | None, quick: bool
) -> dict[str, float]:
    if audio is None:
        raise ValueError("This benchmark needs speech to transcribe.")
    speech = audio[: QUICK_SECONDS * SAMPLE_RATE] if quick else audio
    seconds = len(speech) / SAMPLE_RATE
    began = time.perf_counter()
    loaded = load(folder, backend, options)
    load_seconds = time.perf_counter() - began
    reader = _PacedReader(backend, loaded.reader.model)
    reader.script = loaded.vocabulary.encode(SCRIPT)
    recogniser = FunAsrRecogniser(reader, loaded.vocabulary)

    def run() -> tuple[float, float]:
        """Seconds to the first text, and to the last."""
        reader.samples = reader.tokens = 0
        began, times = time.perf_counter(), []
        for passage in recogniser.transcribe([speech], RecognitionOptions()):
            if passage.doubtful:
                raise ArithmeticError("The model's outputs were not finite.")
            times.append(time.perf_counter() - began)
        return times[0], times[-1]

    _, cold_seconds = run()
    # The gate drops silence, and the rate is to hold for the whole recording.
    reader.tokens_per_sample *= len(speech) / reader.samples
    first_seconds, warm_seconds = min((run() for _ in range(1 if quick else 3)), key=lambda pair: pair[1])
    return {
        "times_real_time": seconds / warm_seconds,
        "times_real_time_cold": seconds / cold_seconds,
        "first_text_seconds": first_seconds,
        "load_seconds": load_seconds,
        "audio_seconds": seconds,
        "tokens_per_audio_second": reader.tokens / seconds,
    }
