"""The codec beside transformers' HiggsAudioV2TokenizerModel."""

import gc
import weakref

import numpy as np
import pytest
import soxr
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import backends
from engine.compute import ops
from engine.compute.precision import WeightType
from engine.families.higgs import codec as codec_module
from engine.families.higgs import encoder, hubert
from engine.layers import codec as codec_layers
from engine.layers.quantiser import Quantiser
from tests.support import higgs
from tests.support.steps import assert_close, f32_tolerance
from tests.support.torchaudio import torchaudio


def ggml():
    return backends.create("ggml", "cpu", threads=1)


@pytest.fixture(scope="module")
def codec():
    return higgs.load_tiny(ggml()).codec


def streamed(codec, codes, cuts=()):
    stream = codec.new_stream()
    *parts, last = np.split(codes, cuts)
    return np.concatenate([*map(stream.push, parts), stream.finish(last)])


def check_sound(backend, weights=WeightType.F32):
    codes = higgs.random_codes(48)
    sound = streamed(higgs.load_tiny(backend, weights).codec, codes, [15, 20, 30])
    assert_close(sound, higgs.reference_sound(codes), f32_tolerance(backend))


def check_encoding(backend, length):
    samples = higgs.babble(length)
    latents, codes = higgs.reference_encoding(samples)
    codec = higgs.load_tiny(backend).codec
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        original = encoder.Encoder.latents
        patch.setattr(encoder.Encoder, "latents", lambda *args: seen.append(original(*args)) or seen[0])
        ours = codec.load_encoder()(samples[:, None])
    assert_close(seen[0], latents, f32_tolerance(backend))
    assert len(np.unique(codes)) > len(codes)  # Or equal codes would show little.
    # A GPU's rounding tips a few near ties, and with each the later codebooks of that frame.
    assert (ours == codes).mean() >= (1 if backend.device == "cpu" else 0.9)


def test_streamed_sound_matches_the_reference(backend):
    check_sound(backend)


def test_the_codec_stays_f32_under_a_quantised_model():
    check_sound(ggml(), WeightType.Q4_0)


@settings(derandomize=True, max_examples=12, deadline=None)
@given(frames=st.integers(1, 75), cuts=st.lists(st.integers(0, 75), max_size=5))
def test_any_chunking_of_any_length_gives_the_whole_clip(codec, frames, cuts):
    codes = higgs.random_codes(frames, frames)
    assert_close(streamed(codec, codes, sorted(cuts)), higgs.reference_sound(codes), 1e-4)


def test_a_stream_holds_back_ten_frames_and_forgets_them_on_reset(codec):
    stream, codes = codec.new_stream(), higgs.random_codes(15)
    first = stream.push(codes)
    assert first.shape == (5 * 960, 1)
    stream.reset()
    assert np.array_equal(stream.push(codes), first)


def test_contexts_are_exactly_as_far_as_the_reference_reaches(codec):
    def reach(stack, inputs, hop_in, hop_out):
        inputs = inputs.requires_grad_()
        stack(inputs)[..., 30 * hop_out : 31 * hop_out].sum().backward()
        frames = inputs.grad.abs().sum(1)[0].nonzero() // hop_in
        return int((frames - 30).abs().max())

    reference = higgs.codec()
    assert reach(reference.acoustic_decoder, torch.ones(1, 16, 61), 1, 960) == codec.context == 10
    needed = reach(reference.acoustic_encoder, torch.ones(1, 1, 61 * 960), 960, 1)
    assert needed == encoder.context_frames(codec.config.encoder)


def test_codes_equal_the_reference(backend):
    check_encoding(backend, 24_300)  # The acoustic branch comes out a frame short, and is padded.


@pytest.mark.parametrize("rest", [0, 118, 119, 631, 632, 959])
def test_codes_equal_the_reference_on_both_sides_of_each_change_in_padding(rest):
    check_encoding(ggml(), 24_000 + rest)


@pytest.mark.parametrize("length", [64 * 960, 80 * 960 + 119, 140 * 960 + 700])
def test_a_long_sample_encoded_in_pieces_gives_the_codes_of_the_whole(length):
    check_encoding(ggml(), length)


@pytest.mark.parametrize(("rate", "length"), [(24_000, 1000), (24_000, 1001), (24_000, 1002), (22_050, 999)])
def test_resampling_is_torchaudios(rate, length):
    samples = higgs.babble(length)
    expected = torchaudio.functional.resample(torch.tensor(samples).double(), rate, 16_000).numpy()
    assert_close(hubert.resample(samples, rate, 16_000), expected, 1e-6)


def test_the_encoder_is_loaded_only_for_cloning_and_then_let_go(monkeypatch):
    backend, loaded = ggml(), []
    load = backend.load
    monkeypatch.setattr(
        backend, "load", lambda *args: (loaded.extend(map(weakref.ref, args[0])), load(*args))
    )

    def holds_encoder():
        names = [weight().source.name for weight in loaded if weight()]
        return any(part in name for name in names for part in ("semantic", "acoustic_encoder", "project_in"))

    codec = higgs.load_tiny(backend).codec
    assert not holds_encoder()
    encode = codec.load_encoder()
    encode(higgs.babble(24_000)[:, None])
    assert holds_encoder()
    del encode
    gc.collect()
    assert not holds_encoder()


def wrap(patch, owner, name, change):
    """Replace a function by `change(original, *arguments)`."""
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *args, **named: change(original, *args, **named))


def late_odd_strides(original, self, *arguments):
    original(self, *arguments)
    self.conv.trim = self.conv.trim[::-1]


SOUND_TRAPS = {
    "a final tanh": lambda patch: wrap(
        patch, codec_layers.DecoderStack, "__call__", lambda f, *a: ops.tanh(f(*a))
    ),
    "odd strides padded by the floor": lambda patch: wrap(
        patch, codec_layers.Upsampler, "__init__", late_odd_strides
    ),
    "eight frames of context": lambda patch: patch.setattr(codec_module, "context_frames", lambda _: 8),
    "only the input padded at the ends": lambda patch: patch.setattr(
        codec_layers.DecoderStack, "__call__", _masking_only_the_input(codec_layers.DecoderStack.__call__)
    ),
    "a codec in 16 bits": lambda patch: patch.setattr(
        "engine.families.higgs._codec_scope", lambda s: s[higgs.CODEC_PREFIX[:-1]]
    ),
}


def _masking_only_the_input(original):
    return lambda self, latents, edges: original(self, edges(latents, 0))


@pytest.mark.parametrize("trap", SOUND_TRAPS)
def test_sound_parity_notices(trap, monkeypatch):
    SOUND_TRAPS[trap](monkeypatch)
    with pytest.raises(AssertionError, match="off by"):
        check_sound(ggml(), WeightType.BF16)


def normed_by_channel(scope, *shape, axis):
    gain = scope.tensor("parametrizations.weight.original0", 1, 1, shape[2])
    direction = scope.tensor("parametrizations.weight.original1", *shape)
    return direction.derive(
        "wrong", shape, lambda g, v: g * v / np.linalg.norm(v, axis=(1, 2), keepdims=True), gain, direction
    )


def first_position_dropped(original, self, *arguments):
    original(self, *arguments)
    self.positions.padding = self.positions.padding[::-1]


def last_state_only(self, x):
    x = self.norm(x + ops.gelu(self.positions(x)))
    for layer in self.layers:
        x = layer(x)
    return x


def truncated_not_padded(self, backend, samples):
    acoustic = self._acoustic(backend, samples)
    acoustic = np.pad(acoustic, [(0, 0), (0, 1), (0, 0)], mode="edge")
    return backend.compile(self._joined)(acoustic, self._features(backend, samples)).get()


ENCODING_TRAPS = {
    "another resampler": lambda patch: patch.setattr(encoder, "resample", soxr.resample),
    "weight norm by channel": lambda patch: patch.setattr(hubert, "normed_weight", normed_by_channel),
    "the wrong position dropped": lambda patch: wrap(
        patch, hubert.Transformer, "__init__", first_position_dropped
    ),
    "only the last hidden state": lambda patch: patch.setattr(
        hubert.Transformer, "__call__", last_state_only
    ),
    "no acoustic padding": lambda patch: patch.setattr(encoder.Encoder, "latents", truncated_not_padded),
    "cosine distance": lambda patch: patch.setattr(
        encoder, "Quantiser", lambda scope, books, cosine: Quantiser(scope, books, True)
    ),
}


@pytest.mark.parametrize("trap", ENCODING_TRAPS)
def test_encoding_parity_notices(trap, monkeypatch):
    ENCODING_TRAPS[trap](monkeypatch)
    with pytest.raises(AssertionError):
        check_encoding(ggml(), 24_300)
