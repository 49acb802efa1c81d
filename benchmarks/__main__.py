"""Sayso beside its peers on the CPU, as median (least to most). Exit status 1 is a missed target."""

import argparse

from benchmarks import piper, whisper

PARTS = {
    f"{module.__name__.split('.')[-1]}-{name}": part
    for module in (whisper, piper)
    for name, part in module.PARTS.items()
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--threads", type=int, default=2)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--only", choices=PARTS, action="append")
arguments = parser.parse_args()

met = True
for name in arguments.only or PARTS:
    for comparison in PARTS[name](arguments.threads, arguments.repeats):
        print(comparison, flush=True)
        met &= comparison.met
raise SystemExit(not met)
