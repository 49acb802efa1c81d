"""Gapless playback of sound that is still being made or decoded."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import soxr

from app import devices
from engine.compute.tensor import Array
from engine.errors import AudioError

LATENCY_SECONDS = 0.1  # Rides out a busy interpreter, and still lets a pause feel immediate.
STALL_SECONDS = 5.0  # A speaker that asks for nothing this long is gone.


class Player:
    """Plays f32 `[frames, channels]` chunks in the order written. Any thread may pause or stop it.

    with Player(22_050) as player:
        player.play(chunks)
    """

    def __init__(
        self, sample_rate: int, channels: int = 1, device: str | None = None, ahead_seconds: float = 30.0
    ) -> None:
        self.paused = False
        self._chunks: deque[Array] = deque()
        self._written_frames = 0  # These three count at the device's rate.
        self._given_frames = 0
        self._silent_frames = 0  # Given since the last real one.
        self._complete = False
        self._ended = threading.Event()
        self._asked_at = time.monotonic()
        self._sounddevice = devices.portaudio()
        with devices.using("output", device) as speaker:
            self._name = speaker.name
            self._rate = speaker.sample_rate
            self._channels = min(2, speaker.channels)
            self._mixes_down = channels > self._channels
            self._source_channels = 1 if self._mixes_down else channels
            self._resampler = soxr.ResampleStream(sample_rate, self._rate, self._source_channels)
            self._ahead_frames = ahead_seconds * self._rate
            self._stream = self._sounddevice.OutputStream(
                device=speaker.index,
                samplerate=self._rate,
                channels=self._channels,
                dtype="float32",
                latency=LATENCY_SECONDS,
                callback=self._fill,
            )
            self._latency_frames = round(self._stream.latency * self._rate)
            devices.start(self._stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def position_seconds(self) -> float:
        """How much of the written sound has been heard."""
        unheard = max(0, self._latency_frames - self._silent_frames)
        return max(0, self._given_frames - unheard) / self._rate

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def play(self, chunks: Iterable[Array]) -> None:
        """Return once all of `chunks` is heard, or the player is stopped."""
        for chunk in chunks:
            self.write(chunk)
            if self.ended:
                return
        self.finish()

    def write(self, chunk: Array) -> None:
        """Queue sound, first waiting while more than `ahead_seconds` is unplayed."""
        while self._written_frames - self._given_frames > self._ahead_frames and not self.ended:
            self._wait()
        if self._mixes_down:
            chunk = chunk.mean(axis=1, keepdims=True)
        self._queue(chunk)

    def finish(self) -> None:
        """Wait until everything written has been heard."""
        self._queue(np.zeros((0, self._source_channels)), last=True)
        self._complete = True
        while not self.ended:
            self._wait()

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> None:
        self.paused = False

    def stop(self) -> None:
        """Fall silent and release the speaker."""
        self._ended.set()
        devices.close(self._stream)

    def _queue(self, chunk: Array, last: bool = False) -> None:
        resampled = self._resampler.resample_chunk(np.ascontiguousarray(chunk, np.float32), last)
        self._written_frames += len(resampled)
        self._chunks.append(resampled)

    def _wait(self) -> None:
        if not self._ended.wait(0.05) and time.monotonic() - self._asked_at > STALL_SECONDS:
            self.stop()
            raise AudioError(f"The speaker “{self._name}” stopped playing. Check that it is connected.")

    def _fill(self, out: Array, frames: int, *_: Any) -> None:
        self._asked_at = time.monotonic()
        filled = 0
        while filled < frames and self._chunks and not self.paused:
            chunk = self._chunks.popleft()
            count = min(len(chunk), frames - filled)
            out[filled : filled + count] = chunk[:count]
            filled += count
            if count < len(chunk):
                self._chunks.appendleft(chunk[count:])
        out[filled:] = 0
        self._given_frames += filled
        self._silent_frames = frames - filled + (0 if filled else self._silent_frames)
        # Closing a stream drops what the device still holds, so silence must push the last sound out.
        # Sound servers hold more than they report, hence twice the latency.
        if self._complete and not self._chunks and self._silent_frames > 2 * self._latency_frames:
            self._ended.set()
