"""From a checkpoint on disk to weights on a device."""

from engine.weights.checkpoint import folder_of
from engine.weights.opening import model_file, open_checkpoint

__all__ = ["folder_of", "model_file", "open_checkpoint"]
