"""Finding the checkpoint that a path stands for."""

from pathlib import Path

from engine.weights.checkpoint import Checkpoint, open_safetensors


def open_checkpoint(path: Path) -> Checkpoint:
    """`path` is a model's folder, or its weights file."""
    return open_safetensors(path)
