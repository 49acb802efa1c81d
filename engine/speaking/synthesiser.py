"""The one synthesiser for every talker and codec: piece by piece, in one voice, with sound as it is made."""

import logging
import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat

import numpy as np

from engine.compute.backend import Backend
from engine.compute.tensor import Array
from engine.decoding.sampling import Sampling
from engine.errors import BackendUnavailable, InputError
from engine.profile import Stage
from engine.speaking.context import Context
from engine.speaking.parts import Codec, Hints, SoundStream, Talker, Turn, Voice
from engine.speaking.pieces import SCRAP_SECONDS, Piece, pieces
from engine.speaking.standalone import standalone_sentences
from engine.speaking.voices import EncodedSamples, check_sample
from engine.synthesiser import Speech, SpeechOptions, Synthesiser, SynthesiserAbilities
from engine.text.sentences import NOTHING_TO_SAY, Sentence

log = logging.getLogger(__name__)

# A piece has run away when it has taken this many times as long as it should, and this much more.
RUNAWAY_FACTOR, RUNAWAY_SECONDS = 2.5, 4.0
ATTEMPTS = 4  # At a piece that the model ends before its first frame.
PAUSE_SECONDS, PARAGRAPH_PAUSE_SECONDS = 0.15, 0.5  # Between pieces.
LONGEST_SECONDS = 1_000_000  # That can be asked for as a duration.
_SPARE_STEPS = 2  # The step that says stop, and one that is queued ahead.


@dataclass(frozen=True)
class _Seat:
    """The device state of one request. It is kept for the next, with its graphs and its voice."""

    context: Context
    stream: SoundStream


@dataclass(frozen=True)
class _Job:
    options: SpeechOptions
    sampling: Sampling
    seeds: np.random.SeedSequence
    stretch: float | None  # The wanted duration over the expected one.


class CodeSynthesiser(Synthesiser):
    def __init__(self, backend: Backend, talker: Talker, codec: Codec) -> None:
        self.backend = backend
        self.talker = talker
        self.codec = codec
        self._samples = EncodedSamples(codec)
        self._idle: _Seat | None = None
        hints = {"language": bool(talker.languages), "duration_seconds": talker.takes_duration}
        self.abilities = SynthesiserAbilities(
            codec.sample_rate,
            codec.channels,
            languages=talker.languages,
            options=frozenset({"seed", "voice", "sampling", "max_tokens", *filter(hints.get, hints)}),
            needs_sample_text=talker.needs_sample_text,
            tags=talker.tags.offered,
        )

    def check(self, options: SpeechOptions) -> None:
        super().check(options)
        options.sampling.settle(self.talker.sampling)
        if options.max_tokens is not None and options.max_tokens < 1:
            raise InputError("Give a limit of 1 token or more.")
        if options.duration_seconds is not None and not 0 < options.duration_seconds <= LONGEST_SECONDS:
            raise InputError(f"Give a duration above 0 and at most {LONGEST_SECONDS:,} seconds.")
        if options.language is not None and options.language not in self.talker.languages:
            known = ", ".join(self.talker.languages)
            raise InputError(f"This model does not speak '{options.language}'; choose one of {known}.")
        if options.voice is not None:
            check_sample(options.voice, self.codec)
            if self.talker.needs_sample_text and not (options.voice.text or "").strip():
                raise InputError("This model must be told what the voice's sample says; give its text.")

    def speak(self, text: str, options: SpeechOptions) -> Iterator[Speech]:
        self.check(options)

        def split() -> Iterator[Piece]:
            found = pieces(text, options.language or "en", self.talker.tags)
            return self.backend.profile.each(Stage.FRONT_END, found)

        rest = split()
        first = next(rest, None)
        if first is None:
            raise InputError(NOTHING_TO_SAY)
        wanted = options.duration_seconds
        job = _Job(
            options,
            options.sampling.settle(self.talker.sampling),
            np.random.SeedSequence(None if options.seed is None else options.seed % 2**64),
            wanted and wanted / sum(piece.seconds for piece in split()),
        )
        return self._seated(chain([first], rest), job)

    def sentences(self, text: str, language: str) -> Iterator[Sentence]:
        return standalone_sentences(text, language, self.talker.tags)

    def without_tags(self, text: str) -> str:
        return self.talker.tags.pattern.sub(" ", text)

    def _seated(self, text: Iterable[Piece], job: _Job) -> Iterator[Speech]:
        voice = None
        if sample := job.options.voice:
            voice = Voice(self._samples.codes(sample), " ".join((sample.text or "").split()) or None)
        seat = self._idle or _Seat(Context(self.backend, self.talker), self.codec.new_stream())
        self._idle = None
        try:
            yield from self._in_one_voice(text, voice, job, seat)
        finally:
            self._idle = seat

    def _in_one_voice(
        self, text: Iterable[Piece], voice: Voice | None, job: _Job, seat: _Seat
    ) -> Iterator[Speech]:
        settled = voice is not None
        reached = 0.0
        for piece in text:
            if reached:
                seconds = PARAGRAPH_PAUSE_SECONDS if piece.opens_paragraph else PAUSE_SECONDS
                shape = (round(seconds * self.codec.sample_rate), self.codec.channels)
                yield Speech(np.zeros(shape, np.float32), reached)
            frames, limit = self._frames(piece, voice, job, seat.context)
            codes = yield from self._sound(frames, seat.stream, piece, reached)
            reached = piece.reached
            ended = len(codes) < limit
            if not ended and job.options.max_tokens is None:
                log.warning('The model did not stop after "%s", and was cut short.', _start_of(piece))
            # Without a sample, the first piece is the voice; a scrap or a runaway, until a better comes.
            if not settled and (ended or voice is None):
                longest = int(self.codec.longest_sample_seconds * self.codec.frame_rate)
                voice = Voice(codes[:longest], piece.text)
                settled = ended and piece.seconds >= SCRAP_SECONDS

    def _frames(
        self, piece: Piece, voice: Voice | None, job: _Job, context: Context
    ) -> tuple[Iterator[Array], int]:
        """At least one frame, and the number at which they are cut off."""
        talker, rate = self.talker, self.codec.frame_rate
        wanted = max(1, round(piece.seconds * job.stretch * rate)) if job.stretch else None
        with self.backend.profile.stage(Stage.FRONT_END):
            prefix = talker.voice_rows(voice)
            rest = talker.text_rows(piece.text, Hints(job.options.language, wanted))
        expected = max(piece.seconds * rate, wanted or 0)
        limit = job.options.max_tokens or math.ceil(RUNAWAY_FACTOR * expected + RUNAWAY_SECONDS * rate)
        start = len(prefix) + len(rest) - 1
        extra = talker.delay + _SPARE_STEPS
        room = talker.context - start - extra
        needed = math.ceil(min(limit, expected))
        if room < needed:
            raise InputError(
                f"The voice, the text and its speech need {start + extra + needed:,} "
                f"positions, beyond this model's context of {talker.context:,}; "
                "use a shorter sample, sample text, pause or duration."
            )
        limit = min(limit, room)
        context.prepare(prefix, rest[:-1], limit + extra)
        for _ in range(ATTEMPTS):
            # A generator for each attempt, so that noise drawn for a step queued ahead changes nothing later.
            random = np.random.default_rng(job.seeds.spawn(1)[0])
            places = context.places(start, limit + extra)
            frames = islice(
                talker.frames(Turn(rest[None, -1:], places, context.cache, job.sampling, random)), limit
            )
            if (first := next(frames, None)) is not None:
                return chain([first], frames), limit
        raise InputError(
            f'The model made no sound for "{_start_of(piece)}" in {ATTEMPTS} attempts; '
            "reword it, or try another voice, seed or temperature."
        )

    def _sound(
        self, frames: Iterator[Array], stream: SoundStream, piece: Piece, before: float
    ) -> Generator[Speech, None, Array]:
        """Returns the piece's codes."""
        stream.reset()
        made: list[Array] = []
        sizes = chain(self.codec.groups, repeat(self.codec.groups[-1]))
        sounded = 0
        while True:
            size, done = next(sizes), len(made)
            made.extend(islice(frames, size))
            if len(made) < done + size:
                codes = np.array(made)
                yield Speech(_playable(stream.finish(codes[done:])), piece.reached)
                return codes
            if len(samples := stream.push(np.array(made[done:]))):
                sounded += len(samples)
                share = min(sounded / self.codec.sample_rate / piece.seconds, 0.95)
                yield Speech(_playable(samples), before + (piece.reached - before) * share)


def _start_of(piece: Piece) -> str:
    return piece.text if len(piece.text) <= 50 else f"{piece.text[:50]}…"


def _playable(samples: Array) -> Array:
    if not np.isfinite(samples).all():
        raise BackendUnavailable("The model's numbers overflowed; use --weights bf16 or f32.")
    return np.clip(samples, -1, 1)
