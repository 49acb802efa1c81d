"""A tiny random Fun-ASR-Nano, written by transformers, and transformers as the reference for it."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch

import tests.support.torchaudio  # noqa: F401
from engine.families.fun_asr.stand_in import write_tokenizer

TINY = {
    "audio_config": {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_attention_heads": 4,
        "num_hidden_layers": 5,
        "num_timestamp_prediction_layers": 2,
    },
    "adaptor_config": {
        "hidden_size": 64,
        "intermediate_size": 16,
        "num_attention_heads": 2,
        "projector_hidden_size": 48,
    },
    "text_config": {
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 32,
        "vocab_size": 384,
        "rope_parameters": {"rope_theta": 1e6, "rope_type": "default"},
        "tie_word_embeddings": True,
    },
}


@cache
def reference():
    from transformers import FunAsrNanoConfig, FunAsrNanoForConditionalGeneration

    config = FunAsrNanoConfig(**{name: dict(part) for name, part in TINY.items()}, audio_token_id=383)
    model = FunAsrNanoForConditionalGeneration(config).eval().requires_grad_(False)
    random = torch.Generator().manual_seed(0)
    for name, value in model.named_parameters():
        noise = torch.randn(value.shape, generator=random)
        value.copy_(noise * value[0].numel() ** -0.5 if value.ndim > 1 else 0.2 * noise + ("weight" in name))
        value.copy_(value.bfloat16())  # As published.
    return model


@cache
def _written():
    from safetensors.torch import load_file, save_file

    kept = tempfile.TemporaryDirectory()
    weights = Path(kept.name) / "model.safetensors"
    reference().save_pretrained(kept.name)
    save_file({name: value.bfloat16() for name, value in load_file(weights).items()}, weights)
    write_tokenizer(weights.with_name("tokenizer.json"))
    return kept


def tiny_folder():
    return Path(_written().name)


def reference_features(samples):
    """The publisher scales to 16-bit values; transformers leaves that out."""
    from transformers import FunAsrNanoFeatureExtractor

    return FunAsrNanoFeatureExtractor()(samples * 32768, sampling_rate=16_000)


def reference_rows(samples):
    """The encoder's rows, and the adaptor's first eighth: the publisher keeps no more, transformers all."""
    heard = reference().get_audio_features(**reference_features(samples))
    rows = heard.pooler_output
    return heard.last_hidden_state[0].numpy(), rows[: -(-len(rows) // 8)].numpy()


def reference_logits(samples, prompt, answer):
    """For the first token of the answer, and for what follows each of its tokens."""
    table = reference().get_input_embeddings().weight.numpy()
    parts = [table[list(prompt.before)], reference_rows(samples)[1], table[[*prompt.after, *answer]]]
    logits = reference()(inputs_embeds=torch.from_numpy(np.concatenate(parts))[None]).logits
    return logits[0, -len(answer) - 1 :].numpy()
