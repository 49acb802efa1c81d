"""The empty state, which is the action: record, or give a file."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.models import catalogue
from ui import preferences
from ui.transcribe.choices import Choices, MicrophoneChoice, OthersChoice, available_sources
from ui.widgets.controls import Button, Label, Line, Picture
from ui.widgets.layout import STRETCH, captioned, centred, column, frame, header, row
from ui.widgets.notice import Banner
from ui.widgets.painting import after_painting

WIDTH = 436


class StartPage(QWidget):
    def __init__(self, record: Callable[[], object], ask_for_files: Callable[[], object]) -> None:
        super().__init__()
        self.choices = Choices()
        self.microphone = MicrophoneChoice()
        self.others = OthersChoice(self.microphone.width())
        self.others.currentIndexChanged.connect(self._describe)
        self.trouble = Banner()
        self.record = Button("Record", record, "microphone", "large", "Ctrl+R")
        self.open = Button("Choose a file…", ask_for_files, keys="Ctrl+O")
        self._download = Line(kind="caption")
        self._download.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        preferences.announcer.settings_changed.connect(self.microphone.refresh)
        self.choices.changed.connect(self._note_download)

        self._headline, self._promise = headline, promise = Label(kind="headline"), Label(kind="secondary")
        self._describe()
        for label in (headline, promise):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        invitation = Label("Drop audio or video here", "secondary")
        drop = frame(
            row(Picture("file", 26), invitation, STRETCH, self.open, gap=10, margins=(20, 24, 20, 24)), "drop"
        )
        body = column(
            row(STRETCH, self.record, STRETCH),
            14,
            headline,
            promise,
            26,
            row(captioned(self.choices.language), STRETCH, captioned(self.microphone), gap=0),
            4,
            row(captioned(self.choices.speakers), STRETCH, captioned(self.others), gap=0),
            18,
            drop,
        )
        top = header(
            self.choices.vocabulary,
            self.choices.translate,
            self._download,
            6,
            self.choices.model,
            grow=self._download,
        )
        self.setLayout(
            column(top, centred(self.trouble), STRETCH, centred(frame(body), WIDTH), 20, STRETCH, gap=0)
        )

    def showEvent(self, event: QShowEvent) -> None:
        self.choices.refresh()
        # Both are slow the first time, so they wait until the page is drawn.
        after_painting(self, self._list_sources)
        after_painting(self, self._note_download)

    def _list_sources(self) -> None:
        found = available_sources()
        self.microphone.list_sources(found)
        self.others.list_sources(found)

    def _describe(self) -> None:
        is_call = self.choices.speakers.for_calls = bool(self.others.value)
        self.choices.speakers.refresh()
        self._headline.setText("Press to record a call" if is_call else "Press to record")
        self._promise.setText(
            "Both sides become text, and never leave this computer."
            if is_call
            else "Your voice becomes text, and never leaves this computer."
        )

    def _note_download(self) -> None:
        from app.models.choosing import megabytes_to_fetch

        self._download.clear()
        recognition = self.choices.recognition
        if model := catalogue.find(recognition.model or ""):
            size = megabytes_to_fetch(model)
            if recognition.automatic:
                self._download.setText(model.title + f": {size:,} MB to download" * bool(size))
            else:
                self._download.setText(f"{size:,} MB download" if size else model.summary)
