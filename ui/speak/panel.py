"""The composer, and the player for what it has spoken."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QTimer
from PySide6.QtWidgets import QMenu, QPlainTextEdit

from app.library import Library
from engine.errors import Cancelled, InputError, SaysoError
from ui import preferences
from ui.jobs import Errand, Jobs
from ui.panel import Panel
from ui.speak.choices import Choices
from ui.speak.utterance import Utterance
from ui.transport import Transport
from ui.widgets import dialogs
from ui.widgets.controls import Button, Label
from ui.widgets.layout import STRETCH, centred, column, frame, header, row
from ui.widgets.notice import Banner, Remedy
from ui.widgets.progress import TaskProgress
from ui.widgets.waveform import PlayerBar


class Composer(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(placeholderText="Type or paste what you would like to hear.", tabChangesFocus=True)
        self.setAccessibleName("Text to speak")
        self.document().setDocumentMargin(18)
        self.setPlainText(preferences.recall("speak/draft"))
        self._keeping = QTimer(self, interval=1000, singleShot=True)
        self._keeping.timeout.connect(self.keep_draft)
        self.textChanged.connect(self._keeping.start)

    def keep_draft(self) -> None:
        preferences.remember("speak/draft", self.toPlainText())

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """A dropped file is for the window, which would otherwise get only its address as text."""
        return not any(url.isLocalFile() for url in source.urls()) and super().canInsertFromMimeData(source)


class SpeakPanel(Panel):
    title = "Speak"
    icon = "speak"

    def __init__(self, jobs: Jobs, library: Library) -> None:
        super().__init__(jobs, library)
        self.utterances: list[Utterance] = []
        self.loaded: Utterance | None = None  # In the player.
        self.trouble, self.remark, self.progress = Banner(), Banner(trouble=False), TaskProgress()
        self.composer = Composer()
        self.speak_button = Button("Speak", self.speak, "speak", "filled", "Ctrl+Return")
        self.choices = Choices(jobs, self.speak_button)
        self.choices.tag_chosen.connect(self.composer.insertPlainText)
        self.save_button = Button("Save", icon="save", keys="Ctrl+S")
        self.save_button.setMenu(QMenu(self.save_button))
        self.save_button.menu().aboutToShow.connect(self._list_formats)
        self.transport = Transport(self)
        self.transport.failed.connect(
            lambda error: self.trouble.say(error, Remedy("Try again", self.transport.play))
        )
        self.player = PlayerBar(self.transport, self.save_button)
        self.setFocusProxy(self.composer)

        self._speak_command = self.command("Speak the Text", "Ctrl+Return", self.speak)
        self._stop_command = self.command("Stop", "Ctrl+.", self.stop)
        self._play_command = self.command("Play or Pause", "Ctrl+P", self.transport.toggle)
        self._save_command = self.command("Save the Speech…", "Ctrl+S", self.save_button.showMenu)

        controls = row(self.choices, margins=(18, 6, 18, 16))
        card = frame(column(self.composer, frame(controls, "footer"), gap=0, grow=self.composer), "card")
        body = centred(
            frame(column(self.trouble, self.remark, card, self.progress, margins=(0, 4, 0, 28), grow=card))
        )
        self.setLayout(column(header(Label("Speak", "title"), STRETCH), body, self.player, gap=0, grow=body))
        self.composer.textChanged.connect(self._refresh_speak)
        self.choices.changed.connect(self._refresh_speak)
        self._refresh()

    def enter(self) -> None:
        self.composer.setFocus()

    def speak(self) -> None:
        self.stop()
        self.trouble.hide()
        self.remark.hide()
        utterance = Utterance(self.jobs, self.composer.toPlainText(), self.choices.choice)
        utterance.began.connect(self._play_newest)
        utterance.grew.connect(self._draw)
        utterance.remarked.connect(self.remark.say)
        utterance.ended.connect(self._end)
        self.utterances.append(utterance)
        self.progress.follow(utterance.task)
        self._refresh()

    def stop(self) -> None:
        self.transport.pause()
        if self.utterances:
            self.utterances[-1].task.cancel()

    def save_as(self, format: str) -> None:
        from app import audio_output

        loaded = self.loaded
        if loaded and (path := dialogs.ask_to_save(self, "Save the speech", "Speech", format)):
            errand = Errand(self)
            errand.ended.connect(partial(self._saved, path, format, loaded.whole))
            errand.start(lambda: audio_output.save(loaded.take.sounds(), path, overwrite=True))

    def shut_down(self) -> None:
        self.stop()
        self.choices.shut_down()
        self.composer.keep_draft()

    def _play_newest(self) -> None:
        self._load(self.utterances[-1])

    def _load(self, utterance: Utterance) -> None:
        self.loaded = utterance
        self.transport.load(utterance.take.sounds)
        self.transport.play()
        self._refresh()

    def _end(self, error: SaysoError | None) -> None:
        if isinstance(error, InputError):
            self.trouble.say(error, Remedy("Edit the text", self.composer.setFocus))
        elif error and not isinstance(error, Cancelled):
            self.trouble.say(error, Remedy("Try again", self.speak))
        self._refresh()

    def _saved(self, path: Path, format: str, whole: bool, error: SaysoError | None) -> None:
        if error:
            self.trouble.say(error, Remedy("Save elsewhere…", partial(self.save_as, format)))
        else:
            self.remark.say(f"Saved as {path}" + ("" if whole else ", though it is unfinished."))

    def _list_formats(self) -> None:
        from app import audio_output

        menu = self.save_button.menu()
        for format in audio_output.FORMATS if menu.isEmpty() else ():
            menu.addAction(f"{format.upper()}…", partial(self.save_as, format))

    def _draw(self) -> None:
        if self.loaded:
            take = self.loaded.take
            self.player.set_sound(take.seconds, take.outline.peaks, 1.0 if take.complete else take.progress)

    def _refresh_speak(self) -> None:
        for control in (self.speak_button, self._speak_command):
            control.setEnabled(self.choices.ready and not self.composer.document().isEmpty())

    def _refresh(self) -> None:
        self._refresh_speak()
        self._draw()
        self.player.setVisible(self.loaded is not None)
        self._play_command.setEnabled(self.loaded is not None)
        self._stop_command.setEnabled(bool(self.utterances))
        for control in (self.save_button, self._save_command):
            control.setEnabled(bool(self.loaded and self.loaded.take.complete))
