"""The headline models at full size, end to end, on random weights in their publishers' layouts.

python -m benchmarks.full_size --folder SCRATCH --device cuda [--backend mlx] [--only fish]
"""

import argparse
import json
import resource
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import backends
from engine.compute.precision import PrecisionChoice, WeightType
from engine.profile import Profile, Stage
from engine.weights.loader import LoadOptions
from tests.support.data import joined, utterances

FAMILIES = ("voxtral", "fun_asr", "fish", "higgs", "moss")


class GpuMemory:
    """An NVIDIA GPU's peak as the driver counts it, its own context included. It must be otherwise idle."""

    def __init__(self, profile: Profile) -> None:
        self.peaks = {"peak_gib": 0.0, "working_peak_gib": 0.0}
        query = [
            "nvidia-smi",
            "--query-gpu=memory.used",
            "--format=csv,noheader,nounits",
            "--id=0",
            "-lms",
            "50",
        ]
        self.process = subprocess.Popen(query, stdout=subprocess.PIPE)
        threading.Thread(target=self._follow, args=(profile,), daemon=True).start()

    def _follow(self, profile: Profile) -> None:
        for line in self.process.stdout or ():
            # By the first output, conversion is over and any cloning encoder has left the device.
            for name in list(self.peaks)[: 1 + (profile.calls[Stage.DECODE] > 0)]:
                self.peaks[name] = max(self.peaks[name], int(line) / 1024)


def measure(family: str, arguments: argparse.Namespace) -> None:
    backend = backends.create(arguments.backend, arguments.device, arguments.threads)
    backend.profile.exact = arguments.profile
    options = LoadOptions(PrecisionChoice(arguments.weights), arguments.folder / "converted")
    audio, _ = joined(utterances("en/test-"))
    memory = GpuMemory(backend.profile) if arguments.device == "cuda" else None
    try:
        module = import_module(f"benchmarks.full_size.{family}")
        figures = module.measure(arguments.folder / family, backend, options, audio, arguments.quick)
    finally:
        if memory:
            memory.process.terminate()
    host_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    figures |= (memory.peaks if memory else {}) | {"host_peak_gib": host_bytes / 2**30}
    rounded = {name: float(f"{value:.3g}") for name, value in figures.items()}
    print(json.dumps({"model": family, "on": f"{backend.name}, {backend.description}"} | rounded), flush=True)
    if arguments.profile:
        print(backend.profile.report(), flush=True)


def write(family: str, folder: Path) -> None:
    done = folder / family / "written"
    if not done.exists():
        done.parent.mkdir(parents=True, exist_ok=True)
        import_module(f"benchmarks.full_size.{family}").write(done.parent)
        done.touch()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.full_size", description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="scratch space: about 70 GB for all")
    parser.add_argument("--only", choices=FAMILIES, action="append")
    parser.add_argument("--backend", choices=backends.BACKENDS, default="ggml")
    parser.add_argument("--device", choices=backends.DEVICES, default="cpu")
    parser.add_argument("--weights", type=WeightType, default=WeightType.Q8_0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--quick", action="store_true", help="a few seconds of audio, for a CPU")
    parser.add_argument("--profile", action="store_true", help="time per stage; on MLX this stops queueing")
    parser.add_argument("--alone", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    families = arguments.only or FAMILIES
    if arguments.alone:
        measure(families[-1], arguments)
        return
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        list(pool.map(write, families, [arguments.folder] * len(families)))
    # A process for each, so that one's memory is not counted as the next one's.
    command = [sys.executable, "-m", "benchmarks.full_size", *sys.argv[1:], "--alone", "--only"]
    sys.exit(max(abs(subprocess.run([*command, family], check=False).returncode) for family in families))


if __name__ == "__main__":
    main()
