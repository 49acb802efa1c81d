"""Real speech and model facts, which live beside the checkout, and published checkpoints."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

SHARED = Path(os.environ.get("SAYSO_TEST_DATA", Path(__file__).resolve().parents[3] / "shared"))
NO_DATA = "test data not found"


def shared(relative):
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"{NO_DATA}: {relative} (set SAYSO_TEST_DATA)")
    return path


def read_audio(path):
    """Mono f32 at 16 kHz."""
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, 16_000) if rate != 16_000 else samples.mean(axis=1)


@dataclass(frozen=True)
class Utterance:
    path: Path
    language: str
    text: str

    @property
    def audio(self):
        return read_audio(self.path)


def utterances(prefix):
    """The manifest's speech whose path starts with `prefix`, such as `en/test-` or `other/fleurs-de`."""
    manifest = shared("speech/manifest.tsv")
    with manifest.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [
            Utterance(manifest.parent / row["path"], row["language"], row["text"])
            for row in rows
            if row["path"].startswith(prefix)
        ]


def silence(seconds):
    return np.zeros(round(seconds * 16_000), np.float32)


def joined(parts, gap_seconds=0.5):
    """The audio and text of utterances in a row. `joined(utterances("en/test-"))` is the 7-minute file."""
    audio = [piece for part in parts for piece in (part.audio, silence(gap_seconds))]
    return np.concatenate(audio[:-1]), " ".join(part.text for part in parts)


@cache
def hub_folder(repository):
    """A published safetensors checkpoint, downloaded once."""
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(repository, allow_patterns=["*.json", "*.txt", "model.safetensors"]))
