import threading

import numpy as np
import pytest

from app import playback
from app.playback import Player
from engine.errors import AudioError
from tests.support.sound import RATE, loud_part, pitch, tone, wait_for
from tests.support.sound import sound as sound


def heard_to_the_end(heard):
    already = len(heard())
    wait_for(lambda: len(heard()) > already + RATE // 2)
    return loud_part(heard())


@pytest.mark.parametrize(("rate", "channels"), [(22_050, 1), (48_000, 2), (8_000, 6)])
def test_chunks_are_heard_whole_at_their_pitch(sound, monkeypatch, rate, channels):
    monkeypatch.setattr(playback, "LATENCY_SECONDS", 0.5)  # A dropout on a busy machine loses sound.
    samples = np.tile(tone(440, 0.6, rate)[:, None], channels)
    with sound.listening() as heard:
        with Player(rate, channels) as player:
            player.play(np.array_split(samples, 37))
            assert player.position_seconds == pytest.approx(0.6, abs=0.001)
        played = heard_to_the_end(heard)
    assert pitch(played, RATE) == pytest.approx(440, abs=3)
    assert np.square(played).sum() / RATE == pytest.approx(0.6 * 0.125, rel=0.03)


def test_chunks_join_without_a_gap(sound):
    samples = tone(440, 0.2, 22_050)[:, None]
    with Player(22_050) as player:
        player._stream.stop()  # The test takes the device's place, so that it sees every frame.
        for chunk in np.array_split(samples, 23):
            player.write(chunk)
        blocks = np.empty((20, 300, 2), np.float32)
        for block in blocks:
            player._fill(block, 300)
        expected = tone(440, 0.2, player._rate)
    np.testing.assert_allclose(blocks.reshape(-1, 2)[300:, 1], expected[300:6000], atol=0.002)


def test_pause_holds_the_position_and_stop_frees_a_waiting_writer(sound):
    player = Player(16_000, ahead_seconds=1)
    written = []

    def endless():
        while True:
            written.append(0.5)
            yield tone(440, 0.5, 16_000)[:, None]

    writer = threading.Thread(target=player.play, args=(endless(),))
    writer.start()
    wait_for(lambda: player.position_seconds > 0.1)
    player.pause()
    wait_for(lambda: player._silent_frames > player._latency_frames)
    held = player.position_seconds
    wait_for(lambda: player._silent_frames > 3 * player._latency_frames)
    assert player.position_seconds == held
    assert sum(written) < held + 2.1
    player.resume()
    wait_for(lambda: player.position_seconds > held)
    player.stop()
    writer.join(30)
    assert not writer.is_alive()


def test_an_unplugged_speaker_is_an_error_and_not_a_hang(sound, monkeypatch):
    monkeypatch.setattr(playback, "STALL_SECONDS", 0.5)
    with Player(16_000) as player, sound.unplugged(), pytest.raises(AudioError, match="stopped playing"):
        player.play([tone(440, 20, 16_000)[:, None]])
