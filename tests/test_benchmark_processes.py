import sys

import pytest

from benchmarks import processes

# The child waits until its peak has been seen, so that a busy computer cannot miss it.
HOLD = """
import os, sys, time
held = b"x" * 50_000_000
deadline = time.monotonic() + 30
while not os.path.exists(sys.argv[1]) and time.monotonic() < deadline:
    time.sleep(0.01)
print("done")
"""


def test_a_command_is_charged_for_its_own_memory_and_not_its_parents(tmp_path, monkeypatch):
    _held = b"x" * 200_000_000
    look = processes._peak_so_far

    def looking(process):
        if (peak := look(process)) > 50_000_000:
            (tmp_path / "seen").touch()
        return peak

    monkeypatch.setattr(processes, "_peak_so_far", looking)
    finished = processes.run([sys.executable, "-c", HOLD, str(tmp_path / "seen")])
    assert 50_000_000 < finished.peak_bytes < 150_000_000
    assert finished.printed.strip() == "done"


def test_a_command_that_fails_ends_the_benchmark_with_its_message():
    with pytest.raises(SystemExit, match="NO MODEL"):
        processes.run([sys.executable, "-c", "raise SystemExit('no model'.upper())"])
