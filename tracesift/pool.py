"""Pebble's process pool, for the server and for triage: a task that crashes or overruns takes no other with it."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from multiprocessing.context import BaseContext
from queue import SimpleQueue
from typing import TypeVar

import pebble

from tracesift.errors import TracesiftError

T = TypeVar("T")
Item = TypeVar("Item")

pebble.CONSTS.term_timeout = 0  # a worker has nothing to save, and one that is inside a regex would not hear SIGTERM

# A forked worker starts with the signatures loaded.
_DEFAULT_CONTEXT = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


class WorkerDiedError(TracesiftError):
    """The process that had the task is gone."""


def usable_cores() -> int:
    """Within a Slurm allocation, fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """Runs picklable callables in `size` processes, which start on first use. Any thread may call it.

    Each process first calls `prepare`, and is replaced after `max_tasks` tasks unless that is 0.
    """

    def __init__(
        self,
        size: int,
        prepare: Callable[[], object] | None = None,
        *,
        max_tasks: int = 0,
        context: BaseContext | None = None,
    ) -> None:
        self.size = size
        self._new_pool = partial(pebble.ProcessPool, size, max_tasks, prepare, (), context or _DEFAULT_CONTEXT)
        self._pool = self._new_pool()
        self._lock = threading.Lock()
        self._closed = False

    def run(self, task: Callable[[], T], timeout: float | None = None) -> T:
        """Raises what the task raised, TimeoutError or WorkerDiedError."""
        pool = self._running()
        # Pebble holds on to its last task and result, so both travel in a list that is emptied.
        tasks = [task]
        try:
            future: Future[list[T]] = pool.schedule(_call, (tasks,), timeout=timeout)
            while not wait([future], 0.2).done:
                if not pool.active:
                    raise WorkerDiedError("the workers were stopped")
            return future.result().pop()
        except pebble.ProcessExpired as error:
            raise WorkerDiedError(f"the worker ended with status {error.exitcode}") from None
        except BrokenProcessPool:
            raise WorkerDiedError("the workers were stopped") from None
        finally:
            tasks.clear()

    def map(self, function: Callable[[Item], T], items: Iterable[Item]) -> Generator[tuple[Item, Future[T]]]:
        """Each item with its finished future, as they are ready. An item whose worker dies gets a second try."""

        def attempt(item: Item) -> T:
            try:
                return self.run(partial(function, item))
            except WorkerDiedError:
                return self.run(partial(function, item))

        self._running()  # fork before there are threads
        threads = ThreadPoolExecutor(2 * self.size)  # a second task in line saves a worker the wait for the next
        try:
            # Not `as_completed`: a Ctrl-C inside it leaves the futures locked, and their threads never end.
            done: SimpleQueue[Future[T]] = SimpleQueue()
            with _ctrl_c_held():
                futures = {threads.submit(attempt, item): item for item in items}
                for future in futures:
                    future.add_done_callback(done.put)
            while futures:
                future = done.get()
                yield futures.pop(future), future
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        """Ends the workers, busy or not."""
        with self._lock:
            self._closed = True
            self._stop()

    def _running(self) -> pebble.ProcessPool:
        with self._lock:
            if self._closed:
                raise WorkerDiedError("the workers were stopped")
            try:
                with _ctrl_c_held():  # asking starts the workers
                    is_active = self._pool.active
                if not is_active:  # Pebble gives up when an idle worker is killed
                    self._stop()
                    self._pool = self._new_pool()
            except BrokenProcessPool as error:
                raise TracesiftError(f"cannot start a worker: {error.__cause__}") from None
            return self._pool

    def _stop(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()


def _call(tasks: list[Callable[[], T]]) -> list[T]:
    return [tasks[0]()]


@contextlib.contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A Ctrl-C must not leave a lock held, or reach a worker before it ignores them. Workers inherit the mask."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
