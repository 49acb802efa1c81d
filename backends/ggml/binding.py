"""The ggml functions that Sayso calls, bound straight to its base library."""

import ctypes
import logging
from enum import IntEnum
from functools import cache
from typing import Any

from backends.ggml import modules

log = logging.getLogger(__name__)

PRECISION_F32, PRECISION_BF16 = 10, 15
WEIGHTS_USAGE = 1


class Type(IntEnum):
    F32 = 0
    F16 = 1
    Q4_0 = 2
    Q8_0 = 8
    Q4_K = 12
    Q5_K = 13
    Q6_K = 14
    I32 = 26
    BF16 = 30


class Node(ctypes.Structure):
    """The start of `struct ggml_tensor`. Axes run from the innermost outwards."""

    _fields_ = (
        ("type", ctypes.c_int),
        ("buffer", ctypes.c_void_p),
        ("ne", ctypes.c_int64 * 4),
        ("nb", ctypes.c_size_t * 4),
        ("op", ctypes.c_int),
        ("op_params", ctypes.c_int32 * 16),
        ("flags", ctypes.c_int32),
        ("src", ctypes.c_void_p * 10),
        ("view_src", ctypes.c_void_p),
        ("view_offs", ctypes.c_size_t),
        ("data", ctypes.c_void_p),
    )


node = Node.from_address


class GraphFields(ctypes.Structure):
    """`struct ggml_cgraph`, for its last field."""

    _fields_ = (
        ("counts", ctypes.c_int * 3),
        ("arrays", ctypes.c_void_p * 5),
        ("visited", ctypes.c_void_p * 3),
        ("order", ctypes.c_int),
        ("uid", ctypes.c_uint64),
    )


class TypeTraits(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("block_values", ctypes.c_int64),
        ("interleave", ctypes.c_int64),
        ("block_bytes", ctypes.c_size_t),
        ("is_quantised", ctypes.c_bool),
        ("to_float", ctypes.c_void_p),
    )


class InitParams(ctypes.Structure):
    _fields_ = (("mem_size", ctypes.c_size_t), ("mem_buffer", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))


_CODES: dict[str, Any] = {
    "p": ctypes.c_void_p,
    "i": ctypes.c_int,
    "l": ctypes.c_int64,
    "z": ctypes.c_size_t,
    "f": ctypes.c_float,
    "b": ctypes.c_bool,
    "u": ctypes.c_uint8,
    "s": ctypes.c_char_p,
    "I": InitParams,
    "v": None,
}

# "result:arguments" in the codes above, then the functions of that form, without their "ggml_".
_SIGNATURES = {
    "p:I": "init",
    "z:": "tensor_overhead",
    "z:zb": "graph_overhead_custom",
    "z:il": "row_size",
    "l:i": "blck_size",
    "z:ipplllp": "quantize_chunk",
    "z:p": "nbytes backend_reg_dev_count",
    "z:pi": "gallocr_get_buffer_size",
    "b:p": "is_contiguous",
    "i:p": "graph_n_nodes backend_dev_type",
    "s:p": "op_desc backend_dev_description",
    "p:i": "get_type_traits",
    "p:p": "gallocr_new backend_dev_backend_reg backend_get_default_buffer_type get_first_tensor "
    "backend_get_device backend_dev_host_buffer_type backend_buffer_get_base backend_event_new",
    "p:pz": "backend_cpu_buffer_from_ptr backend_buft_alloc_buffer backend_reg_dev_get",
    "v:pppp": "backend_tensor_copy_async",
    "p:pi": "graph_node",
    "p:ps": "backend_dev_init backend_reg_get_proc_address",
    "p:pzb": "new_graph_custom",
    "v:p": "free set_output gallocr_free backend_free backend_buffer_free backend_synchronize "
    "backend_event_free backend_event_synchronize",
    "v:pp": "build_forward_expand log_set backend_event_record",
    "v:pi": "backend_buffer_set_usage",
    "b:pi": "prec_set_acc",
    "v:pu": "backend_buffer_clear",
    "v:ppp": "backend_dev_memory",
    "v:ppzz": "backend_tensor_set backend_tensor_get",
    "v:pppzz": "backend_tensor_set_async backend_tensor_get_async",
    "b:pp": "gallocr_reserve gallocr_alloc_graph backend_supports_op",
    "i:pp": "backend_graph_compute_async",
    "p:pp": "backend_alloc_ctx_tensors get_next_tensor cont abs elu gelu_erf log relu sigmoid silu sin "
    "sqr sqrt step tanh swiglu sum_rows cumsum soft_max argmax",
    "p:ppp": "add sub mul div cpy mul_mat get_rows swiglu_split",
    "p:pppp": "set_rows",
    "p:ppi": "cast top_k argsort_top_k",
    "p:ppf": "norm rms_norm",
    "p:ppff": "scale_bias clamp",
    "p:ppfb": "leaky_relu",
    "p:pppi": "concat",
    "p:pppff": "soft_max_ext",
    "p:pillll": "new_tensor_4d",
    "p:ppllll": "reshape_4d repeat_4d",
    "p:pplz": "view_1d",
    "p:ppiiii": "permute",
    "p:ppiiiiiiii": "pad_ext",
    "p:pppiiiiii": "conv_2d_dw_direct",
    "p:ppppiiiffffff": "rope_ext",
    "p:pppppfff": "flash_attn_ext",
    "p:pillllpipip": "custom_4d",
}


# These may take long, so other threads run meanwhile. For the rest, getting Python's lock back would cost
# more than the call.
_SLOW = {
    *("quantize_chunk", "gallocr_reserve", "gallocr_free", "backend_dev_init", "backend_dev_memory"),
    *("backend_graph_compute_async", "backend_synchronize", "backend_event_synchronize", "backend_free"),
    *("backend_tensor_set", "backend_tensor_get", "backend_buffer_clear", "backend_buffer_free"),
    *("backend_alloc_ctx_tensors", "backend_buft_alloc_buffer", "backend_dev_host_buffer_type"),
}


def _log(level: int, text: bytes, _: int) -> None:
    is_error = level == 4
    log.log(logging.ERROR if is_error else logging.DEBUG, text.decode(errors="replace").rstrip())


_LOG_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)(_log)


class Library:
    """`library.mul_mat` is `ggml_mul_mat`."""

    def __init__(self, base: ctypes.CDLL) -> None:
        for signature, names in _SIGNATURES.items():
            result, arguments = signature.split(":")
            types = [_CODES[code] for code in result + arguments]
            for name in names.split():
                prototype = ctypes.CFUNCTYPE if name in _SLOW else ctypes.PYFUNCTYPE
                setattr(self, name, prototype(*types)((f"ggml_{name}", base)))
        self.log_set(_LOG_CALLBACK, None)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"ggml_{name} is not bound")


@cache
def library() -> Library:
    return Library(modules.base())
