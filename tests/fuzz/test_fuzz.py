import json
import subprocess
import sys
from pathlib import Path

from tests.fuzz.targets import TARGETS

# Any text is Markdown, and a spoilt converted copy is made again.
SELDOM_REFUSED = {"markdown", "converted"}


def printed_by(module, *arguments):
    """In a process of its own, since this one has threads and so cannot safely fork."""
    command = [sys.executable, "-m", module, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_every_spoilt_file_is_used_or_refused_and_each_target_sees_both():
    counts = {row["target"]: row for row in printed_by("tests.fuzz")}
    assert list(counts) == list(TARGETS)
    for name, row in counts.items():
        assert row.get("accepted", 0) + row.get("refused", 0) == TARGETS[name].cases
        assert "accepted" in row and ("refused" in row or name in SELDOM_REFUSED), row


def test_the_harness_reports_each_kind_of_fault_by_its_seed_and_carries_on(tmp_path):
    whole, alone, blocked = printed_by("tests.fuzz.planted", tmp_path)
    assert [seed for seed, _, _ in whole] == list(range(len(whole)))
    assert {(kind, detail.rpartition("\n")[2]) for _, kind, detail in whole} == {
        ("accepted", ""),
        ("refused", "No."),
        ("failed", "KeyError: 'raw'"),
        ("failed", "Over the cap on CPU time"),
        ("failed", "MemoryError"),
        ("failed", "engine.errors.InputError: Too large."),
        ("failed", "Killed by SIGABRT"),
        ("failed", "Exited"),
    }
    assert blocked[0][2].endswith("Blocked")
    assert alone == [next(outcome for outcome in whole if "KeyError" in outcome[2])]
