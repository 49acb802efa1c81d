"""One case for each kind of fault that spoilt model files have shown."""

import json
import pickle
import shutil
import zipfile
from functools import cache, reduce

import pytest

from engine.decoding.bpe import Vocabulary
from engine.errors import CheckpointError
from engine.speaking.stand_in import write_tokenizer
from engine.weights import open_checkpoint
from engine.weights.config import Settings
from engine.weights.pickled import unpickle
from engine.weights.pytorch import open_pytorch
from tests.fuzz.models import TARGETS


def edit(path, key, value):
    document = json.loads(path.read_bytes())
    *parents, last = (int(part) if part.isdigit() else part for part in key.split("."))
    reduce(lambda parent, part: parent[part], parents, document)[last] = value
    path.write_text(json.dumps(document))


@pytest.fixture(scope="module")
def valid(tmp_path_factory):
    @cache
    def written(name):
        TARGETS[name].write(folder := tmp_path_factory.mktemp(name))
        return folder

    return written


@pytest.mark.parametrize(
    ("name", "file", "key", "value"),
    [
        ("whisper", "config.json", "decoder_layers", 100_000),
        ("voxtral", "config.json", "default_num_delay_tokens", 1000),
        ("voxtral", "config.json", "text_config.sliding_window", 10**6),
        ("fish", "codec_config.json", "quantizer.n_codebooks", 10**6),
        ("fish", "codec_config.json", "residual_dilations", [1, 3, 10**6]),
        ("fish", "codec_config.json", "sample_rate", 1),
        ("fish", "config.json", "text_config.rope_base", 0),
        ("moss", "audio_tokenizer/config.json", "decoder_kwargs.0.context_duration", 1e9),
    ],
)
def test_a_size_that_no_tensor_confirms_is_refused_by_name(valid, tmp_path, name, file, key, value):
    folder = shutil.copytree(valid(name), tmp_path / name)
    edit(folder / file, key, value)
    with pytest.raises(CheckpointError, match=f"no usable '{key}'"):
        TARGETS[name].use(folder)


@pytest.mark.parametrize("name", ["fish", "moss", "fun-asr"])
def test_a_token_beyond_the_models_table_is_never_looked_up(valid, tmp_path, name):
    folder = shutil.copytree(valid(name), tmp_path / name)
    edit(folder / "tokenizer.json", "model.vocab.Ċ", 10**6)
    with pytest.raises(CheckpointError, match="more tokens than the model"):
        TARGETS[name].use(folder)


@pytest.mark.parametrize(
    "model",
    [{"continuing_subword_prefix": "long"}, {"unk_token": "absent", "vocab": {"a": 0}, "merges": []}],
    ids=["a panic in loading", "an error in encoding"],
)
def test_the_tokenizer_librarys_failures_become_ours(tmp_path, model):
    write_tokenizer(path := tmp_path / "tokenizer.json", {"<end>": 300})
    edit(path, "model", json.loads(path.read_bytes())["model"] | model)
    with pytest.raises(CheckpointError, match="Cannot read the tokenizer"):
        Vocabulary(path).encode("b")


@pytest.mark.parametrize(
    ("kind", "value"),
    [(int, True), (float, True), (float, float("nan")), (float, float("inf")), (float, 10**400)],
)
def test_a_number_is_finite_and_is_not_a_truth_value(tmp_path, kind, value):
    with pytest.raises(CheckpointError, match="no usable 'a'"):
        Settings(tmp_path, {"a": value}).get("a", kind)


@pytest.mark.parametrize("shard", ["a\0", "\ud800", None])
def test_an_index_must_name_files(tmp_path, shard):
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": {"a": shard}}))
    with pytest.raises(CheckpointError, match="not a file's name"):
        open_checkpoint(tmp_path)


@pytest.mark.parametrize(
    "steps",
    [b")" + b"\x85" * 300_000 + b"Ns", b")" + b"q\0h\0\x86" * 60 + b"Ns", b"r\xff\xff\xff\x7f"],
    ids=["a key deeper than the stack", "a key that doubles sixty times", "a far place in the memo"],
)
def test_a_pickle_cannot_ask_for_endless_work(tmp_path, steps):
    with zipfile.ZipFile(tmp_path / "a.pth", "w") as archive:
        archive.writestr("a/data.pkl", b"\x80\2}" + steps + b".")
    assert open_pytorch(tmp_path / "a.pth").tensors == {}


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_plain_values_are_unpickled_as_python_does_it(protocol):
    shared = {"é" * 300: [1, 300, 70_000, -(2**40), 0.5, None, True, False]}
    value = {"a": shared, "b": [shared], "c": [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)], "d": len}
    assert unpickle(pickle.dumps(value, protocol), lambda module, name: {"len": len}[name]) == value
