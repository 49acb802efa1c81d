"""Making .venv, and doing again only the steps whose inputs have changed."""

import fcntl
import hashlib
import json
import re
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from scripts.bootstrap import ggml, system
from scripts.bootstrap.machine import Machine, SetupError


class Stamp:
    """What each finished step was done with. It lives in .venv, so it goes when that does."""

    def __init__(self, venv: Path) -> None:
        self._path = venv / "sayso-setup.json"

    def holds(self, step: str, inputs: object) -> bool:
        return self._read().get(step) == _digest(inputs)

    @contextmanager
    def doing(self, step: str, inputs: object) -> Iterator[None]:
        self._write(step, None)  # A step that is cut short leaves neither the old result nor the new.
        yield
        self._write(step, _digest(inputs))

    def _read(self) -> dict[str, str | None]:
        try:
            return json.loads(self._path.read_text())
        except (OSError, ValueError):
            return {}

    def _write(self, step: str, digest: str | None) -> None:
        self._path.write_text(json.dumps(self._read() | {step: digest}))


def _digest(inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def set_up(machine: Machine, purpose: str) -> None:
    """`purpose` is `command`, `window` or `test`."""
    with (machine.root / "pyproject.toml").open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # A second run waits for the first.
        _Setup(machine, file.read().decode(), purpose).run()


class _Setup:
    def __init__(self, machine: Machine, pyproject: str, purpose: str) -> None:
        self._machine = machine
        self._purpose = purpose
        self._venv = machine.root / ".venv"
        self._python = self._venv / "bin" / "python"
        self._pip = [str(self._python), "-m", "pip", "install"]
        self._stamp = Stamp(self._venv)
        self._project = tomllib.loads(pyproject)["project"]
        self._ggml = next(each for each in self._project["dependencies"] if _name(each) == "ggml-python")
        # An installed checkout is known by its path, and a package by the Python that it was made for.
        self._package_inputs = (pyproject, str(machine.root), sys.version_info[:2])

    def run(self) -> None:
        stamp, machine = self._stamp, self._machine
        has_ggml = self._python.exists() and stamp.holds("ggml", self._ggml_inputs())
        if not has_ggml or self._purpose != "command":
            self._provide_system(building=not has_ggml)
        if not has_ggml:
            self._make_venv()
            with stamp.doing("ggml", self._ggml_inputs()):
                ggml.install(machine, self._pip, self._ggml, ggml.plan(machine))
        if not stamp.holds("packages", self._package_inputs):
            with stamp.doing("packages", self._package_inputs):
                self._install_packages()
        if self._purpose == "test" and not stamp.holds("tests", self._package_inputs):
            with stamp.doing("tests", self._package_inputs):
                self._install("the tests' packages", self._project["optional-dependencies"]["test"])

    def _ggml_inputs(self) -> object:
        return (self._ggml, ggml.plan(self._machine).builds, self._machine.processors(), sys.version_info[:2])

    def _provide_system(self, building: bool) -> None:
        machine = self._machine
        if machine.system == "darwin":  # PortAudio and Qt come whole in their wheels.
            if building and not machine.run(["xcode-select", "-p"]):
                raise SetupError("ggml needs a compiler. Install it with: xcode-select --install")
            return
        required = [system.COMPILER, system.VENV] if building else []
        vulkan = system.VULKAN if building and ggml.wants_vulkan(machine) else ()
        tests = system.TESTS if self._purpose == "test" else ()
        system.provide(machine, [*required, *system.DESKTOP, *vulkan, *tests])
        if system.missing(machine, required):
            raise SetupError(
                "Sayso cannot be built without those packages. Install them, then run this again."
            )

    def _make_venv(self) -> None:
        # A working environment is taken over as it is; only one whose Python has gone is emptied.
        if not (self._python.exists() and self._machine.run([str(self._python), "-m", "pip", "--version"])):
            self._machine.say("Making .venv")
            python = str(Path(sys.executable).resolve())
            self._require([python, "-m", "venv", "--clear", str(self._venv)], "make .venv")

    def _install_packages(self) -> None:
        dependencies = self._project["dependencies"]
        mlx = [each.split(";")[0] for each in dependencies if _name(each) == "mlx"]
        self._install("Sayso's packages", [each for each in dependencies if _name(each) != "mlx"])
        # On its own, because an older macOS has no MLX and must still get the rest.
        if ggml.is_apple_silicon(self._machine):
            self._machine.say("Installing MLX")
            if not self._machine.run([*self._pip, *mlx]):
                self._machine.say("MLX could not be installed (it needs macOS 14), so Sayso will use ggml.")
        self._require([*self._pip, "--no-deps", "--editable", str(self._machine.root)], "install Sayso")

    def _install(self, what: str, requirements: Sequence[str]) -> None:
        self._machine.say(f"Installing {what}")
        self._require([*self._pip, *requirements], f"install {what}")

    def _require(self, command: Sequence[str], aim: str) -> None:
        if not self._machine.run(command):
            self._machine.say(self._machine.last_output())
            raise SetupError(f"Could not {aim}; the whole output is in {self._machine.log}.")
