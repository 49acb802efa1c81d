"""Steps on their way through a device, and the copies that take values there and back."""

from __future__ import annotations

import ctypes
import logging
from collections import deque
from collections.abc import Sequence

import numpy as np

from backends.ggml import binding
from backends.ggml.binding import library
from backends.ggml.graph import device_form
from backends.ggml.memory import free_with, upload
from backends.ggml.staging import Loan, Staging
from engine.compute.backend import Result, Signature, out_of_memory
from engine.compute.precision import DType
from engine.compute.tensor import Array
from engine.errors import BackendUnavailable, Remedy

_SMALL_BYTES = 1 << 18  # Copied sooner than Python's lock could be let go of and got back.
_move_with_lock = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    ctypes.cast(ctypes.memmove, ctypes.c_void_p).value or 0
)


def _move(target: int, source: int, size: int) -> None:
    (_move_with_lock if size <= _SMALL_BYTES else ctypes.memmove)(target, source, size)


class HostResult(Result):
    """A step's output. Where the device has pinned memory, it waits in that until it is read."""

    def __init__(self, signature: Signature, tensor: int, queue: Queue) -> None:
        self.shape, self.dtype = signature
        self.tensor = tensor  # It holds the value only until the next step runs.
        self.value = np.empty(self.shape, np.int32 if self.dtype is DType.I32 else np.float32)
        self.address: int = self.value.ctypes.data  # Where it arrives.
        self.loan: Loan | None = None
        self.queue = queue

    def get(self) -> Array:
        self.queue.finish_through(self)
        if self.loan:
            _move(self.value.ctypes.data, self.address, self.value.nbytes)
            self.loan = None
        return self.value


class _RunningStep:
    """The event and results of one running step. A later step reuses them."""

    def __init__(self, device: int, has_event: bool) -> None:
        g = library()
        self.event: int | None = g.backend_event_new(device) if has_event else None
        if self.event:
            free_with(self, g.backend_event_free, self.event)
        self.results: list[HostResult] = []
        self.in_use: object = None


class Queue:
    """The steps that may still be running, so that the host can prepare the next in the meantime.

    All graphs share their working memory, so a step's outputs are copied out before the next one runs.
    CUDA keeps all copies in order, and so takes a second step, fed by earlier ones with no work on the host.
    """

    def __init__(self, backend_handle: int, device: str) -> None:
        g = library()
        self.is_spent = False  # After one failure, ggml runs nothing more on a Metal backend.
        self._handle = backend_handle
        self._device = device
        owner = g.backend_get_device(backend_handle)
        pinned = g.backend_dev_host_buffer_type(owner)
        self._staging = Staging(pinned) if pinned else None
        self._overlaps = device == "cuda"
        self._idle = [_RunningStep(owner, self._overlaps) for _ in range(1 + self._overlaps)]
        self._running: deque[_RunningStep] = deque()

    def run(
        self,
        graph: int,
        inputs: Sequence[tuple[int, Array | Result]],
        results: list[HostResult],
        in_use: object,
    ) -> None:
        """Start a graph on these inputs. `in_use` is kept alive until it has finished."""
        g, handle = library(), self._handle
        if not self._idle:
            self._finish_oldest()
        sent = self._send(inputs)
        if self._staging:
            loan = self._staging.lend([result.value.nbytes for result in results])
            for result, address in zip(results, loan.addresses, strict=True):
                result.address, result.loan = address, loan
        if g.backend_graph_compute_async(handle, graph) != 0:
            raise self._failure()
        step = self._idle.pop()
        step.results, step.in_use = results, (in_use, sent)
        self._running.append(step)
        if step.event:
            self._fetch(step)
            g.backend_event_record(step.event, handle)
        if self._device == "cpu":
            self.finish()

    def _send(self, inputs: Sequence[tuple[int, Array | Result]]) -> list[Loan]:
        """Copy in a step's inputs, and return the memory that the device may still be reading them from."""
        g, handle, staging = library(), self._handle, self._staging if self._overlaps else None
        latest = self._running[-1].results if self._running and self._overlaps else ()
        loans, values = [], []
        for tensor, value in inputs:
            if isinstance(value, HostResult) and value in latest:
                g.backend_tensor_copy_async(handle, handle, value.tensor, tensor)
            elif staging and isinstance(value, HostResult) and value.loan and value.queue is self:
                g.backend_tensor_set_async(handle, tensor, value.address, 0, value.value.nbytes)
                loans.append(value.loan)
            else:
                values.append((tensor, device_form(value) if isinstance(value, np.ndarray) else value.get()))
        if not staging:
            for tensor, array in values:
                upload(tensor, array)
            return []
        loan = staging.lend([array.nbytes for _, array in values])
        for (tensor, array), address in zip(values, loan.addresses, strict=True):
            _move(address, array.ctypes.data, array.nbytes)
            g.backend_tensor_set_async(handle, tensor, address, 0, array.nbytes)
        return [*loans, loan]

    def trim(self) -> None:
        self.finish()
        if self._staging:
            self._staging.trim()

    def finish(self) -> None:
        while self._running:
            self._finish_oldest()

    def finish_through(self, result: HostResult) -> None:
        while any(result in step.results for step in self._running):
            self._finish_oldest()

    def _fetch(self, step: _RunningStep) -> None:
        for result in step.results:
            library().backend_tensor_get_async(
                self._handle, result.tensor, result.address, 0, result.value.nbytes
            )

    def _fetch_shared(self, step: _RunningStep) -> None:
        """Wait, and copy from memory that the host shares. Metal's queued copy asks for whole pages."""
        errors: list[str] = []

        def note(record: logging.LogRecord) -> bool:
            errors.extend([record.msg] * (record.levelno >= logging.ERROR))
            return True

        binding.log.addFilter(note)  # ggml tells of a failed step only in its log.
        try:
            library().backend_synchronize(self._handle)
        finally:
            binding.log.removeFilter(note)
        if errors:
            self.is_spent = True
            step.results, step.in_use = [], None
            self._idle.append(self._running.popleft())
            raise out_of_memory() if "memory" in "".join(errors).lower() else self._failure()
        for result in step.results:
            library().backend_tensor_get(result.tensor, result.address, 0, result.value.nbytes)

    def _failure(self) -> BackendUnavailable:
        remedy = Remedy("check the device", command="doctor")
        return BackendUnavailable(f"A step failed on {self._device}", remedy)

    def _finish_oldest(self) -> None:
        step = self._running[0]
        if step.event:
            library().backend_event_synchronize(step.event)
        elif self._device == "metal":
            self._fetch_shared(step)
        else:
            self._fetch(step)
            library().backend_synchronize(self._handle)
        step.results, step.in_use = [], None
        self._idle.append(self._running.popleft())
