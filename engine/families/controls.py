"""What can be chosen for a kind of synthesiser, known without reading its weights."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from engine.decoding.sampling import Sampling
from engine.families import SYNTHESISERS, usable_type
from engine.synthesiser import SynthesiserAbilities

_TALKERS = {"fish": "FishTalker", "higgs": "HiggsTalker", "moss": "MossTalker"}


@dataclass(frozen=True)
class Controls:
    """The fields that `SynthesiserAbilities` also has will have these values once the model is loaded."""

    options: frozenset[str] = SynthesiserAbilities.options
    languages: tuple[str, ...] = ()
    speakers: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    sampling: Sampling | None = None  # The publisher's defaults.

    @property
    def clones(self) -> bool:
        return "voice" in self.options


def synthesiser_type(path: Path) -> str:
    """The `model_type` of a folder or weights file. Raises `CheckpointError` unless it can speak."""
    return usable_type(path, SYNTHESISERS, "speak")


def controls(model_type: str, voice: Path | None = None) -> Controls:
    """`voice` is the file of a voice that is a model in itself, where it is at hand."""
    family = SYNTHESISERS[model_type]
    if family in _TALKERS:
        talker = getattr(import_module(f"engine.families.{family}.talker"), _TALKERS[family])
        options = talker.options()
        return Controls(options, talker.languages, tags=talker.tags.offered, sampling=talker.sampling)
    if voice is None:
        return Controls()
    from engine.families.piper.voice import Voice

    settings = Voice.open(voice)
    return Controls(languages=(settings.language,), speakers=tuple(settings.speakers))


def voice_files(path: Path) -> list[Path]:
    """The voices in a folder that are each a model in itself."""
    return sorted(path.glob("[!.]*.onnx"))
