import json
import shutil

import numpy as np
import onnx
import onnxruntime
import psutil
import pytest
from onnx import helper, numpy_helper

import backends
from engine.errors import CheckpointError
from engine.families import load_synthesiser
from engine.families.piper.export import DURATION_SCALE, read_export
from engine.weights.loader import LoadOptions


@pytest.fixture
def voice(tiny_voice, tmp_path):
    return shutil.copytree(tiny_voice.parent, tmp_path / "my voice") / tiny_voice.name


def edit_graph(path, edit):
    model = onnx.load(path)
    edit(model.graph)
    onnx.save(model, path)


def stored(graph, start):
    return next(tensor for tensor in graph.initializer if tensor.name.startswith(start))


def change(tensor, function, name=None):
    tensor.CopyFrom(numpy_helper.from_array(function(numpy_helper.to_array(tensor)), name or tensor.name))


def assert_same_weights(path, original):
    ours, theirs = read_export(path), read_export(original)
    assert ours.convolutions == theirs.convolutions
    assert ours.checkpoint.tensors.keys() == theirs.checkpoint.tensors.keys()
    for name, source in theirs.checkpoint.tensors.items():
        np.testing.assert_allclose(ours.checkpoint.tensors[name].read(), source.read(), rtol=1e-6)


def assert_refused(path, reason):
    children = psutil.Process().children()
    with pytest.raises(CheckpointError, match=reason):
        load_synthesiser(path, backends.create("ggml", "cpu", 1), LoadOptions())
    assert set(psutil.Process().children()) <= set(children)


def test_an_export_with_its_constants_folded_reads_the_same(tiny_voice, voice):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(voice)
    onnxruntime.InferenceSession(tiny_voice, options)
    assert stored(onnx.load(voice).graph, "/dp/flows.0/Exp_output_0")
    assert_same_weights(voice, tiny_voice)


def test_an_export_that_keeps_the_log_scale_reads_the_same(tiny_voice, voice):
    def unfold(graph):
        tensor = stored(graph, "onnx::Exp")
        graph.node.insert(0, helper.make_node("Neg", ["dp.flows.0.logs"], [tensor.name]))
        change(tensor, np.negative, "dp.flows.0.logs")

    edit_graph(voice, unfold)
    assert DURATION_SCALE in read_export(voice).checkpoint.tensors
    assert_same_weights(voice, tiny_voice)


def test_the_numbers_and_order_of_unnamed_tensors_mean_nothing(tiny_voice, voice):
    def renumber(graph):
        tensors = [numpy_helper.from_array(numpy_helper.to_array(t), t.name) for t in graph.initializer][::-1]
        names = {tensor.name: str(number) for number, tensor in enumerate(tensors) if "::" in tensor.name}
        for tensor in tensors:
            tensor.name = names.get(tensor.name, tensor.name)
        for node in graph.node:
            node.input[:] = [names.get(name, name) for name in node.input]
        del graph.initializer[:]
        graph.initializer.extend(tensors)

    edit_graph(voice, renumber)
    assert_same_weights(voice, tiny_voice)


def test_a_tensor_stored_once_can_have_two_names(voice):
    def share(graph):
        graph.initializer.remove(stored(graph, "dp.pre.bias"))
        graph.node.insert(0, helper.make_node("Identity", ["dp.proj.bias"], ["dp.pre.bias"]))

    edit_graph(voice, share)
    tensors = read_export(voice).checkpoint.tensors
    np.testing.assert_array_equal(tensors["dp.pre.bias"].read(), tensors["dp.proj.bias"].read())


def extra(name):
    return lambda graph: graph.initializer.append(numpy_helper.from_array(np.ones(64, np.float32), name))


def strided(graph):
    node = next(node for node in graph.node if "dec.conv_pre.weight" in node.input)
    next(attribute for attribute in node.attribute if attribute.name == "strides").ints[:] = [2]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (extra("onnx::Mul_1"), "'onnx::Mul_1' cannot be identified"),
        (extra("dec.snake.alpha"), "'dec.snake.alpha' that this model does not use"),
        (lambda graph: graph.initializer.remove(stored(graph, "dp.pre.bias")), "no tensor 'dp.pre.bias'"),
        (lambda graph: change(stored(graph, "dec.ups.0.bias"), lambda v: v[1:]), "'dec.ups.0.bias'.*shape"),
        (lambda graph: change(stored(graph, "dec.ups.0.bias"), lambda v: v * np.nan), "damaged"),
        (strided, "'dec.conv_pre' is not centred"),
        (lambda graph: graph.Clear(), "not a Piper voice"),
    ],
)
def test_a_graph_that_is_not_understood_is_refused_by_name(voice, edit, reason):
    edit_graph(voice, edit)
    assert_refused(voice, reason)


@pytest.mark.parametrize(
    "spoil", [lambda data: data[: len(data) // 2], lambda _: b"", lambda _: b"<html>404"]
)
def test_a_failed_download_is_refused(voice, spoil):
    voice.write_bytes(spoil(voice.read_bytes()))
    assert_refused(voice, "download the model again")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"phoneme_type": "pinyin"}, "takes 'pinyin' phonemes"),
        ({"audio": {}}, "audio.sample_rate"),
        ({"phoneme_id_map": {"a": [1]}}, "phoneme_id_map"),
        ({"phoneme_id_map": {"_": [0], "^": [1], "$": [256]}}, "names phonemes or speakers"),
        ({"speaker_id_map": {"dale": 3}}, "names phonemes or speakers"),
        ({"inference": {"length_scale": -1}}, "length_scale"),
    ],
)
def test_unusable_settings_are_refused_by_name(voice, changes, reason):
    settings = voice.with_suffix(".onnx.json")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | changes))
    assert_refused(voice, reason)


def test_a_voice_without_its_settings_is_refused(voice):
    voice.with_suffix(".onnx.json").unlink()
    assert_refused(voice, "needs tiny.onnx.json beside it")


def test_a_folder_of_two_voices_is_refused(voice):
    shutil.copy(voice, voice.with_name("other.onnx"))
    assert_refused(voice.parent, "holds 2 .onnx files")
