import csv
import json
import shutil

import numpy as np
import pytest
import torch

from engine.compute.precision import FULL, WeightType
from engine.errors import CheckpointError
from engine.families import load_recogniser
from engine.families.fish import stand_in
from engine.families.fish.codec import FishCodec, SoundDecoder, SoundEncoder
from engine.families.fish.config import CodecConfig, ModelConfig
from engine.families.fish.model import LanguageModel
from engine.weights.checkpoint import Checkpoint
from engine.weights.config import Settings
from engine.weights.loader import LoadOptions, Scope
from engine.weights.source import Source
from engine.weights.stand_in import layout_of
from tests.support import fish
from tests.support.data import shared


def published(*uses):
    layout = {}
    with shared("models/fish_s2/tensors.tsv").open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            first, _, last = row["i"].replace("-", "0..0").partition("..")
            shape = tuple(map(int, row["shape"].split("x")))
            if row["use"] in uses:
                layout |= {row["name"].format(i=i): shape for i in range(int(first), int(last) + 1)}
    return layout


def scope_with(layout):
    sources = {name: Source(name, shape, WeightType.F32, None) for name, shape in layout.items()}
    return Scope(Checkpoint("published", sources), FULL)


def test_our_sizes_are_the_published_ones(tmp_path):
    folder = shared("models/fish_s2")
    ours = ModelConfig.read(Settings(tmp_path, stand_in.PUBLISHED))
    assert ours == ModelConfig.read(Settings.read(folder / "config.json"))
    built_in = CodecConfig.read(CodecConfig.settings_in(tmp_path))
    assert built_in == CodecConfig.read(CodecConfig.settings_in(folder))
    assert stand_in.codec_layout(built_in) == published("encode", "decode", "both")


def test_the_language_model_takes_exactly_the_published_tensors():
    config = ModelConfig.read(Settings.read(shared("models/fish_s2/config.json")))
    assert layout_of(lambda scope: LanguageModel(scope, config)) == published("lm")


def test_the_codec_takes_exactly_the_published_tensors(ggml, tmp_path):
    config = CodecConfig.read(CodecConfig.settings_in(tmp_path))
    everything = published("encode", "decode", "both", "skip")
    assert len(everything) == 541
    FishCodec(scope_with(everything), config, ggml, LoadOptions())
    for part, use in ((SoundDecoder, "decode"), (SoundEncoder, "encode")):
        scope = scope_with(everything)
        part(scope, config)
        assert set(published(use, "both")) <= scope._used <= set(everything) - set(published("skip"))


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "copy")


def resave(folder, change):
    torch.save(change(torch.load(folder / "codec.pth")), folder / "codec.pth")


def renamed(*pairs):
    def name_of(name):
        return next((name.replace(old, new) for old, new in pairs if old in name), name)

    return lambda tensors: {name_of(name): value for name, value in tensors.items()}


def from_training(tensors):
    own = {f"generator.{name}": value for name, value in tensors.items()}
    return {"state_dict": own | {"discriminator.weight": torch.ones(3)}}


SPELLINGS = [
    ("parametrizations.weight.original0", "weight_g"),
    ("parametrizations.weight.original1", "weight_v"),
]


@pytest.mark.parametrize("change", [from_training, renamed(*SPELLINGS, *[pair[::-1] for pair in SPELLINGS])])
def test_the_codecs_other_forms_give_the_same_sound(ggml, tiny, copy, change):
    resave(copy, change)
    codes = np.arange(40).reshape(4, 10)
    np.testing.assert_array_equal(
        *(fish.load(at, ggml).codec.new_stream().push(codes) for at in (tiny, copy))
    )


def cut(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:-500])


def edited(name, **changes):
    return lambda folder: (folder / name).write_text(
        json.dumps(json.loads((folder / name).read_text()) | changes)
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut(stand_in.SHARDS[1]), "00002.safetensors is cut short"),
        (cut("codec.pth"), "codec.pth is cut short"),
        (cut("tokenizer.json"), "tokenizer.json"),
        (lambda folder: (folder / "codec.pth").unlink(), "Cannot read .*codec.pth"),
        (
            lambda folder: resave(folder, renamed(("pre_module.norm", "norm"))),
            "no tensor 'quantizer.pre_module",
        ),
        (lambda folder: resave(folder, lambda all: all | {"more": torch.ones(1)}), "has a tensor 'more'"),
        (lambda folder: (folder / "codec_config.json").unlink(), "in .*codec.pth has shape"),
        (edited("codec_config.json", decoder_rates=[8, "8"]), "no usable 'decoder_rates'"),
        (edited("config.json", text_config=None), "no usable 'text_config'"),
        (edited("config.json", semantic_start_token_id=5000), "no usable 'semantic_start_token_id'"),
        (edited("config.json", eos_token_id=7), "tokenizer.json does not belong"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(ggml, copy, damage, message):
    damage(copy)
    with pytest.raises(CheckpointError, match=message):
        fish.load(copy, ggml)


def test_it_is_refused_as_a_recogniser(ggml, tiny):
    with pytest.raises(
        CheckpointError, match="'fish_qwen3_omni' model, which Sayso cannot use to transcribe"
    ):
        load_recogniser(tiny, ggml, LoadOptions())
