"""The server's analyses. Each has a process of its own, which ends with it, so no cache can hold a log afterwards."""

import gc
import math
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from tracesift.errors import LimitError, TracesiftError
from tracesift.pool import Pool

if sys.platform == "win32":
    from multiprocessing.context import SpawnContext as Context
    from multiprocessing.context import SpawnProcess as Process
else:
    from multiprocessing.context import ForkServerContext as Context
    from multiprocessing.context import ForkServerProcess as Process

T = TypeVar("T")

MAX_WAITING = 32

_starting = threading.Lock()


class TimeLimitError(LimitError):
    """The analysis was stopped at the time limit."""


class BusyError(TracesiftError):
    """No worker came free."""


class CrashError(TracesiftError):
    """The analysis raised. The message says where, and holds nothing of the log."""


def describe_crash(error: BaseException) -> str:
    """The type and our own frames. The message is left out, because it can quote the log."""
    frames = traceback.walk_tb(error.__traceback__)
    places = [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in frames]
    return f"{type(error).__name__} at {' < '.join(reversed(places[-8:]))}"


class WorkerPool:
    """No process starts before the first task, so a WSGI server may fork after this is made."""

    def __init__(self, size: int, time_limit: float, prepare: Callable[[], object] | None = None) -> None:
        if size < 1 or time_limit <= 0:
            raise ValueError("workers and time_limit must be positive")
        self.size = size
        self.time_limit = time_limit
        # The queue is bounded so that waiting requests cannot take all of the server's threads.
        self._admitted = threading.Semaphore(size + MAX_WAITING)
        self._free = threading.Semaphore(size)
        if not Path(sys.executable).name.lower().startswith(("python", "pypy")):  # it is uWSGI or Apache
            multiprocessing.set_executable(str(Path(sys.exec_prefix, "bin", "python3")))
        context = _WorkerContext()
        context.set_forkserver_preload(["tracesift.web.preload"])
        self._pool = Pool(size, partial(_prepare, prepare), max_tasks=1, context=context)

    def start(self) -> None:
        """Waits for the first worker, so that no request has to."""
        self._pool.run(tuple)

    def run(self, task: Callable[[], T]) -> T:
        with ExitStack() as held:
            for gate, patience in ((self._admitted, 0.0), (self._free, 2 * self.time_limit)):
                if not gate.acquire(timeout=patience):
                    raise BusyError("The server is busy with other logs. Try again in a moment.")
                held.callback(gate.release)
            try:
                result = self._pool.run(partial(_attempt, task, self.time_limit), self.time_limit)
            except TimeoutError:
                raise TimeLimitError(
                    f"The analysis was stopped at this server's limit of {self.time_limit:g} seconds. Send the part of"
                    " the log around the failure, or run `tracesift analyze` on it, which has no time limit."
                ) from None
        if isinstance(result, TracesiftError):
            raise result
        return result

    def close(self) -> None:
        self._pool.close()


class _WorkerProcess(Process):
    """Starts without the host's main script, which multiprocessing would run again, and without the current folder
    on its path, where a `tokenize.py` of the user's would stand in for Python's."""

    def start(self) -> None:
        with _starting:
            main, was_safe = sys.modules["__main__"], "PYTHONSAFEPATH" in os.environ
            sys.modules["__main__"] = ModuleType("__main__")
            os.environ.setdefault("PYTHONSAFEPATH", "1")
            try:
                super().start()
            finally:
                sys.modules["__main__"] = main
                if not was_safe:
                    del os.environ["PYTHONSAFEPATH"]


class _WorkerContext(Context):
    Process = _WorkerProcess


def _prepare(prepare: Callable[[], object] | None) -> None:
    # A service manager signals every process at once, and the server still needs its workers to drain its queue.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    silence = os.open(os.devnull, os.O_WRONLY)  # whatever a task prints could quote the log
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    gc.disable()  # a worker ends after one task
    if prepare:
        prepare()


def _attempt(task: Callable[[], T], seconds: float) -> T | TracesiftError:
    """Returns its error, because the pool would hold on to a raised one, with a traceback that can quote the log."""
    if sys.platform != "win32":
        signal.alarm(math.ceil(seconds) + 5)  # for when the server is killed before it can stop a late task
    try:
        return task()
    except TracesiftError as error:
        return error
    except Exception as error:
        return CrashError(describe_crash(error))
