"""The models that Sayso can fetch by name, as described in resources/catalogue.json."""

import json
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any


class Kind(StrEnum):
    RECOGNISER = "recogniser"
    SYNTHESISER = "synthesiser"


@dataclass(frozen=True)
class Source:
    """Files of one Hugging Face repository."""

    repository: str
    files: tuple[str, ...]
    revision: str = "main"
    folder: str = ""  # Where the model expects them, below its own folder.


@dataclass(frozen=True)
class Licence:
    name: str
    url: str
    needs_acceptance: bool = False
    terms: str = ""  # A summary, to show before it is accepted.
    credit: str = ""  # To show, word for word, wherever the model is offered or used.


@dataclass(frozen=True)
class Voice:
    name: str
    title: str
    language: str


@dataclass(frozen=True)
class Model:
    name: str
    kind: Kind
    title: str
    summary: str
    megabytes: int  # Of the download, roughly.
    licence: Licence
    sources: tuple[Source, ...]
    model_type: str = ""  # Of a synthesiser: what the engine calls its kind, to ask of it before a download.
    languages: tuple[str, ...] = ()
    translates: bool = False  # Of a recogniser: it can write English for speech in another language.
    voices: tuple[Voice, ...] = ()  # Those offered in menus, the default first.
    # Where each voice is a download of its own: the form of a voice's name. Its groups, and `voice`,
    # fill the braces in the file names, of which the first is the one to load.
    voice_pattern: str | None = None

    def voice_sources(self, voice: str) -> tuple[Source, ...] | None:
        """None if that is not the name of a voice of this model."""
        match = re.fullmatch(self.voice_pattern, voice) if self.voice_pattern else None
        if match is None:
            return None
        fields = match.groupdict() | {"voice": voice}
        return tuple(
            Source(s.repository, tuple(name.format(**fields) for name in s.files), s.revision, s.folder)
            for s in self.sources
        )


@cache
def _document() -> dict[str, Any]:
    return json.loads(files("resources").joinpath("catalogue.json").read_text(encoding="utf-8"))


def _model(entry: dict[str, Any]) -> Model:
    languages = entry.get("languages", [])
    sets = _document()["language_sets"]
    typed: dict[str, Any] = {
        "kind": Kind(entry["kind"]),
        "licence": Licence(**entry["licence"]),
        "sources": tuple(Source(**s | {"files": tuple(s["files"])}) for s in entry["sources"]),
        "languages": tuple(code for name in languages for code in sets.get(name, name).split()),
        "voices": tuple(Voice(**voice) for voice in entry.get("voices", [])),
    }
    return Model(**entry | typed)


@cache
def models(kind: Kind | None = None) -> tuple[Model, ...]:
    every = (_model(entry) for entry in _document()["models"])
    return tuple(model for model in every if kind in (None, model.kind))


def find(name: str) -> Model | None:
    return next((model for model in models() if model.name == name), None)


def default(kind: Kind) -> Model:
    return next(model for model in models(kind) if model.name == _document()["defaults"][kind])


def language_name(code: str) -> str:
    """In English; the code itself if it is not known."""
    return _document()["language_names"].get(code, code)


def language_code(text: str) -> str | None:
    """The code for `de`, `DE`, `de-AT` or `German`; None for `auto`."""
    wanted = text.strip().casefold()
    by_name = {name.casefold(): code for code, name in _document()["language_names"].items()}
    return None if wanted in ("", "auto") else by_name.get(wanted, re.split("[-_]", wanted)[0])
