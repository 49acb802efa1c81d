import numpy as np
import psutil
import pytest
import soundfile
from PySide6.QtCore import Qt

from app.worker.job import Restarted
from tests.support.sound import RATE
from tests.support.window import click, drop, recent, word_error

SENTENCE = "The little boat came home before the rain began."


@pytest.fixture
def panel(window):
    click(window.sidebar.places[window.panels[1]])
    return window.front


def made(utterance):
    return np.concatenate([sound.samples[:, 0] for sound in utterance.take.sounds()])


@pytest.mark.weights
def test_typed_text_is_heard_from_the_speaker_and_saved(
    window, panel, until, qtbot, sound, tmp_path, saves_to
):
    assert not panel.speak_button.isEnabled()
    qtbot.keyClicks(panel.composer, "***")
    click(panel.speak_button)
    until(panel.trouble.isVisible)
    assert panel.trouble.button.text() == "Edit the text"

    panel.composer.selectAll()
    qtbot.keyClicks(panel.composer, SENTENCE)
    with sound.listening() as heard:
        qtbot.keyClick(panel.composer, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
        until(lambda: panel.loaded and panel.loaded.whole and not panel.transport.playing)
        played = heard()
    assert not panel.trouble.isVisible()
    assert recent(window) == [(SENTENCE, "Just now · Speech")]

    saves_to(saved := tmp_path / "boat.flac")
    panel.save_as("flac")
    until(panel.remark.isVisible)
    samples, rate = soundfile.read(saved)
    np.testing.assert_allclose(samples, made(panel.loaded), atol=1e-4)
    assert np.square(played).sum() / RATE == pytest.approx(np.square(samples).sum() / rate, rel=0.05)

    # On a busy machine the speaker waits for the voice, and those waits would cut words in two.
    soundfile.write(tmp_path / "heard.wav", played[played != 0], RATE)
    drop(window, tmp_path / "heard.wav")
    page = window.front.transcript_page
    until(lambda: not page.transcription.running)
    assert word_error(SENTENCE, page.document.toPlainText()) < 0.25


@pytest.mark.weights
def test_speech_is_the_same_after_the_engine_is_killed_midway(window, panel, until, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 7)
    panel.composer.setPlainText(f"{SENTENCE} " * 3)
    click(panel.speak_button)
    killed, events = panel.utterances[-1], []
    killed.began.connect(lambda: psutil.Process(window.jobs.worker.pid).kill())
    killed.task.reported.connect(events.append)
    until(lambda: not killed.task.running)
    assert sum(isinstance(event, Restarted) for event in events) == 1
    click(panel.speak_button)
    until(lambda: not panel.utterances[-1].task.running)
    np.testing.assert_allclose(made(killed), made(panel.utterances[-1]), atol=1e-4)


def test_the_draft_and_the_choices_outlast_a_relaunch(window, panel, open_window):
    draft = '@Variant(x), "quoted"; <b>\\n 🎉\n\n  [two] '
    panel.composer.setPlainText(draft)
    panel.choices.speed.choose("1.5")
    window.close()
    again = open_window().panels[1]
    assert (again.composer.toPlainText(), again.choices.speed.value) == (draft, "1.5")
