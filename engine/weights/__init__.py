"""From a checkpoint on disk to weights on a device."""

from engine.weights.opening import open_checkpoint

__all__ = ["open_checkpoint"]
