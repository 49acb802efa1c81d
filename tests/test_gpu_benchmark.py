import json
import threading
from itertools import chain, repeat

import pytest

from benchmarks.gpu import checkpoints, idle, turns
from benchmarks.gpu.__main__ import main
from benchmarks.gpu.results import Measured
from benchmarks.gpu.rows import ROWS

NAMED = {row.name: row for row in ROWS}


def run(folder, *parts):
    only = [word for part in parts for word in ("--only", part)]
    where = ["--device", "cpu", "--threads", "1", "--scratch", str(folder), "--output", str(folder / "out")]
    status = main(["--size", "toy", "--repeats", "2", *where, *only])
    return status, list(map(json.loads, (folder / "out").read_text().splitlines()))


def test_a_model_that_does_not_load_and_a_process_that_dies_lose_no_other_row(tmp_path, monkeypatch):
    (checkpoints.written("parakeet-v3", tmp_path, tmp_path, True).folder / "model.safetensors").unlink()
    ask = turns.Player.ask

    def dying_in_a_stream(player, *request):
        if request[:2] == ("profile", "stream"):
            player.end()
        return ask(player, *request)

    monkeypatch.setattr(turns.Player, "ask", dying_in_a_stream)
    status, (parakeet, stream, file) = run(tmp_path, "parakeet", "voxtral")
    assert status == 1
    assert "did not load" in parakeet["errors"]["Sayso"] and not parakeet["met"]
    assert "ended with status" in stream["errors"]["profile"]
    assert [each["audio_seconds"] for each in file["runs"]["Sayso"]] == [3, 3]
    assert file["profile"]["stage_shares"]["step"] > 0


def test_the_encoder_is_timed_on_as_many_windows_as_its_peer(tmp_path):
    _, (row,) = run(tmp_path, "encoder")
    assert not row["errors"]
    audio = {side: runs[0]["audio_seconds"] for side, runs in row["runs"].items()}
    assert audio == {"Sayso": 60, "transformers": 60}


@pytest.mark.parametrize(
    ("name", "speeds", "met"),
    [
        ("fish-s2-pro:speech", {"Sayso": [1, 8.1, 9], "release": []}, True),
        ("fish-s2-pro:speech", {"Sayso": [7, 7.9, 99], "release": [1]}, False),
        ("fish-s2-pro:speech", {"Sayso": [2], "mlx-audio": [1]}, True),
        ("fish-s2-pro:narration", {"Sayso": [200], "mlx-audio": [100]}, False),
        ("fish-s2-pro:narration", {"Sayso": [200], "mlx-audio": []}, False),
        ("kokoro:narration", {"Sayso": [6], "cuda": [10]}, True),
        ("moss-tts-local:narration", {"Sayso": [1]}, True),
        ("moss-tts-local:narration", {"Sayso": []}, False),
        ("whisper-large-v3:encoder", {"Sayso": [7], "transformers": [10]}, False),
    ],
)
def test_a_row_is_judged_by_its_median_against_the_target_for_that_side(name, speeds, met):
    runs = {side: [{"audio_seconds": each, "seconds": 1} for each in own] for side, own in speeds.items()}
    assert Measured(NAMED[name], runs).comparison.met is met


def test_the_idle_share_leaves_out_what_the_driver_says_of_the_time_before(monkeypatch):
    polls, enough = enumerate(chain([0] * idle.STALE_POLLS, repeat(75))), threading.Event()

    def busy():
        count, percent = next(polls)
        if count > idle.STALE_POLLS + idle.LEAST_POLLS:
            enough.set()
        return percent

    monkeypatch.setattr(idle, "_busy_percent", lambda: busy)
    monkeypatch.setattr(idle, "POLL_SECONDS", 0)
    with idle.watched("cuda") as figures:
        enough.wait()
    assert figures == {"idle_share": 0.25}
