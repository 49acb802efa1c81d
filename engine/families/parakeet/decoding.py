"""Decoding encoder frames into timed tokens: greedily, except where a hotword fits the sound.

A hypothesis takes its most likely token at each step. It also branches at any token that begins or continues
a hotword. A branch that does not finish its hotword is dropped, so no other word can come from one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engine.compute import ops
from engine.compute.backend import Backend
from engine.compute.host import stacked
from engine.compute.precision import DType
from engine.compute.tensor import Array, Tensor
from engine.families.parakeet.boosting import Prefix
from engine.families.parakeet.model import Parakeet
from engine.families.parakeet.tokens import SCRIPTS, Tokens
from engine.layers.attention import batch_rows
from engine.profile import Stage

CANDIDATES = 64  # The tokens of each step among which hotwords are looked for.
BEAM_SIZE = 8
BEAM_MARGIN = 12.0  # A hypothesis whose score is this far below the best is dropped.
MERGE_TOKENS = 2  # Hypotheses that reach a frame with this many last tokens in common go on alike.


class Emission(NamedTuple):
    token: int
    text: str
    frame: int
    duration: int  # In frames.
    probability: float


class Choices(NamedTuple):
    """One step's result for one hypothesis."""

    candidates: list[tuple[int, float]]  # Tokens and their log probabilities, the most likely first.
    duration: int
    state: Array  # The predictor's, after the hypothesis's last token.


class Hypothesis(NamedTuple):
    state: Array  # The predictor's, before the last token. Each step feeds that token again.
    emissions: tuple[Emission, ...] = ()
    frame: int = 0
    on_frame: int = 0  # The tokens emitted since the frame last advanced.
    log_probability: float = 0.0
    earned: float = 0.0  # The bonuses of finished hotwords.
    prefix: Prefix | None = None  # What the last tokens spell of a hotword.
    branched: bool = False  # Some of those tokens were not the most likely.

    @property
    def score(self) -> float:
        return self.log_probability + self.earned + (self.prefix.bonus if self.prefix else 0)

    def without_prefix(self, at_word_end: bool = True) -> Hypothesis | None:
        """Ends the match of a hotword. Returns None for a branch that has not spelt one out whole."""
        prefix = self.prefix
        if prefix is None:
            return self
        if prefix.spelling is None or not at_word_end:
            return None if self.branched else self._replace(prefix=None)
        emissions = _respelt(self.emissions, prefix.spelling) if self.branched else self.emissions
        earned = self.earned + prefix.bonus
        return self._replace(emissions=emissions, earned=earned, prefix=None, branched=False)


def _respelt(emissions: tuple[Emission, ...], spelling: tuple[str, ...]) -> tuple[Emission, ...]:
    """Gives the last tokens the user's own spelling of the hotword that they match."""
    first, stop, respelt = len(emissions), len(spelling), list[Emission]()
    while stop > 0:
        first -= 1
        start = stop - len(emissions[first].text)
        respelt.insert(0, emissions[first]._replace(text="".join(spelling[start:stop])))
        stop = start
    return (*emissions[:first], *respelt)


class Decoder:
    def __init__(self, backend: Backend, model: Parakeet, tokens: Tokens) -> None:
        self._backend, self._model, self._tokens = backend, model, tokens
        self._config = model.config
        self._step = backend.compile(self._choose)

    def __call__(
        self,
        clips: Sequence[Array],
        hotwords: Prefix,
        scripts: tuple[str, ...] = SCRIPTS,
        max_tokens: int | None = None,
    ) -> list[Hypothesis]:
        """Returns the best hypothesis for each clip of encoder frames, written only in `scripts`."""
        config = self._config
        start = Hypothesis(np.zeros((2 * config.predictor_layers, config.predictor_width), np.float32))
        beams = [[start] for _ in clips]
        count = min(CANDIDATES, config.vocabulary) if hotwords.longer or scripts != SCRIPTS else 1

        def hindmost(beam: list[Hypothesis], frames: int) -> list[Hypothesis]:
            going = [each for each in beam if each.frame < frames and len(each.emissions) != max_tokens]
            if len(going) < 2:
                return going
            frame = min(each.frame for each in going)
            return [each for each in going if each.frame == frame]

        while rows := [
            (at, each) for at, clip in enumerate(clips) for each in hindmost(beams[at], len(clip))
        ]:
            choices = self._run(
                [each for _, each in rows], [clips[at][each.frame] for at, each in rows], scripts, count
            )
            with self._backend.profile.stage(Stage.SAMPLE):
                for (at, stepped), choice in zip(rows, choices, strict=True):
                    others = [each for each in beams[at] if each is not stepped]
                    beams[at] = [*others, *self._successors(stepped, choice, hotwords)]
                beams = [_pruned(beam) for beam in beams]
        ended = (filter(None, (each.without_prefix() for each in beam)) for beam in beams)
        return [max(beam, key=lambda each: each.score) for beam in ended]

    def _run(
        self, hypotheses: list[Hypothesis], frames: list[Array], scripts: tuple[str, ...], count: int
    ) -> list[Choices]:
        rows = batch_rows(len(hypotheses)).tolist()
        last = np.array(
            [each.emissions[-1].token if each.emissions else self._config.blank for each in hypotheses]
        )
        states = stacked([hypotheses[row].state for row in rows])
        heard = stacked([frames[row] for row in rows])
        results = self._step(last[rows], states, heard, scripts, count)
        packed, states = (result.get()[: len(hypotheses)] for result in results)
        logs, indices = np.log(np.maximum(packed[:, :count], 1e-30)), packed[:, count:].astype(int)
        written, banned, choices = self._tokens.scripts, set(SCRIPTS) - set(scripts), []
        parts = (indices.tolist(), logs.tolist(), states)
        for (*own, favourite, duration), own_logs, state in zip(*parts, strict=True):
            candidates = list(zip(own, own_logs, strict=True))
            # The model hears letters here. With theirs banned, a blank or a comma would win and lose them.
            if written[favourite] in banned:
                candidates = [each for each in candidates if written[each[0]] in scripts] or candidates
            choices.append(Choices(candidates, self._config.durations[duration], state))
        return choices

    def _choose(
        self, last: Tensor, state: Tensor, frames: Tensor, scripts: tuple[str, ...], count: int
    ) -> tuple[Tensor, Tensor]:
        """Returns a row for each hypothesis, which is quicker to fetch than its parts, and the state.

        A row holds `count` probabilities, their tokens, the best token with no bans, and a duration's index.
        """
        predicted, state = self._model.predict(last, state)
        logits, size = self._model.joint(frames, predicted).astype(DType.F32), self._config.vocabulary
        allowed = logits[:, :size] + ops.constant(self._tokens.bans(scripts))
        tokens = ops.argmax(allowed) if count == 1 else ops.top_k(allowed, count)
        # The probabilities ignore the bans, so that a token that only they chose shows as doubtful.
        shares = ops.softmax(logits[:, :size])
        indices = (tokens, ops.argmax(shares), ops.argmax(logits[:, size:]))
        return ops.concat([ops.take(shares, tokens), *(each.astype(DType.F32) for each in indices)], 1), state

    def _successors(self, before: Hypothesis, choices: Choices, hotwords: Prefix) -> Iterator[Hypothesis]:
        for rank, (token, log) in enumerate(choices.candidates):
            if token == self._config.blank:
                if rank == 0:
                    frame = before.frame + max(choices.duration, 1)
                    yield before._replace(
                        frame=frame, on_frame=0, log_probability=before.log_probability + log
                    )
                continue
            text = self._tokens.texts[token]
            if before.prefix and text and (longer := before.prefix.after(text)):
                yield self._emit(before, token, log, choices, longer, before.branched or rank > 0)
            begun = hotwords.after(text) if text and hotwords.longer else None
            if (begun or rank == 0) and (ended := before.without_prefix(not text[:1].isalnum())):
                yield self._emit(ended, token, log, choices, begun, rank > 0)

    def _emit(
        self,
        before: Hypothesis,
        token: int,
        log: float,
        choices: Choices,
        prefix: Prefix | None,
        branched: bool,
    ) -> Hypothesis:
        advance = choices.duration or int(before.on_frame + 1 >= self._config.max_tokens_per_frame)
        emission = Emission(token, self._tokens.texts[token], before.frame, choices.duration, math.exp(log))
        return Hypothesis(
            choices.state,
            (*before.emissions, emission),
            before.frame + advance,
            0 if advance else before.on_frame + 1,
            before.log_probability + log,
            before.earned,
            prefix,
            branched,
        )


def _pruned(beam: list[Hypothesis]) -> list[Hypothesis]:
    """Keeps the best hypotheses, and always one that does not depend on finishing a hotword."""
    if len(beam) == 1:
        return beam
    distinct: dict[object, Hypothesis] = {}
    for each in sorted(beam, key=lambda each: -each.score):
        ending = tuple(emission.token for emission in each.emissions[-MERGE_TOKENS:])
        distinct.setdefault((each.frame, ending, each.prefix, each.branched), each)
    ranked = list(distinct.values())
    # An unfinished match's bonus may yet be lost, so it sets no standard for the others.
    safe = max(
        (each for each in ranked if not each.branched), key=lambda each: each.log_probability + each.earned
    )
    floor = safe.log_probability + safe.earned - BEAM_MARGIN
    return [safe, *[each for each in ranked if each is not safe and each.score > floor][: BEAM_SIZE - 1]]
