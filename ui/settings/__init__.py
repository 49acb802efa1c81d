"""The settings dialog, which is imported only when it is opened."""

from PySide6.QtWidgets import QWidget


def open_settings(window: QWidget) -> None:
    from ui.settings.dialog import SettingsDialog

    (window.findChild(SettingsDialog) or SettingsDialog(window)).open()
