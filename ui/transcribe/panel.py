"""Moves between the panel's pages, and holds its transcriptions."""

import time
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QStackedLayout, QWidget

from app import capture
from engine.errors import AudioError
from ui.jobs import Jobs
from ui.panel import Item, Panel
from ui.transcribe.recording_page import RecordingPage
from ui.transcribe.start_page import StartPage
from ui.transcribe.transcript_page import TranscriptPage
from ui.transcribe.transcription import Transcription
from ui.transport import Transport
from ui.widgets import dialogs
from ui.widgets.notice import Remedy


class TranscribePanel(Panel):
    title = "Transcribe"
    icon = "microphone"

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.recorder: capture.Recorder | None = None
        self.transcriptions: dict[Path, Transcription] = {}
        self.start_page = StartPage(self.toggle_recording, self.ask_for_files)
        self.recording_page = RecordingPage(self.toggle_recording)
        self.recording_page.interrupted.connect(self._stop_recording)
        self.transcript_page = page = TranscriptPage(jobs, self.ask_for_files)
        self._pages = QStackedLayout(self)
        for each in (self.start_page, self.recording_page, page):
            self._pages.addWidget(each)

        self.command("Start or Stop Recording", "Ctrl+R", self.toggle_recording, anywhere=True)
        self.command("Open Audio or Video…", "Ctrl+O", self.ask_for_files, anywhere=True)
        self._play_command = self.command("Play or Pause", "Ctrl+P", page.transport.toggle)
        self._text_commands = [
            self.command("Copy the Transcript", "Ctrl+Shift+C", page.copy_text),
            self.command("Export…", "Ctrl+E", page.export.showMenu),
        ]
        for path in capture.recordings():
            self._add_recording(path)
        self._refresh()

    @property
    def page(self) -> QWidget | None:
        return self._pages.currentWidget()

    def enter(self) -> None:
        self._turn_to(self.recording_page if self.recorder else self.start_page)

    def items(self) -> list[Item]:
        shown = self.transcript_page.transcription if self.page is self.transcript_page else None
        items = [
            Item(each.title, each.when, partial(self.display, each), each.state, each is shown)
            for each in self.transcriptions.values()
        ]
        if self.recorder:
            current = self.page is self.recording_page
            items.append(Item(self.recorder.path.stem, time.time(), self.enter, "Recording now", current))
        return items

    def drop_hint(self, paths: list[Path]) -> str:
        return "Drop to transcribe" if len(paths) == 1 else f"Drop to transcribe {len(paths)} files"

    def open_files(self, paths: list[Path]) -> None:
        opened = [self.transcriptions.get(path) or self._add(Transcription(path)) for path in paths]
        for transcription in opened:
            self._transcribe(transcription)
        if opened:
            self.display(opened[0])

    def ask_for_files(self) -> None:
        self.open_files(dialogs.ask_to_open(self, "Open audio or video"))

    def display(self, transcription: Transcription) -> None:
        self.transcript_page.display(transcription)
        self._turn_to(self.transcript_page)

    def toggle_recording(self) -> None:
        if self.recorder:
            self._stop_recording()
            return
        Transport.pause_all()
        self.start_page.trouble.hide()
        self.start_page.microphone.refresh()
        try:
            self.recorder = capture.Recorder(self.start_page.microphone.value or None)
        except AudioError as error:
            self.start_page.trouble.say(error, Remedy("Try again", self.toggle_recording))
        self.recording_page.watch(self.recorder)
        self.enter()

    def shut_down(self) -> None:
        self.transcript_page.shut_down()
        self.recording_page.watch(None)
        if self.recorder:
            self.recorder.stop()
            self.recorder = None

    def _stop_recording(self) -> None:
        if (recorder := self.recorder) is None:
            return
        self.recorder = None
        self.recording_page.watch(None)
        banner = self.start_page.trouble
        if path := recorder.stop():
            transcription = self._add_recording(path)
            self._transcribe(transcription)
            self.display(transcription)
            banner = self.transcript_page.trouble
        else:
            self.enter()
        if recorder.trouble:
            banner.say(recorder.trouble, Remedy("Record again", self.toggle_recording))

    def _add_recording(self, path: Path) -> Transcription:
        transcription = Transcription(path, path.stat().st_mtime)
        transcription.title = path.stem
        return self._add(transcription)

    def _add(self, transcription: Transcription) -> Transcription:
        self.transcriptions[transcription.path] = transcription
        transcription.changed.connect(self._refresh)
        return transcription

    def _transcribe(self, transcription: Transcription) -> None:
        choices = self.start_page.choices
        choices.refresh()
        transcription.start(self.jobs, choices.model.value, choices.language.value or None)

    def _turn_to(self, page: QWidget) -> None:
        self.wanted.emit()
        if page is not self.transcript_page:
            self.transcript_page.transport.pause()
        self.setFocus()  # Or Qt would pass the focus, with its ring, to the new page's first button.
        self._pages.setCurrentWidget(page)
        if page is self.transcript_page:
            self.transcript_page.document.setFocus()
        self._refresh()

    def _refresh(self) -> None:
        shown = self.transcript_page.transcription if self.page is self.transcript_page else None
        self._play_command.setEnabled(shown is not None)
        for command in self._text_commands:
            command.setEnabled(bool(shown and shown.segments))
        self.items_changed.emit()
