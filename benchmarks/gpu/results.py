"""A row's runs, as figures beside their target."""

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any

from app.diagnostics.bench.results import Spread
from backends import DEVICES
from benchmarks.comparison import Comparison
from benchmarks.gpu.rows import MLX_AUDIO, TRANSFORMERS, Row

# The least speed, as a multiple of the other side's.
OF_TRANSFORMERS, OF_ANOTHER_DEVICE = 0.8, 0.5
OF_MLX_AUDIO_IN_ONE_STREAM, OF_MLX_AUDIO = 1.5, 3


@dataclass
class Measured:
    row: Row
    runs: dict[str, list[dict[str, Any]]]  # By side, with ours first.
    errors: dict[str, str] = field(default_factory=dict)
    profile: dict[str, Any] = field(default_factory=dict)

    @property
    def speeds(self) -> dict[str, list[float]]:
        """Each run's times real time, for the sides that finished any."""
        return {
            side: [run["audio_seconds"] / run["seconds"] for run in runs]
            for side, runs in self.runs.items()
            if runs
        }

    def _least_ratio(self, other: str) -> float | None:
        if other == MLX_AUDIO:
            return OF_MLX_AUDIO_IN_ONE_STREAM if self.row.is_one_stream else OF_MLX_AUDIO
        return OF_TRANSFORMERS if other == TRANSFORMERS else OF_ANOTHER_DEVICE if other in DEVICES else None

    @property
    def comparison(self) -> Comparison:
        """Judge by the other side where that is a peer or another device, and else by the row's target."""
        ours, other = (*self.runs, "")[:2]
        medians = {side: statistics.median(values) for side, values in self.speeds.items()}
        ratio = medians[ours] / medians[other] if ours in medians and other in medians else None
        target = f"{ratio:.2f} times {other}'s speed; " if ratio else ""
        if least := self._least_ratio(other):
            target, met = f"{target}target {least} times", (ratio or 0) >= least
        elif self.row.target is None:
            target, met = f"{target}no target", ours in medians
        else:
            target, met = f"{target}target {self.row.target:,}", medians.get(ours, 0) >= self.row.target
        return Comparison(
            f"{self.row.name}, times real time", self.speeds, target, met and not self.errors.get(ours)
        )

    def to_json(self) -> dict[str, Any]:
        comparison = self.comparison
        return {
            "row": self.row.name,
            "times_real_time": {side: asdict(Spread.of(values)) for side, values in self.speeds.items()},
            "target": comparison.target,
            "met": comparison.met,
            "errors": self.errors,
            "runs": self.runs,
            "profile": self.profile,
        }

    def __str__(self) -> str:
        lines = [str(self.comparison), *(f"{side} failed: {error}" for side, error in self.errors.items())]
        for side, runs in self.runs.items():
            if runs:
                notes = [f"{len(runs)} runs of {runs[-1]['audio_seconds']:.4g} s"]
                notes += [f"up to {runs[-1]['lanes']} at once"] if "lanes" in runs[-1] else []
                for key, words in (("idle_share", "the GPU idle"), ("python_share", "outside the backend")):
                    if shares := [run[key] for run in runs if key in run]:
                        notes.append(f"{statistics.median(shares):.0%} {words}")
                lines.append(f"{side}: {', '.join(notes)}")
        if shares := self.profile.get("stage_shares"):
            stages = sorted(shares.items(), key=lambda pair: -pair[1])
            lines.append(
                "by stage: " + ", ".join(f"{name} {share:.0%}" for name, share in stages if share >= 0.005)
            )
        return "\n    ".join(lines)
