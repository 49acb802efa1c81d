"""One unbroken run of the model: samples in, and a token out for every 80 ms, live or from a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.precision import DType
from engine.compute.state import Slot, StateList
from engine.compute.tensor import Array, Tensor
from engine.decoding.sampling import Draw, Sampling, draw, sample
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


class Token(NamedTuple):
    id: int
    probability: float  # 0 where the model's numbers overflowed.


@dataclass
class State:
    """What a stream keeps on the device. Caches need no clearing: rows ahead of a position are never seen."""

    decoder: Decoder  # With the window that `text` was made for.
    audio: list[KeyValues]
    text: list[KeyValues]
    gains: list[Slot]
    delay: int | None = None  # What the gains are for.
    spoilt: bool = False  # The caches may hold NaNs, which no mask hides.


class Runner:
    """The model's compiled steps, and the state that streams borrow in turn."""

    def __init__(self, backend: Backend, model: Voxtral) -> None:
        self.backend = backend
        self.model = model
        self._spare: State | None = None
        self._encode = backend.compile(model.encode, Stage.ENCODE)
        self._condition = backend.compile(model.condition, Stage.PREFILL)
        self._prefill = backend.compile(self._filled, Stage.PREFILL)
        self._step = backend.compile(self._chosen, Stage.STEP)

    def _filled(
        self, tokens: Tensor, rows: Tensor, at: Placement, cache: list[KeyValues], gains: list[Slot]
    ) -> None:
        self.model.decode(tokens, rows, at, cache, gains)

    def _chosen(
        self, tokens: Tensor, rows: Tensor, at: Placement, cache: list[KeyValues], gains: list[Slot], by: Draw
    ) -> tuple[Tensor, Tensor]:
        logits = self.model.logits(self.model.decode(tokens, rows, at, cache, gains)).astype(DType.F32)
        # Among NaNs the choice may fall outside the vocabulary, and must not be used as an index.
        chosen = ops.clip(sample(logits, by).astype(DType.F32), 0, logits.shape[-1] - 1).astype(DType.I32)
        return chosen, ops.take(ops.softmax(logits), chosen)

    @contextmanager
    def borrow(self, window: int | None) -> Iterator[State]:
        """State for one stream at a time, whose decoder sees at most `window` positions."""
        decoder = self.model.decoder.narrowed(window)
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
        if state.spoilt:
            self.backend.reset((state.audio, state.text))
            state.spoilt = False
        if state.delay != delay:
            self._condition(network.delay_signal(delay, state.decoder.config.width), state.gains)
            state.delay = delay

    def encode(self, state: State, first_row: int, samples: Array) -> Array:
        """`[rows, C]`, from whole rows of samples with those before and after."""
        count = len(samples) // ROW_SAMPLES
        padded = bucket(count)
        with self.backend.profile.stage(Stage.FRONT_END):
            mel = network.features(samples, self.model.config.bands)
            mel = np.concatenate(
                [mel, np.zeros(((padded - count) * network.ROW_FRAMES, mel.shape[1]), mel.dtype)]
            )
            begun = np.ones((1, len(mel), 1), np.float32)
            begun[:, : network.CONTEXT_FRAMES] = first_row > 0
            at = self.model.encoder.place(state.audio, first_row * ROW_STEPS, padded * ROW_STEPS)
        rows = self._encode(mel[None], begun, at, state.audio)
        with self.backend.profile.stage(Stage.ENCODE):
            return rows.get()[0, :count]

    def prefill(self, state: State, tokens: list[int], rows: Array) -> None:
        at = state.decoder.place(state.text, 0, len(tokens))
        self._prefill(np.array([tokens]), rows[None], at, state.text, state.gains)

    def choose(self, state: State, position: int, tokens: list[int], rows: Array, by: Draw) -> list[Token]:
        """What follows each of `tokens`, the first of which is at `position`."""
        at = state.decoder.place(state.text, position, len(tokens))
        ids, shares = self._step(np.array([tokens]), rows[None], at, state.text, state.gains, by)
        with self.backend.profile.stage(Stage.SAMPLE):
            pairs = zip(ids.get().ravel().tolist(), shares.get().ravel().tolist(), strict=True)
        return [Token(chosen, share) if share > 0 else Token(PAD, 0) for chosen, share in pairs]


class Stream:
    """Token `k` is about the audio up to the end of row `k`. How the audio is cut up changes nothing."""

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
        self._position = 0
        self._last = PAD

    def hear(self, samples: Array) -> Iterator[Token]:
        """All the tokens that these samples complete."""
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)
        while (count := (len(self._samples) - SAMPLES_BEFORE - SAMPLES_AFTER) // ROW_SAMPLES) > 0:
            taken = min(count, MOST_ROWS) * ROW_SAMPLES
            heard = self._samples[: SAMPLES_BEFORE + taken + SAMPLES_AFTER]
            rows = self._runner.encode(self._state, self._position + len(self._rows), heard)
            self._samples = self._samples[taken:]
            self._rows = np.concatenate([self._rows, rows])
            yield from self._decode()

    def finish(self) -> Iterator[Token]:
        to_whole_row = -(len(self._samples) - SAMPLES_BEFORE) % ROW_SAMPLES
        return self.hear(np.zeros(to_whole_row + (self._delay + ROWS_AFTER) * ROW_SAMPLES, np.float32))

    def _advance(self, count: int) -> None:
        self._position += count
        self._rows = self._rows[count:]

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
                self._state.spoilt |= token.probability == 0
                self._last = PAD if token.id == END else token.id
                self._advance(1)
                yield token
                if self._last != PAD:
                    break

    def _next_tokens(self) -> list[Token]:
        """Each holds only if all before it are PAD.

        Two tokens in three are PAD, and a step's cost is mostly in reading the weights. So where rows are
        waiting, a step guesses PAD for the next few, and whatever follows a wrong guess is dropped.
        """
        with self._runner.backend.profile.stage(Stage.SAMPLE):
            by = draw(self._sampling, self._random, 1, 1, self._runner.model.config.vocabulary)
        guesses = by.noise is None and self._last != WORD and len(self._rows) > 1
        count = GUESSED_ROWS if guesses else 1
        rows = self._rows.take(range(count), axis=0, mode="clip")
        return self._runner.choose(self._state, self._position, [self._last] + [PAD] * (count - 1), rows, by)
