"""The window's remembered choices, in window.ini under Sayso's own folder."""

from PySide6.QtCore import QSettings

from app import paths

VERSION = 1


def recall(key: str, default: str = "") -> str:
    value = _store().value(key)
    return value if isinstance(value, str) else default


def remember(key: str, value: str) -> None:
    store = _store()
    if not store.contains("version"):
        store.setValue("version", VERSION)
    store.setValue(key, value)


def _store() -> QSettings:
    return QSettings(str(paths.home() / "window.ini"), QSettings.Format.IniFormat)
