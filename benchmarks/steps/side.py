"""One side at one size, in a process of its own. It says when it is ready, and waits for its turn."""

import json
import statistics
import sys
import time
from typing import Any

from benchmarks.steps.work import MOST_STEPS, ROUNDS, SIZES, WARM_STEPS, Loop

READY = "ready"
ROUND_SECONDS = 1.0


def _open(side: str, weights: str, size: str, device: str) -> Loop:
    if side in ("transformers", "mlx-lm"):
        from benchmarks.steps import peers

        make = peers.transformers_loop if side == "transformers" else peers.mlx_lm_loop
        return make(SIZES[size], weights, device)
    from benchmarks.steps import ours

    return ours.loop(side, SIZES[size], weights, device)


def _seconds_each(loop: Loop, count: int) -> float:
    began = time.perf_counter()
    loop.run(count)
    return (time.perf_counter() - began) / count


def _measure(loop: Loop) -> dict[str, Any]:
    # These steps also bring an idle GPU's clock back up.
    count = max(2, min(MOST_STEPS, int(ROUND_SECONDS / _seconds_each(loop, 2 * WARM_STEPS))))
    before = loop.backend_seconds() if loop.backend_seconds else 0
    times = [1000 * _seconds_each(loop, count) for _ in range(ROUNDS)]
    figures = {"step_ms": statistics.median(times), "least_ms": min(times), "most_ms": max(times)}
    if loop.backend_seconds:
        figures["python_share"] = 1 - 1000 * (loop.backend_seconds() - before) / (count * sum(times))
    return {name: round(value, 3) for name, value in figures.items()} | {"steps": count * ROUNDS}


def main(side: str, weights: str, size: str, device: str) -> None:
    began = time.perf_counter()
    loop = _open(side, weights, size, device)
    loop.run(WARM_STEPS)
    ready = {"ready_seconds": round(time.perf_counter() - began, 1), "hardware": loop.hardware}
    print(READY, flush=True)
    if sys.stdin.readline():
        figures = _measure(loop) | ready | loop.notes()
        if side == "mlx-plain":  # It traces inside the backend's call, where the meter cannot see.
            del figures["python_share"]
        print(json.dumps(figures), flush=True)
        sys.stdin.read()  # Leaving now would disturb the next side's timing.


if __name__ == "__main__":
    main(*sys.argv[1:])
