"""Piper voices, published and random, and onnxruntime's account of what they should say."""

import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

MEDIUM, OTHER_MEDIUM, HIGH = "en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"
MOST_FRAMES = 4000


@cache
def published_voice(name):
    from huggingface_hub import hf_hub_download

    locale, speaker, quality = name.split("-")
    stem = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}"
    hf_hub_download("rhasspy/piper-voices", f"{stem}.onnx.json")
    return Path(hf_hub_download("rhasspy/piper-voices", f"{stem}.onnx"))


def reference_waveform(path, ids, scales, seed, speaker=None):
    """The graph's own output, with its two random nodes reading what `default_rng(seed)` gives Sayso."""
    model = onnx.load(path)
    graph = model.graph
    latents = next(tensor.dims[1] for tensor in graph.initializer if tensor.name == "dec.conv_pre.weight")
    generator = np.random.default_rng(seed)
    draws = [generator.standard_normal(shape) for shape in [(len(ids), 2), (MOST_FRAMES, latents)]]

    graph.initializer.append(helper.make_tensor("origin", TensorProto.INT64, [3], [0, 0, 0]))
    for node in [node for node in graph.node if node.op_type == "RandomNormalLike"]:
        noise, shape = f"{node.name}/noise", f"{node.name}/shape"
        graph.initializer.append(numpy_helper.from_array(draws.pop(0).T[None].astype(np.float32), noise))
        graph.node.append(helper.make_node("Shape", node.input, [shape]))
        node.CopyFrom(helper.make_node("Slice", [noise, "origin", shape], node.output))
    assert not draws

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    inputs = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([scales.noise, scales.length, scales.duration_noise], np.float32),
    }
    if speaker is not None:
        inputs["sid"] = np.array([speaker])
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)[0].ravel()


def export_random_voice(path, speakers=("ash", "birch", "cedar")):
    """A tiny voice from piper-tts's own PyTorch model, exported as its trainer does."""
    with warnings.catch_warnings(action="ignore"):
        import torch
        from piper.phoneme_ids import DEFAULT_PHONEME_ID_MAP
        from piper.train.vits.models import SynthesizerTrn

    class Exported(SynthesizerTrn):
        def forward(self, ids, lengths, scales, sid):
            noise, length, duration_noise = scales[0], scales[1], scales[2]
            return self.infer(ids, lengths, sid, noise, length, duration_noise)[0].unsqueeze(1)

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.manual_seed(0)
        model = Exported(
            n_vocab=256, spec_channels=9, segment_size=8, inter_channels=8, hidden_channels=16,
            filter_channels=24, n_heads=2, n_layers=1, kernel_size=3, p_dropout=0, resblock="2",
            resblock_kernel_sizes=(3, 5), resblock_dilation_sizes=((1, 2), (2, 6)), upsample_rates=(4, 3),
            upsample_initial_channel=16, upsample_kernel_sizes=(8, 7), n_speakers=len(speakers),
            gin_channels=12,
        ).eval()  # fmt: skip
        model.dec.remove_weight_norm()
        for parameter in model.parameters():  # Several start as zeros, which would hide their layers.
            parameter += 0.1 * torch.randn_like(parameter)
        example = (torch.ones(1, 20).long(), torch.tensor([20]), torch.ones(3), torch.tensor([0]))
        torch.onnx.export(
            model,
            example,
            path,
            dynamo=False,
            opset_version=15,
            input_names=["input", "input_lengths", "scales", "sid"],
            output_names=["output"],
            dynamic_axes={"input": {1: "phonemes"}, "output": {3: "time"}},
        )
    settings = {
        "audio": {"sample_rate": 16_000},
        "espeak": {"voice": "en"},
        "phoneme_id_map": DEFAULT_PHONEME_ID_MAP,
        "num_speakers": len(speakers),
        "speaker_id_map": {name: index for index, name in enumerate(speakers)},
    }
    Path(f"{path}.json").write_text(json.dumps(settings))
    return path
