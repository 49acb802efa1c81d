"""Decoded sound, gathered from FFmpeg's frames."""

from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np

from engine.compute.tensor import Array

_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class Block(NamedTuple):
    samples: Array  # f32 [frames, channels]
    sample_rate: int

    @property
    def form(self) -> tuple[int, int]:
        return self.sample_rate, self.samples.shape[1]


class Gatherer:
    """Converts frames a second at a time. Most hold about 20 ms, and cost more to convert than to decode."""

    def __init__(self) -> None:
        self._frames: list[av.AudioFrame] = []
        self._form = ("", 0, 0)
        self._count = 0

    def add(self, frame: av.AudioFrame) -> Iterator[Block]:
        """The blocks that this frame completes."""
        form = (frame.format.name, frame.layout.nb_channels, frame.sample_rate)
        if form != self._form:
            yield from self.rest()
            self._form = form
        self._frames.append(frame)
        self._count += frame.samples
        if self._count >= frame.sample_rate:
            yield from self.rest()

    def rest(self) -> Iterator[Block]:
        frames, self._frames, self._count = self._frames, [], 0
        if frames:
            samples, rate = _as_floats(_joined(frames)), frames[0].sample_rate
            seconds = max(1, len(samples) // rate)  # One frame of a WAV file may hold several.
            for part in np.array_split(samples, seconds):
                yield Block(part, rate)


def _joined(frames: list[av.AudioFrame]) -> Array:
    form, channels = frames[0].format, frames[0].layout.nb_channels
    width = form.bytes * (1 if form.is_planar else channels)
    planes = [[memoryview(plane)[: frame.samples * width] for plane in frame.planes] for frame in frames]
    data = b"".join([part for plane in zip(*planes, strict=True) for part in plane])
    values = np.frombuffer(data, _TYPES[form.packed.name])
    return values.reshape(channels, -1).T if form.is_planar else values.reshape(-1, channels)


def _as_floats(values: Array) -> Array:
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(np.float32, copy=False)
    scaled = np.multiply(values, 0.5 ** (8 * values.itemsize - 1), dtype=np.float32)
    return scaled - np.float32(1) if values.dtype.kind == "u" else scaled
