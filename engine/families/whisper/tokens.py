"""Whisper's control tokens, and the ones that it must never choose."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.compute.tensor import Array
from engine.decoding.bpe import Vocabulary
from engine.weights import model_file
from engine.weights.config import Settings

_ISO_CODES = {"jw": "jv"}  # Where Whisper's own code is not the standard one.


@dataclass(frozen=True)
class Tokens:
    vocabulary: Vocabulary
    start: int
    end: int
    no_speech: int
    languages: dict[str, int]  # Empty for an English-only model.
    task: tuple[int, ...]  # What follows the language in the prompt.
    barred: Array  # Added to the logits: zero or minus infinity,
    barred_first: Array  # and for the first token of a text.

    @staticmethod
    def read(path: Path, size: int) -> Tokens:
        settings = Settings.read(model_file(path, "generation_config.json"))
        vocabulary = Vocabulary(model_file(path, "tokenizer.json"))

        def checked(key: str, tokens: list[int]) -> list[int]:
            if not all(isinstance(token, int) and 0 <= token < size for token in tokens):
                raise settings.invalid(key)
            return tokens

        names = ("<|startoftranscript|>", "<|endoftext|>", "<|transcribe|>", "<|notimestamps|>")
        start, end, transcribe, untimed = checked("vocab_size", [vocabulary.control(name) for name in names])
        listed = settings.get("lang_to_id", dict) if settings.get("is_multilingual", bool, True) else {}
        codes = [_ISO_CODES.get(name.strip("<|>"), name.strip("<|>")) for name in listed]
        languages = dict(zip(codes, checked("lang_to_id", list(listed.values())), strict=True))

        barred = np.where(np.arange(size) > end, -np.inf, 0).astype(np.float32)  # Controls and timestamps.
        barred[checked("suppress_tokens", settings.get("suppress_tokens", list, []))] = -np.inf
        first = barred.copy()
        first[checked("begin_suppress_tokens", settings.get("begin_suppress_tokens", list, []))] = -np.inf
        task = (transcribe, untimed) if languages else (untimed,)
        # The no-speech token has two names among the checkpoints, but one place.
        return Tokens(vocabulary, start, end, untimed - 1, languages, task, barred, first)

    def prompt(self, language: str) -> list[int]:
        """What follows the start token."""
        return [self.languages[language], *self.task] if self.languages else list(self.task)
