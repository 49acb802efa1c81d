"""A reader with a fault of every kind, to show that the harness finds them."""

import json
import os
import signal
import sys
from pathlib import Path

from engine.errors import InputError
from tests.fuzz import harness

CAPS = harness.Caps(cpu_seconds=0.3, memory_bytes=100 << 20)


def read(folder):
    match int((folder / "file").read_bytes()):
        case 1:
            raise InputError("No.")
        case 2:
            raise KeyError("raw")
        case 3:
            sum(range(10**15))  # Native code, which no handler written in Python could interrupt.
        case 4:
            bytes(2 * CAPS.memory_bytes)
        case 5:
            try:
                bytes(2 * CAPS.memory_bytes)
            except MemoryError as error:
                raise InputError("Too large.") from error
        case 6:
            os.abort()
        case 7:
            os._exit(0)
        case 8:
            signal.pause()


if __name__ == "__main__":
    valid, cases = Path(sys.argv[1], "valid"), Path(sys.argv[1], "cases")
    valid.mkdir()
    (valid / "file").write_text("0")
    target = harness.Target(print, {"file": lambda data, random: b"%d" % random.randrange(8)}, read, 24)
    whole = list(harness.run(target, valid, range(target.cases), cases, CAPS))
    seed = next(outcome.seed for outcome in whole if "KeyError" in outcome.detail)
    print(json.dumps(whole))
    print(json.dumps(list(harness.run(target, valid, [seed], cases, CAPS))))
    waiting = harness.Target(print, {"file": lambda data, random: b"8"}, read, 1)
    print(json.dumps(list(harness.run(waiting, valid, [0], cases, CAPS._replace(idle_seconds=1)))))
