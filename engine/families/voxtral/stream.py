"""One unbroken run of the model: samples in, and a token out for every 80 ms, live or from a file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engine.compute.backend import Backend, Result
from engine.compute.state import Slot, StateList
from engine.compute.tensor import Array, Tensor
from engine.decoding.sampling import Draw, Sampling, draw, sample_with_probability
from engine.families.voxtral import model as network
from engine.families.voxtral.model import ROW_SAMPLES, ROW_STEPS, SAMPLES_AFTER, SAMPLES_BEFORE, Voxtral
from engine.families.voxtral.tokens import BEGIN, END, PAD, WORD
from engine.layers.attention import KeyValues, Placement, bucket
from engine.layers.decoder import Decoder
from engine.profile import Stage

ROWS_BEFORE = 32  # Of silence, before the audio.
ROWS_AFTER = 11  # Of silence, besides the delay, in which the last words get written.
MOST_ROWS = 64  # In one call of either tower. The longest prompt fits.
GUESSED_ROWS = 4
MOST_LANES = 16


class Token(NamedTuple):
    id: int
    probability: float  # 0 where the model's numbers overflowed.


Answers = Callable[[], list[list[Token]]]  # Waits for what follows each token in each lane of a step.


@dataclass
class State:
    """What a stream keeps on the device. Caches need no clearing: rows ahead of a position are never seen."""

    decoder: Decoder  # With the window that `text` was made for.
    audio: list[KeyValues]
    text: list[KeyValues]
    gains: list[Slot]
    delay: int | None = None  # What the gains are for.
    has_nans: bool = False  # The caches may hold NaNs, which no mask hides.
    wide: State | None = None  # The same, with a decoder's cache of several lanes,
    lanes_with_nans: set[int] = field(default_factory=set)  # of which these may hold NaNs.


class Runner:
    """The model's compiled steps, and the state that streams borrow in turn."""

    def __init__(self, backend: Backend, model: Voxtral) -> None:
        self.backend = backend
        self.model = model
        self.most_lanes = backend.lanes(MOST_LANES, GUESSED_ROWS)
        self._spare: State | None = None
        self._encode = backend.compile(model.encode, Stage.ENCODE)
        self._condition = backend.compile(model.condition, Stage.PREFILL)
        self._prefill = backend.compile(self._fill_cache, Stage.PREFILL)
        self._step = backend.compile(self._choose, Stage.STEP)
        self._wipe = backend.compile(_overwrite, Stage.PREFILL)

    def _fill_cache(
        self, tokens: Tensor, rows: Tensor, at: Placement, cache: list[KeyValues], gains: list[Slot]
    ) -> None:
        self.model.decode(tokens, rows, at, cache, gains)

    def _choose(
        self, tokens: Tensor, rows: Tensor, at: Placement, cache: list[KeyValues], gains: list[Slot], by: Draw
    ) -> tuple[Tensor, Tensor]:
        logits = self.model.logits(self.model.decode(tokens, rows, at, cache, gains))
        return sample_with_probability(logits, by)

    @contextmanager
    def borrow(self, window: int | None) -> Iterator[State]:
        """Lend state to one stream at a time, with a decoder that sees at most `window` positions."""
        decoder = self.model.decoder.with_window(window)
        state, self._spare = self._spare, None
        if state is None or state.decoder.config != decoder.config:
            del state  # The device may not hold both.
            state = self._new_state(decoder)
        try:
            yield state
        finally:
            self._spare = state

    def _new_state(self, decoder: Decoder) -> State:
        backend = self.backend
        return State(
            decoder,
            self.model.encoder.new_cache(backend, 1, MOST_ROWS * ROW_STEPS),
            decoder.new_cache(backend, 1, MOST_ROWS),
            StateList(
                backend.slot((decoder.config.width,), decoder.precision.activations) for _ in decoder.blocks
            ),
        )

    def prepare(self, state: State, delay: int) -> None:
        if state.has_nans:
            self.backend.reset((state.audio, state.text))
            state.has_nans = False
        if state.delay != delay:
            self._condition(network.delay_signal(delay, state.decoder.config.width), state.gains)
            state.delay = delay

    def wipe(self, state: State, lane: int) -> None:
        """Zero one lane of the decoder's cache, and leave the others running."""
        _, length, *heads = state.text[0].keys.shape
        self._wipe(np.zeros((1, length, *heads), np.float32), np.arange(length)[None], state.text, lane)

    def encode(self, state: State, first_row: int, samples: Array) -> Result:
        """Queue `[1, rows, C]`, padded to a bucket, from whole rows with the samples before and after."""
        count = len(samples) // ROW_SAMPLES
        padded = bucket(count)
        with self.backend.profile.stage(Stage.FRONT_END):
            mel = network.features(samples, self.model.config.mel_bins, self.backend.host)
            if padded > count:
                mel = np.pad(mel, [(0, (padded - count) * network.ROW_FRAMES), (0, 0)])
            begun = np.ones((1, len(mel), 1), np.float32)
            begun[:, : network.CONTEXT_FRAMES] = first_row > 0
            at = self.model.encoder.place(state.audio, first_row * ROW_STEPS, padded * ROW_STEPS)
        return self._encode(mel[None], begun, at, state.audio)

    def prefill(self, state: State, tokens: list[int], rows: Array) -> None:
        at = state.decoder.place(state.text, 0, len(tokens))
        self._prefill(np.array([tokens]), rows[None], at, state.text, state.gains)

    def ask(
        self, state: State, positions: list[int], tokens: Array, rows: Array | Result, by: Draw
    ) -> Answers:
        """Queue a step over `tokens [B, T]` and `rows [B, T, C]`, with each lane from its own position."""
        at = state.decoder.place(state.text, np.array(positions), tokens.shape[1])
        results = self._step(tokens, rows, at, state.text, state.gains, by)

        def answers() -> list[list[Token]]:
            with self.backend.profile.stage(Stage.SAMPLE):
                ids, shares = (part.get()[..., 0].tolist() for part in results)
            return [list(map(_token, *lane)) for lane in zip(ids, shares, strict=True)]

        return answers


def _token(chosen: int, share: float) -> Token:
    return Token(chosen, share) if share > 0 else Token(PAD, 0)


def _overwrite(values: Tensor, rows: Tensor, cache: list[KeyValues], lane: int) -> None:
    for layer in cache:
        layer.write(values, values, rows, lane)


class Stream:
    """Turns samples into tokens, however they are chunked. Token `k` follows the audio up to row `k`."""

    def __init__(
        self, runner: Runner, state: State, delay: int, sampling: Sampling, random: np.random.Generator
    ) -> None:
        runner.prepare(state, delay)
        self._runner = runner
        self._state = state
        self._delay = delay
        self._sampling = sampling
        self._random = random
        self._samples = np.zeros(SAMPLES_BEFORE + ROWS_BEFORE * ROW_SAMPLES, np.float32)  # Not yet encoded.
        self._rows = np.zeros((0, state.decoder.config.width), np.float32)  # Not yet decoded.
        self._queued: tuple[Result, int] | None = None  # Rows that the encoder is making, and how many.
        self._position = 0
        self._last = PAD

    def feed(self, samples: Array) -> None:
        """Start the encoder on these samples. Their tokens come from the next `hear`."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        self._queue()

    def _queue(self) -> None:
        count = min((len(self._samples) - SAMPLES_BEFORE - SAMPLES_AFTER) // ROW_SAMPLES, MOST_ROWS)
        if count > 0 and self._queued is None:
            heard = self._samples[: SAMPLES_BEFORE + count * ROW_SAMPLES + SAMPLES_AFTER]
            self._queued = self._runner.encode(self._state, self._position + len(self._rows), heard), count
            self._samples = self._samples[count * ROW_SAMPLES :]

    def hear(self, samples: Array) -> Iterator[Token]:
        """Take samples, and yield all the tokens that they complete."""
        self.feed(samples)
        while self._queued:
            (rows, count), self._queued = self._queued, None
            if count == 1 and self._position and not len(self._rows):
                # Live: the decoder's step is queued behind the encoder's, and the row stays on the device.
                yield self._taken(self._choose([self._last], rows, self._draw())[0])
            else:
                with self._runner.backend.profile.stage(Stage.ENCODE):
                    self._rows = np.concatenate([self._rows, rows.get()[0, :count]])
                yield from self._decode()
            self._queue()

    def finish(self) -> Iterator[Token]:
        to_whole_row = -(len(self._samples) - SAMPLES_BEFORE) % ROW_SAMPLES
        return self.hear(np.zeros(to_whole_row + (self._delay + ROWS_AFTER) * ROW_SAMPLES, np.float32))

    def _advance(self, count: int) -> None:
        self._position += count
        self._rows = self._rows[count:]

    def _taken(self, token: Token) -> Token:
        self._state.has_nans |= token.probability == 0
        self._last = PAD if token.id == END else token.id
        self._advance(1)
        return token

    def _draw(self) -> Draw:
        with self._runner.backend.profile.stage(Stage.SAMPLE):
            return draw(self._sampling, self._random, 1, 1, self._runner.model.config.vocabulary)

    def _choose(self, tokens: list[int], rows: Array | Result, by: Draw) -> list[Token]:
        return self._runner.ask(self._state, [self._position], np.array([tokens]), rows, by)()[0]

    def _decode(self) -> Iterator[Token]:
        if self._position == 0:
            # The prompt's last token is one more PAD, which goes to the first ordinary step.
            prompt = [BEGIN] + [PAD] * (ROWS_BEFORE + self._delay - 1)
            if len(self._rows) < len(prompt):
                return
            self._runner.prefill(self._state, prompt, self._rows[: len(prompt)])
            self._advance(len(prompt))
        while len(self._rows):
            for token in self._next_tokens()[: len(self._rows)]:
                yield self._taken(token)
                if self._last != PAD:
                    break

    def _next_tokens(self) -> list[Token]:
        """Predict the next few tokens, each of which holds only if all before it are PAD.

        Two tokens in three are PAD, and a step's cost is mostly in reading the weights. So where rows are
        waiting, a step guesses PAD for the next few, and whatever follows a wrong guess is dropped.
        """
        by = self._draw()
        guesses = by.noise is None and self._last != WORD and len(self._rows) > 1
        count = GUESSED_ROWS if guesses else 1
        rows = self._rows.take(range(count), axis=0, mode="clip")
        return self._choose([self._last] + [PAD] * (count - 1), rows[None], by)
