"""What a family supplies to `CodeSynthesiser`: a talker, which makes frames of codes, and a codec.

`K` is the number of codes in a frame, and `W` the number of values in a row of the prompt.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.compute.backend import Backend
from engine.compute.tensor import Array, Tensor
from engine.decoding.sampling import Draw, Sampling
from engine.layers.attention import KeyValues, Placement
from engine.layers.decoder import Decoder
from engine.speaking.pieces import Tags


@dataclass(frozen=True, eq=False)
class Voice:
    """From a user's sample, or from the first piece of a text that came without one."""

    codes: Array  # i32 [T, K], with no delay
    text: str | None


@dataclass(frozen=True)
class Hints:
    language: str | None = None  # One of the talker's `languages`.
    frames: int | None = None  # The wanted length of this piece.


class Talker(ABC):
    """A language model. A prompt is `voice_rows`, which stay in the cache, then `text_rows`.

    What lasts from one step to the next, besides the cache, is its state: arrays with a row for each lane.
    """

    decoder: Decoder
    context: int  # The most positions that it can attend over.
    sampling: Sampling  # The publisher's defaults.
    delay: int = 0  # How many steps a frame is complete after the step that began it.
    tags: Tags = Tags()
    languages: tuple[str, ...] = ()  # The ISO 639-1 codes that it takes as a hint.
    takes_duration: bool = False
    needs_sample_text: bool = False

    @classmethod
    def options(cls) -> frozenset[str]:
        """The fields of `SpeechOptions` that it honours, known before its weights are read."""
        hints = {"language": bool(cls.languages), "duration_seconds": cls.takes_duration}
        return frozenset({"seed", "voice", "sampling", "max_tokens", *filter(hints.get, hints)})

    @abstractmethod
    def voice_rows(self, voice: Voice | None) -> Array:
        """`[N, W]`: the start of the prompt, as far as it depends on nothing but the voice."""

    @abstractmethod
    def text_rows(self, text: str, hints: Hints) -> Array:
        """`[N, W]`: the rest of the prompt."""

    @abstractmethod
    def embed(self, rows: Tensor) -> Tensor:
        """Inside a step: `[B, T, W]` to the decoder's input, `[B, T, C]`."""

    def check_text(self, text: str) -> None:  # noqa: B027
        """Refuse what this model would misread."""

    def first_state(self, row: Array) -> tuple[Array, ...]:
        """One lane's, from the last row of its prompt, `[1, 1, W]`. All before that row is in the cache."""
        return (row,)

    def new_scratch(self, backend: Backend, lanes: int) -> list[KeyValues]:
        """A second cache, in which nothing outlasts a step."""
        return []

    @abstractmethod
    def draws(self, sampling: Sampling, random: np.random.Generator) -> Sequence[Draw]:
        """On the host: the noise for one step of one lane, each with a first axis of 1."""

    @abstractmethod
    def step(
        self,
        state: tuple[Tensor, ...],
        draws: Sequence[Draw],
        at: Placement,
        cache: list[KeyValues],
        scratch: list[KeyValues],
    ) -> tuple[Tensor, ...]:
        """Inside a step: the next state of every lane, of which the first part is for `read`."""

    @abstractmethod
    def read(self, rows: Sequence[Array]) -> tuple[Array | None, bool]:
        """Given all that one lane has made: the frame `[K]` that the last row ends, and if speech is over."""


class SoundStream(ABC):
    """The codec's decoder with the state of one listener. It gives f32 `[samples, channels]`."""

    @abstractmethod
    def reset(self) -> None:
        """Forget everything. It is called before each piece, and the last may have been broken off."""

    @abstractmethod
    def push(self, codes: Array) -> Array:
        """Take `[T, K]`, where `T` is one of the codec's `groups`. Some sound may be held back."""

    @abstractmethod
    def finish(self, codes: Array) -> Array:
        """Take the last `[T, K]`, from none to one short of the largest group, and give all that is left."""


class Codec(ABC):
    sample_rate: int
    channels: int = 1
    frame_samples: int
    groups: tuple[int, ...]  # Frames decoded together: each size in turn, then the last again and again.
    shortest_sample_seconds: float = 1.0
    longest_sample_seconds: float = 60.0

    @property
    def frame_rate(self) -> float:
        return self.sample_rate / self.frame_samples

    @abstractmethod
    def new_stream(self) -> SoundStream: ...

    @abstractmethod
    def load_encoder(self) -> Callable[[Array], Array]:
        """A function from f32 `[samples, channels]`, in the codec's own format, to codes `[T, K]`.

        Declare its weights afresh in a `Scope.deferred`, and keep no hold on them: they leave the device
        when the caller drops the function.
        """


class CausalStream(SoundStream):
    """For a decoder that never looks ahead, so that frames which fill up a group change none before."""

    def __init__(self, codec: Codec) -> None:
        self._groups = codec.groups
        self._frame_samples = codec.frame_samples
        self._channels = codec.channels

    def finish(self, codes: Array) -> Array:
        if not len(codes):
            return np.zeros((0, self._channels), np.float32)
        size = min(size for size in self._groups if size >= len(codes))
        filled = np.pad(codes, [(0, size - len(codes)), (0, 0)], mode="edge")
        return self.push(filled)[: len(codes) * self._frame_samples]
