"""Running cases in a child that has little memory and time, so that even a crash is only a finding."""

import faulthandler
import gc
import os
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

from engine.errors import SaysoError

ACCEPTED, REFUSED, FAILED = "accepted", "refused", "failed"


@dataclass(frozen=True)
class Target:
    write: Callable[[Path], object]  # Fills a folder with valid files.
    mutators: Mapping[str, Callable[[bytes, Random], bytes]]  # By a pattern for one of those files.
    use: Callable[[Path], object]  # Does with the folder what the product does.
    cases: int  # In the short run.


class Caps(NamedTuple):
    cpu_seconds: float = 5  # For each case. Not wall time, which depends on what else is running.
    memory_bytes: int = 2 << 30  # Of addresses, on top of those in use when the case begins.
    idle_seconds: int = 300  # A deadlock takes no CPU time.


class Outcome(NamedTuple):
    seed: int
    kind: str
    detail: str = ""


def write_case(target, originals, seed, folder):
    """The valid files, with one of them spoilt in the way that `seed` alone decides."""
    random = Random(seed)
    pattern = random.choice(list(target.mutators))
    (file,) = originals.glob(pattern)
    data = target.mutators[pattern](file.read_bytes(), random)
    _copy(originals, folder)
    (folder / file.relative_to(originals)).write_bytes(data)


def _copy(originals, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(originals, folder)


def run(target, originals, seeds, folder, caps=Caps()):  # noqa: B008
    """Each seed's outcome. The last case's files stay in `folder`."""
    _copy(originals, folder)
    target.use(folder)  # The valid files must pass, and the children inherit all that this imports.
    seeds = list(seeds)
    while seeds:
        for outcome in _from_child(target, originals, tuple(seeds), folder, caps):
            seeds.remove(outcome.seed)
            yield outcome


def _from_child(target, originals, seeds, folder, caps):
    """Until the child dies, which counts against the case that it was on."""
    reader, writer = Pipe(duplex=False)
    with reader, tempfile.TemporaryFile() as last_words:
        child = os.fork()
        if not child:
            try:
                _confine(last_words)
                for seed in seeds:
                    last_words.seek(0)
                    last_words.truncate()
                    write_case(target, originals, seed, folder)
                    writer.send(_attempt(target, seed, folder, caps))
            except BaseException:
                traceback.print_exc(file=sys.__stderr__)
            finally:
                os._exit(0)
        writer.close()
        for seed in seeds:
            try:
                yield reader.recv()
            except EOFError:
                status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                last_words.seek(0)
                words = last_words.read(3000).decode(errors="replace")
                yield Outcome(seed, FAILED, f"{words}\n{_cause_of_death(status)}")
                return
        os.waitpid(child, 0)


def _cause_of_death(status):
    named = {-signal.SIGPROF: "Over the cap on CPU time", -signal.SIGALRM: "Blocked"}
    return named.get(status) or (f"Killed by {signal.Signals(-status).name}" if status < 0 else "Exited")


def _confine(last_words):
    os.dup2(last_words.fileno(), 2)
    faulthandler.enable(2)
    for alarm in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(alarm, signal.SIG_DFL)  # Which ends the process, even inside native code.
        faulthandler.register(alarm, 2, chain=True)
    os.environ["GGML_NO_BACKTRACE"] = "1"  # Or it would start a debugger.
    gc.freeze()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _attempt(target, seed, folder, caps):
    gc.collect()
    usual = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + caps.memory_bytes, usual[1]))
    signal.setitimer(signal.ITIMER_PROF, caps.cpu_seconds)
    signal.alarm(caps.idle_seconds)
    try:
        target.use(folder)
    except BaseException as error:  # A panic in Rust is no `Exception`.
        # Without the cap, what was caught as a lack of memory would have taken it all.
        if isinstance(error, SaysoError) and not isinstance(error.__context__, MemoryError):
            return Outcome(seed, REFUSED, str(error)[:300])
        return Outcome(seed, FAILED, "\n".join(line[:300] for line in traceback.format_exc(-8).splitlines()))
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, usual)
    return Outcome(seed, ACCEPTED)
