from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import DacConfig
from transformers.models.dac.modeling_dac import DacDecoder, DacEncoder

from engine.layers import codec
from engine.layers.codec import DecoderStack, EncoderStack, StackConfig, StackNames
from engine.layers.quantiser import Codebook, Dequantiser, Quantiser
from engine.weights.loader import LoadOptions
from tests.support.steps import assert_close, f32_tolerance, normal, run, scope_of

ENCODER = StackConfig(4, 16, (2, 4))
DECODER = StackConfig(16, 16, (4, 2), names=StackNames(resampler="conv_t1"))


def reference(kind):
    config = DacConfig(encoder_hidden_size=4, downsampling_ratios=[2, 4], decoder_hidden_size=16)
    module = kind(config).requires_grad_(False)
    for seed, (name, value) in enumerate(module.named_parameters()):
        noise = torch.from_numpy(normal(*value.shape, seed=seed))
        value.copy_(1 + noise / 4 if "alpha" in name else noise / max(8, 2 * value[0].numel() ** 0.5))
    return module


def loaded(backend, kind, config, module):
    scope = scope_of({name: value.numpy() for name, value in module.state_dict().items()})
    stack = kind(scope, config)
    scope.refuse_unused()
    scope.load(backend, LoadOptions())
    return stack


def test_centred_stacks_match_transformers(backend):
    encoder, decoder, samples = reference(DacEncoder), reference(DacDecoder), normal(2, 80)
    latents = encoder(torch.from_numpy(samples)[:, None])
    ours = run(backend, loaded(backend, EncoderStack, ENCODER, encoder), samples)
    assert_close(ours, latents.mT.numpy(), f32_tolerance(backend))
    ours = run(backend, loaded(backend, DecoderStack, DECODER, decoder), latents.mT.numpy())
    assert_close(np.tanh(ours), decoder(latents)[:, 0].numpy(), f32_tolerance(backend))


def test_a_mask_hides_what_overhangs_the_clip(backend):
    stack, latents = loaded(backend, DecoderStack, DECODER, reference(DacDecoder)), normal(1, 12, 16)
    mask = np.array([0, 0, *[1] * 7, 0, 0, 0], np.float32).reshape(1, 12, 1)
    padded = run(backend, lambda x, mask: stack(x, codec.masked(mask)), latents, mask)
    assert_close(padded[:, 16:72], run(backend, stack, latents[:, 2:9]), f32_tolerance(backend))


@pytest.mark.parametrize(
    ("kind", "config", "source", "whole", "edges"),
    [
        (EncoderStack, ENCODER, DacEncoder, normal(1, 96), [8, 16, 72]),
        (DecoderStack, DECODER, DacDecoder, normal(1, 12, 16), [1, 2, 9]),
    ],
)
def test_causal_stacks_give_the_same_in_pieces(backend, kind, config, source, whole, edges):
    stack = loaded(backend, kind, replace(config, causal=True), reference(source))
    history = codec.new_history(backend, stack.layers)
    step = backend.compile(lambda x, history: stack(x, codec.carried(history)))
    pieces = [step(piece, history).get() for piece in np.split(whole, edges, axis=1)]
    assert_close(np.concatenate(pieces, axis=1), run(backend, stack, whole), f32_tolerance(backend))


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize(
    "names",
    [("weight_g", "weight_v"), ("parametrizations.weight.original0", "parametrizations.weight.original1")],
)
def test_weight_norm_folds_in_either_spelling(names, axis):
    gain, direction = normal(4, 1, 1) if axis == 0 else normal(1, 1, 5), normal(4, 3, 5)
    folded = codec.normed_weight(
        scope_of(dict(zip(names, (gain, direction), strict=True))), 4, 3, 5, axis=axis
    )
    expected = torch._weight_norm(torch.from_numpy(direction), torch.from_numpy(gain), axis)
    assert_close(folded.read(), expected.numpy(), 1e-6)


@pytest.mark.parametrize("cosine", [True, False])
def test_the_quantiser_takes_the_nearest_entries_and_decoding_sums_them(backend, cosine):
    sizes, x = (40, 16, 16), normal(2, 9, 12)
    shapes = {"in_proj.weight": (4, 12, 1), "in_proj.bias": (4,), "out_proj.weight": (12, 4, 1)}
    books = [
        {
            name: normal(*shape, seed=seed) / 2
            for name, shape in (shapes | {"out_proj.bias": (12,), "codebook.weight": (size, 4)}).items()
        }
        for seed, size in enumerate(sizes)
    ]
    left, codes = x, []
    for book in books:
        entries = book["codebook.weight"]
        query, keys = left @ book["in_proj.weight"][..., 0].T + book["in_proj.bias"], entries
        if cosine:
            query, keys = (part / np.linalg.norm(part, axis=-1, keepdims=True) for part in (query, keys))
        codes.append(np.linalg.norm(query[:, :, None] - keys, axis=-1).argmin(-1))
        left = left - entries[codes[-1]] @ book["out_proj.weight"][..., 0].T - book["out_proj.bias"]

    scope = scope_of({f"{at}.{name}": value for at, book in enumerate(books) for name, value in book.items()})
    ours = [Codebook.named(scope[at], 12, size, 4) for at, size in enumerate(sizes)]
    quantiser, dequantiser = Quantiser(scope, ours, cosine), Dequantiser(scope, ours)
    scope.load(backend, LoadOptions())
    np.testing.assert_array_equal(run(backend, quantiser, x), np.stack(codes, -1))
    assert_close(run(backend, dequantiser, np.stack(codes, -1)), x - left, f32_tolerance(backend))
