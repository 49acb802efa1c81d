"""What a user does to the window, and how to judge what comes of it."""

import re

import jiwer
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication


def click(button):
    assert button.isVisible() and button.isEnabled()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(
            QPointF(500, 300), actions, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
        )
        QApplication.sendEvent(window, event)
    return event


def recent(window):
    """The sidebar's list, as (name, detail)."""
    entries = map(window.sidebar.recent.item, range(window.sidebar.recent.count()))
    return [(entry.text(), entry.data(Qt.ItemDataRole.AccessibleDescriptionRole)) for entry in entries]


def open_recent(window, index):
    view = window.sidebar.recent
    QTest.mouseClick(
        view.viewport(), Qt.MouseButton.LeftButton, pos=view.visualItemRect(view.item(index)).center()
    )


def word_error(reference, heard):
    return jiwer.wer(*(" ".join(re.findall(r"[\w']+", text.lower())) for text in (reference, heard)))
