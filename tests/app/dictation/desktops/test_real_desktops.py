"""What holds on both X11 and sway, with real programs."""

import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from app.dictation.desktops import Delivery, Outcome, boards, open_desktop, pasting
from tests.support.desktops import sway_session, x11_session
from tests.support.desktops.texts import dictations
from tests.support.sound import wait_for

LANDED = Delivery(Outcome.LANDED)


@pytest.fixture(scope="module", params=[x11_session, sway_session], ids=["x11", "sway"])
def session(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("desktop")) as session:
        yield session


@pytest.fixture(scope="module")
def the_editor(session):
    return session.editor()


@pytest.fixture
def editor(session, the_editor):
    session.focus(the_editor)
    session.press("ctrl+a")
    session.press("Delete")
    the_editor.wait_for("")
    return the_editor


@pytest.fixture
def terminal(session):
    yield (terminal := session.terminal())
    terminal.close()


@pytest.fixture
def desktop(session, connect):
    return connect(session.environment)


def settle(desktop):
    """Wait until the last delivery has put the clipboard back, which the next one does first."""
    desktop.deliver("")


def test_200_dictations_arrive_exactly_and_leave_nothing_behind(session, desktop, editor, terminal):
    session.copy(b"mine")
    session.copy(b"selected", board="primary")
    texts, me = dictations(200), psutil.Process()
    for program, some in ((terminal, texts[:100]), (editor, texts[100:])):
        session.focus(program)
        assert desktop.deliver(some[0]) == LANDED
        held = me.num_fds(), threading.active_count()
        assert [desktop.deliver(text) for text in some[1:]] == [LANDED] * 99
        program.wait_for("".join(some))
        wait_for(lambda held=held: me.num_fds() <= held[0] and threading.active_count() <= held[1])
    settle(desktop)
    assert (session.copied(), session.copied(board="primary")) == (b"mine", b"selected")


def test_a_long_text_arrives_whole(desktop, editor, terminal, session):
    text = "".join(dictations(7000))
    assert len(text.encode()) > 300_000  # More than an X11 request, or a pipe, holds.
    assert desktop.deliver(text) == LANDED
    terminal.wait_for(text)
    session.focus(editor)
    lines = text.replace(". ", ".\n")
    assert desktop.deliver(lines) == LANDED
    editor.wait_for(lines)


def test_no_enter_or_control_key_reaches_a_terminal_unless_asked_for(desktop, terminal):
    assert desktop.focus().terminal
    desktop.deliver("one\ntwo\r\n\nthree\rfour\tfive\x1b[201~\x03\x04\u2028")
    terminal.wait_for(received := "one two three four five[201~ ")
    desktop.deliver("go\n", enter=True)
    terminal.wait_for(received + "go\r")


def test_an_editor_gets_its_paragraphs_in_place_of_its_selection(session, desktop, editor):
    desktop.deliver("Old")
    editor.wait_for("Old")
    session.press("ctrl+a")
    wait_for(lambda: desktop.selection() == "Old")
    assert desktop.deliver("One.\n\nTwo.") == LANDED
    editor.wait_for("One.\n\nTwo.")


def test_every_format_of_the_clipboard_is_put_back(session, desktop, editor):
    session.press("F2")
    wait_for(lambda: "image/png" in session.formats())
    kinds = ("image/png", "image/bmp", "text/html", "UTF8_STRING")
    before = session.formats(), [session.copied(kind) for kind in kinds]
    assert desktop.deliver("words") == LANDED
    editor.wait_for("words")
    settle(desktop)
    assert (session.formats(), [session.copied(kind) for kind in kinds]) == before


def test_a_large_picture_is_put_back(session, desktop, editor):
    session.copy(picture := random.Random(1).randbytes(3_000_000), "image/png")
    desktop.deliver("words")
    editor.wait_for("words")
    settle(desktop)
    assert session.formats() == {"image/png"} and session.copied("image/png") == picture


def test_an_empty_clipboard_is_empty_again(session, desktop, editor):
    session.copy(b"gone").kill()
    wait_for(lambda: not session.formats())
    desktop.deliver("words")
    editor.wait_for("words")
    settle(desktop)
    assert not session.formats()


def test_a_slow_program_gets_the_text_and_not_the_old_clipboard(session, desktop, editor):
    session.copy(b"old")
    editor.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        try:
            delivered = pool.submit(desktop.deliver, "new")
            wait_for(lambda: "x-kde-passwordManagerHint" in session.formats())
            for _ in range(10):
                assert "x-kde-passwordManagerHint" in session.formats() and not delivered.done()
        finally:
            editor.process.send_signal(signal.SIGCONT)
    assert delivered.result() == LANDED
    editor.wait_for("new")
    wait_for(lambda: session.copied() == b"old")


def test_text_that_is_not_taken_stays_on_the_clipboard_and_is_not_called_typed(
    session, desktop, editor, monkeypatch
):
    monkeypatch.setattr(pasting, "PASTE_SECONDS", 0.2)
    session.copy(b"old")
    editor.process.send_signal(signal.SIGSTOP)
    try:
        delivery = desktop.deliver("né")
        settle(desktop)
    finally:
        editor.process.send_signal(signal.SIGCONT)
    assert delivery.outcome is Outcome.ON_CLIPBOARD and "on the clipboard" in delivery.message
    editor.wait_for("né")
    assert session.copied().decode() == "né"


def test_what_is_copied_meanwhile_is_not_overwritten(session, desktop, editor, monkeypatch):
    restore = pasting.Paster.restore
    monkeypatch.setattr(pasting.Paster, "restore", lambda paster: None)
    session.copy(b"old")
    desktop.deliver("words")
    editor.wait_for("words")
    session.copy(b"newer")
    restore(desktop._paster)
    assert session.copied() == b"newer"


def test_what_is_copied_while_the_user_talks_is_what_is_put_back(session, desktop, editor):
    session.copy(b"old")
    desktop.prepare()
    desktop.selection()
    session.copy(b"newer")
    desktop.deliver("words")
    settle(desktop)
    assert session.copied() == b"newer"


def test_a_hung_owner_of_the_clipboard_does_not_stop_the_text(session, desktop, editor, monkeypatch):
    monkeypatch.setattr(boards, "ANSWER_SECONDS", 2)
    (owner := session.copy(b"old")).send_signal(signal.SIGSTOP)
    delivery = desktop.deliver("words")
    owner.kill()
    editor.wait_for("words")
    assert delivery.outcome is Outcome.LANDED and "could be put back" in delivery.message


def test_the_clipboard_outlives_sayso_until_the_next_copy(session, editor):
    def keepers():
        found = (each for each in psutil.process_iter(["cmdline"]) if "keep()" in str(each.info["cmdline"]))
        return [each for each in found if each.environ().get("KEEPER_OF") == str(session.folder)]

    session.copy("miné".encode())
    desktop = open_desktop({**session.environment, "KEEPER_OF": str(session.folder)})
    desktop.deliver("words")
    desktop.close()
    assert session.copied().decode() == "miné" and len(keepers()) == 1
    session.copy(b"next")
    wait_for(lambda: not keepers())


def test_windows_are_told_apart(session, desktop, editor, terminal):
    first = desktop.focus()
    session.focus(editor)
    assert desktop.focus() != first and not desktop.focus().terminal
    session.focus(terminal)
    assert desktop.focus() == first


def test_the_selection_is_read_without_touching_the_clipboard(session, desktop):
    desktop.copy("copied ü")
    owner = session.copy("Привет, 世界".encode(), board="primary")
    assert desktop.selection() == "Привет, 世界" and session.copied().decode() == "copied ü"
    owner.kill()
    wait_for(lambda: desktop.selection() == "")


def test_an_owner_that_ends_while_it_is_asked_leaves_an_empty_selection(session, desktop, monkeypatch):
    monkeypatch.setattr(boards, "ANSWER_SECONDS", 10)
    (owner := session.copy(b"old", board="primary")).send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(desktop.selection)
        with pytest.raises(TimeoutError):
            asked.result(0.3)
        owner.kill()
        assert asked.result() == ""
