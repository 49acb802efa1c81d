import subprocess
from urllib.parse import quote

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QCloseEvent, QGuiApplication, QWheelEvent
from PySide6.QtWidgets import QLabel, QPushButton

from app.base import settings
from app.diagnostics.installation import login
from app.dictation import history
from app.dictation.desktops import Ability, Action, Chord, Outcome, State
from tests.support.desktop import FakeDesktop
from tests.support.dictation import Speaker
from tests.support.window import click, recent
from ui import preferences
from ui.dictation import history_page, service
from ui.running import Running


@pytest.fixture
def desktop(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setattr("app.dictation.desktops.open_desktop", lambda: fake)
    return (fake := FakeDesktop())


@pytest.fixture
def speaker(monkeypatch):
    monkeypatch.setattr(service, "recognition", speaker := Speaker(monkeypatch))
    return speaker


@pytest.fixture
def panel(desktop, speaker, window):
    click(window.sidebar.places[window.panels[2]])
    return window.front


def dictate(panel, until):
    click(panel.pages.setup.try_button)
    until(lambda: (shown := panel.service.indicator) and shown.isVisible() and shown.words and shown._is_live)
    click(panel.pages.setup.try_button)
    until(lambda: not panel.service.resident.dictation.takes)


def test_dictation_takes_the_best_model_with_the_vocabulary_unless_one_is_picked():
    preferences.remember("transcribe/vocabulary", "say so = Sayso")
    used = service.recognition()
    assert used.automatic and used.model != "auto" and used.replacements == (("say so", "Sayso"),)
    preferences.remember(service.MODEL, "whisper-small")
    assert (service.recognition().model, service.recognition().automatic) == ("whisper-small", False)


def test_turning_on_takes_the_keys_and_a_key_is_chosen_by_pressing_it(panel, desktop, until, qtbot):
    page = panel.pages.setup
    desktop.taken = {Chord.parse("Ctrl+Alt+Space")}
    click(page.switch)
    until(lambda: "Another program has Ctrl+Alt+Space" in page.key_trouble.text())
    qtbot.keyClick(page.keys[Action.DICTATE], Qt.Key.Key_D)
    assert "needed for typing" in panel.pages.trouble.words.text()
    qtbot.keyClick(page.keys[Action.DICTATE], Qt.Key.Key_D, Qt.KeyboardModifier.MetaModifier)
    until(lambda: str(desktop.keys.get(Action.DICTATE)) == "Super+D" and page.key_trouble.isHidden())
    assert preferences.recall(service.STAYS) == "yes" and page.box.hasFocus()
    click(page.switch)
    until(lambda: not desktop.keys)


def test_each_permission_shows_its_reason_and_state_and_can_be_asked_for(desktop, speaker, window, until):
    desktop.states[Ability.TYPING] = State.NOT_ASKED
    click(window.sidebar.places[window.panels[2]])
    permissions = window.front.pages.setup.permissions
    typing = permissions.needs[Ability.TYPING]
    until(lambda: typing.state.text() == "Not asked" and permissions.microphone.state.text() == "Found")
    assert "To paste your words at the cursor." in [label.text() for label in typing.findChildren(QLabel)]
    click(typing.allow)
    until(lambda: typing.state.text() == "Allowed" and typing.allow.isHidden())
    assert all(button.accessibleName() for button in window.findChildren(QPushButton))


def test_the_switches_are_the_settings_and_login_starts_the_resident(panel, sayso_home):
    page = panel.pages.setup
    for tick in (*page.ticks.values(), page.at_login):
        tick.click()
    stored = settings.load()
    assert (stored.fillers, stored.line_commands, stored.terminal_enter) == ("keep", "write", "yes")
    subprocess.run(["desktop-file-validate", entry := login._file("linux")], check=True)
    assert f'"SAYSO_HOME={sayso_home}"' in entry.read_text() and '"dictate"\n' in entry.read_text()
    page.at_login.click()
    assert not entry.exists()


def test_the_page_fills_the_window_and_scrolling_it_changes_no_choice(panel):
    language, place = panel.pages.setup.language, QPointF(5, 5)
    buttons, keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    turn = QWheelEvent(
        place, place, QPoint(), QPoint(0, -120), buttons, keys, Qt.ScrollPhase.NoScrollPhase, False
    )
    QGuiApplication.sendEvent(language, turn)
    QGuiApplication.processEvents()
    assert language.value == "" and panel.pages.size() == panel.parentWidget().size()


def test_the_indicator_shows_the_words_and_then_any_trouble(panel, desktop, speaker, until):
    speaker.says, desktop.outcome = "<b>Bold</b> words.", Outcome.ON_CLIPBOARD
    dictate(panel, until)
    indicator = panel.service.indicator
    until(lambda: indicator.message and not indicator._frames.isActive())
    assert "on the clipboard" in indicator.message.text and "clipboard" in panel.pages.trouble.words.text()
    assert indicator.windowFlags() & Qt.WindowType.WindowDoesNotAcceptFocus


def test_the_history_pastes_copies_recognises_again_and_erases(window, panel, desktop, speaker, until):
    for speaker.says in ("First one.", "Second one."):
        dictate(panel, until)
    page = panel.pages.history
    click(panel.pages.tabs[page])
    until(lambda: page.rows.count() == 2)
    assert recent(window) == []
    page.search.setText("FIRST")
    click(page.copy)
    assert QGuiApplication.clipboard().text() == "First one."
    speaker.says = "First, better."
    click(page.again)
    until(lambda: page.text.toPlainText() == "First, better.")
    page._countdown.setInterval(0)
    click(page.paste)
    until(lambda: desktop.typed[2:] == ["First, better. "])
    click(page.erase)
    click(page.remark.button)
    until(lambda: page.rows.count() == 0)
    page.keeping.choose("never")
    assert "erases 1 dictation" in page.remark.words.text() and len(history.entries()) == 1
    click(page.remark.button)
    until(lambda: not list(history.folder().iterdir()) and page.keeping.currentText() == "Not at all")
    assert history_page.KEEPING.keys() == history.KEPT_DAYS.keys() == set(settings.choices("dictations_kept"))


class FrameButton(QCloseEvent):
    def spontaneous(self):
        return True


def test_closing_the_window_leaves_a_resident_running_but_never_hides_a_recording(window, panel, until):
    running = Running(window.jobs, lambda: window)
    running.open()
    running.start(stays=True)
    until(lambda: running.service.resident)
    window.panels[0].toggle_recording()
    assert running.eventFilter(window, FrameButton()) and window.isVisible()
    window.panels[0].toggle_recording()
    assert running.eventFilter(window, FrameButton()) and window.isHidden()
    assert running._tray.isVisible() and running.service.resident
    next(each for each in running._tray.contextMenu().actions() if each.text() == "Past Dictations").trigger()
    assert window.isVisible() and panel.pages.history.isVisible()
    window.removeEventFilter(running)


def test_dictation_keeps_to_the_channel_that_was_chosen_for_the_microphone(panel, until):
    def channel_in_use():
        click(panel.pages.setup.try_button)
        until(lambda: panel.service.resident and panel.service.resident.dictation.is_listening)
        intake = panel.service.resident.dictation.takes[-1].recorder.intakes[0]
        panel.service.resident.carry_out("cancel")
        until(lambda: not panel.service.resident.dictation.takes)
        return intake

    intake = channel_in_use()
    assert intake.channel is None
    preferences.remember(f"channels/{quote(intake.source.name, safe='')}", "1")
    assert channel_in_use().channel == 1
