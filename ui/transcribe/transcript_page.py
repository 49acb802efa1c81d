"""One transcription: its text, what can be done with it, and its player."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu, QWidget

from app import catalogue, export
from app.transcript import clock
from engine.errors import AudioError, SaysoError
from ui.jobs import Jobs
from ui.transcribe.choices import Choices
from ui.transcribe.document import Document
from ui.transcribe.transcription import Transcription
from ui.transport import Transport
from ui.widgets import dialogs
from ui.widgets.controls import Button, Line
from ui.widgets.layout import STRETCH, captioned, centred, column, frame, header, row
from ui.widgets.notice import Banner, Remedy
from ui.widgets.progress import TaskProgress
from ui.widgets.waveform import PlayerBar

FORMAT_NAMES = {
    "txt": "Plain text",
    "srt": "SRT subtitles",
    "vtt": "WebVTT subtitles",
    "json": "JSON with word times",
}


class TranscriptPage(QWidget):
    def __init__(self, jobs: Jobs, ask_for_files: Callable[[], object]) -> None:
        super().__init__()
        self._jobs = jobs
        self._open_another = Remedy("Open another file…", ask_for_files)
        self.transcription: Transcription | None = None
        self._told: tuple[SaysoError | None, str] = (None, "")  # So that a dismissed banner stays dismissed.
        self._offering = False

        self.title, self.details = Line(kind="title"), Line(kind="caption")
        self.again = Button("Transcribe again", self._toggle_offer, "again", "quiet")
        self.copy = Button("Copy", self.copy_text, "copy", "quiet", "Ctrl+Shift+C")
        self.export = Button("Export", icon="save", keys="Ctrl+E")
        self.export.setMenu(QMenu(self.export))
        for format in export.FORMATS:
            name = FORMAT_NAMES.get(format, format.upper())
            self.export.menu().addAction(f"{name}…", partial(self.export_as, format))

        self.trouble, self.remark, self.progress = Banner(), Banner(trouble=False), TaskProgress()
        self.choices = Choices()
        self.start = Button("Transcribe", self.transcribe, kind="filled")
        pickers = (captioned(self.choices.language), captioned(self.choices.model))
        self._offer = frame(
            row(*pickers, STRETCH, column(19, self.start, gap=0), gap=12, margins=(16, 14, 16, 16)), "card"
        )

        self.transport = Transport(self)
        self.document = Document()
        self.player = PlayerBar(self.transport)
        self.document.play_from.connect(self.transport.play)
        self.document.play_toggled.connect(self.transport.toggle)
        self.transport.changed.connect(self._mark_spoken)
        self.transport.failed.connect(
            lambda error: self.trouble.say(error, Remedy("Try again", self.transport.play))
        )

        names = column(STRETCH, self.title, self.details, STRETCH, gap=1)
        above = frame(column(self.trouble, self.remark, self.progress, self._offer, margins=(0, 14, 0, 0)))
        top = header(names, self.again, self.copy, self.export, grow=names, ruled=True)
        self.setLayout(column(top, centred(above), self.document, self.player, gap=0, grow=self.document))

    def display(self, transcription: Transcription) -> None:
        from app import replay

        if transcription is self.transcription:
            return
        if self.transcription:
            self.transcription.changed.disconnect(self._refresh)
            self.transcription.stop_outline()
        self.transcription = transcription
        transcription.changed.connect(self._refresh)
        self.transport.load(partial(replay.sounds, transcription.path))
        transcription.measure()
        self._told, self._offering = (None, ""), False
        self.trouble.hide()
        self.remark.hide()
        self.choices.refresh()
        self._refresh()

    def transcribe(self) -> None:
        if self.transcription:
            self._offering = False
            self.document.setFocus()
            self.transcription.start(
                self._jobs, self.choices.model.value, self.choices.language.value or None
            )

    def copy_text(self) -> None:
        QGuiApplication.clipboard().setText(self.document.toPlainText().replace("\n", "\n\n"))
        self.copy.set_face("Copied", "check")
        QTimer.singleShot(1500, self, lambda: self.copy.set_face("Copy", "copy"))

    def export_as(self, format: str) -> None:
        if not (shown := self.transcription):
            return
        if path := dialogs.ask_to_save(self, "Export the transcript", shown.path.stem, format):
            try:
                if path.exists() and shown.path.exists() and path.samefile(shown.path):
                    raise SaysoError(f"{path.name} is the audio itself; choose another name.")
                export.save(shown.transcript, path, export.format_of(path) or format, True, shown.path)
            except SaysoError as error:
                self.trouble.say(error, Remedy("Export elsewhere…", partial(self.export_as, format)))
            else:
                self.remark.say(f"Saved as {path}" + ("" if shown.finished else ", though it is unfinished."))

    def shut_down(self) -> None:
        self.transport.pause()
        if self.transcription:
            self.transcription.changed.disconnect(self._refresh)
            self.transcription.stop_outline()
            self.transcription = None

    def _toggle_offer(self) -> None:
        self._offering = not self._offering
        self._refresh()

    def _mark_spoken(self) -> None:
        self.document.mark_spoken(self.transport.position_seconds if self.transport.playing else None)

    def _refresh(self) -> None:
        if not (shown := self.transcription):
            return
        language = shown.finished.language if shown.finished else None
        details = (
            shown.seconds and clock(shown.seconds),
            language and catalogue.language_name(language),
            shown.state,
        )
        self.title.setText(shown.title)
        self.details.setText(" · ".join(detail for detail in details if detail))
        self.document.show_segments(shown.segments)
        self.progress.follow(shown.task)
        self.player.set_sound(shown.seconds or 0.0, shown.peaks)
        if shown.seconds and not shown.running:  # Until then, the engine needs every core.
            shown.start_outline()
        unreadable = isinstance(shown.trouble, AudioError) and not shown.seconds
        self.player.setVisible(not unreadable)
        self.copy.setEnabled(bool(shown.segments))
        self.export.setEnabled(bool(shown.segments))
        self.again.setEnabled(bool(shown.finished) and not shown.running)
        self._offer.setVisible(
            not shown.running and not unreadable and (self._offering or not shown.finished)
        )
        self._tell(shown, self._open_another if unreadable else Remedy("Try again", self.transcribe))

    def _tell(self, shown: Transcription, remedy: Remedy) -> None:
        remarks = list(shown.remarks)
        if shown.segments and not shown.finished and not shown.running:
            remarks.insert(0, f"This transcript is unfinished: it stops at {clock(shown.segments[-1].end)}.")
        remark = "\n".join(remarks)
        if shown.trouble is not self._told[0]:
            self.trouble.hide()
            if shown.trouble:
                self.trouble.say(shown.trouble, remedy)
        if remark != self._told[1]:
            self.remark.hide()
            if remark:
                self.remark.say(remark)
        self._told = (shown.trouble, remark)
