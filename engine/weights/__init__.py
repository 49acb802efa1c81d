"""From a checkpoint on disk to weights on a device."""

from engine.weights.opening import model_file, open_checkpoint

__all__ = ["model_file", "open_checkpoint"]
