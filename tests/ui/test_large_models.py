"""The large recognisers in the real window, on tiny random checkpoints."""

import pytest

from app.cli import main
from tests.support import fun_asr, voxtral
from tests.support.data import utterances
from tests.support.window import drop


@pytest.mark.parametrize("family", [voxtral, fun_asr], ids=["voxtral", "fun-asr"])
def test_the_window_writes_what_the_command_writes(family, window, until, monkeypatch, capsys):
    folder, speech = family.tiny_folder(), utterances("en/test-clean")[0].path
    assert main(["transcribe", str(speech), "--model", str(folder), "--threads", "1"]) == 0
    expected = "".join(capsys.readouterr().out.split())
    assert expected

    monkeypatch.setattr("ui.widgets.dialogs.ask_for_folder", lambda *_: folder)
    window.front.start_page.choices.model.choose("?")
    drop(window, speech)
    until(lambda: not window.front.queue.tasks)
    assert "".join(window.front.transcript_page.document.toPlainText().split()) == expected
