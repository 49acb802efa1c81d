"""Decoding windows: several at once, greedily, each in its own lane of the state; or one, by beam search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.precision import DType
from engine.compute.tensor import Array, Tensor
from engine.decoding.beam import BeamSearch, top_tokens
from engine.decoding.greedy import Hypothesis, decode_greedily
from engine.decoding.sampling import Draw, sample_with_probability
from engine.families.whisper.model import State, Whisper
from engine.families.whisper.tokens import Tokens
from engine.layers.attention import Placement, batch_rows, bucket, place
from engine.profile import Stage

# A step reads the weights once for all lanes, but each lane has its own keys and values of the audio, which
# take 0.3 GB at large-v3's width. So whisper-tiny gets 32 lanes, and large-v3 gets 8.
WIDTH_OF_ALL_LANES = 12_288
GPU_WINDOWS, MOST_GROUPS = 8, 4  # In one step of the encoder; such steps in a batch.


@dataclass(kw_only=True)
class Reading(Hypothesis):
    """One window's tokens, with its language and what is needed to time them."""

    language: str
    no_speech: float  # The probability that the window holds no speech.
    keys: Array  # [S, H, D], of the alignment heads
    queries: list[Array] = field(default_factory=list)  # [H, D] for each token, and for what ended the text.
    language_share: float = 1.0  # The probability that the speech is in `language`.

    def add(self, token: int, probability: float, *extras: Array) -> None:
        super().add(token, probability)
        self.queries += extras
        del self.queries[len(self.tokens) + 1 :]


@dataclass(frozen=True)
class DecodingOptions:
    """What is asked of the model, for each of the windows that are read together."""

    max_tokens: int | None = None  # Beyond the known ones.
    hints: tuple[int, ...] = ()
    translate: bool = False
    known: tuple[int, ...] = ()  # The text must begin with these tokens.
    rows: int | None = None  # For the encoder to make, if fewer than a full window's.
    beams: int = 1  # More only for a single window.


# From a window's index and the probability of each language, to the language to write it in.
ChooseLanguage = Callable[[int, dict[str, float]], str]


def _lanes(backend: Backend, model: Whisper) -> int:
    """Choose how many windows are read together. Their caches may take half of the memory that is free."""
    config, dtype = model.config, model.precision.cache or model.precision.activations
    groups = min(max(1, WIDTH_OF_ALL_LANES // config.decoder.width // GPU_WINDOWS), MOST_GROUPS)
    values = (
        2
        * config.decoder.layers
        * config.decoder.width
        * (config.encoder.positions + config.decoder.positions)
    )
    fitting = backend.free_bytes() // 2 // (values * (4 if dtype is DType.F32 else 2))
    return backend.lanes(min(groups * GPU_WINDOWS, fitting))


class Decoder:
    """Whisper's compiled steps and their state, which decode windows of audio into tokens."""

    def __init__(self, backend: Backend, model: Whisper, tokens: Tokens) -> None:
        self.backend = backend
        self.model = model
        self.tokens = tokens
        self.lanes = _lanes(backend, model)
        self._state = model.new_state(backend, 1)  # Live text needs no more.
        self._encode = backend.compile(model.encode, Stage.ENCODE)
        self._detect_language = backend.compile(self._language_probabilities, Stage.PREFILL)
        self._detect_masked = backend.compile(model.decode_masked, Stage.PREFILL)
        self._prefill = backend.compile(model.prefill, Stage.PREFILL)
        self._first_step = backend.compile(self._choose, Stage.PREFILL)
        self._step = backend.compile(self._choose, Stage.STEP)
        self._beam_step = backend.compile(self._top_tokens, Stage.STEP)

    def _language_probabilities(self, start: Tensor, at: Placement, state: State, rows: int | None) -> Tensor:
        """The probability of no speech, then of each language."""
        logits, _ = self.model.decode(start, at, state, rows)
        wanted = np.tile([self.tokens.no_speech, *self.tokens.languages.values()], (start.shape[0], 1))
        return ops.take(ops.softmax(logits.astype(DType.F32)), ops.constant(wanted))

    def _suppress(self, logits: Tensor, is_first: bool) -> Tensor:
        return logits + ops.constant(self.tokens.suppressed_first if is_first else self.tokens.suppressed)

    def _choose(
        self, tokens: Tensor, at: Placement, state: State, rows: int | None, is_first: bool
    ) -> tuple[Tensor, ...]:
        logits, queries = self.model.decode(tokens, at, state, rows)
        return *sample_with_probability(self._suppress(logits, is_first), Draw()), queries

    def _top_tokens(
        self, tokens: Tensor, at: Placement, state: State, rows: int | None, is_first: bool
    ) -> tuple[Tensor, ...]:
        logits, queries = self.model.decode_beams(tokens, at, state, rows)
        return *top_tokens(self._suppress(logits, is_first), tokens.shape[1]), queries

    def encode(self, windows: Sequence[Array]) -> Iterator[Array]:
        """Queue the encoder over each window's features, into its lane, for the alignment heads' keys."""
        backend, order = self.backend, batch_rows(len(windows), self.lanes)
        if len(order) > self._state.audio[0].keys.shape[0]:
            self._state = self.model.new_state(backend, self.lanes)
        size = GPU_WINDOWS if backend.rows_are_cheap else 1
        keys = [
            self._encode(np.stack([windows[row] for row in order[lane : lane + size]]), self._state, lane)
            for lane in range(0, len(order), size)
        ]
        return islice((own for result in keys for own in result.get()), len(windows))

    def read(
        self, windows: Sequence[Array], choose: ChooseLanguage, options: DecodingOptions
    ) -> list[Reading]:
        """Decode up to `lanes` windows of features."""
        keys = self.encode(windows)  # First, since it may widen the state.
        length, state, rows = self.model.config.decoder.positions, self._state, options.rows
        lanes = batch_rows(len(windows), self.lanes)
        zeros = np.zeros(len(lanes), np.int32)
        heard = self._detect_language(
            zeros[:, None] + self.tokens.start, place(zeros, 1, length), state, rows
        ).get()[: len(windows)]
        languages, detected = [], []
        for lane, chances in enumerate(heard[:, 1:].tolist()):
            total, by_code = sum(chances) or 1, zip(self.tokens.languages, chances, strict=True)
            detected.append({code: chance / total for code, chance in by_code})
            languages.append(choose(lane, detected[-1]))

        prompts = np.array([self.tokens.prompt(language, options.translate) for language in languages])[lanes]
        first = len(options.hints) + 1 + prompts.shape[1] + len(options.known)
        most = min(options.max_tokens or length, length - first)
        ends, limit = (self.tokens.end,), len(options.known) + most
        readings = [
            Reading(ends, limit, language=language, no_speech=no_speech, keys=own)
            for language, no_speech, own in zip(languages, heard[:, 0].tolist(), keys, strict=True)
        ]
        for reading, shares in zip(readings, detected, strict=True):
            reading.language_share = shares.get(reading.language, 1.0)
        stored = 1  # The start token.
        if options.hints or options.known or options.beams > 1:
            stored, prompts = self._prefill_prompt(prompts, options, readings)
        if options.beams > 1 and self._beam_search(readings[0], options, stored, int(prompts[0, 0]), most):
            return readings

        def steps() -> Iterator[Any]:
            chosen = self._first_step(
                prompts, place(zeros + stored, prompts.shape[1], length), state, rows, not options.known
            )
            yield chosen
            for position in range(first, first + most):
                chosen = self._step(chosen[0], place(zeros + position, 1, length), state, rows, False)
                yield chosen

        if not decode_greedily(self.backend, steps(), readings):
            self.backend.reset(state.text)
        return readings

    def languages_within(self, heard: Array) -> Array:
        """Return each language's probability, `[B, T, L]`, in `T` parts of the windows last encoded.

        `heard [B, T, S]` marks each part's encoder rows. This takes one step and no more of the encoder.
        """
        count, heard = len(heard), heard[batch_rows(len(heard), self.lanes)]
        lanes, parts, _ = heard.shape
        starts = np.zeros((lanes, parts), np.int32)
        # Each part has a start token of its own, which sees no other.
        at = place(starts[:, 0], parts, self.model.config.decoder.positions)
        alone = replace(at, positions=starts, mask=at.mask & np.eye(parts, at.mask.shape[2], dtype=bool))
        ids = np.array(list(self.tokens.languages.values()), np.int32)
        logits = self._detect_masked(starts + self.tokens.start, alone, self._state, heard, ids).get()
        if not np.isfinite(logits).all():
            self.backend.reset(self._state.text)  # A NaN there would spoil later windows.
            logits = np.zeros_like(logits)
        shares = np.exp(logits - logits.max(-1, keepdims=True))
        return (shares / shares.sum(-1, keepdims=True))[:count]

    def _beam_search(
        self, reading: Reading, options: DecodingOptions, stored: int, last_token: int, most: int
    ) -> bool:
        """Fill `reading` by beam search, and return whether a text that ends was found."""

        def expand(tokens: Array, at: Placement) -> tuple[Array, Array, Array]:
            is_first = not options.known and at.positions[0, 0] == stored
            best, shares, queries = self._beam_step(tokens, at, self._state, options.rows, bool(is_first))
            return best.get(), shares.get(), queries.get()

        search = BeamSearch(options.beams, self.tokens.end, stored, self.model.config.decoder.positions)
        with self.backend.profile.stage(Stage.SAMPLE):
            beam = search.best(expand, last_token, most)
        if beam is not None:
            reading.tokens += beam.tokens
            reading.probabilities += beam.probabilities
            reading.queries += beam.extras
        return beam is not None

    def _prefill_prompt(
        self, prompts: Array, options: DecodingOptions, readings: list[Reading]
    ) -> tuple[int, Array]:
        """Cache the hints, prompt and known text but for one token. Return how many, and that one."""
        length = self.model.config.decoder.positions
        given = np.array([[*options.hints, self.tokens.start, *prompt, *options.known] for prompt in prompts])
        stored = given.shape[1] - 1
        padded = np.pad(given[:, :stored], [(0, 0), (0, min(bucket(stored, 16), length) - stored)])
        at = place(np.zeros(len(given), np.int32), padded.shape[1], length)
        for reading, queries in zip(
            readings, self._prefill(padded, at, self._state, options.rows).get(), strict=False
        ):
            reading.tokens += options.known
            reading.probabilities += [1.0] * len(options.known)
            reading.queries += list(queries[stored - len(options.known) : stored])
        return stored, given[:, stored:]
