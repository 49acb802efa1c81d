import numpy as np
import pytest

from app import audio_output, replay
from app.events import Sound
from app.take import Take
from tests.support.sound import tone


@pytest.mark.parametrize("format", audio_output.FORMATS)
def test_a_file_plays_from_the_moment_asked_for(tmp_path, monkeypatch, format):
    samples = np.zeros((8 * 16_000, 2), np.float32)
    samples[6 * 16_000 : 7 * 16_000] = tone(440, 1, 16_000)[:, None]
    path = tmp_path / f"beep.{format}"
    audio_output.save([Sound(samples, 16_000, 1)], path)
    for seek_beyond in (0, 100):
        monkeypatch.setattr(replay, "SEEK_BEYOND_SECONDS", seek_beyond)
        played = np.concatenate([sound.samples[:, 0] for sound in replay.sounds(path, 5.5)])
        assert np.argmax(np.abs(played) > 0.2) / replay.SAMPLE_RATE == pytest.approx(0.5, abs=0.02)
        assert np.abs(played).max() == pytest.approx(0.5, abs=0.08)


def test_a_take_can_be_read_from_any_moment_while_it_grows():
    samples = np.random.default_rng(0).random((3_000, 2), np.float32)
    take = Take()
    take.add(Sound(samples[:710], 1_000, 0.2))
    reading = take.sounds(0.5)
    first = next(reading)
    take.add(Sound(samples[710:], 1_000, 1))
    take.finish()
    np.testing.assert_array_equal(np.concatenate([s.samples for s in (first, *reading)]), samples[500:])
    assert take.outline.peaks == samples.reshape(150, -1).max(axis=1).tolist()
