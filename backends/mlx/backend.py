"""One MLX device. Steps are traced by `mx.compile` and queued without waiting."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from pathlib import Path

import mlx.core as mx
import numpy as np
import psutil

from backends import apple
from backends.mlx import weights as formats
from backends.mlx.kernels import MlxKernels
from backends.mlx.queue import Queue
from engine.compute.backend import Backend, Progress, Result, Signature, Trace, out_of_memory
from engine.compute.precision import DType, WeightType
from engine.compute.state import Cache, State
from engine.compute.tensor import Array
from engine.compute.weight import Weight
from engine.errors import BackendUnavailable, Remedy

POOL_SHARE = 1 / 8  # Of the device's memory, that freed buffers may keep for reuse. MLX would keep all.
WIRED_SHARE = 1.25  # Of what is loaded, which leaves room for its caches.
_NO_MEMORY = ("malloc]", "OutOfMemory", "Insufficient Memory", "out of memory")


@contextmanager
def _working_on(device: mx.Device) -> Iterator[None]:
    """Run on this thread's stream for a device, and give the device's failures their cause and remedy."""
    try:
        with mx.stream(device):
            yield
    except RuntimeError as error:
        if any(sign in str(error) for sign in _NO_MEMORY):
            raise out_of_memory() from error
        if str(error).startswith("[METAL]"):
            remedy = Remedy("try again, or check the device", command="doctor")
            raise BackendUnavailable(f"A step failed on the GPU ({error})", remedy) from error
        raise


class QueuedResult(Result):
    """A step's output, as an MLX array that may still be being evaluated."""

    def __init__(self, array: mx.array, signature: Signature, device: mx.Device) -> None:
        self.array, self._device = array, device
        self.shape, self.dtype = signature

    def get(self) -> Array:
        with _working_on(self._device):
            # NumPy has no bf16.
            array = self.array.astype(mx.float32) if self.dtype is DType.BF16 else self.array
            mx.eval(array)  # NumPy's own request for the values could not pass an error on.
        return np.array(array).astype(np.int32 if self.dtype is DType.I32 else np.float32, copy=False)


def _place(device: str) -> mx.Device:
    return mx.Device(mx.cpu if device == "cpu" else mx.gpu)


class MlxProgram:
    """One step, traced by `mx.compile`."""

    def __init__(
        self, device: str, queue: Queue, trace: Trace, inputs: Sequence[Signature], state: Sequence[State]
    ) -> None:
        self._device, self._queue = _place(device), queue
        self._signatures: list[Signature] = []
        self._written: list[int] = []
        serials = [part.serial for part in state]
        signatures, written = self._signatures, self._written

        def step(arrays: list[mx.array], stored: list[mx.array]) -> tuple[list[mx.array], list[mx.array]]:
            kernels = MlxKernels(dict(zip(serials, stored, strict=True)), device)
            outputs = trace(kernels, arrays)
            signatures[:] = [(x.shape, x.dtype) for x in outputs]
            written[:] = [serials.index(serial) for serial in kernels.written]
            return [x.handle for x in outputs], list(kernels.written.values())

        self._step = mx.compile(step)
        # This first call only traces: its results are never evaluated.
        with mx.stream(self._device):
            blanks = [mx.zeros(shape, formats.DTYPES[dtype]) for shape, dtype in inputs]
            self._step(blanks, [part.handle for part in state])
        self._is_cache = [isinstance(state[index], Cache) for index in written]
        self._cache_serials = [state[index].serial for index in compress(written, self._is_cache)]

    def run(self, inputs: Sequence[Array | Result], state: Sequence[State]) -> list[Result]:
        with _working_on(self._device):
            arrays = [value.array if isinstance(value, QueuedResult) else mx.array(value) for value in inputs]  # type: ignore[arg-type]
            outputs, stored = self._step(arrays, [part.handle for part in state])
            # Drop the old state before evaluating, or MLX copies each cache instead of updating it.
            for index, array in zip(self._written, stored, strict=True):
                state[index].handle = array
            slots = [array for array, is_cache in zip(stored, self._is_cache, strict=True) if not is_cache]
            self._queue.run(list(compress(stored, self._is_cache)), self._cache_serials, outputs + slots)
        return [QueuedResult(*pair, self._device) for pair in zip(outputs, self._signatures, strict=True)]


class MlxBackend(Backend):
    """One MLX device, whose steps are queued without waiting."""

    name = "mlx"
    queues_steps = copies_after_reading = True

    def __init__(self, device: str) -> None:
        available = {"cpu": lambda: True, "metal": mx.metal.is_available, "cuda": mx.cuda.is_available}
        if device not in available or not available[device]():
            raise BackendUnavailable(
                f"This build of MLX finds no {device} device",
                Remedy("use ggml", option="backend", value="ggml"),
            )
        self._device = _place(device)
        try:
            with mx.stream(self._device):
                mx.eval(mx.ones(1) + 1)
            self._info = {} if device == "cpu" else mx.device_info(self._device)
        except RuntimeError as error:
            raise BackendUnavailable(
                f"MLX cannot compute on {device} ({error})",
                Remedy("use ggml", option="backend", value="ggml"),
            ) from error
        super().__init__(device, str(self._info.get("device_name", "the processor")))
        total = self._info.get("total_memory", psutil.virtual_memory().total)
        self._room = int(self._info.get("max_recommended_working_set_size", total))
        self._queue = Queue()
        mx.set_cache_limit(int(POOL_SHARE * self._room))

    def is_compiling(self) -> bool:
        if self.device != "cpu":
            return True
        with suppress(psutil.Error):  # For the CPU, MLX has a shell run the compiler.
            return any("g++" in " ".join(child.cmdline()) for child in psutil.Process().children())
        return False

    def free_bytes(self) -> int:
        if self.device == "metal":
            return min(self._room - mx.get_active_memory(), apple.spare_bytes() + mx.get_cache_memory())
        if self.device == "cuda":
            return int(mx.device_info(self._device)["free_memory"]) + mx.get_cache_memory()
        return psutil.virtual_memory().available

    def stored_bytes(self, weight: Weight, wanted: WeightType) -> int:
        return formats.stored_bytes(weight, wanted)

    def load(self, weights: Sequence[Weight], cache_stem: Path | None, progress: Progress) -> None:
        with _working_on(self._device):
            formats.load(weights, cache_stem, progress)
        self.trim()

    def trim(self) -> None:
        self.wait()
        mx.clear_cache()
        if self.device == "metal":  # Otherwise macOS may page a large model out between steps.
            mx.set_wired_limit(min(self._room, int(WIRED_SHARE * mx.get_active_memory())))

    def allocate(self, state: State) -> None:
        shape = state.shape
        if isinstance(state, Cache):
            shape = (shape[0], shape[2], shape[1], shape[3])  # Heads first, as the attention kernels read it.
        with _working_on(self._device):
            state.handle = mx.zeros(shape, formats.DTYPES[state.dtype])
            mx.async_eval(state.handle)  # Left unevaluated, it could be used by this thread alone.

    def clear(self, state: State) -> None:
        self.allocate(state)

    def build(self, trace: Trace, inputs: Sequence[Signature], state: Sequence[State]) -> MlxProgram:
        return MlxProgram(self.device, self._queue, trace, inputs, state)

    def wait(self) -> None:
        with _working_on(self._device):
            self._queue.finish()
