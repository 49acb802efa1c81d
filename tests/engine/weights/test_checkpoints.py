"""Opening safetensors and GGUF files."""

import json
import shutil

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Kind
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

import backends
from engine.compute import ops
from engine.compute.precision import DType, Precision, PrecisionChoice, WeightType
from engine.errors import CheckpointError
from engine.families import load_recogniser
from engine.recogniser import RecognitionOptions
from engine.weights import model_file, open_checkpoint
from engine.weights.loader import LoadOptions, Scope
from engine.weights.source import Source
from tests.support.data import hub_folder, utterances
from tests.support.gguf_files import encoded, write_gguf
from tests.support.steps import normal, run

LONG = "model." + "a_rather_long_part." * 4 + "weight"
TENSORS = {"matrix": normal(12, 256), LONG: normal(1, 4, 3), "bias": normal(5)}
FILES = {"config.json": b'{"a": 1}', "empty": b"", "tokenizer.json": "語".encode()}


def assert_holds(checkpoint, tensors):
    assert checkpoint.tensors.keys() == tensors.keys()
    for name, values in tensors.items():
        assert np.array_equal(checkpoint.tensor(name, values.shape).read(), values)


def test_safetensors_open_by_folder_or_by_a_file_of_any_name(tmp_path):
    save_file(TENSORS, tmp_path / "model.safetensors")
    save_file({"other": normal(3)}, tmp_path / "tuned.safetensors")
    assert_holds(open_checkpoint(tmp_path), TENSORS)
    assert_holds(open_checkpoint(tmp_path / "tuned.safetensors"), {"other": normal(3)})


def test_shards_open_together_and_a_missing_one_is_named(tmp_path):
    shards = {name: f"model-0000{index}-of-00003.safetensors" for index, name in enumerate(TENSORS, 1)}
    for name, shard in shards.items():
        save_file({name: TENSORS[name]}, tmp_path / shard)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert_holds(open_checkpoint(tmp_path), TENSORS)
    assert_holds(open_checkpoint(tmp_path / shards["bias"]), TENSORS)
    (tmp_path / shards[LONG]).unlink()
    with pytest.raises(CheckpointError, match=shards[LONG]):
        open_checkpoint(tmp_path)


@pytest.mark.parametrize("name", ["F32", "F16", "BF16", "Q8_0", "Q6_K", "Q5_K", "Q4_K", "Q4_0", "Q5_1"])
def test_any_rows_of_a_gguf_matrix_are_what_the_gguf_package_reads(tmp_path, name):
    path = write_gguf(tmp_path / "m.gguf", TENSORS, Kind[name])
    expected = gguf.dequantize(gguf.GGUFReader(path).tensors[0].data, Kind[name])
    matrix = open_checkpoint(path).tensor("matrix", (12, 256))
    assert matrix.stored.name == {"Q5_1": "Q8_0"}.get(name, name)
    for start, stop in [(0, 12), (0, 1), (5, 9), (11, 12)]:
        assert np.array_equal(matrix.rows(start, stop), expected[start:stop])


def test_quantised_blocks_survive_cutting_and_joining_and_mixed_types_take_the_finest(tmp_path):
    coarse, fine = (
        open_checkpoint(write_gguf(tmp_path / f"{kind.name}.gguf", TENSORS, kind)).tensors["matrix"]
        for kind in (Kind.Q4_K, Kind.Q6_K)
    )
    blocks = Source.join([coarse.cut(8, 12), coarse]).blocks(2, 6)
    assert np.array_equal(blocks, encoded(TENSORS["matrix"], Kind.Q4_K)[[10, 11, 0, 1]].ravel())
    mixed = Source.join([coarse, fine])
    assert (mixed.stored, mixed.blocks, coarse.transpose(1, 0).blocks) == (WeightType.Q6_K, None, None)


@pytest.mark.parametrize("prefix", ["", "weights"])
def test_audio_cpps_packaging_gives_long_names_exact_shapes_and_embedded_files(tmp_path, prefix):
    path = write_gguf(tmp_path / "m.GGUF", TENSORS, Kind.F32, FILES, prefix)
    assert "_audiocpp.1" in [tensor.name for tensor in gguf.GGUFReader(path).tensors]
    (tmp_path / "config.json").write_text("of another model that lies in the same folder")
    for given_path in (path, tmp_path):
        assert_holds(open_checkpoint(given_path), TENSORS)
        assert {name: model_file(given_path, name).read_bytes() for name in FILES} == FILES


def test_a_bare_gguf_file_takes_its_json_from_beside_it_or_says_what_is_missing(tmp_path):
    path = write_gguf(tmp_path / "m.gguf", TENSORS)
    with pytest.raises(CheckpointError, match=r"m\.gguf has no config\.json inside it or beside it"):
        model_file(path, "config.json")
    (tmp_path / "config.json").write_text("{}")
    assert model_file(path, "config.json") == tmp_path / "config.json"


def test_a_folder_of_several_gguf_files_needs_a_choice_unless_it_has_safetensors(tmp_path):
    for name in ("a.gguf", "b.gguf"):
        write_gguf(tmp_path / name, TENSORS)
    with pytest.raises(CheckpointError, match=r"several GGUF files; give one of them, such as .*a\.gguf"):
        open_checkpoint(tmp_path)
    save_file(TENSORS, tmp_path / "model.safetensors")
    assert_holds(open_checkpoint(tmp_path), TENSORS)


@pytest.mark.parametrize(
    ("stored", "asked", "kept", "most_error"),
    [
        ("Q8_0", "native", "q8_0", 0.012),
        ("Q4_K", "native", "q4_k", 0.12),
        ("F16", "native", "f16", 0.005),
        ("Q4_K", "q8_0", "q8_0", 0.012),
        ("Q8_0", "q4_k", "q4_k", 0.12),
        ("Q6_K", "f32", "f32", 0.005),
    ],
)
def test_a_gguf_file_loads_in_its_own_types_or_requantised(
    backend, tmp_path, stored, asked, kept, most_error
):
    checkpoint = open_checkpoint(write_gguf(tmp_path / "m.gguf", TENSORS, Kind[stored]))
    scope = Scope(checkpoint, Precision(WeightType(asked), DType.F32))
    weight = scope.matrix(scope.tensor("matrix", 12, 256))
    scope.load(backend, LoadOptions(cache_folder=tmp_path / "converted"))
    loaded, expected = run(backend, lambda x: ops.linear(x, weight), np.eye(256)).T, weight.source.read()
    assert weight.wanted == kept
    assert np.linalg.norm(loaded - expected) < most_error * np.linalg.norm(expected)


@pytest.fixture(scope="module", params=["m.safetensors", "m.gguf"])
def whole(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / request.param
    if path.suffix == ".gguf":
        write_gguf(path, TENSORS, embedded=FILES)
    else:
        save_file(TENSORS, path)
    return path, path.read_bytes()


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(share=st.floats(0, 0.99))
def test_a_file_cut_anywhere_is_refused_by_name(whole, share):
    path, data = whole
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(CheckpointError, match=path.name):
        open_checkpoint(path)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(at=st.integers(0, 800), value=st.integers(0, 255))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_spoilt_header_is_refused_by_name_or_gives_tensors_of_their_stated_shapes(whole, at, value):
    path, data = whole
    path.write_bytes(data[:at] + bytes([value]) + data[at + 1 :])
    try:
        for source in open_checkpoint(path).tensors.values():
            assert source.read().shape == source.shape
    except CheckpointError as error:
        assert path.name in str(error)


@pytest.mark.weights
def test_whisper_transcribes_from_one_gguf_file(tmp_path):
    folder = hub_folder("openai/whisper-tiny")
    tensors = {name: source.read() for name, source in open_checkpoint(folder).tensors.items()}
    files = {name: (folder / name).read_bytes() for name in ("config.json", "generation_config.json")}
    path = write_gguf(tmp_path / "tiny.gguf", tensors, Kind.Q8_0, files)
    shutil.copy(folder / "tokenizer.json", tmp_path)
    options = LoadOptions(PrecisionChoice(WeightType.NATIVE))
    recogniser = load_recogniser(path, backends.create("ggml", "cpu", threads=1), options)
    passages = recogniser.transcribe([utterances("en/test-clean")[0].audio], RecognitionOptions())
    assert "against the wizard" in "".join(word.text for passage in passages for word in passage.words)
