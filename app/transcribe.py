"""Transcribing one file."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from app.audio_input import AudioFile
from app.events import Event, Heard, Notice, Progress, Transcribed
from app.recognition import Recognition
from app.runtime import Runtime
from app.transcript import Segment, Segmenter, Transcript, clock
from app.vocabulary import Replacer
from engine.compute.tensor import Array
from engine.recogniser import Passage, RecogniserAbilities


@dataclass(frozen=True)
class TranscribeJob:
    path: Path
    recognition: Recognition = field(default_factory=Recognition)
    track: int | None = None  # Counting audio tracks from 1; None is the file's main one.


def transcribe(runtime: Runtime, job: TranscribeJob) -> Iterator[Event]:
    """Yields `Progress`, `Notice` and `Heard`, and `Transcribed` last. Raises a `SaysoError` on failure."""
    # The file is opened first, so that a bad one costs no download.
    with closing(AudioFile(job.path, job.track)) as audio:
        recogniser = runtime.recogniser(job.recognition.model)
        options, remarks = job.recognition.settle(recogniser)
        yield from remarks
        if job.track is None and len(audio.tracks) > 1:
            yield Notice(f"{job.path} has {audio.describe_tracks()}. Using track {audio.track}.")

        def pieces() -> Iterator[Array]:
            # No step runs during a long silence, so the backend alone would not notice a cancel.
            for piece in audio.pieces():
                runtime.stop_if_cancelled()
                yield piece

        activity = f"Transcribing {job.path.name}"
        yield Progress(activity, 0, audio.expected_seconds, "seconds")
        draft = _Draft(job.path, Replacer(job.recognition.replacements))
        for passage in recogniser.transcribe(pieces(), options):
            yield from draft.add(passage)
            yield Progress(activity, passage.heard_seconds, audio.expected_seconds, "seconds")
        yield from draft.finish(audio, options.language, recogniser.abilities)


class _Draft:
    """A transcript in the making, and the events that tell of it."""

    def __init__(self, path: Path, replacer: Replacer) -> None:
        self._replacer = replacer
        self._path = path
        self._segmenter = Segmenter()
        self._segments: list[Segment] = []
        self._warnings: list[str] = []
        self._words_by_language: Counter[str] = Counter()
        self._heard_seconds = 0.0

    def add(self, passage: Passage) -> Iterator[Event]:
        yield from self._keep(self._segmenter.add(passage))
        if passage.language and passage.words:
            self._words_by_language[passage.language] += len(passage.words)
        if passage.doubtful:
            start = passage.words[0].start if passage.words else self._heard_seconds
            yield self._warn(
                f"{self._path} has doubtful text from {clock(start)} to {clock(passage.heard_seconds)}; "
                "listen to that part, or try a larger model."
            )
        self._heard_seconds = passage.heard_seconds

    def finish(
        self, audio: AudioFile, language: str | None, abilities: RecogniserAbilities
    ) -> Iterator[Event]:
        yield from self._keep(self._segmenter.finish())
        for text in audio.warnings:
            yield self._warn(text)
        if not self._segments:
            advice = " Another track may have some; choose it with --track." * (len(audio.tracks) > 1)
            yield Notice(f"No speech was found in {self._path}.{advice}")
        language = language or next((code for code, _ in self._words_by_language.most_common(1)), None)
        segments, warnings = tuple(self._segments), tuple(self._warnings)
        yield Transcribed(Transcript(segments, language, audio.seconds, abilities.estimated_times, warnings))

    def _keep(self, segments: list[Segment]) -> Iterator[Event]:
        if segments := self._replacer.segments(segments):
            self._segments += segments
            yield Heard(tuple(segments))

    def _warn(self, text: str) -> Notice:
        self._warnings.append(text)
        return Notice(text, warning=True)
