"""From what a user calls a model to its files on disk, fetched if need be."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from app import catalogue, download, paths
from app.catalogue import Kind, Model, Source
from app.events import Notice, Progress, Report
from app.voices import published
from engine.errors import InputError

_JOBS = {Kind.RECOGNISER: "transcribe", Kind.SYNTHESISER: "speak"}


@dataclass(frozen=True)
class Locator:
    """Each method returns a label for messages, and the path to load."""

    advance: Callable[[Progress], None]
    accepts_licence: Callable[[Model], bool]
    report: Report = lambda event: None

    def recogniser(self, name: str | None) -> tuple[str, Path]:
        model = find_model(name, Kind.RECOGNISER)
        if isinstance(model, Path):
            return model.name, model
        return model.name, self._fetch(model, model.sources, model.name)

    def synthesiser(self, name: str | None, voice: str | None) -> tuple[str, Path]:
        name, voice = model_and_voice(name, voice)
        model = find_model(name, Kind.SYNTHESISER)
        if isinstance(model, Path):
            return _local_voice(model, voice)
        if model.voice_pattern is None:
            if voice:
                raise InputError(f"{model.name} has no voice '{voice}'; leave out --voice.")
            return model.name, self._fetch(model, model.sources, model.name)
        voice = voice or model.voices[0].name
        if sources := model.voice_sources(voice):
            if not download.installed(sources[0]):
                self.report(Notice(_voice_licence(model, voice)))
            return voice, self._fetch(model, sources, voice) / sources[0].files[0]
        if path := _path(voice):
            return path.stem, path
        raise InputError(
            f"'{voice}' is neither a voice's name nor a file. Try {model.voices[0].name}, "
            f"or any other at {model.licence.url}."
        )

    def _fetch(self, model: Model, sources: tuple[Source, ...], label: str) -> Path:
        folders = [download.installed(source) for source in sources]
        if None in folders and model.licence.needs_acceptance and not self.accepts_licence(model):
            raise InputError(
                f"{model.title} is under the {model.licence.name}, which must be accepted before it is "
                f"downloaded; read it at {model.licence.url}."
            )
        found = {
            source: folder or download.download(source, label, self.advance)
            for source, folder in zip(sources, folders, strict=True)
        }
        return found[sources[0]] if len(sources) == 1 else _assemble(label, found)


def model_and_voice(name: str | None, voice: str | None) -> tuple[str | None, str | None]:
    """People think of a published voice as a model, too."""
    if name and any(model.voice_sources(name) for model in catalogue.models()) and not _path(name):
        return None, voice or name
    return name, voice


def _voice_licence(model: Model, voice: str) -> str:
    url = published.card_url(model, voice)
    try:
        return f"The licence of {voice}: {published.card(model, voice).licence}. See {url}"
    except download.DownloadError:
        return f"{voice} has a licence of its own, which could not be fetched; read it at {url}"


def _path(text: str) -> Path | None:
    try:
        path = Path(text).expanduser().absolute()
        return path if path.exists() else None
    except (OSError, RuntimeError):  # Too long for a name, or the home of an unknown user.
        return None


def find_model(name: str | None, kind: Kind) -> Model | Path:
    model = catalogue.find(name) if name else catalogue.default(kind)
    if model and model.kind is kind:
        return model
    if model is None and (path := _path(name or "")):
        return path
    names = [known.name for known in catalogue.models(kind)]
    if model:
        raise InputError(f"{name} cannot {_JOBS[kind]}; choose one of: {', '.join(names)}.")
    guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name or "", names, 1, 0.4))
    raise InputError(
        f"'{name}' is neither a model's name nor a folder.{guess} The names are: {', '.join(names)}."
    )


def _local_voice(model: Path, voice: str | None) -> tuple[str, Path]:
    if not voice:
        return model.stem, model
    beside = (path for path in sorted(model.glob("*")) if voice in (path.stem, path.name))
    path = next(beside, None) or _path(voice)
    if path is None:
        raise InputError(f"{model} holds no voice '{voice}'; give the voice's file, or leave out --model.")
    return path.stem, path


def _assemble(label: str, found: dict[Source, Path]) -> Path:
    """One folder of links, for a model whose files come from several repositories."""
    root = paths.assembled_models() / label
    for source, folder in found.items():
        for name in source.files:
            link, target = root / source.folder / name, (folder / name).resolve()
            if link.exists() and link.samefile(target):
                continue
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            try:
                link.symlink_to(target)
            except OSError:  # Windows keeps symbolic links for administrators.
                link.hardlink_to(target)
    return root
