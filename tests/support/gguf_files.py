"""GGUF files as other programs write them, made with the `gguf` package."""

from itertools import accumulate

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf import GGUFValueType as Value

from backends.ggml.binding import Type, library


def encoded(values, kind):
    """The `gguf` package reads the K types but cannot make them."""
    if not kind.name.endswith("_K"):
        return gguf.quantize(values, kind)
    blocks = np.empty((len(values), library().row_size(Type[kind.name], values.shape[1])), np.uint8)
    library().quantize_chunk(Type[kind.name], values.ctypes.data, blocks.ctypes.data, 0, *values.shape, None)
    return blocks


def write_gguf(path, tensors, kind=Kind.Q8_0, embedded=None, prefix=""):
    """Matrices that fill its blocks become `kind`. With `embedded` files, it is packaged as by audio.cpp."""
    writer = gguf.GGUFWriter(path, "test")
    names = [f"{prefix}/{name}" if prefix else name for name in tensors]
    for index, (name, values) in enumerate(zip(names, tensors.values(), strict=True)):
        fits = values.ndim == 2 and values.shape[1] % gguf.GGML_QUANT_SIZES[kind][0] == 0
        stored = kind if fits else Kind.F32
        if embedded is not None:
            name = name if len(name.encode()) < 64 else f"_audiocpp.{index}"
            while values.ndim > 1 and len(values) == 1:
                values = values[0]
        writer.add_tensor(name, encoded(np.ascontiguousarray(values), stored), raw_dtype=stored)
    if embedded is not None:
        arrays = {
            "tensor_sources.names": ([prefix], Value.STRING),
            "tensor_names": (names, Value.STRING),
            "tensor_ranks": ([values.ndim for values in tensors.values()], Value.INT32),
            "tensor_shapes": ([size for values in tensors.values() for size in values.shape], Value.INT64),
            "embedded_files.names": (list(embedded), Value.STRING),
            "embedded_files.offsets": ([0, *accumulate(map(len, embedded.values()))], Value.UINT64),
            "embedded_files.data": (b"".join(embedded.values()), Value.UINT8),
        }
        for key, (items, item_type) in arrays.items():
            writer.add_key_value(f"audiocpp.{key}", items, Value.ARRAY, item_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
