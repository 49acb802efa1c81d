"""The measurements that recommendations rest on, in `bench.json`."""

import json
import math
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

from app import paths
from app.bench.hardware import Device, fingerprint
from app.files import OutputError, atomic_path
from engine.compute.precision import WeightType

VERSION = 1


@dataclass(frozen=True)
class Speed:
    model: str
    weights: WeightType
    times_real_time: float


@dataclass(frozen=True)
class Measurement:
    backend: str
    description: str  # The device's name.
    device: Device
    speeds: tuple[Speed, ...] = ()


class _Newer(Exception):
    pass


def _file() -> Path:
    return paths.home() / "bench.json"


def _read() -> Measurement | None:
    try:
        document = json.loads(_file().read_bytes())
        if document["version"] > VERSION:
            raise _Newer
        device = Device(**document["device"])
        speeds = tuple(
            Speed(str(entry["model"]), WeightType(entry["weights"]), entry["times_real_time"])
            for entry in document["speeds"]
        )
        figures = [*astuple(device)[1:], *(speed.times_real_time for speed in speeds)]
        if document["computer"] == fingerprint() and all(0 < figure < math.inf for figure in figures):
            return Measurement(document["backend"], document["description"], device, speeds)
    except (OSError, ValueError, KeyError, TypeError):  # Measuring again makes a new one.
        pass
    return None


def load() -> Measurement | None:
    """None if there is none of this computer that this release can read."""
    try:
        return _read()
    except _Newer:
        return None


def save(new: Measurement) -> None:
    """The speeds of other models and weight types are kept, if they are of the same device."""
    try:
        old = _read()
    except _Newer:
        raise OutputError(
            f"{_file()} is from a newer Sayso, so this measurement was not kept; update Sayso, "
            "or delete that file."
        ) from None
    same = old and (old.backend, old.description) == (new.backend, new.description)
    speeds = {(s.model, s.weights): asdict(s) for s in (*(old.speeds if old and same else ()), *new.speeds)}
    document = {"version": VERSION, "computer": fingerprint()} | asdict(new) | {"speeds": [*speeds.values()]}
    with atomic_path(_file(), overwrite=True) as partial:
        partial.write_text(json.dumps(document, indent=1), encoding="utf-8")
