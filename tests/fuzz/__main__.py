"""Spoils valid files and gives them to Sayso, which must use each one or refuse it with a `SaysoError`."""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path


def main():
    # A thread does not survive a fork, and each would take its share of the cap on memory.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    from tests.fuzz import harness
    from tests.fuzz.targets import TARGETS, write_originals

    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"all by default: {', '.join(TARGETS)}")
    parser.add_argument("--times", type=int, default=1, help="so many times the short run's cases")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seed", type=int, help="only this case")
    parser.add_argument("--keep", type=Path, help="a folder for the valid files and each target's last case")
    arguments = parser.parse_args()
    names = arguments.targets or list(TARGETS)
    if unknown := set(names) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")

    failures = 0
    with tempfile.TemporaryDirectory(prefix="fuzz-") as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        os.environ["SAYSO_HOME"] = str(folder / "home")
        write_originals(names, folder / "valid")
        for name in names:
            target, counts, started = TARGETS[name], Counter(), sum(os.times()[:4])
            seeds = range(arguments.first, arguments.first + arguments.times * target.cases)
            seeds = seeds if arguments.seed is None else [arguments.seed]
            for outcome in harness.run(target, folder / "valid" / name, seeds, folder / "cases" / name):
                counts[outcome.kind] += 1
                if outcome.kind == harness.FAILED or arguments.seed is not None:
                    repeat = f"{parser.prog} {name} --seed {outcome.seed}"
                    print(f"--- {outcome.kind}: {repeat}\n{outcome.detail}", file=sys.stderr, flush=True)
            seconds = round(sum(os.times()[:4]) - started, 1)
            print(json.dumps({"target": name, "cpu_seconds": seconds} | counts), flush=True)
            failures += counts[harness.FAILED]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
