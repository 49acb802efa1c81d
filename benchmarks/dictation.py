"""Dictation: its word error, and the resident copy under Xvfb with a virtual microphone and a terminal.

The copy has a Sayso folder of its own, which shares the converted weights. Exit status 1 is a missed target.
"""

import argparse
import math
import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import soundfile

from app.base import paths, settings
from app.base.settings import EngineSettings
from app.dictation import channel, history
from app.dictation.jobs import Dictated, write_down
from app.models.runtime import Runtime
from app.transcription.live.feeds import Clock
from app.transcription.loading import LoadedRecognition
from app.transcription.recognition import Recognition
from benchmarks.comparison import OURS, Comparison
from benchmarks.live import ProcessorClock
from engine.audio.frames import NO_FRAMES, Judge
from engine.audio.gate import SENTENCE_PAUSE, Piece
from engine.audio.voice import FRAME_SAMPLES
from engine.compute.tensor import Array
from engine.live import phrases
from engine.live.bookmark import Bookmark
from engine.recogniser import SAMPLE_RATE, spelled
from tests.support.data import joined, read_audio, silence, utterances
from tests.support.desktops import x11_session
from tests.support.live import FakeClock
from tests.support.paced import PacedFeed
from tests.support.resident import KEY, ROOT, Copy
from tests.support.sound import sound_server, wait_for
from tests.support.window import word_error
from ui import preferences

SLACK_SECONDS, BESIDE_FILE_SECONDS = 0.3, 1.0
PAUSE_SECONDS = 1.5  # Between the last word and the release, for a speaker who has paused.
MOST_EXTRA_ERROR, MOST_IDLE_SHARE, MOST_MEMORY_GROWTH = 1.0, 0.005, 1.02
IDLE_SECONDS = 20
MORNING_TRAIN = slice(2_400, 12_800)  # Those two words of the known speech.
# What the vocabulary makes of the first word, so that it is seen to have been heard.
TEXTS = ("Éléphant à Noël", "Größe łódź ñandú", "Привет, ёжик", "你好世界", "Plain")


def trimmed(audio: Array) -> tuple[Array, Array]:
    """The audio up to a tenth of a second after its last word, and its last phrase alone."""
    piece = Piece(sum(Judge().recording([audio]), NO_FRAMES), 0)
    last = piece.stretches()[-1]
    end = last.stop * FRAME_SAMPLES + SAMPLE_RATE // 10
    return audio[:end], audio[max(0, last.start - SENTENCE_PAUSE) * FRAME_SAMPLES : end]


class Model:
    """The model in this process, for what a dictation is compared with."""

    def __init__(self, name: str, threads: int) -> None:
        self.runtime, self.recognition = Runtime(EngineSettings(threads=threads)), Recognition(name)
        self.as_file(read_audio(ROOT / "resources" / "known_speech.flac"))

    def as_file(self, audio: Array) -> str:
        loaded = LoadedRecognition(self.runtime, self.recognition)
        return spelled(
            word for each in loaded.recogniser.transcribe([audio], loaded.options) for word in each.words
        )

    def seconds(self, audio: Array, now=time.monotonic) -> float:
        began = now()
        self.as_file(audio)
        return now() - began

    def dictated(self, audio: Array, clock: Clock) -> tuple[str, float]:
        """The text, and how long after the end of the audio it was whole."""
        feed = PacedFeed([audio], clock)
        events = write_down(self.runtime, feed, self.recognition, Bookmark())
        text = spelled(word for event in events if isinstance(event, Dictated) for word in event.settled)
        return text, feed.elapsed_seconds - len(audio) / SAMPLE_RATE


def accuracy(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Every phrase is read alone, as on a computer that never falls behind."""
    phrases.DRAFT_GAP_SECONDS = math.inf  # Drafts cost much, and never reach the text.
    model, clips = Model(arguments.model, 1), utterances("en/test-")
    model.recognition = Recognition(arguments.model, "en")
    truth = " ".join(clip.text for clip in clips)
    dictated = [model.dictated(clip.audio, FakeClock())[0] for clip in clips]
    as_files = [model.as_file(clip.audio) for clip in clips]
    ours, files = (100 * word_error(truth, " ".join(texts)) for texts in (dictated, as_files))
    sides, is_met = {OURS: [ours], "as files": [files]}, ours <= files + MOST_EXTRA_ERROR
    yield Comparison(f"% word error, on {len(truth.split())} words", sides, "within 1", is_met)


def engine(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """The engine's part of the delay, on one thread and by processor time, for a computer that is shared."""
    model, clock = Model(arguments.model, 1), ProcessorClock(1)
    clips = [trimmed(clip.audio) for clip in utterances("en/test-")[::5]]
    over = [model.dictated(audio, clock)[1] - model.seconds(phrase, clock.now) for audio, phrase in clips]
    yield _at_most("The engine's seconds beyond recognising the last phrase", over, SLACK_SECONDS)


def _at_most(measure: str, values: list[float], limit: float) -> Comparison:
    return Comparison(measure, {OURS: values}, f"median at most {limit}", statistics.median(values) <= limit)


@contextmanager
def desk(arguments: argparse.Namespace) -> Iterator["Desk"]:
    converted = paths.converted_weights()
    converted.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="sayso-") as folder, sound_server() as sound:
        os.environ["SAYSO_HOME"] = folder
        paths.converted_weights().symlink_to(converted)
        settings.change(recogniser=arguments.model, threads=arguments.threads)
        with x11_session(Path(folder)) as session:
            yield Desk(session, sound)


class Desk:
    """A resident copy whose model is warm, and a terminal that has the focus."""

    def __init__(self, session, sound) -> None:
        self.session, self.sound = session, sound
        self.copy, self.terminal = Copy(session, "dictate"), session.terminal()
        self.dictate(read_audio(ROOT / "resources" / "known_speech.flac"))

    def dictate(self, audio: Array) -> tuple[str, float]:
        """Speak from the moment of the key, and let go at the end. Returns what was typed, and how late."""
        before = len(self.terminal.text)
        self.session.keys("keydown", KEY)
        self.sound.say(audio, SAMPLE_RATE).communicate()
        self.session.keys("keyup", KEY)
        released = time.monotonic()
        while not self.terminal.text[before:] and time.monotonic() < released + 60:
            time.sleep(0.005)
        late = time.monotonic() - released
        channel.tell("stop")  # It returns once the dictation is done with.
        return self.terminal.text[before:], late

    def processes(self) -> list[psutil.Process]:
        return [resident := psutil.Process(self.copy.process.pid), *resident.children()]

    def megabytes(self) -> float:
        return sum(each.memory_full_info().uss for each in self.processes()) / 1e6

    def processor_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self.processes())


def delay(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """From the key's release to the text in the terminal, on the clock."""
    model, everything = Model(arguments.model, arguments.threads), utterances("en/test-")
    clips = [trimmed(clip.audio) for clip in everything if len(clip.audio) < 7 * SAMPLE_RATE][::3][:5]
    minute = trimmed(joined(everything[20:])[0][: 62 * SAMPLE_RATE])
    with desk(arguments) as at:

        def beyond(cases: list[tuple[Array, Array]]) -> list[float]:
            return [at.dictate(audio)[1] - alone[id(audio)] for audio, _ in cases]

        alone = {id(audio): model.seconds(phrase) for audio, phrase in (*clips, minute)}
        print(f"Recognising a last phrase takes {statistics.median(alone.values()):.2f} s")
        yield _at_most("Seconds beyond recognising the last phrase", usual := beyond(clips), SLACK_SECONDS)
        yield _at_most("The same after a minute of speech", beyond([minute]), SLACK_SECONDS)
        paused = [at.dictate(np.concatenate([audio, silence(PAUSE_SECONDS)]))[1] for audio, _ in clips]
        yield _at_most("Seconds in all after a pause", paused, SLACK_SECONDS)
        soundfile.write(file := paths.home() / "long.wav", joined(everything)[0], SAMPLE_RATE)
        at.copy.sayso(file)
        at.session.focus(at.terminal)
        more = []
        for clip, before in zip(clips, usual, strict=True):
            busy = at.processor_seconds() + 2
            wait_for(lambda busy=busy: at.processor_seconds() > busy)  # The file has the engine again.
            more.append(beyond([clip])[0] - before)
        yield _at_most("Seconds more while a file is transcribed", more, BESIDE_FILE_SECONDS)


def many(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Short dictations whose first sound is the start of a word."""
    clip = read_audio(ROOT / "resources" / "known_speech.flac")[MORNING_TRAIN]
    with desk(arguments) as at:
        at.session.copy(copied := "copied é".encode())
        lost = wrong = spoilt = 0
        memory = []
        for text in islice(cycle(TEXTS), arguments.count):
            preferences.remember("transcribe/vocabulary", f"morning = {text}")
            typed, _ = at.dictate(clip)
            lost += not typed.startswith(text)
            wrong += typed.rstrip() != history.entries(most=1)[0].text
            if not typed.startswith(text):
                print(f"Typed {typed!r} for {text!r}", flush=True)
            spoilt += at.session.copied() != copied and _differs_for_good(at, copied)
            memory.append(at.megabytes())
        for what, count in (
            ("First words lost", lost),
            ("Wrong texts", wrong),
            ("Clipboards changed", spoilt),
        ):
            yield Comparison(f"{what}, in {arguments.count} dictations", {OURS: [count]}, "none", not count)
        early, late = memory[len(memory) // 10 : len(memory) // 5], memory[-len(memory) // 10 :]
        is_flat = statistics.median(late) <= MOST_MEMORY_GROWTH * statistics.median(early)
        yield Comparison("MB", {"second tenth": early, "last tenth": late}, "no growth", is_flat)
        time.sleep(2)
        used = at.processor_seconds()
        time.sleep(IDLE_SECONDS)
        share = (at.processor_seconds() - used) / IDLE_SECONDS
        yield Comparison("% of a core when idle", {OURS: [100 * share]}, "under 0.5", share < MOST_IDLE_SHARE)


def _differs_for_good(at: Desk, copied: bytes) -> bool:
    """The clipboard comes back a moment after the text has been read."""
    deadline = time.monotonic() + 3
    while (differs := at.session.copied() != copied) and time.monotonic() < deadline:
        time.sleep(0.02)
    return differs


PARTS = {"accuracy": accuracy, "engine": engine, "delay": delay, "many": many}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dictation", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--model", default="parakeet-v3")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--count", type=int, default=200, help="many: how many dictations")
    chosen = parser.parse_args()
    met = True
    for comparison in PARTS[chosen.part](chosen):
        print(comparison, flush=True)
        met &= comparison.met
    raise SystemExit(not met)
