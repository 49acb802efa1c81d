"""The latest speech of a stream, with long silences taken out. Each frame is judged once."""

from bisect import bisect_left
from collections import deque

import numpy as np

from engine.audio.frames import Frame, Frames, Judge
from engine.audio.gate import LEAD, LONGEST_BLIP, TAIL, Piece
from engine.audio.voice import FRAME_SAMPLES, FRAME_SECONDS, finite
from engine.compute.tensor import Array


class Framer:
    """Cuts audio chunks of any size into frames, each marked as voiced or not."""

    def __init__(self, start_seconds: float) -> None:
        self._judge = Judge(round(start_seconds / FRAME_SECONDS))
        self._rest: Array = np.zeros(0, np.float32)

    def frames(self, chunk: Array) -> list[Frame]:
        """Return the frames that this chunk completes."""
        samples = np.concatenate([self._rest, finite(chunk)], dtype=np.float32)
        whole = len(samples) // FRAME_SAMPLES * FRAME_SAMPLES
        self._rest = samples[whole:]
        return list(self._judge.frames(samples[:whole].reshape(-1, FRAME_SAMPLES))) if whole else []

    def last_frames(self) -> list[Frame]:
        """Return the incomplete last frame, if there is one, padded with silence."""
        return self.frames(np.zeros(-len(self._rest) % FRAME_SAMPLES, np.float32))


class SpeechBuffer:
    """The recent speech that live transcription decodes again, without its long silences."""

    def __init__(self, start_seconds: float) -> None:
        self.frames: list[Frame] = []
        self.heard_seconds = start_seconds
        self.spoken_seconds = start_seconds  # When speech was last heard. A click does not count.
        self._lead: deque[Frame] = deque(maxlen=LEAD)
        self._quiet = TAIL  # Frames since a voiced one,
        self._burst = 0  # and voiced ones since a gap.

    @property
    def seconds(self) -> float:
        return len(self.frames) * FRAME_SECONDS

    @property
    def start_seconds(self) -> float:
        return self.frames[0].number * FRAME_SECONDS if self.frames else self.heard_seconds

    @property
    def piece(self) -> Piece:
        return Piece(Frames.of(self.frames), self.heard_seconds)

    def add(self, frame: Frame) -> None:
        """Take the stream's next frame, and keep it if it is speech or close to speech."""
        self.heard_seconds = (frame.number + 1) * FRAME_SECONDS
        self._quiet = 0 if frame.voiced else self._quiet + 1
        self._burst = 0 if self._quiet > TAIL else self._burst + frame.voiced
        if frame.voiced and self._burst > LONGEST_BLIP:
            self.spoken_seconds = self.heard_seconds
        if self._quiet <= TAIL:
            self.frames += [*self._lead, frame]
            self._lead.clear()
        else:
            self._lead.append(frame)

    def seconds_before(self, moment: float) -> float:
        """How many seconds of the buffer come before that moment of the stream."""
        return self._index(moment) * FRAME_SECONDS

    def drop_before(self, moment: float) -> None:
        """Drop the frames that come before that moment of the stream."""
        del self.frames[: self._index(moment)]

    def drop_at_pause(self, earliest: float, latest: float) -> None:
        """Drop what comes before the clearest pause between two times of the buffer."""
        del self.frames[: len(self.piece.split(earliest, latest)[0].frames)]

    def _index(self, moment: float) -> int:
        return bisect_left(self.frames, round(moment / FRAME_SECONDS), key=lambda frame: frame.number)
