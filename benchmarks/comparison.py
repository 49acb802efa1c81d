"""One measure, taken of Sayso and its peers in the same run."""

import statistics
from dataclasses import dataclass

OURS = "Sayso"


@dataclass(frozen=True)
class Comparison:
    measure: str
    values: dict[str, list[float]]  # For each side, one for each repeat.
    target: str
    met: bool

    def __str__(self) -> str:
        sides = [
            f"{side} {statistics.median(values):.3g} ({min(values):.3g} to {max(values):.3g})"
            for side, values in self.values.items()
        ]
        return f"{self.measure}: {', '.join(sides)}; {self.target}: {'met' if self.met else 'MISSED'}"
