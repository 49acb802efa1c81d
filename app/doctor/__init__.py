"""What works on this computer, and how to mend what does not."""

import ctypes
import importlib.metadata
import importlib.util
import os
import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import backends
from app import devices, paths
from app.doctor.probe import BackendCheck, probe
from app.events import Progress, Report
from backends.hardware import gpu_kinds
from engine.errors import AudioError

_REBUILD = "delete .venv and run scripts/run again"
_TO_ENABLE = {
    "cpu": f"Install a C++ compiler, then {_REBUILD}.",
    "cuda": "Install NVIDIA's driver and the CUDA toolkit (nvcc), then run scripts/run, which rebuilds ggml.",
    "vulkan": "Install your GPU's Vulkan driver, then run scripts/run, which names what its build lacks.",
    "metal": f"Use macOS 14 or later and an arm64 Python, then {_REBUILD}.",
}


@dataclass(frozen=True)
class Problem:
    what: str
    mend: str


@dataclass(frozen=True)
class Examination:
    """Its fields are those of `sayso doctor --json`."""

    ok: bool  # Models can run, and no backend that starts gives wrong answers.
    version: str
    python: str
    system: str
    home: str
    default: str | None  # What `auto` takes.
    backends: list[BackendCheck]
    microphones: list[str]  # The default first.
    speakers: list[str]
    problems: list[Problem]


def examine(report: Report) -> Examination:
    checks = []
    for name, device in backends.CANDIDATES:
        if device == "cpu" or (device == "metal") == (sys.platform == "darwin"):
            report(Progress(f"Testing {name} on {device}"))
            check = probe(name, device)
            if check.status == "unavailable" and device not in ("cpu", "metal", *gpu_kinds()):
                check = replace(check, detail="No GPU for it was found.")
            checks.append(check)
    default = next((check for check in checks if check.status != "unavailable" and not check.emulated), None)
    microphones, speakers, sound_problems = _sound()
    return Examination(
        ok=default is not None and all(check.status != "failed" for check in checks),
        version=importlib.metadata.version("sayso"),
        python=platform.python_version(),
        system=platform.platform(),
        home=str(paths.home()),
        default=f"{default.backend} on {default.device}" if default else None,
        backends=checks,
        microphones=microphones,
        speakers=speakers,
        problems=[
            *backend_problems(checks, _expected()),
            *sound_problems,
            *_window_problems(),
            *_home_problems(),
        ],
    )


def _expected() -> list[backends.Candidate]:
    """What this hardware should be able to run."""
    if sys.platform == "darwin":
        return [("mlx", "metal")] * (platform.machine() == "arm64") + [("ggml", "cpu")]
    return [("ggml", device) for device in (*gpu_kinds()[:1], "cpu")]


def backend_problems(
    checks: Sequence[BackendCheck], expected: Sequence[backends.Candidate]
) -> Iterator[Problem]:
    working = next((check for check in checks if check.status == "ok" and not check.emulated), None)
    for check in checks:
        name = f"{check.backend} on {check.device}"
        if check.status == "failed":
            mend = (
                _REBUILD.capitalize()
                if check.device == "cpu"
                else f"Update the GPU's driver, then {_REBUILD}"
            )
            meanwhile = (
                f" Meanwhile, use --backend {working.backend} --device {working.device}." if working else ""
            )
            yield Problem(f"{name} failed its self-test: {check.detail}", f"{mend}.{meanwhile}")
        elif (check.backend, check.device) in expected and (check.status != "ok" or check.emulated):
            yield Problem(f"{name} should suit this computer, but: {check.detail}", _TO_ENABLE[check.device])


def _sound() -> tuple[list[str], list[str], list[Problem]]:
    try:
        microphones = [device.name for device in devices.microphones()]
        speakers = [device.name for device in devices.speakers()]
    except AudioError as error:
        return [], [], [Problem("Sayso cannot record or play; files still work.", str(error))]
    problems = []
    if not microphones:
        problems.append(
            Problem("No microphone was found.", "Connect one, and allow access in the system's settings.")
        )
    if not speakers:
        problems.append(Problem("No speaker was found.", "Connect one, or save speech with --output FILE."))
    return microphones, speakers, problems


def _window_problems() -> Iterator[Problem]:
    package = importlib.util.find_spec("PySide6")
    if package is None or package.origin is None:
        yield Problem("The window cannot open without PySide6.", f"{_REBUILD.capitalize()}.")
    elif sys.platform == "linux":
        try:
            ctypes.CDLL(str(Path(package.origin).parent / "Qt/plugins/platforms/libqxcb.so"))
        except OSError as error:
            yield Problem(
                f"The window lacks a system library: {error}",
                "Run scripts/run, which installs Qt's libraries or prints the command that does.",
            )


def _home_problems() -> Iterator[Problem]:
    nearest = next(path for path in (paths.home(), *paths.home().parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        yield Problem(f"Sayso cannot write in {nearest}.", "Set SAYSO_HOME to a folder of your own.")
