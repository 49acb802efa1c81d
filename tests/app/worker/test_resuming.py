"""A job that is taken up again after any event delivers exactly the rest."""

from types import SimpleNamespace

import numpy as np
import pytest

from app.events import Heard, Sound, Transcribed
from app.speak import SpeakJob
from app.transcribe import TranscribeJob
from app.transcript import Segment, Transcript, spelled
from app.worker import speaking, transcribing
from engine.recogniser import Word

ENGINE = SimpleNamespace(runtime=None)


def interrupted(job, count):
    events = []
    for event in list(job.run(ENGINE))[:count]:
        events.append(event)
        job = job.after(event)
    return events + list(job.run(ENGINE))


@pytest.mark.parametrize("count", range(5))
def test_speech_goes_on_from_the_very_frame(monkeypatch, count):
    chunkings = iter([4, 7])
    made = []

    def speak(runtime, request):
        made.append(np.random.default_rng(request.choice.seed).random((100, 1)))
        return (Sound(part, 16_000, 0) for part in np.array_split(made[-1], next(chunkings)))

    monkeypatch.setattr(speaking, "speak", speak)
    sounds = interrupted(speaking.Speaking(SpeakJob("Hello")), count)
    np.testing.assert_array_equal(np.concatenate([sound.samples for sound in sounds]), made[0])


@pytest.mark.parametrize("count", range(4))
def test_no_word_is_doubled_though_the_second_run_times_and_groups_them_otherwise(monkeypatch, count):
    runs = iter([(2, 0.0), (3, 0.1)])

    def transcribe(runtime, request):
        size, shift = next(runs)
        words = tuple(Word(n + shift, n + 1 + shift, f" {n}") for n in range(6))
        segments = tuple(Segment(words[n : n + size]) for n in range(0, 6, size))
        yield from (Heard((segment,)) for segment in segments)
        yield Transcribed(Transcript(segments, "en", 7))

    monkeypatch.setattr(transcribing, "transcribe", transcribe)
    *heard, end = interrupted(transcribing.Transcribing(TranscribeJob(None)), count)
    segments = tuple(segment for event in heard for segment in event.segments)
    assert spelled(word for segment in segments for word in segment.words) == "0 1 2 3 4 5"
    assert end.transcript.segments == segments
