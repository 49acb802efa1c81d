import numpy as np
import psutil
import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from app import capture
from app.events import Heard
from app.transcript import Segment
from app.worker.job import Restarted
from engine.recogniser import Word
from tests.support.data import joined, utterances
from tests.support.sound import RATE, loud_part, pitch, tone
from tests.support.window import click, drop, open_recent, recent, word_error
from ui.transcribe.document import Document


def sentence(start, *words):
    return Segment(tuple(Word(start + n, start + n + 1, word) for n, word in enumerate(words)))


@pytest.mark.weights
def test_a_dropped_file_is_read_copied_and_exported_though_the_engine_is_killed(
    window, until, tmp_path, saves_to
):
    audio, reference = joined(utterances("en/train-clean")[:7])
    soundfile.write(path := tmp_path / "talk.flac", audio, 16_000)
    page, events = window.front.transcript_page, []

    def kill_at_first_text(event):
        events.append(event)
        if isinstance(event, Heard) and sum(isinstance(each, Heard) for each in events) == 1:
            assert page.document.toPlainText() and page.progress.isVisible()
            psutil.Process(window.jobs.worker.pid).kill()

    assert drop(window, path).dropAction() == Qt.DropAction.CopyAction
    page.transcription.task.reported.connect(kill_at_first_text)
    until(lambda: not page.transcription.running)
    assert events.count(Restarted()) == 1
    assert word_error(reference, page.document.toPlainText()) < 0.2
    assert page.details.text() == "1:17 · English"

    click(page.copy)
    assert QGuiApplication.clipboard().text().split() == page.document.toPlainText().split()
    saves_to(exported := tmp_path / "talk.txt")
    page.export.menu().actions()[0].trigger()
    assert exported.read_text().split() == page.document.toPlainText().split()

    text = page.document.toPlainText()
    click(page.again)
    click(page.start)
    click(page.progress.cancel)
    assert (page.document.toPlainText(), page.transcription.state) == (text, "")


@pytest.mark.weights
def test_speech_into_the_microphone_becomes_text(window, until, sound):
    said = min(utterances("en/train-clean"), key=lambda each: abs(len(each.text) - 100))
    panel = window.front
    click(panel.start_page.record)
    speaking = sound.say(said.audio, 16_000)
    assert window.jobs.worker.pid is None  # No model is waited for.
    until(lambda: panel.recording_page.dot.lit and max(panel.recording_page.meter.heights) > 0.2)
    until(lambda: speaking.poll() is not None and panel.recorder.level == 0)
    click(panel.recording_page.stop)
    until(lambda: not panel.transcript_page.transcription.running)
    assert word_error(said.text, panel.transcript_page.document.toPlainText()) < 0.3


def test_the_dot_lights_only_once_samples_arrive(window, until, monkeypatch):
    arrived, receive = [], capture.Recorder._receive
    monkeypatch.setattr(capture.Recorder, "_receive", lambda _, block, *rest: arrived.append(block.copy()))
    monkeypatch.setattr(capture, "STALL_SECONDS", 600)
    panel = window.front
    click(panel.start_page.record)
    until(lambda: len(arrived) > 5)
    assert not panel.recording_page.dot.lit
    receive(panel.recorder, arrived[0])
    until(lambda: panel.recording_page.dot.lit)


def test_a_recording_cut_short_by_quitting_is_there_after_a_relaunch(open_window, until):
    first = open_window()
    click(first.front.start_page.record)
    until(lambda: first.front.recorder.seconds > 1)
    first.close()
    second = open_window()
    assert recent(second) == [(capture.recordings()[0].stem, "Just now · Not transcribed")]
    open_recent(second, 0)
    page = second.front.transcript_page
    assert page.start.isVisible() and page.transcription.seconds > 1


def test_no_microphone_is_said_in_place_and_the_button_mends_it(window, until, sound):
    page = window.front.start_page
    with sound.unplugged():
        click(page.record)
    assert "No microphone" in page.trouble.words.text()
    click(page.trouble.button)
    until(lambda: window.front.recording_page.dot.lit)


def test_unplugging_warns_and_keeps_the_take(window, until, sound):
    panel = window.front
    click(panel.start_page.record)
    until(lambda: panel.recording_page.dot.lit)
    with sound.unplugged():
        until(panel.transcript_page.trouble.isVisible)
    assert "is kept" in panel.transcript_page.trouble.words.text()
    assert panel.transcript_page.transcription.path == capture.recordings()[0]
    click(panel.transcript_page.trouble.button)
    until(lambda: panel.recorder.seconds)


def test_each_bad_file_is_named_as_plain_text(window, until, tmp_path):
    (marked := tmp_path / "<h1>a&amp;b.mp3").write_text("Not audio")
    (empty := tmp_path / "empty.wav").touch()
    drop(window, marked, empty)
    until(lambda: [detail for _, detail in recent(window)] == ["Just now · Failed"] * 2)
    page = window.front.transcript_page
    assert page.trouble.words.text().startswith("“<h1>a&amp;b.mp3” is ")
    assert page.trouble.button.text() == "Open another file…"
    open_recent(window, 0)
    assert page.trouble.words.text().startswith("“empty.wav” is empty")


def test_a_timestamp_plays_from_there_and_an_unfinished_text_says_so(open_window, until, qtbot, sound):
    capture.recordings_folder().mkdir(parents=True)
    beeps = np.concatenate([tone(300, 4, 16_000), tone(900, 2, 16_000)])
    soundfile.write(capture.recordings_folder() / "beeps.wav", beeps, 16_000)
    window = open_window()
    (transcription,) = window.front.transcriptions.values()
    transcription.segments = [sentence(0, " Low."), sentence(4, " High", " notes.")]
    open_recent(window, 0)
    page = window.front.transcript_page
    assert "unfinished" in page.remark.words.text()
    until(lambda: transcription.peaks)
    with sound.listening() as heard:
        area, _ = list(page.document.timestamps())[1]
        qtbot.mouseClick(page.document.viewport(), Qt.MouseButton.LeftButton, pos=area.center())
        assert [each.cursor.selectedText() for each in page.document.extraSelections()] == ["High"]
        until(lambda: not page.transport.playing)
        played = loud_part(heard())
    assert pitch(played, RATE) == pytest.approx(900, abs=5)


def test_the_document_keeps_any_words_as_they_are(application):
    document = Document()
    segments = [sentence(0, " <b>🎉", " a\nb."), sentence(2, "你", "好。")]
    document.show_segments(segments)
    segments.append(sentence(9, " Later."))
    document.show_segments(segments)
    assert document.toPlainText() == "<b>🎉 a b.你好。\nLater."
    document.mark_spoken(3.5)
    assert [each.cursor.selectedText() for each in document.extraSelections()] == ["好。"]


def test_following_yields_to_a_reader_who_scrolls_away(application):
    document = Document()
    document.show()
    document.show_segments([sentence(10 * n, " Word.") for n in range(200)])
    bar = document.verticalScrollBar()
    document.mark_spoken(1000)
    followed = bar.value()
    bar.triggerAction(bar.SliderAction.SliderToMinimum)
    document.mark_spoken(1500)
    assert bar.value() == 0 < followed
    click(document.back)
    assert bar.value() > followed
