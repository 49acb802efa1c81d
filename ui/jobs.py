"""The one adapter between the engine's process and Qt: jobs go in, and signals come out."""

from __future__ import annotations

import queue
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal

from app.events import Progress
from app.worker.channel import Ended
from app.worker.job import Job, Restarted
from app.worker.supervisor import Worker
from engine.errors import Cancelled, SaysoError

if TYPE_CHECKING:
    from app.runtime import EngineSettings

EVENTS_IN_FLIGHT = 4  # Qt's own queue has no limit, and would undo the worker's back-pressure.


def as_trouble(error: Exception) -> SaysoError:
    """What to show for an exception. One that is a bug also goes to standard error."""
    if isinstance(error, SaysoError):
        return error
    traceback.print_exception(error)
    return SaysoError(f"Sayso hit a fault of its own ({error!r}). Try again, and please report it.")


class Task(QObject):
    """A job that was submitted. Its signals arrive on the window's thread."""

    reported = Signal(object)  # Each of the job's events.
    progressed = Signal()
    ended = Signal(object)  # Once: None, or a `SaysoError`, which is `Cancelled` if the user stopped it.

    def __init__(self, job: Job, title: str) -> None:
        super().__init__()
        self.job = job
        self.title = title
        self.running = True
        self.stopping = threading.Event()
        self.progress = Progress("Waiting for its turn")
        self.pace = 0.0  # In the progress's unit, each second; zero until it is known.
        self._mark = (time.monotonic(), 0.0)

    def cancel(self) -> None:
        """It ends at once for the user; the engine stops at its next step."""
        self.fail(Cancelled("Stopped."))

    def fail(self, error: SaysoError) -> None:
        self.stopping.set()
        self.receive(Ended(error))

    def advance(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.activity != self.progress.activity or progress.done < self.progress.done:
            self._mark, self.pace = (now, progress.done), 0.0
        elif now - self._mark[0] > 1:
            self.pace = (progress.done - self._mark[1]) / (now - self._mark[0])
        self.progress = progress
        self.progressed.emit()

    def receive(self, event: object) -> None:
        if not self.running:
            return
        if isinstance(event, Ended):
            self.running = False
            self.ended.emit(event.error)
            return
        if isinstance(event, Progress):
            self.advance(event)
        elif isinstance(event, Restarted):
            self.advance(Progress("The engine stopped; starting it again"))
        self.reported.emit(event)


class Jobs(QObject):
    """Runs jobs one after another."""

    submitted = Signal(Task)
    _arrived = Signal(object, object)

    def __init__(self, settings: EngineSettings | None = None) -> None:
        super().__init__()
        self.worker = Worker(settings)
        self._tasks: list[Task] = []  # Held here so that no task is freed on the other thread.
        self._waiting: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self._room = threading.Semaphore(EVENTS_IN_FLIGHT)
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._work, name="jobs", daemon=True)
        self._thread.start()

    def submit(self, job: Job, title: str) -> Task:
        task = Task(job, title)
        self._tasks.append(task)
        self._waiting.put(task)
        self.submitted.emit(task)
        return task

    def close(self) -> None:
        """Stop every job, and end the engine."""
        for task in self._tasks:
            task.cancel()
        self.worker.hurry()
        self._waiting.put(None)
        self._thread.join()

    def _deliver(self, task: Task, event: object) -> None:
        if isinstance(event, Ended):
            self._tasks.remove(task)
        else:
            self._room.release()
        task.receive(event)

    def _work(self) -> None:
        with closing(self.worker):
            while task := self._waiting.get():
                self._arrived.emit(task, Ended(None if task.stopping.is_set() else self._run(task)))

    def _run(self, task: Task) -> SaysoError | None:
        try:
            self._forward(task, Progress("Starting"))
            for event in self.worker.run(task.job, task.stopping):
                self._forward(task, event)
        except Exception as error:
            return as_trouble(error)
        return None

    def _forward(self, task: Task, event: object) -> None:
        while not task.stopping.is_set():
            if self._room.acquire(timeout=0.05):
                self._arrived.emit(task, event)
                return


class Errand(QObject):
    """Slow work that needs no model, such as encoding a file, off the window's thread."""

    ended = Signal(object)  # None, or a `SaysoError`.

    def start(self, work: Callable[[], object]) -> None:
        # Not a daemon, so that quitting waits for a file that is being saved.
        threading.Thread(target=self._run, args=(work,), name="errand").start()

    def _run(self, work: Callable[[], object]) -> None:
        trouble = None
        try:
            work()
        except Exception as error:
            trouble = as_trouble(error)
        with suppress(RuntimeError):  # The window has closed meanwhile.
            self.ended.emit(trouble)
