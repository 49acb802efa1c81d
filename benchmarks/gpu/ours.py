"""Sayso's side: the tasks of `sayso bench` at a fixed size, telling speakers apart, and an encoder alone."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

import backends
from benchmarks.gpu import bench, idle
from benchmarks.gpu.bench import material, tasks
from benchmarks.gpu.rows import WINDOW_SECONDS, Model, Side
from engine import families
from engine.compute.backend import Backend
from engine.compute.precision import PrecisionChoice, WeightType
from engine.profile import Stage
from engine.recogniser import SAMPLE_RATE, Recogniser
from engine.weights.loader import LoadOptions

PITCHES = (1.0, 0.7, 1.2, 0.84)  # One recording, played at these speeds, stands for four people.
TURN_SECONDS = 7
STEPS_SHOWN = 8

Prepare = Callable[[float], tasks.Work]


def _write_conversation(path: Path, seconds: float) -> None:
    voices = [soxr.resample(material.recording(), SAMPLE_RATE * pitch, SAMPLE_RATE) for pitch in PITCHES]
    random, count, turn = np.random.default_rng(0), round(seconds * SAMPLE_RATE), TURN_SECONDS * SAMPLE_RATE
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as file:
        for index, start in enumerate(range(0, count, turn)):
            voice = voices[index % len(voices)]
            file.write(voice[random.integers(len(voice) - turn) :][: min(turn, count - start)])


def _telling_apart(model: Model, backend: Backend, options: LoadOptions, scratch: Path) -> Prepare:
    from engine.speakers.diariser import LoadedDiariser

    files = model.folder / "segmentation.onnx", model.folder / "embedding.pt"
    diariser, path = LoadedDiariser(*files, backend, options), scratch / "conversation.wav"

    def prepare(seconds: float) -> tasks.Work:
        _write_conversation(path, seconds)

        def work() -> Iterator[float]:
            with closing(tasks.AudioFile(path)) as audio:
                if diariser.tell_apart(list(diariser.analyse(audio.pieces()))).turns:
                    yield seconds

        return work

    return prepare


def _encoding(model: Model, backend: Backend, options: LoadOptions) -> Prepare:
    recogniser = families.load_recogniser(model.folder, backend, options)
    decoder = recogniser._decoder
    window = recogniser.front_end(np.resize(material.recording(), WINDOW_SECONDS * SAMPLE_RATE))

    def work(count: int) -> Iterator[float]:
        for first in range(0, count, decoder.lanes):
            decoder.encode(windows := [window] * min(decoder.lanes, count - first))
            yield WINDOW_SECONDS * len(windows)

    return lambda seconds: lambda: work(round(seconds / WINDOW_SECONDS))


class Ours(bench.timing.Timer):
    def __init__(self, side: Side, model: Model, scratch: Path) -> None:
        self._backend = backend = backends.create(side.backend, side.device, side.threads)
        super().__init__(bench.meter.Meter(backend), length=None)
        # Another checkout may convert differently, and a second copy of every model would fill the disk.
        kept = None if side.checkout else model.converted
        options = LoadOptions(PrecisionChoice(side.weights and WeightType(side.weights)), kept)
        self._loaded = None
        if model.name == "speakers":
            prepares = {"speakers": _telling_apart(model, backend, options, scratch)}
        elif model.name == "whisper-large-v3":
            prepares = {"encoder": _encoding(model, backend, options)}
        else:
            prepares = {task.name: task.prepare for task in self._tasks(model, options, scratch)}
        # Only the last is kept, since all sizes of a task write to one file.
        self._work = lru_cache(1)(lambda task, seconds: prepares[task](seconds))

    def _tasks(self, model: Model, options: LoadOptions, scratch: Path) -> list[tasks.Task]:
        if model.random_type:
            load = families.stand_in(model.random_type).load
        else:
            load = (
                families.load_recogniser if families.recognises(model.folder) else families.load_synthesiser
            )
        self._loaded = loaded = load(model.folder, self._backend, options)
        if isinstance(loaded, Recogniser):
            return bench.recogniser_tasks(loaded, scratch)
        return bench.synthesiser_tasks(loaded, model.frame_rate)

    def timed(self, task: str, seconds: float) -> dict[str, Any]:
        work, is_encoder = self._work(task, seconds), task == "encoder"
        with idle.watched(self._backend.device) as idling:
            run = self._run(work, one_by_one=is_encoder)
        figures = {"audio_seconds": run.audio_seconds, "is_warm": run.is_warm}
        if is_encoder:  # Its steps alone, as the peer is given its features ready made.
            spent = sum(sum(times) for (stage, _), times in run.steps.items() if stage is Stage.ENCODE)
            return figures | {"seconds": spent}
        if task == "narration":
            figures["lanes"] = self._loaded.lanes
        return (
            figures | idling | {"seconds": run.seconds, "python_share": 1 - run.backend_seconds / run.seconds}
        )

    def profile(self, task: str, seconds: float) -> dict[str, Any]:
        """Run with no step queued, so that each stage's time is its own."""
        run = self._run(self._work(task, seconds), one_by_one=True)
        run = run if run.is_warm else self._run(self._work(task, seconds), one_by_one=True)
        steps = [
            {
                "stage": step.stage,
                "calls": step.calls,
                "ms": 1e3 * step.seconds.median,
                "mb": step.weight_bytes / 1e6,
            }
            for step in run.step_results(math.inf)
        ]
        return {
            "hardware": self._backend.description,
            "audio_seconds": run.audio_seconds,
            "seconds": run.seconds,
            "stage_shares": {name: each / run.real_time_factor for name, each in run.stage_factors().items()},
            "steps": steps[:STEPS_SHOWN],
        }
