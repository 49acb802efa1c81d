"""A finished graph, replayed with one native call."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from backends.ggml.binding import library
from backends.ggml.graph import device_form
from backends.ggml.kernels import GgmlKernels
from backends.ggml.memory import Scratch, upload
from engine.compute.backend import Result, Signature, Trace
from engine.compute.precision import DType
from engine.compute.state import State
from engine.compute.tensor import Array
from engine.errors import BackendUnavailable


class Queue:
    """The one step that may still be running, so that the host can prepare the next in the meantime.

    Its outputs are copied out before anything else happens, since all graphs share their working memory.
    """

    def __init__(self, backend_handle: int) -> None:
        self._handle = backend_handle
        self._outputs: list[tuple[int, Array]] = []
        self._in_use: object = None

    def started(self, outputs: list[tuple[int, Array]], in_use: object) -> None:
        self._outputs, self._in_use = outputs, in_use

    def finish(self) -> None:
        if self._in_use is None:
            return
        g = library()
        for tensor, value in self._outputs:
            g.backend_tensor_get_async(self._handle, tensor, value.ctypes.data, 0, value.nbytes)
        g.backend_synchronize(self._handle)
        self._outputs, self._in_use = [], None

    def finish_if_making(self, value: Array) -> None:
        if any(value is pending for _, pending in self._outputs):
            self.finish()


class HostResult(Result):
    def __init__(self, signature: Signature, queue: Queue) -> None:
        self.shape, self.dtype = signature
        self.value = np.empty(self.shape, np.int32 if self.dtype is DType.I32 else np.float32)
        self._queue = queue

    def get(self) -> Array:
        self._queue.finish_if_making(self.value)
        return self.value


class GgmlProgram:
    def __init__(
        self, kernels: GgmlKernels, scratch: Scratch, queue: Queue, trace: Trace, inputs: Sequence[Signature]
    ) -> None:
        graph = self._graph = kernels.graph
        self._scratch = scratch
        self._queue = queue
        self._trace = trace  # It holds the model, and so the weights that the graph reads.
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
        results = [HostResult(signature, self._queue) for _, signature in self._outputs]
        values = [device_form(value) if isinstance(value, np.ndarray) else value.get() for value in inputs]
        self._queue.finish()
        if self._generation != self._scratch.generation:
            self._generation = self._scratch.place(graph.pointer, graph.context)
        for tensor, value in zip(self._inputs, values, strict=True):
            g.backend_tensor_set_async(handle, tensor, value.ctypes.data, 0, value.nbytes)
        if g.backend_graph_compute_async(handle, graph.pointer) != 0:
            raise BackendUnavailable(
                f"A step failed on {graph.device}; run `sayso doctor` to check the device."
            )
        outputs = [(tensor, result.value) for (tensor, _), result in zip(self._outputs, results, strict=True)]
        self._queue.started(outputs, (self, values, state))
        if graph.device == "cpu":
            self._queue.finish()
        return [*results]
