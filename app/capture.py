"""Recording from a microphone straight to disk."""

import itertools
import os
import queue
import struct
import threading
import time
from collections import deque
from datetime import datetime
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from app import devices, paths
from engine.compute.tensor import Array
from engine.errors import AudioError

BUFFER_SECONDS = 0.5  # How long the interpreter may be busy elsewhere before sound is lost.
BLOCKS_PER_SECOND = 25
SYNC_SECONDS = 1.0
STALL_SECONDS = 3.0  # A microphone that sends nothing this long is gone.

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_MOST_BYTES = 2**32 - 1 - _HEADER.size  # WAV's own limit: 12 hours at 48 kHz.


def recordings_folder() -> Path:
    return paths.home() / "recordings"


def recordings() -> list[Path]:
    """Every recording that holds sound, newest first."""
    found = [(path.stat(), path) for path in recordings_folder().glob("*.wav") if path.is_file()]
    found.sort(key=lambda pair: pair[0].st_mtime, reverse=True)
    return [path for status, path in found if status.st_size > _HEADER.size]


class GrowingWav:
    """A mono 16-bit WAV file that is whole after every write, so that it opens after a kill."""

    def __init__(self, path: Path, sample_rate: int) -> None:
        self._file = FileIO(path, "x")
        self._sample_rate = sample_rate
        self._data_bytes = 0
        self._synced_at = time.monotonic()

    @property
    def seconds(self) -> float:
        return self._data_bytes / 2 / self._sample_rate

    def write(self, samples: Array) -> None:
        data = np.round(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()
        if self._data_bytes + len(data) > _MOST_BYTES:
            raise OSError(0, "a WAV file holds at most 4 GB")
        self._file.seek(_HEADER.size + self._data_bytes)
        # A disk that is filling up takes part of a write, and refuses only the next.
        unwritten = memoryview(data)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]
        self._data_bytes += len(data)
        self._file.seek(0)
        self._file.write(self._header())
        if time.monotonic() - self._synced_at >= SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()

    def close(self) -> None:
        with self._file:
            os.fsync(self._file.fileno())

    def _header(self) -> bytes:
        rate, size = self._sample_rate, self._data_bytes
        layout = (16, 1, 1, rate, 2 * rate, 2, 16)  # Its own size, PCM, mono, rates, frame bytes, bits.
        return _HEADER.pack(b"RIFF", _HEADER.size - 8 + size, b"WAVE", b"fmt ", *layout, b"data", size)


class Recorder:
    """Records from the moment it is made, at the microphone's own rate, until `stop`."""

    def __init__(self, microphone: str | None = None) -> None:
        self.peaks: deque[float] = deque(maxlen=10 * BLOCKS_PER_SECOND)  # Of the latest blocks, 0 to 1.
        self.trouble: AudioError | None = None  # Why the recording ended by itself.
        self._blocks: queue.SimpleQueue[Array | None] = queue.SimpleQueue()
        with devices.using("input", microphone) as device:
            self._name = device.name
            self._stream = devices.portaudio().InputStream(
                device=device.index,
                samplerate=device.sample_rate,
                channels=min(2, device.channels),
                dtype="float32",
                blocksize=device.sample_rate // BLOCKS_PER_SECOND,
                latency=BUFFER_SECONDS,
                callback=self._receive,
            )
            devices.start(self._stream)
        try:
            self.path, self._file = _new_recording(device.sample_rate)
        except OSError as error:
            devices.close(self._stream)
            raise AudioError(
                f"A recording cannot be saved in {recordings_folder()} ({error.strerror}). "
                "Free some space, or check that the folder can be written to."
            ) from error
        self._writer = threading.Thread(target=self._write, name="recorder", daemon=True)
        self._writer.start()

    @property
    def seconds(self) -> float:
        """How much is on disk. Zero until the first samples arrive."""
        return self._file.seconds

    @property
    def level(self) -> float:
        return self.peaks[-1] if self.peaks else 0.0

    def stop(self) -> Path | None:
        """The recording, or None if no sound ever arrived."""
        devices.close(self._stream)
        self._blocks.put(None)
        self._writer.join()
        if not self.seconds:
            self.path.unlink(missing_ok=True)
            return None
        return self.path

    def _receive(self, block: Array, *_: Any) -> None:
        self._blocks.put(block.mean(axis=1))

    def _write(self) -> None:
        try:
            try:
                while (block := self._blocks.get(timeout=STALL_SECONDS)) is not None:
                    self._file.write(block)
                    self.peaks.append(float(np.abs(block).max()))
            finally:
                self._file.close()
        except queue.Empty:
            self._give_up(f"The microphone “{self._name}” stopped sending sound.", "Check its connection")
        except OSError as error:
            self._give_up(f"The recording could not be written ({error.strerror}).", "Free some space")

    def _give_up(self, cause: str, remedy: str) -> None:
        kept = " What was recorded so far is kept." if self.seconds else ""
        self.trouble = AudioError(f"{cause}{kept} {remedy}, then record again.")
        devices.close(self._stream)


def _new_recording(sample_rate: int) -> tuple[Path, GrowingWav]:
    folder = recordings_folder()
    folder.mkdir(parents=True, exist_ok=True)
    stem = f"Recording {datetime.now():%Y-%m-%d %H.%M.%S}"
    copies = itertools.count(2)
    path = folder / f"{stem}.wav"
    while True:
        try:
            return path, GrowingWav(path, sample_rate)
        except FileExistsError:
            path = folder / f"{stem} ({next(copies)}).wav"
