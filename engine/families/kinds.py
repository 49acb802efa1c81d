"""What a model's files are for, known without reading its weights."""

from pathlib import Path

from engine.families import _RECOGNISERS, _SYNTHESISERS, _family, _model_type


def recognises(path: Path) -> bool:
    """False for a synthesiser. Raises `CheckpointError` if it is neither."""
    _family(path, _RECOGNISERS | _SYNTHESISERS, "transcribe or speak")
    return _model_type(path) in _RECOGNISERS
