"""FFmpeg for nearly every file, and libsndfile for the few that it refuses."""

import io
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import cast

import av
import numpy as np
import soundfile

from app.audio.decoding.blocks import Block, Gatherer
from app.audio.decoding.headers import is_plain_wav, length_patches
from engine.errors import AudioError

GAP_SECONDS = 0.05  # Time stamps are rounded, some to whole milliseconds; a smaller jump is not a gap.
# A larger jump, unless the file's stated length has room for it, is a clock being reset or damage:
LONGEST_GAP_SECONDS = 60.0  # in a broadcast, whose clock may jump, or a file that states its length;
LONGEST_UNSTATED_GAP_SECONDS = 12 * 3600.0  # and in a recording that states none, as a browser's.
SHORTFALL_SECONDS = 1.0  # A file that ends this far before its stated length is cut off.
# With no container, there are no time stamps, and only a guess at the length from the bit rate.
BARE_STREAMS = ("aac", "ac3", "amr", "eac3", "mp3")
# Each packet costs a trip through Python, but damage to a compressed one loses all of it. Opening searches
# the first packets for a disguised codec, which for more than one of this size is slow.
_LARGE_PACKETS = {"max_size": "131072", "max_probe_packets": "1"}
SAMPLE_RATES = range(1_000, 1_536_001)  # Anything else is a damaged header.

_OPENS_MP3 = re.compile(rb"(?:TAG.{125})?(?:ID3|\xff.{12,37}(?:Xing|Info))", re.S)
_TEXT = re.compile(rb"(?:[\s -~]|[\xc2-\xf4][\x80-\xbf]{1,3})*+.{0,3}", re.S)  # UTF-8, cut anywhere.


@dataclass(frozen=True)
class Track:
    number: int
    description: str

    @staticmethod
    def describe(tracks: Sequence["Track"]) -> str:
        listed = ", ".join(f"{track.number} ({track.description})" for track in tracks)
        return f"{len(tracks)} audio track{'s' * (len(tracks) != 1)}: {listed}"


class _Unreadable(Exception):
    """This decoder cannot read the file, though another might."""


class Decoder(ABC):
    tracks: tuple[Track, ...]
    track: int
    expected_seconds: float | None
    understated = False  # Its header states less sound than it holds. All of it is read.
    # Known once `blocks` has ended:
    cut_off = False
    damaged_at: float | None = None  # The first place where sound was skipped.

    @abstractmethod
    def blocks(self) -> Iterator[Block]: ...

    @abstractmethod
    def close(self) -> None: ...

    def _choose(self, name: str, wanted: int | None, main: int) -> None:
        self.track = main if wanted is None else wanted
        if not 1 <= self.track <= len(self.tracks):
            raise AudioError(
                f"{name} has no track {wanted}", f"choose among its {Track.describe(self.tracks)}"
            )


class _Lent(io.FileIO):
    """A file for FFmpeg, which tries impossible seeks in a damaged one and expects only a refusal."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._patches = length_patches(path)

    def read(self, size: int | None = -1, /) -> bytes:
        first = self.tell() if self._patches else 0
        data = super().read(size)
        for at, patch in self._patches.items():
            if (start := max(at, first)) < (stop := min(at + len(patch), first + len(data))):
                data = data[: start - first] + patch[start - at : stop - at] + data[stop - first :]
        return data

    def seek(self, offset: int, whence: int = 0, /) -> int:
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


@contextmanager
def sealed_container(path: Path) -> Iterator[av.container.InputContainer]:
    """FFmpeg may open nothing by itself, so no playlist can lead it to another file or the network."""
    options = {"protocol_whitelist": "none"} | (_LARGE_PACKETS if is_plain_wav(path) else {})
    with (
        _Lent(path) as file,
        av.open(file, "r", container_options=options, metadata_errors="replace") as container,
    ):
        yield container


class _Ffmpeg(Decoder):
    def __init__(self, path: Path, track: int | None, name: str) -> None:
        self._opened = ExitStack()
        try:
            self._container = self._opened.enter_context(sealed_container(path))
        except (av.FFmpegError, ValueError) as error:
            raise _Unreadable from error
        try:
            self.understated = bool(length_patches(path))
            self._start(name, track)
        except BaseException:
            self.close()
            raise

    def _start(self, name: str, track: int | None) -> None:
        container, streams = self._container, self._container.streams.audio
        if not streams:
            kind = container.format.name
            if container.streams.video and kind not in ("tty", "image2") and not kind.endswith("_pipe"):
                raise AudioError(f"{name} is a video with no audio track", "choose a file that has sound")
            raise _Unreadable
        self.tracks = tuple(Track(number, _describe(stream)) for number, stream in enumerate(streams, 1))
        defaults = (n for n, s in enumerate(streams, 1) if s.disposition & av.stream.Disposition.default)
        self._choose(name, track, next(defaults, 1))
        self._stream = streams[self.track - 1]
        self.expected_seconds = container.duration / av.time_base if container.duration else None
        blocks = self._on_the_clock(self._frames())
        first = next(blocks, None)
        if first is None:
            raise _Unreadable
        self._blocks = chain([first], blocks)

    def blocks(self) -> Iterator[Block]:
        return self._blocks

    def close(self) -> None:
        self._opened.close()

    def _frames(self) -> Iterator[av.AudioFrame]:
        heard = 0.0
        ticks: dict[av.stream.Stream, int] = {}  # How far each track has reached, in its own units.
        failed_at: float | None = None
        tag_bytes = 0  # Still to come, of a tag between two files that were joined end to end.
        is_bare, is_joined = self._container.format.name in BARE_STREAMS, False
        try:
            # The stated length is that of the longest track, so every track's packets are watched.
            for packet in self._container.demux():
                stream, start = packet.stream, packet.pts
                if start is not None:
                    ticks[stream] = max(ticks.get(stream, 0), start + (packet.duration or 0))
                if stream is not self._stream:
                    continue
                data = bytes(packet) if is_bare and packet.size else b""
                is_joined |= bool(heard and _OPENS_MP3.match(data))
                if data and (tag_bytes := tag_bytes or _tag_bytes(data)):
                    # The packet that ends a tag ends with one frame, most often an encoder's silent header.
                    tag_bytes = max(0, tag_bytes - packet.size)
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError:
                    failed_at = heard if failed_at is None else failed_at
                    continue
                for frame in frames:
                    if frame.samples and frame.sample_rate in SAMPLE_RATES:
                        if failed_at and self.damaged_at is None and packet.size:
                            self.damaged_at = failed_at
                        heard += frame.samples / frame.sample_rate
                        yield frame
        except (av.FFmpegError, OSError, IndexError):  # PyAV raises the last when a track appears midway.
            self.cut_off = True
        # The header of joined files tells of the first alone, so FFmpeg guesses their length.
        stated = self.expected_seconds if self._states_length() and not is_joined else None
        if stated is None:
            self.cut_off |= failed_at is not None and self.damaged_at is None and failed_at > 0
        else:
            reached = [float(count * (stream.time_base or 0)) for stream, count in ticks.items()]
            self.cut_off |= max([heard, *reached]) < stated - SHORTFALL_SECONDS

    def _states_length(self) -> bool:
        name = self._container.format.name
        # The header that gives an MP3 its length also gives it a start.
        return bool(self._stream.start_time) if name == "mp3" else name not in BARE_STREAMS

    def _on_the_clock(self, frames: Iterator[av.AudioFrame]) -> Iterator[Block]:
        """With silence wherever the time stamps skip, as they do when a video's sound starts late."""
        origin = (self._container.start_time or 0) / av.time_base
        position, kind, gatherer = 0.0, self._container.format.name, Gatherer()
        may_jump = self._container.format.flags & cast(int, av.format.Flags.ts_discont.value)
        usual = LONGEST_GAP_SECONDS if may_jump or self.expected_seconds else LONGEST_UNSTATED_GAP_SECONDS
        for frame in frames:
            rate = frame.sample_rate
            gap = 0.0 if frame.time is None or kind in BARE_STREAMS else frame.time - origin - position
            longest = max(usual, (self.expected_seconds or 0) - position)
            if not -1 < gap < longest:
                origin += gap
            elif gap > GAP_SECONDS:
                if kind == "flac" and self.damaged_at is None:  # Its reader skips damage without a word.
                    self.damaged_at = position
                yield from gatherer.rest()
                missing, channels = round(gap * rate), frame.layout.nb_channels
                for start in range(0, missing, rate):
                    yield Block(np.zeros((min(rate, missing - start), channels), np.float32), rate)
                position += missing / rate
            position += frame.samples / rate
            yield from gatherer.add(frame)
        yield from gatherer.rest()


def _tag_bytes(data: bytes) -> int:
    """Measure the ID3 tags that a packet of a bare stream begins with."""
    at = 128 if data[:3] == b"TAG" else 0
    if data[at : at + 3] == b"ID3" and len(data) >= at + 10:
        return at + 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(data[at + 6 : at + 10])))
    return at


def _describe(stream: av.AudioStream) -> str:
    facts = [stream.metadata.get("title"), stream.language if stream.language != "und" else None]
    codec = stream.codec_context
    facts.append(f"{codec.codec.canonical_name}, {codec.channels} ch" if codec else "unknown format")
    return ", ".join("".join(filter(str.isprintable, fact)) for fact in facts if fact)


class _Libsndfile(Decoder):
    def __init__(self, path: Path, track: int | None, name: str) -> None:
        self.tracks = (Track(1, "the only one"),)
        try:
            # By descriptor, so that the name's extension has no say.
            self._raw = path.open("rb")
            self._file = soundfile.SoundFile(self._raw.fileno(), closefd=False)
        except soundfile.SoundFileError as error:
            self._raw.close()
            raise _Unreadable from error
        try:
            if not self._file.frames:
                raise AudioError(f"{name} holds no sound, only a header", "record or copy it again")
            if self._file.samplerate not in SAMPLE_RATES:
                raise _Unreadable
            self._choose(name, track, 1)
        except BaseException:
            self.close()
            raise
        self.expected_seconds = self._file.frames / self._file.samplerate

    def blocks(self) -> Iterator[Block]:
        rate = self._file.samplerate
        try:
            while len(samples := self._file.read(rate, "float32", always_2d=True)):
                yield Block(samples, rate)
        except soundfile.SoundFileError:
            self.cut_off = True

    def close(self) -> None:
        self._file.close()
        self._raw.close()


def open_decoder(path: Path, track: int | None, name: str = "") -> Decoder:
    """Open a file with the first decoder that reads it. Messages call it `name`, or else by its path."""
    name = name or str(path)
    try:
        head = _head(path, name)
        decoders: list[Callable[[Path, int | None, str], Decoder]] = []
        if head[:4] != b"RIFX":  # FFmpeg takes a big-endian WAV file for a little-endian one.
            decoders.append(_Ffmpeg)
        if head:
            decoders.append(_Libsndfile)
        for kind in decoders:
            with suppress(_Unreadable):
                return kind(path, track, name)
    except FileNotFoundError as error:
        raise AudioError(f"{name} does not exist", "check its name") from error
    except OSError as error:
        raise AudioError(f"Cannot read {name} ({error.strerror})", "check its permissions") from error
    if head[4:8] == b"ftyp":
        raise AudioError(
            f"{name} is an MP4 file whose index or sound cannot be read, as happens when recording or "
            "copying is cut off",
            "get a complete copy",
        )
    raise AudioError(f"{name} is not audio or video in any format that Sayso knows", "choose another file")


def _head(path: Path, name: str) -> bytes:
    """The first bytes; none of a pipe, which can be read only once."""
    if path.is_fifo():
        return b""
    with path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise AudioError(f"{name} is empty", "record or copy it again")
    # Formats with no header are known by their extension alone, and would play text as noise.
    if _TEXT.fullmatch(head) and len(head.split()) > 1:
        raise AudioError(f"{name} is text, not audio or video", "choose another file")
    return head
