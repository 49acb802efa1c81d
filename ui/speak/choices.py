"""The voice and the speed."""

from app import catalogue
from app.catalogue import Kind
from ui.widgets.controls import Choice

SPEEDS = (0.5, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5, 2.0)


class VoiceChoice(Choice):
    def __init__(self) -> None:
        default = catalogue.default(Kind.SYNTHESISER)
        super().__init__("Voice", "speak/voice", f"{default.name}/{default.voices[0].name}", 230)
        options = []
        for model in catalogue.models(Kind.SYNTHESISER):
            if not model.licence.needs_acceptance:  # The window has no way yet to accept one.
                voices = [(voice.title, voice.name) for voice in model.voices] or [(model.title, "")]
                options += [(title, f"{model.name}/{name}") for title, name in voices]
        self.offer(options)

    @property
    def model_name(self) -> str:
        return self.value.partition("/")[0]

    @property
    def voice_name(self) -> str | None:
        return self.value.partition("/")[2] or None


class SpeedChoice(Choice):
    def __init__(self) -> None:
        super().__init__("Speed", "speak/speed", "1", 110)
        self.offer(("Normal" if speed == 1 else f"{speed:g}×", f"{speed:g}") for speed in SPEEDS)
