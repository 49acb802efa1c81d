"""Running both models over a recording, half a minute at a time.

The embedding model hears each two neighbouring units of a run as one clip, and the first and the last alone.
So a change of speaker that the segmentation missed still has clean clips on both sides.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from engine.audio.ahead import ahead
from engine.audio.voice import finite
from engine.compute.host import UNAIDED, Host
from engine.compute.tensor import Array
from engine.recogniser import SAMPLE_RATE
from engine.speakers import Analysis
from engine.speakers.cutting import FEWEST_CLIP_FRAMES, HOP_FRAMES, count_voices, runs
from engine.speakers.embedding import SIZE, features
from engine.speakers.segmentation import (
    CLASSES,
    FIRST_FRAME_SAMPLE,
    FRAME_SAMPLES,
    WINDOW_SAMPLES,
)

T = TypeVar("T")

FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE

_WINDOWS = 12  # In one stretch.
_HOP_SAMPLES = HOP_FRAMES * FRAME_SAMPLES
_STRETCH_FRAMES = _WINDOWS * HOP_FRAMES
STRETCH_SAMPLES = _STRETCH_FRAMES * FRAME_SAMPLES
_READ_SAMPLES = (_WINDOWS - 1) * _HOP_SAMPLES + WINDOW_SAMPLES
# A stretch's units lie this much later than its windows' starts, where at least two of those see them.
_LAG_FRAMES = 3 * HOP_FRAMES // 2
# Clips are brought to one level, or a quiet one's bands would sink to the floor of the log.
_CLIP_LEVEL = 0.05


@dataclass(frozen=True)
class Findings:
    """The models' findings in a stretch, or in a whole recording. Frames count from the recording's start."""

    windows: Array  # [W]: the first frame of each.
    activity: Array  # [W, WINDOW_FRAMES, 3]: whether each of a window's own speakers speaks, from 0 to 255.
    units: Array  # [U, 3]: the first frame, the frame after the last, and how many people speak.
    clips: Array  # [C, 2]: the first frame, and the frame after the last.
    vectors: Array  # [C, SIZE]: each clip's unit voice vector.

    def packed(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, *(getattr(self, part.name) for part in fields(self)))
        return file.getvalue()

    @staticmethod
    def of(analyses: Sequence[Analysis]) -> "Findings":
        """Join the findings of consecutive stretches, of which there is at least one."""
        stretches = [list(np.load(io.BytesIO(each.data)).values()) for each in analyses]
        return Findings(*map(np.concatenate, zip(*stretches, strict=True)))


@dataclass(frozen=True)
class _Stretch:
    """The samples that one stretch's windows see, and where it lies in the recording."""

    samples: Array  # Padded to `_READ_SAMPLES`.
    length: int  # Without the padding.
    first: int  # The number of its first frame.
    start: float
    end: float
    is_last: bool

    @property
    def windows(self) -> Array:
        count = 1 + max(0, -(-(self.length - WINDOW_SAMPLES) // _HOP_SAMPLES))
        return np.lib.stride_tricks.sliding_window_view(self.samples, WINDOW_SAMPLES)[::_HOP_SAMPLES][:count]


class _Cut(NamedTuple):
    stretch: _Stretch
    findings: Findings  # With no vectors yet.
    features: list[Array]  # Of each clip.


@dataclass(frozen=True)
class Analyser:
    """Cuts audio into stretches, and analyses each without regard to the others."""

    segment: Callable[[Sequence[Array]], Array]
    embed: Callable[[Sequence[Array]], Array]
    together: int = 1  # The stretches that each model is given at once.
    host: Host = UNAIDED

    def __call__(self, audio: Iterable[Array], start: float = 0.0) -> Iterator[Analysis]:
        with ahead(self.host, _stretches(audio, start), self.together) as stretches:
            for group in self._groups(self.host.map(partial(_cut, self.host), self._segmented(stretches))):
                vectors = self.embed([clip for each in group for clip in each.features])
                vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
                shares = _shared_out(vectors.reshape(-1, SIZE), [len(each.features) for each in group])
                yield from self.host.map(_packed, list(zip(group, shares, strict=True)))

    def _groups(self, items: Iterator[T]) -> Iterator[list[T]]:
        while group := list(islice(items, self.together)):
            yield group

    def _segmented(self, stretches: Iterator[_Stretch]) -> Iterator[tuple[_Stretch, Array]]:
        for group in self._groups(stretches):
            windows = [each.windows for each in group]
            classes = self.segment([window for own in windows for window in own])
            yield from zip(group, _shared_out(classes, list(map(len, windows))), strict=True)


def _shared_out(rows: Array, counts: list[int]) -> list[Array]:
    return np.split(rows, np.cumsum(counts[:-1], dtype=int))


def _packed(embedded: tuple[_Cut, Array]) -> Analysis:
    (stretch, findings, _), vectors = embedded
    return Analysis(stretch.start, stretch.end, replace(findings, vectors=vectors).packed())


def _cut(host: Host, segmented: tuple[_Stretch, Array]) -> _Cut:
    """Find a stretch's units and clips, from the classes of its windows."""
    stretch, classes = segmented
    first = stretch.first
    activity = classes @ CLASSES
    voices = count_voices(classes)
    voices[: _LAG_FRAMES if first else 0] = 0
    heard = max(0, stretch.length - FIRST_FRAME_SAMPLE) // FRAME_SAMPLES
    voices[heard if stretch.is_last else _STRETCH_FRAMES + _LAG_FRAMES :] = 0
    framed = stretch.samples[FIRST_FRAME_SAMPLE:][: len(voices) * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    means, power = framed.mean(1), framed.var(1)
    voices[power == 0] = 0  # The model may bridge a muted stretch, which has no voice to embed.

    units: list[tuple[int, int, int]] = []
    clips: list[tuple[int, int]] = []
    for cuts in runs(voices, activity, power):
        start, stop = cuts[0], cuts[-1]
        units += [(a, b, voices[start]) for a, b in pairwise(cuts)]
        if stop - start >= FEWEST_CLIP_FRAMES:
            edges = [start, *cuts, stop] if len(cuts) > 2 else [start, start, stop]
            clips += zip(edges, edges[2:], strict=False)
    findings = Findings(
        first + HOP_FRAMES * np.arange(len(classes), dtype=np.int32),
        np.round(255 * activity).astype(np.uint8),
        np.array(units, np.int32).reshape(-1, 3) + np.array([first, first, 0], np.int32),
        np.array(clips, np.int32).reshape(-1, 2) + first,
        np.zeros((0, SIZE), np.float16),
    )

    def levelled(clip: slice) -> Array:
        deviation = np.sqrt(power[clip].mean() + means[clip].var())
        return features(framed[clip].ravel(), _CLIP_LEVEL / deviation, host)

    return _Cut(stretch, findings, [levelled(slice(*clip)) for clip in clips])


def _stretches(audio: Iterable[Array], start: float) -> Iterator[_Stretch]:
    first = round(start / FRAME_SECONDS)
    for samples, is_last in _overlapping(audio):
        after = first + _STRETCH_FRAMES
        end = start + len(samples) / SAMPLE_RATE if is_last else after * FRAME_SECONDS
        padded = np.pad(finite(samples), (0, _READ_SAMPLES - len(samples)))
        yield _Stretch(padded, len(samples), first, start, end, is_last)
        start, first = end, after


def _overlapping(audio: Iterable[Array]) -> Iterator[tuple[Array, bool]]:
    """Yield the samples that each stretch's windows see, and whether it is the last."""
    held: list[Array] = []
    count = 0
    for piece in audio:
        held.append(piece)
        count += len(piece)
        while count > _READ_SAMPLES:
            samples = held[0] if len(held) == 1 else np.concatenate(held)
            yield samples[:_READ_SAMPLES], False
            held = [samples[STRETCH_SAMPLES:]]
            count = len(held[0])
    if count:
        yield np.concatenate(held), True
