"""What is measured: each job, how much audio it has at each size, and its target on an H200."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

MLX_AUDIO, TRANSFORMERS = "mlx-audio", "transformers"
WINDOW_SECONDS = 30  # Whisper's.


class Seconds(NamedTuple):
    full: float
    short: float  # For slower sides, for warming up, and for the profile.
    toy: float


@dataclass(frozen=True)
class Row:
    model: str  # As in the catalogue.
    task: str  # One of `sayso bench`, or `speakers`, or `encoder`.
    seconds: Seconds
    target: float | None  # Times real time.

    @property
    def name(self) -> str:
        return f"{self.model}:{self.task}"

    @property
    def is_one_stream(self) -> bool:
        return self.task in ("stream", "speech")


ROWS = (
    Row("parakeet-v3", "file", Seconds(3600, 600, 5), 2000),
    Row("whisper-tiny", "file", Seconds(3600, 300, 5), 1200),
    Row("fun-asr-nano", "file", Seconds(3600, 180, 5), 1200),
    Row("voxtral-realtime", "stream", Seconds(60, 15, 3), 17.5),
    Row("voxtral-realtime", "file", Seconds(1800, 120, 3), 145),
    Row("kokoro", "narration", Seconds(640, 80, 5), 200),
    Row("speakers", "speakers", Seconds(3600, 300, 10), 720),
    Row("fish-s2-pro", "speech", Seconds(10, 10, 3), 8),
    Row("fish-s2-pro", "narration", Seconds(640, 80, 10), 65),
    Row("higgs-v3", "speech", Seconds(10, 10, 3), 14.5),
    Row("higgs-v3", "narration", Seconds(640, 80, 10), 95),
    Row("moss-tts-local", "speech", Seconds(10, 10, 3), 16.5),
    Row("moss-tts-local", "narration", Seconds(640, 40, 10), None),
    Row("whisper-large-v3", "encoder", Seconds(1920, 480, 60), None),
)


@dataclass(frozen=True)
class Side:
    """Who does the jobs, and where."""

    label: str  # A peer's is its name.
    backend: str
    device: str
    weights: str | None = None  # None: each model's default.
    threads: int | None = None
    checkout: Path | None = None  # Of Sayso, if it is not this one.


@dataclass(frozen=True)
class Model:
    """A checkpoint on disk."""

    name: str
    folder: Path
    converted: Path
    random_type: str | None = None  # If it has random weights: what the engine calls its kind.
    frame_rate: float | None = None  # Random weights stop after so many frames for a second of text.
    is_toy: bool = False
