"""A job that is taken up again after any event delivers exactly the rest."""

from types import SimpleNamespace

import numpy as np
import pytest

from app.events import Sound
from app.speak import SpeakJob
from app.worker import speaking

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
