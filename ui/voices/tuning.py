"""Sampling and the seed, which most people never touch."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QRegularExpression, Signal
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ui import preferences
from ui.widgets.controls import Button
from ui.widgets.layout import STRETCH, captioned, column, frame, row

if TYPE_CHECKING:
    from engine.families.controls import Controls


class Number(QDoubleSpinBox):
    def __init__(self, name: str, low: float, high: float, step: float, decimals: int = 2) -> None:
        super().__init__(decimals=decimals, minimum=low, maximum=high, singleStep=step)
        self.setAccessibleName(name)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setFixedWidth(96)


class Tuning(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.numbers = {
            "temperature": Number("Temperature", 0, 10, 0.05),
            "top_k": Number("Top-k", 0, 100_000, 1, decimals=0),
            "top_p": Number("Top-p", 0.01, 1, 0.05),
        }
        self.numbers["top_k"].setSpecialValueText("No limit")
        self.seed = QLineEdit(preferences.recall("speak/seed"), placeholderText="Different each time")
        self.seed.setAccessibleName("Seed")
        self.seed.setFixedWidth(170)
        self.seed.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,18}"), self))
        self.reset_button = Button("Reset", self.reset, kind="quiet")
        self._model_type = ""
        self._defaults: dict[str, float] = {}
        self._sampling = frame(row(*map(captioned, self.numbers.values()), gap=12))
        self.setLayout(
            row(self._sampling, captioned(self.seed), column(STRETCH, self.reset_button), STRETCH, gap=12)
        )
        self.seed.textChanged.connect(self._keep)
        for number in self.numbers.values():
            number.valueChanged.connect(self._keep)

    @property
    def settings(self) -> dict[str, float]:
        """By the names in `VoiceChoice`: only what the user has changed."""
        values = {name: self.numbers[name].value() for name in self._defaults}
        changed = {name: value for name, value in values.items() if value != self._defaults[name]}
        if "top_k" in changed:
            changed["top_k"] = int(changed["top_k"])
        return changed | ({"seed": int(self.seed.text())} if self.seed.text().isdecimal() else {})

    def follow(self, model_type: str, controls: Controls) -> None:
        """Each kind of model has its own settings, as what suits one ruins another."""
        self._model_type = model_type
        self._defaults = {
            name: getattr(controls.sampling, name) for name in self.numbers if controls.sampling
        }
        for name, default in self._defaults.items():
            number = self.numbers[name]
            number.blockSignals(True)
            number.setValue(default)
            with suppress(ValueError):
                number.setValue(float(preferences.recall(f"speak/{model_type}/{name}")))
            number.blockSignals(False)
        self._sampling.setVisible(bool(self._defaults))
        self.reset_button.setEnabled(bool(self.settings))

    def reset(self) -> None:
        self.show_settings({})

    def show_settings(self, settings: dict[str, float]) -> None:
        self.seed.setText(str(settings.get("seed", "")))
        for name, default in self._defaults.items():
            self.numbers[name].setValue(settings.get(name, default))

    def _keep(self) -> None:
        settings = self.settings
        preferences.remember("speak/seed", self.seed.text())
        for name in self._defaults:
            preferences.remember(f"speak/{self._model_type}/{name}", str(settings.get(name, "")))
        self.reset_button.setEnabled(bool(settings))
        self.changed.emit()
