"""Trying one backend in a process of its own, since a driver's fault ends the process it happens in."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

PATIENCE_SECONDS = 180  # A GPU compiles its kernels on first use.
SELF_TEST = (sys.executable, "-P", "-m", "app.doctor.self_test")


@dataclass(frozen=True)
class BackendCheck:
    backend: str
    device: str
    status: Literal["ok", "unavailable", "failed"]
    detail: str  # The device's name, or what is wrong.
    error: float | None = None  # The self-test's largest, as a share of the largest right value.
    emulated: bool = False


def probe(
    backend: str, device: str, command: Sequence[str] = SELF_TEST, seconds: float = PATIENCE_SECONDS
) -> BackendCheck:
    try:
        child = subprocess.run(
            [*command, backend, device],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return BackendCheck(backend, device, "failed", f"it gave no answer in {seconds:g} seconds.")
    answers = [line for line in child.stdout.splitlines() if line.startswith('{"backend"')]
    if child.returncode == 0 and answers:
        return BackendCheck(**json.loads(answers[-1]))
    ending = f"signal {-child.returncode}" if child.returncode < 0 else f"status {child.returncode}"
    last_words = "".join(child.stderr.strip().splitlines()[-1:])
    return BackendCheck(backend, device, "failed", f"it ended with {ending}. {last_words}".strip())
