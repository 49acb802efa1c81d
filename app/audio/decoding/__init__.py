"""Reading any audio or video file by its content, in pieces, as mono sound for a recogniser."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

import numpy as np
import soxr

from app.audio.calls import is_call
from app.audio.decoding.channels import speech_mixes
from app.audio.decoding.decoders import Decoder, Track, open_decoder
from app.audio.decoding.downmix import Downmix, Mix
from app.audio.decoding.sides import MINE, THEIRS
from app.audio.decoding.truncation import ends_early
from app.base.times import clock
from engine.audio.ahead import gathered
from engine.compute.tensor import Array
from engine.errors import AudioError
from engine.recogniser import SAMPLE_RATE

__all__ = ["AudioFile", "Mix", "Track", "find_audio"]

PIECE_SECONDS = 1

# In a folder, a file with one of these endings is worth a complaint if it does not open.
_MEDIA_NAME = re.compile(
    r"\.(3gp|aac|ac3|aiff?|amr|avi|caf|flac|m4[abv]|mk[av]|mov|mp[34]|mpe?g|og[ag]|opus|wav|webm|wm[av])$",
    re.I,
)


class AudioFile:
    """Opening raises `AudioError` unless there is sound to read. `track` counts audio tracks from 1."""

    def __init__(self, path: Path, track: int | None = None, name: str = "") -> None:
        self.path = path
        self.name = name or str(path)  # What messages call it.
        self._decoder: Decoder = open_decoder(path, track, self.name)
        self.tracks = self._decoder.tracks
        self.track = self._decoder.track
        self.expected_seconds = self._decoder.expected_seconds  # What the file claims, if anything.
        self.seconds = 0.0  # Read so far.
        self.warnings: list[str] = []  # Complete once `pieces` has ended.
        self.remarks: list[str] = []  # On faults that cost no sound.
        if self._decoder.understated:
            self.remarks.append(f"{self.name} holds more sound than its header states; all of it is read.")

    def describe_tracks(self) -> str:
        return Track.describe(self.tracks)

    def pieces(
        self, sample_rate: int = SAMPLE_RATE, start_seconds: float = 0.0, mix: Mix | None = None
    ) -> Iterator[Array]:
        """Yield mono f32, about a second at a time. Gaps become silence, so times stay those of the file.

        What comes before `start_seconds` is decoded all the same, since seeking is not exact in every
        format. Meanwhile the pieces are empty. With no `mix`, all channels are heard.
        """
        # A broadcast or a joined file can change its rate and channels on the way.
        for (rate, channels), blocks in groupby(self._decoder.blocks(), lambda block: block.form):
            downmix = mix.mixer(rate, channels) if mix else Downmix()
            resampler = soxr.ResampleStream(rate, sample_rate, 1)
            for samples in gathered((block.samples for block in blocks), rate * PIECE_SECONDS):
                skipped = max(0, round((start_seconds - self.seconds) * rate))
                self.seconds += len(samples) / rate
                if skipped >= len(samples):
                    yield np.zeros(0, np.float32)
                elif len(piece := resampler.resample_chunk(downmix(samples[skipped:]))):
                    yield piece
            silence = np.zeros((round(mix.held_seconds * rate) if mix else 0, channels), np.float32)
            held = downmix(silence) if len(silence) else np.zeros(0, np.float32)
            if len(piece := resampler.resample_chunk(held, last=True)):
                yield piece
        self._note_faults()

    def speech_mixes(self) -> list[Mix | None]:
        """Choose the channels to transcribe: one mix, or one for each set that holds different speech.

        This reads the start of the file apart from `pieces`. A pipe can be read only once, so it is mixed.
        """
        if not self.path.is_file():
            return [None]
        if is_call(self.path):
            return [MINE, THEIRS]
        with closing(open_decoder(self.path, self.track, self.name)) as decoder:
            return [*speech_mixes(decoder.blocks())] or [None]

    def close(self) -> None:
        self._decoder.close()

    def _note_faults(self) -> None:
        if self._decoder.damaged_at is not None:
            self.warnings.append(
                f"{self.name} is damaged near {clock(self._decoder.damaged_at)}; some sound is lost."
            )
        if self._decoder.cut_off or ends_early(self.path):
            self.warnings.append(f"{self.name} is cut off after {clock(self.seconds)}; that much was read.")


def find_audio(path: Path) -> list[Path]:
    """The audio and video files in a folder and below it, in order; anything else is returned as it is."""
    if not os.path.isdir(path):  # noqa: PTH112 - Unlike Path.is_dir, it never raises.
        return [path]
    visible = (
        file
        for file in sorted(path.rglob("*"))
        if not any(part.startswith(".") for part in file.relative_to(path).parts) and file.is_file()
    )
    found = [file for file in visible if _MEDIA_NAME.search(file.name) or _opens(file)]
    if not found:
        raise AudioError(f"{path} holds no audio or video files", "choose another folder")
    return found


def _opens(path: Path) -> bool:
    try:
        with closing(AudioFile(path)):
            return True
    except AudioError:
        return False
