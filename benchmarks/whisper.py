"""whisper-base at q8_0 on the CPU: speed and memory beside its peers, and word error beside transformers."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import soundfile

import backends
from benchmarks import whisper_peers
from benchmarks.comparison import OURS, Comparison
from engine.families import load_recogniser
from engine.recogniser import SAMPLE_RATE
from engine.weights.loader import LoadOptions
from tests.support.data import hub_folder, joined, utterances
from tests.support.whisper import reference_transcripts, text_of, word_error

MODEL = "openai/whisper-base"
MOST_MEGABYTES = 700
MOST_EXTRA_ERROR = 0.5  # Points over transformers, on separate utterances,
MOST_EXTRA_JOINED_ERROR = 2.0  # and on the joined file.


def _timed(command: list[str], work: Path) -> tuple[float, float, str]:
    """A whole process's seconds, peak megabytes and transcript."""
    with tempfile.TemporaryFile() as output:
        began, peak = time.perf_counter(), 0
        environment = os.environ | {"SAYSO_HOME": str(work / "home")}
        process = psutil.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment)
        while process.poll() is None:
            # Linux keeps the peak. The figure from wait4 would start at this larger process's own.
            status = Path(f"/proc/{process.pid}/status")
            highest = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
            peak = max(peak, 1024 * int(highest[1]) if highest else process.memory_info().rss)
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(f"This failed: {' '.join(command)}")
        output.seek(0)
        printed = output.read().decode()
    text = json.loads(printed)["text"] if printed.startswith("{") else re.sub(r"\[.*? --> .*?\]", "", printed)
    return seconds, peak / 1e6, text


def speed(threads: int, repeats: int) -> list[Comparison]:
    """Whole commands, from start to exit, with converted models already on disk."""
    if not shutil.which("whisper-cli"):
        raise SystemExit("Install whisper.cpp, so that whisper-cli and whisper-quantize are on the PATH.")
    folder, (audio, truth) = hub_folder(MODEL), joined(utterances("en/test-"))
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        path, brief = work / "joined.wav", work / "brief.wav"
        soundfile.write(path, audio, SAMPLE_RATE)
        soundfile.write(brief, audio[:SAMPLE_RATE], SAMPLE_RATE)
        sayso = [str(Path(sys.executable).with_name("sayso")), "transcribe", "--model", str(folder)]
        sayso += ["--device", "cpu", "--threads", str(threads), "--format", "json"]
        _timed([*sayso, str(brief)], work)
        commands = {
            OURS: [*sayso, str(path)],
            "whisper.cpp": whisper_peers.whisper_cpp(folder, path, threads, work),
            "faster-whisper": whisper_peers.faster_whisper(folder, path, threads, work, batch=1),
            "faster-whisper batched": whisper_peers.faster_whisper(folder, path, threads, work, batch=4),
        }
        turns = [{side: _timed(command, work) for side, command in commands.items()} for _ in range(repeats)]
    seconds = {side: [turn[side][0] for turn in turns] for side in commands}
    megabytes = {side: [turn[side][1] for turn in turns] for side in commands}
    errors = {side: [word_error(truth, turn[side][2]) for turn in turns] for side in commands}
    fastest = min(
        (side for side in commands if side != OURS), key=lambda side: statistics.median(seconds[side])
    )
    pace = statistics.median(seconds[fastest]) / statistics.median(seconds[OURS])
    extra = errors[OURS][0] - errors[fastest][0]
    return [
        Comparison(
            "7-minute file, seconds", seconds, f"{pace:.2f} of {fastest}'s speed, target 1 or more", pace >= 1
        ),
        Comparison(
            "peak MB", megabytes, f"target {MOST_MEGABYTES} or less", max(megabytes[OURS]) <= MOST_MEGABYTES
        ),
        Comparison(
            "% word error",
            errors,
            f"{extra:+.2f} points over {fastest}, target {MOST_EXTRA_ERROR:+g} or less",
            extra <= MOST_EXTRA_ERROR,
        ),
    ]


def accuracy(threads: int, repeats: int) -> list[Comparison]:
    """Both sides are greedy, so one pass is all there is to measure."""
    folder, parts = hub_folder(MODEL), utterances("en/test-")
    recogniser = load_recogniser(folder, backends.create("ggml", "cpu", threads), LoadOptions())
    audio, truth = joined(parts)
    truths = [part.text for part in parts]
    theirs = word_error(truths, reference_transcripts(folder, [part.audio for part in parts]))
    separate = word_error(truths, [text_of(recogniser, part.audio) for part in parts])
    whole = word_error(truth, text_of(recogniser, audio))
    return [
        Comparison(
            f"% word error, {name}",
            {OURS: [ours], "transformers on separate utterances": [theirs]},
            f"{ours - theirs:+.2f} points, target {most:+g} or less",
            ours - theirs <= most,
        )
        for name, ours, most in (
            ("separate utterances", separate, MOST_EXTRA_ERROR),
            ("7-minute file", whole, MOST_EXTRA_JOINED_ERROR),
        )
    ]


PARTS: dict[str, Callable[[int, int], list[Comparison]]] = {"speed": speed, "accuracy": accuracy}
