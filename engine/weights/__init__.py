"""From a checkpoint on disk to weights on a device."""
