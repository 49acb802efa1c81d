"""Opens the window, prints the modules that are loaded as it is first drawn, and ends once NumPy is."""

import os
import sys

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication

import app.cli

run = QApplication.exec


class Watcher(QObject):
    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint:
            self.parent().removeEventFilter(self)
            print(*sys.modules, flush=True)
            timer = QTimer(self, interval=20)
            timer.timeout.connect(lambda: "numpy" in sys.modules and os._exit(0))
            timer.start()
        return False


def watched(application):
    application.installEventFilter(Watcher(application))
    return run()


QApplication.exec = watched
sys.exit(app.cli.main([]))
