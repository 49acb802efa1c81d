"""A synthesiser: text and a voice in, audio chunks out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from engine.compute.tensor import Array


@dataclass(frozen=True)
class SynthesiserAbilities:
    sample_rate: int
    channels: int = 1
    languages: tuple[str, ...] = ()  # Empty when the model names none.
    speakers: tuple[str, ...] = ()  # Built-in speakers, where there is a choice.
    changes_speed: bool = False


@dataclass(frozen=True)
class SpeechOptions:
    speed: float = 1.0
    seed: int | None = None  # The same seed repeats on one device.
    speaker: str | None = None


@dataclass(frozen=True)
class Speech:
    samples: Array  # f32 [frames, channels], within -1..1
    progress: float  # The share of the text that is spoken once these samples have played.


class Synthesiser(ABC):
    abilities: SynthesiserAbilities

    @abstractmethod
    def speak(self, text: str, options: SpeechOptions) -> Iterator[Speech]:
        """Raises `InputError` before any sound if the text holds nothing that this voice can say."""

    def close(self) -> None:  # noqa: B027
        """End any helper process."""
