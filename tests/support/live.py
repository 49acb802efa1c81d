"""Speech that a scripted recogniser can read exactly, and a clock that skips all waiting.

Word n is a stretch of samples at a level of its own, so any cut of the audio says which words it holds.
"""

from itertools import groupby

import numpy as np
import pytest

from app.transcription.live.events import LiveText
from app.transcription.live.feeds import Clock
from app.transcription.live.listen import listen
from app.transcription.recognition import Recognition
from engine.audio.frames import Judge
from engine.audio.voice import FRAME_SAMPLES, FRAME_SECONDS, VoiceDetector, whole_frames
from engine.live.drafting import DraftingRecogniser
from engine.live.overlap import after
from engine.recogniser import SAMPLE_RATE, Passage, RecogniserAbilities, Word
from tests.support.paced import PacedFeed

WORD_FRAMES = 12
WORD_SECONDS = WORD_FRAMES * FRAME_SECONDS


def spelling(number):
    return " " + "".join(np.random.default_rng(number).choice(list("abcdefghijklmnopqrstuvwxyz"), 6))


def script(*seconds):
    """Speech and quiet by turns. Returns the audio and its words."""
    parts, words, frames = [], [], 0
    for turn, length in enumerate(seconds):
        if turn % 2:
            parts.append(np.zeros(round(length / FRAME_SECONDS) * FRAME_SAMPLES))
            frames += round(length / FRAME_SECONDS)
            continue
        for _ in range(round(length / WORD_SECONDS)):
            parts.append(np.full(WORD_FRAMES * FRAME_SAMPLES, (1000 + len(words)) / 10_000))
            start, frames = frames * FRAME_SECONDS, frames + WORD_FRAMES
            words.append(Word(start, frames * FRAME_SECONDS, spelling(len(words))))
    return np.concatenate(parts).astype(np.float32), words


def texts(words):
    return [word.text for word in words]


@pytest.fixture
def judged(monkeypatch):
    """Any sound is speech. The list holds how many frames the detector was given at each call."""

    def probabilities(_, frames):
        counts.append(len(frames))
        return (frames[:, FRAME_SAMPLES // 2] > 0.05).astype(np.float32)

    counts = []
    monkeypatch.setattr(VoiceDetector, "probabilities", probabilities)
    monkeypatch.setattr(
        Judge,
        "recording",
        lambda self, audio: map(self.frames, whole_frames(audio)),
    )
    return counts


class FakeClock(Clock):
    seconds = 0.0

    def now(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds


class Scripted(DraftingRecogniser):
    """Like a real model, it mishears a word that the end of the audio cuts short."""

    abilities = RecogniserAbilities(("en",))
    longest_seconds = 30

    def __init__(self, cost_seconds=0.2):
        self.clock = FakeClock()
        self.cost_seconds = cost_seconds
        self.requests = []

    def transcribe(self, audio, options):
        raise AssertionError("Live text must not gate its audio a second time.")

    def drafter(self, options):
        return self.draft

    def draft(self, request):
        self.requests.append(request)
        self.clock.sleep(self.cost_seconds)
        words = []
        for level, run in groupby(
            request.piece.frames, lambda f: round(10_000 * f.samples[FRAME_SAMPLES // 2])
        ):
            frames = list(run)
            if level >= 1000:
                is_cut = len(frames) < WORD_FRAMES and frames[-1].number == request.piece.numbers[-1]
                start, end = frames[0].number * FRAME_SECONDS, (frames[-1].number + 1) * FRAME_SECONDS
                words.append(Word(start, end, " um" if is_cut else spelling(level - 1000)))
        return Passage(after(request.known, words), request.piece.heard_seconds, "en")


class FakeRuntime:
    def __init__(self, recogniser):
        self.recogniser = lambda model, weights: recogniser

    def stop_if_cancelled(self):
        pass


def events_of(recogniser, audio, bookmark=None, **recognition):
    """Each event, and the moment of the audio at which it came."""
    feed = PacedFeed(np.array_split(audio, 1 + len(audio) // SAMPLE_RATE), recogniser.clock)
    for event in listen(FakeRuntime(recogniser), feed, Recognition(**recognition), bookmark):
        yield event, feed.elapsed_seconds


def settled(events):
    """Each settled word, and when it came."""
    return [(word, at) for event, at in events if isinstance(event, LiveText) for word in event.settled]
