"""Beam search in one lane of a cache. The paths share their past, and a mask keeps each to its own rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.compute import ops
from engine.compute.tensor import Array, Tensor
from engine.decoding.loops import loop_start
from engine.layers.attention import SPAN_STEP, Placement, bucket

PATIENCE = 1.0  # The search goes on while a path is within this many nats of the likeliest that has ended.


@dataclass(frozen=True)
class Path:
    tokens: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    notes: tuple[Array, ...] = ()  # One for each token, and for the end.
    rows: tuple[int, ...] = ()  # Of the cache, beyond the prompt's.
    score: float = 0.0  # The log probability.

    @property
    def mean_score(self) -> float:
        return self.score / len(self.notes)


# From tokens `[1, W]` and their places, to each one's likeliest successors `[W, N]`, their probabilities,
# and whatever else is to be noted of the choice, `[W, ...]`.
Expand = Callable[[Array, Placement], tuple[Array, Array, Array]]


def likeliest(logits: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Inside a step: each row's `count` likeliest tokens, and their probabilities."""
    shares = ops.softmax(logits)
    best = ops.top_k(shares, count)
    return best, ops.take(shares, best)


@dataclass(frozen=True)
class Search:
    width: int
    end: int  # The token.
    stored: int  # Positions of the prompt that are in the cache: all but its last.
    length: int  # Of the cache.

    def best(self, expand: Expand, last_token: int, most_tokens: int) -> Path | None:
        """None if no path ends by itself."""
        live: list[Path] = [Path()]
        ended: list[Path] = []
        for _ in range(most_tokens + 1):
            taken = {row for path in live for row in path.rows}
            rows = [row for row in range(self.stored, self.length) if row not in taken][: self.width]
            if len(rows) < self.width:
                break
            filled = (live * self.width)[: self.width]  # The step keeps one shape.
            tokens = np.array([[path.tokens[-1] if path.tokens else last_token for path in filled]])
            live = self._grown(live, rows, *expand(tokens, self._places(filled, rows)), ended)
            if not live or any(path.score - PATIENCE > live[0].score for path in ended):
                break
        return max(ended, key=lambda path: path.mean_score, default=None)

    def _places(self, paths: list[Path], rows: list[int]) -> Placement:
        highest = max([*rows, *(row for path in paths for row in path.rows)])
        mask = np.zeros((1, self.width, min(self.length, bucket(highest + 1, SPAN_STEP))), np.bool_)
        mask[..., : self.stored] = True
        for visible, path, row in zip(mask[0], paths, rows, strict=True):
            visible[[*path.rows, row]] = True
        positions = np.full((1, self.width), self.stored + len(paths[0].tokens))
        return Placement(positions, np.array([rows]), mask)

    def _grown(
        self, live: list[Path], rows: list[int], tokens: Array, shares: Array, notes: Array, ended: list[Path]
    ) -> list[Path]:
        """The likeliest first. Those that end here are added to `ended`."""
        choices = [
            (path.score + math.log(share), index, token, share)
            for index, path in enumerate(live)
            for token, share in zip(tokens[index].tolist(), shares[index].tolist(), strict=True)
            if share > 0
        ]
        grown: list[Path] = []
        for score, index, token, share in sorted(choices, reverse=True)[: self.width]:
            path, noted = live[index], (*live[index].notes, notes[index])
            if token == self.end:
                ended.append(Path(path.tokens, path.probabilities, noted, score=score))
            elif loop_start(longer := (*path.tokens, token)) is None:
                grown.append(
                    Path(longer, (*path.probabilities, share), noted, (*path.rows, rows[index]), score)
                )
        return grown
