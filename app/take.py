"""Speech that has been made, kept on disk so that its length costs no memory."""

import tempfile
import threading
from collections.abc import Callable, Iterator

import numpy as np

from app.events import Sound
from app.files import OutputError
from engine.compute.tensor import Array

PEAKS_PER_SECOND = 50


class Outline:
    """The peaks of a sound that arrives in chunks, for drawing."""

    def __init__(self) -> None:
        self.peaks: list[float] = []
        self._unmeasured: Array = np.zeros(0, np.float32)

    def add(self, samples: Array, sample_rate: int) -> None:
        levels = np.concatenate([self._unmeasured, np.abs(samples).max(axis=1)])
        span = sample_rate // PEAKS_PER_SECOND
        whole = len(levels) // span * span
        self.peaks += levels[:whole].reshape(-1, span).max(axis=1).tolist()
        self._unmeasured = levels[whole:]


class Take:
    """One thread adds to it while others read from it."""

    def __init__(self) -> None:
        self.outline = Outline()
        self.progress = 0.0  # The share of the text that is made.
        self.complete = False  # No more will be added.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._changed = threading.Condition()
        self._frames = 0
        self._sample_rate = 1
        self._channels = 1

    def __del__(self) -> None:
        self._file.close()

    @property
    def seconds(self) -> float:
        return self._frames / self._sample_rate

    def add(self, sound: Sound) -> None:
        with self._changed:
            self._sample_rate, self._channels = sound.sample_rate, sound.samples.shape[1]
            try:
                self._file.seek(self._frames * self._channels * 4)
                unwritten = memoryview(sound.samples.astype(np.float32).tobytes())
                while unwritten:
                    unwritten = unwritten[self._file.write(unwritten) :]
            except OSError as error:
                raise OutputError(
                    f"The speech cannot be kept in {tempfile.gettempdir()} ({error.strerror}); "
                    "free some space."
                ) from error
            self._frames += len(sound.samples)
            self.progress = sound.progress
            self._changed.notify_all()
        self.outline.add(sound.samples, sound.sample_rate)

    def finish(self) -> None:
        with self._changed:
            self.complete = True
            self._changed.notify_all()

    def sounds(
        self, start_seconds: float = 0, stopped: Callable[[], bool] = lambda: False
    ) -> Iterator[Sound]:
        """From that moment to the end, waiting for whatever is not yet made."""
        frame = round(start_seconds * self._sample_rate)
        while not stopped():
            with self._changed:
                count = min(self._sample_rate, self._frames - frame)
                if count <= 0:
                    if self.complete:
                        return
                    self._changed.wait(0.1)
                    continue
                self._file.seek(frame * self._channels * 4)
                samples = np.frombuffer(self._file.read(count * self._channels * 4), np.float32)
            frame += count
            yield Sound(samples.reshape(-1, self._channels), self._sample_rate, frame / self._frames)
