"""One ggml device. Every op of a step runs on it; nothing falls back to the CPU."""

import ctypes
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import psutil

from backends import apple
from backends.ggml import modules
from backends.ggml import weights as formats
from backends.ggml.binding import Type, library, node
from backends.ggml.cpu.compiled import own_kernels
from backends.ggml.cpu.kernels import CpuKernels
from backends.ggml.cpu.threads import keep_threads
from backends.ggml.graph import FLOAT_TYPES, HOST_TYPES, Graph
from backends.ggml.kernels import GgmlKernels
from backends.ggml.memory import Scratch, Storage, free_at_exit, free_with
from backends.ggml.program import GgmlProgram
from backends.ggml.queue import Queue
from engine.compute.backend import Backend, Progress, Signature, Trace
from engine.compute.host import allowed_cores
from engine.compute.precision import DType, WeightType
from engine.compute.state import Cache, State
from engine.compute.weight import Weight
from engine.errors import BackendUnavailable, Remedy

_DISCRETE_GPU = 1
_EMULATORS = ("llvmpipe", "swiftshader")


def usable_cores() -> int:
    """Count the physical cores that this process may use.

    ggml gains nothing from sibling threads, and each op would wait for its share on an efficiency core.
    """
    allowed = allowed_cores()
    return min(allowed, apple.performance_cores() or psutil.cpu_count(logical=False) or allowed)


def _find(device: str) -> int:
    g = library()
    registry = modules.registry(device)
    count = g.backend_reg_dev_count(registry) if registry else 0
    found = [g.backend_reg_dev_get(registry, index) for index in range(count)]
    if not found:
        raise BackendUnavailable(
            f"ggml finds no {device} device", Remedy("install or update the GPU's driver")
        )
    return min(found, key=lambda candidate: g.backend_dev_type(candidate) != _DISCRETE_GPU)


class GgmlBackend(Backend):
    """One ggml device. A step is a graph that is built once and replayed with one call."""

    name = "ggml"

    def __init__(self, device: str, threads: int | None = None) -> None:
        g = library()
        self._device = _find(device)
        super().__init__(device, g.backend_dev_description(self._device).decode().strip())
        self.emulated = any(name in self.description.lower() for name in _EMULATORS)
        self._threads = threads or usable_cores()
        self._handle = g.backend_dev_init(self._device, None)
        if not self._handle:
            raise BackendUnavailable(
                f"{self.description} did not start",
                Remedy("check its driver, or use the CPU", option="device", value="cpu"),
            )
        if device == "metal":
            free_at_exit(self, partial(g.backend_synchronize, self._handle))
        free_with(self, g.backend_free, self._handle)
        if device == "cpu":
            keep_threads(self, self._handle, self._threads)
        self._scratch = Scratch(self._handle)
        self._queue = Queue(self._handle, device)
        self.queues_steps = device != "cpu"
        self.own_kernels = own_kernels() if device == "cpu" else None

    @property
    def is_spent(self) -> bool:
        return self._queue.is_spent

    def cache_dtype(self, activations: DType) -> DType:
        # The flash kernels are written for f16, and keys and values stay well inside its range.
        return DType.F32 if activations is DType.F32 else DType.F16

    def free_bytes(self) -> int:
        self.wait()  # A running step keeps its model in memory.
        if self.device == "cpu":
            return psutil.virtual_memory().available
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        library().backend_dev_memory(self._device, ctypes.byref(free), ctypes.byref(total))
        return min(free.value, apple.spare_bytes()) if self.device == "metal" else free.value

    def stored_bytes(self, weight: Weight, wanted: WeightType) -> int:
        return formats.stored_bytes(weight.shape, formats.stored_type(weight, wanted, self.device))

    def load(self, weights: Sequence[Weight], cache_stem: Path | None, progress: Progress) -> None:
        self.wait()
        formats.Loader(self._handle, self.device, self._threads, weights).load(cache_stem, progress)

    def allocate(self, state: State) -> None:
        storage = Storage(1)
        if isinstance(state, Cache):
            batch, length, heads, size = state.shape
            state.handle = storage.declare(FLOAT_TYPES[state.dtype], (batch, heads, length, size))
        else:
            state.handle = storage.declare(HOST_TYPES.get(state.dtype, Type.F32), state.shape)
        storage.allocate(self._handle)
        self.clear(state)

    def clear(self, state: State) -> None:
        self.wait()
        library().backend_buffer_clear(node(state.handle).buffer, 0)

    def build(self, trace: Trace, inputs: Sequence[Signature], state: Sequence[State]) -> GgmlProgram:
        self.wait()
        graph = Graph(self._handle, self.device, self.description)
        kernels = CpuKernels(graph, self.own_kernels) if self.own_kernels else GgmlKernels(graph)
        return GgmlProgram(kernels, self._scratch, self._queue, trace, inputs)

    def trim(self) -> None:
        self._queue.trim()

    def wait(self) -> None:
        self._queue.finish()
