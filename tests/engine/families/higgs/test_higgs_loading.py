"""The published layout, its variants, and damaged checkpoints."""

import csv
import json
from fnmatch import fnmatchcase

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

import backends
from engine.compute.precision import PrecisionChoice, WeightType
from engine.errors import CheckpointError
from engine.families import load_recogniser
from engine.families.higgs import SKIPPED, stand_in
from engine.families.higgs.config import Config
from engine.families.higgs.tags import TAGS
from engine.synthesiser import SpeechOptions
from engine.weights.loader import LoadOptions
from tests.support import higgs
from tests.support.data import shared


def load(folder):
    return higgs.load_tiny(backends.create("ggml", "cpu", threads=1), folder=folder)


def sound(folder):
    speech = load(folder).speak("Hello.", SpeechOptions(seed=1, max_tokens=5))
    return np.concatenate([part.samples for part in speech])


def test_the_loader_takes_exactly_the_published_tensors():
    folder = shared("models/higgs_v3")
    used, skipped = {}, []
    with (folder / "tensors.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            first, last = map(int, row["i"].replace("-", "0..0").split(".."))
            for name in (row["name"].format(i=index) for index in range(first, last + 1)):
                if row["use"] == "skip":
                    skipped.append(name)
                else:
                    used[name] = tuple(map(int, row["shape"].split("x")))
    assert len(used) + len(skipped) == 929
    assert stand_in.layout(Config.read(folder)) == used
    assert [name for name in [*used, *skipped] if any(fnmatchcase(name, each) for each in SKIPPED)] == skipped


def test_the_sizes_that_sayso_carries_are_the_published_ones(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(stand_in.PUBLISHED))
    assert Config.read(tmp_path) == Config.read(shared("models/higgs_v3"))


def test_the_tags_are_the_published_tokenizers():
    added = json.loads(shared("models/higgs_v3/tokenizer_config.json").read_bytes())["extra_special_tokens"]
    assert added[added.index("<|tts|>") :] == higgs.CONTROLS
    assert sorted(TAGS.offered) == sorted(name for name in added if ":" in name and "env:" not in name)


def test_the_files_header_decides_and_needs_no_alignment(tmp_path):
    folder = higgs.copy_of_tiny(tmp_path / "model")
    path = folder / "model.safetensors"
    names = [name for name in load_file(path) if not name.startswith("tied.head.")]
    index = {"metadata": {"total_size": 1}, "weight_map": dict.fromkeys(names, path.name)}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    data = path.read_bytes()
    size = int.from_bytes(data[:8], "little")
    path.write_bytes((size + 2).to_bytes(8, "little") + data[8 : 8 + size] + b"  " + data[8 + size :])
    assert np.array_equal(sound(folder), sound(higgs.tiny_folder()))


def test_shards_without_the_duplicate_heads_load_alike(tmp_path):
    folder = higgs.copy_of_tiny(tmp_path / "model")
    tensors = load_file(folder / "model.safetensors")
    shards = {name: f"{name.split('.')[0]}.safetensors" for name in tensors if ".head." not in name}
    for shard in set(shards.values()):
        save_file({name: tensors[name] for name in shards if shards[name] == shard}, folder / shard)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert np.array_equal(sound(folder), sound(higgs.tiny_folder()))


@pytest.mark.parametrize(
    "name",
    ["body.layers.1.self_attn.k_norm.weight", f"{higgs.CODEC_PREFIX}semantic_model.encoder.layer_norm.bias"],
)
def test_a_renamed_tensor_is_named_even_if_only_cloning_needs_it(tmp_path, name):
    folder = higgs.copy_of_tiny(tmp_path / "model", lambda tensors: tensors.update(other=tensors.pop(name)))
    with pytest.raises(CheckpointError, match=f"no tensor '{name}'"):
        load(folder)


def test_an_extra_tensor_is_named(tmp_path):
    folder = higgs.copy_of_tiny(tmp_path / "model", lambda found: found.update(extra=higgs.audio_table()))
    with pytest.raises(CheckpointError, match="'extra'"):
        load(folder)


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "codec_config.json", "tokenizer.json"])
def test_a_truncated_file_is_named(tmp_path, name):
    path = higgs.copy_of_tiny(tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(CheckpointError, match=f"/{name}"):
        load(path.parent)


def test_without_a_codec_config_the_published_sizes_are_expected(tmp_path):
    folder = higgs.copy_of_tiny(tmp_path / "model")
    (folder / "codec_config.json").unlink()
    with pytest.raises(CheckpointError, match=r"codebook\.embed.*needs \[1024, 64\]"):
        load(folder)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("codebook_size", {"codebook_size": 512}),
        ("strides", {"strides": [2, 1]}),
        ("semantic_sample_rate", {"semantic_sample_rate": 11_025}),
        ("upsampling_ratios", {"acoustic_model_config": {"upsampling_ratios": [8, 5]}}),
        ("conv_kernel", {"semantic_model_config": {"conv_kernel": ["ten"]}}),
        ("do_stable_layer_norm", {"semantic_model_config": {"do_stable_layer_norm": True}}),
    ],
)
def test_a_codec_config_that_cannot_be_honoured_is_refused_by_key(tmp_path, key, change):
    (tmp_path / "config.json").write_text(json.dumps(higgs.SETTINGS))
    (tmp_path / "codec_config.json").write_text(json.dumps(change))
    with pytest.raises(CheckpointError, match=f"codec_config.json has no usable '.*{key}'"):
        load(tmp_path)


def test_a_tokenizer_larger_than_the_weights_is_refused(tmp_path):
    folder = higgs.copy_of_tiny(tmp_path / "model")
    stand_in.write_tokenizer(
        folder / "tokenizer.json", {name: at for at, name in enumerate(higgs.CONTROLS, 2000)}
    )
    with pytest.raises(CheckpointError, match=r"tokenizer\.json has more tokens"):
        sound(folder)


def test_it_is_refused_as_a_recogniser():
    with pytest.raises(CheckpointError, match=r"higgs_multimodal_qwen3.*cannot use to transcribe"):
        load_recogniser(higgs.tiny_folder(), backends.create("ggml", "cpu", threads=1), LoadOptions())


def test_the_stand_in_never_stops_by_itself(tmp_path):
    stand_in.write(tmp_path, higgs.SETTINGS, higgs.CODEC_SETTINGS)
    options = LoadOptions(PrecisionChoice(WeightType.Q8_0))
    model = stand_in.load(tmp_path, backends.create("ggml", "cpu", threads=1), options)
    options = SpeechOptions(seed=0, max_tokens=40)
    made = sum(len(speech.samples) for speech in model.speak("Hi.", options))
    assert made == 40 * model.codec.frame_samples
