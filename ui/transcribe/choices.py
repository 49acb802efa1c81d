"""What to transcribe with. Every instance shows the same remembered choices."""

from PySide6.QtCore import QObject

from app import catalogue, devices
from app.catalogue import Kind
from engine.errors import AudioError
from ui.widgets.controls import Choice


class Choices(QObject):
    """The page that owns this lays out its controls."""

    def __init__(self) -> None:
        super().__init__()
        self.model = Choice("Model", "transcribe/model", catalogue.default(Kind.RECOGNISER).name, 210)
        self.language = Choice("Language", "transcribe/language", width=210)
        self.model.activated.connect(self._offer_languages)
        self.refresh()

    def refresh(self) -> None:
        # The window has no way yet to accept a licence.
        models = [model for model in catalogue.models(Kind.RECOGNISER) if not model.licence.needs_acceptance]
        self.model.offer((model.title, model.name) for model in models)
        self._offer_languages()

    def _offer_languages(self) -> None:
        model = catalogue.find(self.model.value)
        named = sorted((catalogue.language_name(code), code) for code in (model.languages if model else ()))
        self.language.offer([("Detect automatically", ""), *named])


class MicrophoneChoice(Choice):
    def __init__(self) -> None:
        super().__init__("Microphone", "transcribe/microphone", width=210)
        self.offer([("System default", "")])
        self.opening.connect(self.refresh)

    def refresh(self) -> None:
        try:
            names = [device.name for device in devices.microphones() if device.name != "default"]
        except AudioError:  # Record says why, to someone who wants to record.
            names = []
        self.offer([("System default", ""), *((name, name) for name in names)])
