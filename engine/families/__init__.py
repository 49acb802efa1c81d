"""The model families. This is the only place where one is named from outside its own folder."""

from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from engine.compute.backend import Backend
from engine.errors import CheckpointError
from engine.recogniser import Recogniser
from engine.synthesiser import Synthesiser
from engine.weights import model_file
from engine.weights.config import Settings
from engine.weights.loader import LoadOptions

# By `model_type` in config.json. Each package has `load(path, backend, options)`, and is imported only
# when it is used, to keep start-up short.
_RECOGNISERS = {"whisper": "whisper", "fun_asr_nano": "fun_asr", "voxtral_realtime": "voxtral"}
_SYNTHESISERS = {
    "moss_tts_local": "moss",
    "piper": "piper",
    "fish_qwen3_omni": "fish",
    "higgs_multimodal_qwen3": "higgs",
}


def _model_type(path: Path) -> str:
    if not path.exists():
        raise CheckpointError(f"{path} does not exist; give a model's name or its folder.")
    folder = path if path.is_dir() else path.parent
    if path.suffix == ".onnx" or (not (folder / "config.json").exists() and any(folder.glob("*.onnx"))):
        return "piper"
    return Settings.read(model_file(path, "config.json")).get("model_type", str)


def _family(path: Path, families: dict[str, str], job: str) -> str:
    model_type = _model_type(path)
    if model_type not in families:
        raise CheckpointError(
            f"{path} holds a '{model_type}' model, which Sayso cannot use to {job}; "
            f"choose one of these kinds: {', '.join(families)}."
        )
    return f"{__name__}.{families[model_type]}"


def load_recogniser(path: Path, backend: Backend, options: LoadOptions) -> Recogniser:
    """`path` is a model's folder, or its weights file."""
    return import_module(_family(path, _RECOGNISERS, "transcribe")).load(path, backend, options)


def load_synthesiser(path: Path, backend: Backend, options: LoadOptions) -> Synthesiser:
    """`path` is a model's folder, or its weights file."""
    return import_module(_family(path, _SYNTHESISERS, "speak")).load(path, backend, options)


class StandIn(Protocol):
    """A model at its published size, with random weights, to be timed without a download."""

    def write(self, folder: Path) -> None: ...

    def load(self, folder: Path, backend: Backend, options: LoadOptions) -> Recogniser | Synthesiser:
        """A recogniser writes as many tokens as real speech takes. A synthesiser needs `max_tokens`."""


def stand_in(model_type: str) -> StandIn:
    return cast(StandIn, import_module(f"{__name__}.{(_RECOGNISERS | _SYNTHESISERS)[model_type]}.stand_in"))
