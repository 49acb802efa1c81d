"""A recording in progress: the dot, the clock, the meter and Stop."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app.capture import Recorder
from app.transcript import clock
from ui import theme
from ui.widgets.controls import Button, Label
from ui.widgets.layout import STRETCH, column, header, row
from ui.widgets.waveform import BAR_PITCH, draw_bars, steady_digits

METER_BARS = 88
METER_FLOOR_DECIBELS = -50
SILENT_SECONDS = 3.0  # A real microphone is never perfectly silent; a muted or forbidden one is.


class Dot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.lit = False
        self.setFixedSize(10, 10)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("alert" if self.lit else "faint"))
            painter.drawEllipse(self.rect())


class Meter(QWidget):
    """The last few seconds of level, newest on the right."""

    def __init__(self) -> None:
        super().__init__()
        self.heights = [0.0] * METER_BARS
        self.setAccessibleName("Microphone level")
        self.setFixedSize(METER_BARS * BAR_PITCH, 72)

    def show_peaks(self, peaks: list[float]) -> None:
        decibels = 20 * np.log10(np.maximum(([0.0] * METER_BARS + peaks)[-METER_BARS:], 1e-6))
        self.heights = (np.clip(1 - decibels / METER_FLOOR_DECIBELS, 0, 1) ** 2).tolist()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_bars(painter, QRectF(self.rect()), self.heights, METER_BARS)


class RecordingPage(QWidget):
    interrupted = Signal()  # The recorder ended by itself.

    def __init__(self, stop: Callable[[], object]) -> None:
        super().__init__()
        self._recorder: Recorder | None = None
        self._heard_anything = False
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._tick)
        self.dot, self.meter = Dot(), Meter()
        self.status, self.clock, self.hint = Label(), Label(kind="clock"), Label(kind="secondary")
        steady_digits(self.clock)
        self.stop = Button("Stop and transcribe", stop, "stop", "large", "Ctrl+R")
        lines = [(self.dot, self.status), (self.clock,), (self.meter,), (self.stop,), (self.hint,)]
        body = column(*(row(STRETCH, *line, STRETCH) for line in lines), gap=22)
        self.setLayout(column(header(), STRETCH, body, 50, STRETCH))

    def watch(self, recorder: Recorder | None) -> None:
        self._recorder, self._heard_anything = recorder, False
        if recorder:
            self._timer.start()
            self._tick()
        else:
            self._timer.stop()

    def _tick(self) -> None:
        if (recorder := self._recorder) is None:
            return
        if recorder.trouble:
            self.interrupted.emit()
            return
        self._heard_anything |= recorder.level > 0
        self.dot.lit = recorder.seconds > 0
        self.dot.update()
        self.status.setText("Recording" if self.dot.lit else "Waiting for the microphone")
        self.clock.setText(clock(recorder.seconds))
        self.meter.show_peaks(list(recorder.peaks))
        self.hint.setText(
            "Only silence so far. Is the microphone muted, or is Sayso not allowed to use it?"
            if recorder.seconds > SILENT_SECONDS and not self._heard_anything
            else "Saved as you speak. Stop to read the text."
        )
