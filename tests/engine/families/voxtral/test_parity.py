"""Against transformers, on real speech that outlasts both windows and wraps both rings."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
import torch

import backends
from engine.compute import ops
from engine.compute.kernels import Rope
from engine.decoding.sampling import Sampling
from engine.families.voxtral import load_parts, stream
from engine.families.voxtral import model as network
from engine.families.voxtral.lanes import Lanes, make_room
from engine.families.voxtral.stream import Runner, Stream
from engine.families.voxtral.tokens import END, PAD
from engine.layers import decoder as decoder_module
from tests.support.steps import assert_close, f32_tolerance
from tests.support.voxtral import F32, processor, reference, speech, tiny_folder

LONG, SHORT = 20.03, 2.01


@dataclass
class Run:
    mel: np.ndarray
    rows: np.ndarray
    tokens: list  # The prompt, then those generated.
    logits: np.ndarray  # For each generated token.


@cache
def expected(seconds, delay=6):
    inputs = processor(80 * delay)(speech(seconds), return_tensors="pt")
    prompt, model = inputs["input_ids"].shape[1], reference()
    with torch.no_grad():
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=1000)
        whole = model(input_ids=tokens, input_features=inputs["input_features"], num_delay_tokens=delay)
        rows = model.get_audio_features(inputs["input_features"]).pooler_output
    assert END not in tokens[0]
    return Run(
        inputs["input_features"][0].T.numpy(),
        rows[0, :-1].numpy(),
        tokens[0].tolist(),
        whole.logits[0, prompt - 1 : -1].numpy(),
    )


class Watched(Runner):
    """Notes what the real steps compute and choose, then goes on with the reference's tokens."""

    def __init__(self, backend, model):
        super().__init__(backend, model)
        self.rows, self.logits, self.chosen, self.prompt, self.forced = [], {}, {}, [], []
        self._logits = backend.compile(lambda *given: model.logits(model.decode(*given)))

    def encode(self, state, first_row, samples):
        rows = super().encode(state, first_row, samples)
        self.rows.append(rows.get()[0, : len(samples) // 1280])
        return rows

    def prefill(self, state, tokens, rows):
        self.prompt = [*tokens, PAD]
        super().prefill(state, tokens, rows)

    def ask(self, state, positions, tokens, rows, by):
        (position,) = positions
        at = state.decoder.place(state.text, position, tokens.size)
        logits = self._logits(tokens, rows, at, state.text, state.gains).get()[0]
        self.logits |= dict(enumerate(logits, position))
        (chosen,) = super().ask(state, positions, tokens, rows, by)()
        self.chosen |= dict(enumerate([token.id for token in chosen], position))
        forced = zip(chosen, self.forced[position + 1 :], strict=False)
        return lambda: [[token._replace(id=wanted) for token, wanted in forced]]


def check(runner, seconds, delay=6, chunk=16_000, window=None, wanted=None):
    audio, wanted = speech(seconds), wanted or expected(seconds, delay)
    runner.rows, runner.logits, runner.chosen, runner.forced = [], {}, {}, wanted.tokens + [PAD] * 4
    with runner.borrow(window) as state:
        run = Stream(runner, state, delay, Sampling(), np.random.default_rng())
        tokens = [token for at in range(0, len(audio), chunk) for token in run.hear(audio[at : at + chunk])]
        tokens += run.finish()
    tolerance = f32_tolerance(runner.backend)
    assert_close(np.concatenate(runner.rows), wanted.rows, tolerance)
    assert_close(np.stack(list(runner.logits.values())[: len(tokens)]), wanted.logits, tolerance)
    assert runner.prompt + [token.id for token in tokens] == wanted.tokens
    chosen = wanted.logits[range(len(tokens)), list(runner.chosen.values())[: len(tokens)]]
    assert_close(chosen, wanted.logits.max(1), tolerance)
    shares = torch.tensor(wanted.logits).softmax(1).max(1).values.numpy()
    assert_close(np.array([token.probability for token in tokens]), shares, 10 * tolerance)


def watched(backend=None):
    backend = backend or backends.create("ggml", "cpu", threads=1)
    return Watched(backend, load_parts(tiny_folder(), backend, F32)[0])


def test_features_match(host):
    wanted = expected(LONG).mel
    samples = np.zeros(680 + 160 * len(wanted) + 40, np.float32)
    samples[680 + 32 * 1280 :][: len(speech(LONG))] = speech(LONG)
    assert_close(network.features(samples, 128, host)[3:], wanted, 1e-4)


def test_rows_logits_and_tokens_match_past_every_window(backend):
    tokens = expected(LONG).tokens[39:]
    assert 0.1 < tokens.count(PAD) / len(tokens) < 0.9, "guesses must be both right and wrong"
    check(watched(backend), LONG)


@pytest.mark.parametrize("chunk", [1280, 1_000_000])
def test_a_step_at_a_time_and_all_at_once_both_match(chunk):
    check(watched(), LONG, chunk=chunk)


class WatchedLanes(Runner):
    """Forces each lane to its own reference's tokens, and keeps the logits at each position."""

    def __init__(self, backend, model, runs):
        super().__init__(backend, model)
        self.most_lanes, self.runs, self.spreads = len(runs), runs, []
        self.logits = [{} for _ in runs]
        self._logits = backend.compile(lambda *given: model.logits(model.decode(*given)))

    def ask(self, state, positions, tokens, rows, by):
        at = state.decoder.place(state.text, np.array(positions), tokens.shape[1])
        logits = self._logits(tokens, rows, at, state.text, state.gains).get()
        answers = super().ask(state, positions, tokens, rows, by)()
        self.spreads.append(len(set(positions) - {0}))
        for lane, position in enumerate(positions):
            if position:
                self.logits[lane] |= dict(enumerate(logits[lane], position))
            forced = zip(answers[lane], self.runs[lane].tokens[position + 1 :], strict=False)
            answers[lane] = [token._replace(id=wanted) for token, wanted in forced]
        return lambda: answers


def test_guessed_logits_match_in_lanes_at_different_positions(backend):
    lengths = [LONG, 6.01, SHORT]
    runner = WatchedLanes(backend, load_parts(tiny_folder(), backend, F32)[0], list(map(expected, lengths)))
    with runner.borrow(None) as state:
        lanes = Lanes(runner, state, make_room(runner, state, 400), 6)
        streams, heads = [], []
        for seconds in lengths:
            streams.append(lanes.start(speech(seconds)))
            heads.append(list(islice(streams[-1], 7)))
        made = [[*head, *rest] for head, rest in zip(heads, streams, strict=True)]
    assert max(runner.spreads) == 3
    tolerance = f32_tolerance(backend)
    for tokens, logits, wanted in zip(made, runner.logits, runner.runs, strict=True):
        assert [token.id for token in tokens] == wanted.tokens[39:]
        assert_close(np.stack([logits[38 + at] for at in range(len(tokens))]), wanted.logits, tolerance)
        shares = torch.tensor(wanted.logits).softmax(1).max(1).values.numpy()
        assert_close(np.array([token.probability for token in tokens]), shares, 10 * tolerance)


def test_each_delay_matches_on_state_that_another_has_used():
    runner = watched()
    for delay in (1, 30, 15, 6):
        check(runner, SHORT, delay)


def test_a_shorter_cache_is_a_shorter_window(monkeypatch):
    monkeypatch.setattr(reference().config.text_config, "sliding_window", 40)
    wanted = expected.__wrapped__(SHORT)
    monkeypatch.undo()
    runner = watched()
    check(runner, SHORT, window=40, wanted=wanted)
    check(runner, SHORT, window=10_000)


def tower(name, **changes):
    def put_in(patch):
        read = network.Config.read

        def changed(settings):
            config = read(settings)
            return replace(config, **{name: replace(getattr(config, name), **changes)})

        patch.setattr(network.Config, "read", changed)

    return put_in


def setting(owner, name, value):
    return lambda patch: patch.setattr(owner, name, value)


def floor_from_the_loudest_frame(samples, mel_bins, host):
    mel = network.log_mel(samples, mel_bins, host)
    return (np.maximum(mel, mel.max() - 8) + 4) / 4


def silence_for_zeros(self, mel, begun, at, cache, encode=network.Voxtral.encode):
    return encode(self, mel, begun * 0 + 1, at, cache)


def sines_first(delay, width, signal=network.delay_signal):
    return np.roll(signal(delay, width), width // 2)


def tanh_gelu(x):
    return x * 0.5 * (1 + ops.tanh((x + x * x * x * 0.044715) * 0.7978845608))


def gelu_gate(x):
    half = x.shape[-1] // 2
    return ops.gelu(x[..., :half]) * x[..., half:]


TRAPS = {
    "neighbours paired in the encoder's RoPE": tower("encoder", rope=Rope.PAIRS),
    "neighbours paired in the decoder's RoPE": tower("decoder", rope=Rope.PAIRS),
    "transformers' default RoPE base": tower("encoder", rope_base=1e4),
    "an encoder window without the query": tower("encoder", window=23),
    "a decoder window without the query": tower("decoder", window=49),
    "a GELU gate": lambda patch: patch.setitem(decoder_module._ACTIVATIONS, "swiglu", gelu_gate),
    "the tanh GELU": setting(ops, "gelu", tanh_gelu),
    "Whisper's floor": setting(network, "features", floor_from_the_loudest_frame),
    "silence for the stem's zeros": setting(network.Voxtral, "encode", silence_for_zeros),
    "sines before cosines": setting(network, "delay_signal", sines_first),
    "a 38-token prompt": setting(stream, "ROWS_BEFORE", 31),
    "no room for the last words": setting(stream, "ROWS_AFTER", 0),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_the_comparison_notices(trap, monkeypatch):
    wanted = expected(SHORT)
    TRAPS[trap](monkeypatch)
    runner = watched()
    with pytest.raises(AssertionError):
        check(runner, SHORT, wanted=wanted)
