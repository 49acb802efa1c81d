"""A finished graph, replayed with one native call."""

from collections.abc import Sequence

import numpy as np

from backends.ggml.graph import device_form
from backends.ggml.kernels import GgmlKernels
from backends.ggml.memory import Scratch, upload
from engine.compute.backend import Result, Signature, Trace
from engine.compute.precision import DType
from engine.compute.state import State
from engine.compute.tensor import Array
from engine.errors import BackendUnavailable


class HostResult(Result):
    """Copied out as the step ends, since the next graph reuses the working memory."""

    def __init__(self, signature: Signature) -> None:
        self.shape, self.dtype = signature
        self._value = np.empty(self.shape, np.int32 if self.dtype is DType.I32 else np.float32)

    def get(self) -> Array:
        return self._value


class GgmlProgram:
    def __init__(
        self, kernels: GgmlKernels, scratch: Scratch, trace: Trace, inputs: Sequence[Signature]
    ) -> None:
        graph = self._graph = kernels.graph
        self._scratch = scratch
        self._generation: int | None = None
        self._inputs = [graph.input(*signature) for signature in inputs]
        self._outputs = [(kernels.own_copy(x), (x.shape, x.dtype)) for x in trace(kernels, self._inputs)]
        for tensor, _ in self._outputs:
            graph.g.set_output(tensor)
        kernels.store_slots()

        for index in range(graph.g.graph_n_nodes(graph.pointer)):
            tensor = graph.g.graph_node(graph.pointer, index)
            if not graph.supports(tensor):
                raise BackendUnavailable(
                    f"ggml cannot run this model's {graph.g.op_desc(tensor).decode()} op on {graph.device}; "
                    "use another --weights type, or --device cpu."
                )
        graph.inputs.allocate(graph.backend_handle)
        while graph.constants:
            upload(*graph.constants.pop())

    def run(self, inputs: Sequence[Array | Result], state: Sequence[State]) -> list[Result]:
        graph, g, handle = self._graph, self._graph.g, self._graph.backend_handle
        if self._generation != self._scratch.generation:
            self._generation = self._scratch.place(graph.pointer, graph.context)
        values = [value.get() if isinstance(value, Result) else device_form(value) for value in inputs]
        for tensor, value in zip(self._inputs, values, strict=True):
            g.backend_tensor_set_async(handle, tensor, value.ctypes.data, 0, value.nbytes)
        if g.backend_graph_compute_async(handle, graph.pointer) != 0:
            raise BackendUnavailable(
                f"A step failed on {graph.device}; run `sayso doctor` to check the device."
            )
        results: list[Result] = [HostResult(signature) for _, signature in self._outputs]
        for (tensor, _), result in zip(self._outputs, results, strict=True):
            g.backend_tensor_get_async(handle, tensor, result.get().ctypes.data, 0, result.get().nbytes)
        g.backend_synchronize(handle)
        return results
