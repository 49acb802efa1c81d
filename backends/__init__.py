"""The backends, and the choice between them."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from engine.errors import BackendUnavailable, Remedy

if TYPE_CHECKING:  # The set-up imports `hardware` before NumPy is installed.
    from engine.compute.backend import Backend

# Otherwise cuBLAS and MLX round the inputs of f32 products to 10 bits. Each reads this once, as it loads.
os.environ.setdefault("NVIDIA_TF32_OVERRIDE", "0")
os.environ.setdefault("MLX_ENABLE_TF32", "0")
# ggml's OpenMP threads otherwise spin for milliseconds, on the core that a late sibling needs. On two busy
# cores this took a whisper-tiny step from 97 ms to under 15, and on idle ones it cost nothing.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

BACKENDS = ("mlx", "ggml")
DEVICES = ("cpu", "cuda", "vulkan", "metal")

Candidate = tuple[str, str]  # A backend and a device.
CANDIDATES: tuple[Candidate, ...] = (
    ("mlx", "metal"),
    ("ggml", "metal"),
    ("ggml", "cuda"),
    ("mlx", "cuda"),
    ("ggml", "vulkan"),
    ("ggml", "cpu"),
    ("mlx", "cpu"),
)  # Best first.


@dataclass(frozen=True)
class Opened:
    backend: Backend
    passed_over: tuple[str, ...]  # Why each better choice for this computer could not be used.


def create(name: str, device: str, threads: int | None = None) -> Backend:
    """Open exactly this backend on this device, or raise `BackendUnavailable`."""
    from backends.ggml.cpu.native import native_kernels

    backend = _create(name, device, threads)
    with suppress(BackendUnavailable):  # MLX may be installed without ggml's parts.
        backend.host = replace(backend.host, native=native_kernels())
    return backend


def _create(name: str, device: str, threads: int | None) -> Backend:
    if name == "ggml":
        from backends.ggml.backend import GgmlBackend

        return GgmlBackend(device, threads)
    try:
        from backends.mlx.backend import MlxBackend
    except ImportError as error:
        raise BackendUnavailable(
            f"MLX cannot be imported ({error})",
            Remedy("use ggml, since MLX needs Apple silicon and macOS 14", "backend", "ggml"),
        ) from error
    return MlxBackend(device)


def _suits_this_computer(candidate: Candidate) -> bool:
    """Whether a user would expect this to work here, and so wants to hear why it did not."""
    from backends.hardware import gpu_kinds

    if sys.platform == "darwin":
        return candidate[1] == "cpu" or (candidate[1] == "metal" and platform.machine() == "arm64")
    return candidate[1] == "cpu" or (candidate[0] == "ggml" and candidate[1] in gpu_kinds()[:1])


def open_backend(
    name: str = "auto",
    device: str = "auto",
    threads: int | None = None,
    make: Callable[[str, str, int | None], Backend] = create,
) -> Opened:
    """The best backend that works, within what was chosen."""
    candidates = [pair for pair in CANDIDATES if name in ("auto", pair[0]) and device in ("auto", pair[1])]
    if not candidates:
        raise BackendUnavailable(
            f"The {name} backend cannot run on {device}",
            Remedy("let Sayso choose the backend", "backend", "auto"),
        )
    reasons, last, remedy = [], "No backend can run here", None
    for candidate in candidates:
        try:
            backend = make(*candidate, threads)
        except BackendUnavailable as error:
            if device != "auto" or _suits_this_computer(candidate):
                reasons.append(f"{candidate[0]} on {candidate[1]}: {error}")
                last, remedy = f"{candidate[0]} on {candidate[1]}: {error.cause}", error.remedy
            continue
        # A Vulkan driver that only emulates a GPU is far slower than ggml's own CPU code.
        if device == "auto" and backend.emulated:
            continue
        return Opened(backend, _with_tuning(reasons) if candidate == ("ggml", "cpu") else tuple(reasons))
    raise BackendUnavailable("\n".join([*reasons[:-1], last]), remedy)


def _with_tuning(reasons: list[str]) -> tuple[str, ...]:
    """A build that suits this processor is one more choice that may have been passed over."""
    from backends.ggml import tuning

    if not (lacks := " and ".join(tuning.lacks())):
        return tuple(reasons)
    if reasons:  # One command mends both, so one notice tells of both.
        return (*reasons[:-1], f"{reasons[-1]} This ggml is slow on the CPU too, since it lacks {lacks}.")
    return (f"a ggml tuned for it: this one lacks {lacks}. To speed it up, run “sayso doctor --fix”.",)
