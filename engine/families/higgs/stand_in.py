"""Higgs Audio v3 at its published size, with random weights that never end a piece by themselves."""

import json
from pathlib import Path
from typing import Any

from engine.families.higgs import CODEC, declare, load
from engine.families.higgs.config import Config
from engine.families.higgs.tags import TAGS
from engine.families.higgs.talker import MARKERS
from engine.speaking.stand_in import mapped, write_tokenizer
from engine.weights.stand_in import Layout, layout_of, write_safetensors

__all__ = ["load", "write"]

AUDIO_TABLE = "tied.embedding.modality_embeddings.0.embedding.weight"
PUBLISHED: dict[str, Any] = {
    "model_type": "higgs_multimodal_qwen3",
    "audio_encoder_config": {"num_codebooks": 8, "vocab_size": 1026, "use_delay_pattern": True},
    "text_config": {
        "hidden_size": 2560,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "intermediate_size": 9728,
        "rms_norm_eps": 1e-6,
        "rope_parameters": {"rope_theta": 1_000_000, "rope_type": "default"},
        "max_position_embeddings": 32_768,
        "vocab_size": 151_936,
    },
}


def layout(config: Config) -> Layout:
    """The published tensors that the model uses."""
    tensors = layout_of(lambda scope: declare(scope, config))
    conv = f"{CODEC}.semantic_model.encoder.pos_conv_embed.conv"
    shape = tensors.pop(f"{conv}.weight")
    normed = f"{conv}.parametrizations.weight.original"
    return tensors | {f"{normed}0": (1, 1, shape[2]), f"{normed}1": shape}


def write(folder: Path, settings: dict[str, Any] = PUBLISHED, codec: dict[str, Any] | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(settings))
    if codec is not None:
        (folder / "codec_config.json").write_text(json.dumps(codec))
    config = Config.read(folder)
    controls = [*(f"<|{name}|>" for name in MARKERS), *TAGS.offered]
    first = config.vocabulary - len(controls)
    write_tokenizer(folder / "tokenizer.json", {name: at for at, name in enumerate(controls, first)})
    path = folder / "model.safetensors"
    write_safetensors(path, layout(config))
    # The end mark's logit is then 0, and the best of the codes' about 30.
    mapped(path, AUDIO_TABLE)[config.delay.end] = 0
    mapped(path, "body.norm.weight")[:] = 10
