"""The shared decoder's single-token step on random weights, beside its peers. A JSON line for each case.

python -m benchmarks.steps --device cuda ggml:bf16,transformers:bf16@voxtral,qwen3-4b mlx:q8_0@fish

A case is SIDE:WEIGHTS@SIZE, and either part may be a list. The sides are ggml and mlx; mlx-plain, which is
ours uncompiled and unqueued; transformers, with a static cache and torch.compile; and mlx-lm. Several cases
load and compile at once, since that is most of the wait, but each is timed while the others are idle.
"""

import argparse
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from benchmarks.steps.side import READY
from benchmarks.steps.work import SIZES

SIDES = ("ggml", "mlx", "mlx-plain", "transformers", "mlx-lm")


class Case(NamedTuple):
    side: str
    weights: str
    size: str


def cases(text: str) -> list[Case]:
    sides, _, sizes = text.partition("@")
    pairs = [side.partition(":")[::2] for side in sides.split(",")]
    found = [Case(*pair, size) for size in sizes.split(",") for pair in pairs]
    if not all(case.side in SIDES and case.weights and case.size in SIZES for case in found):
        raise argparse.ArgumentTypeError(f"'{text}' is not SIDE:WEIGHTS@SIZE, of {SIDES} and {tuple(SIZES)}")
    return found


class Child:
    def __init__(self, case: Case, device: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.steps.side", *case, device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # So that its compilers end with it.
        )
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self.error = ""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        for line in self._process.stdout or ():
            if line.startswith((READY, '{"step_ms"')):
                self._lines.put(line)
        self._lines.put(None)

    def line(self, deadline: float) -> str | None:
        try:
            if line := self._lines.get(timeout=max(0, deadline - time.monotonic())):
                return line
            self.error = f"it ended with status {self._process.wait()}"
        except queue.Empty:
            self.error = "it ran out of time"
        self.end()
        return None

    def figures(self, patience: float) -> dict[str, Any]:
        if not self.error:
            with suppress(BrokenPipeError):
                print(file=self._process.stdin, flush=True)
            if line := self.line(time.monotonic() + patience):
                return json.loads(line)
        return {"error": self.error}

    def end(self) -> None:
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.steps", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", type=cases, nargs="+", metavar="CASE", help=f"sizes: {', '.join(SIZES)}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--together", type=int, default=4, help="cases held at once; each takes up to 10 GB")
    parser.add_argument("--patience", type=float, default=240, help="seconds that a case has to get ready")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    every, failed = [case for group in arguments.cases for case in group], False
    for first in range(0, len(every), arguments.together):
        with ExitStack() as stack:
            children = []
            for case in every[first : first + arguments.together]:
                children.append((case, child := Child(case, arguments.device)))
                stack.callback(child.end)
            deadline = time.monotonic() + arguments.patience
            for _, child in children:
                child.line(deadline)
            for case, child in children:
                figures = child.figures(arguments.patience)
                failed |= "error" in figures
                print(json.dumps(case._asdict() | {"device": arguments.device} | figures), flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
