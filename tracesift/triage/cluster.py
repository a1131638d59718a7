"""Runs the jobs on an existing Dask cluster that sees the same files."""

import contextlib
import logging
import os
import queue
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from importlib import import_module
from typing import Any

from tracesift.errors import TracesiftError
from tracesift.text.english import shortened
from tracesift.triage.examine import WORKER_DIED, examine, unreadable
from tracesift.triage.model import JobFiles, JobResult, WorkerSettings
from tracesift.version import __version__

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 120.0  # an adaptive cluster starts its workers only once it has tasks
_POLL_SECONDS = 1.0
_LARGEST_BATCH = 50
_BATCHES_A_WORKER = 8

# Threads would only take turns at the interpreter, and use up each other's time limits for patterns.
_ONE_AT_A_TIME = threading.Lock()


def examine_batch(jobs: Sequence[JobFiles], settings: WorkerSettings) -> list[JobResult]:
    with _ONE_AT_A_TIME:
        return [examine(job, settings) for job in jobs]


def run_on_cluster(jobs: Sequence[JobFiles], settings: WorkerSettings, address: str) -> Generator[JobResult]:
    """Results come as they are ready. Closing the generator withdraws the tasks."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise TracesiftError("--scheduler needs Dask: pip install 'tracesift[dask]'") from None
    # Made in two steps so that it is closed even if it never connects: at exit, closing stalls and prints a traceback.
    client = object.__new__(distributed.Client)
    with _quiet():
        try:
            _connect(client, address)
            yield from _Run(client, distributed.KilledWorker, jobs, settings).results()
        except (OSError, CancelledError):
            raise TracesiftError(f"lost the Dask scheduler at {address}") from None
        finally:
            with contextlib.suppress(OSError, AttributeError):
                client.close(timeout=CONNECT_SECONDS)


def _connect(client: Any, address: str) -> None:
    try:
        client.__init__(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # a bad address raises nearly anything
        why = "no answer" if isinstance(error, OSError) else shortened(str(error), 200)
        raise TracesiftError(f"cannot reach a Dask scheduler at {address}: {why}") from None


class _Run:
    def __init__(
        self, client: Any, killed_worker: type[Exception], jobs: Sequence[JobFiles], settings: WorkerSettings
    ) -> None:
        self._client, self._killed_worker, self._jobs, self._settings = client, killed_worker, jobs, settings
        self._pending: dict[Any, Sequence[JobFiles]] = {}
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._submitted = 0

    def results(self) -> Iterator[JobResult]:
        workers = self._check_cluster()
        size = max(1, min(_LARGEST_BATCH, len(self._jobs) // (max(workers, 2) * _BATCHES_A_WORKER)))
        for start in range(0, len(self._jobs), size):
            self._submit(self._jobs[start : start + size])
        suspects: list[JobFiles] = []
        yield from self._collect(suspects)
        # Dask blames every task that a dead worker held, so each suspect gets the cluster to itself.
        guilty: list[JobFiles] = []
        for job in suspects:
            self._submit([job])
            yield from self._collect(guilty)
        yield from (unreadable(job, self._settings, WORKER_DIED) for job in guilty)

    def _collect(self, given_up: list[JobFiles]) -> Iterator[JobResult]:
        while self._pending:
            future = self._next_finished()
            batch = self._pending.pop(future)
            try:
                yield from future.result()
            except self._killed_worker:  # Dask has already tried it on several workers
                given_up += batch
            except (OSError, CancelledError):
                raise
            except Exception as error:  # `examine` keeps a log's errors to itself, so this is the worker's set-up
                self._check_cluster()
                raise TracesiftError(f"a Dask worker failed: {type(error).__name__}: {error}") from None
            future.release()

    def _submit(self, batch: Sequence[JobFiles]) -> None:
        self._submitted += 1
        # In a partial, the arguments are not searched for keys and futures.
        task = partial(examine_batch, batch, self._settings)
        future = self._client.submit(task, key=f"tracesift-{self._settings.run}-{self._submitted}")
        self._pending[future] = batch
        future.add_done_callback(self._finished.put)

    def _next_finished(self) -> Any:
        last_seen = time.monotonic()
        while True:
            with contextlib.suppress(queue.Empty):
                return self._finished.get(timeout=_POLL_SECONDS)
            if self._client.status != "running":
                raise ConnectionError
            if self._client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > NO_WORKER_SECONDS:
                raise TracesiftError(f"the Dask cluster has had no worker for {NO_WORKER_SECONDS:.0f} s")

    def _check_cluster(self) -> int:
        """Returns the number of workers."""
        settings = self._settings
        first = [os.path.join(settings.folder, job.paths[0]) for job in self._jobs if not job.problem][:1]
        paths = [*map(os.path.dirname, first), *settings.signatures]
        # A worker that has just died is Dask's to deal with.
        problems = self._client.run(_probe(paths), on_error="ignore")
        for worker, problem in sorted(problems.items()):
            if problem:
                raise TracesiftError(f"the Dask worker at {worker} {problem}")
        if problem := self._client.run_on_scheduler(_probe([])):  # it unpickles the tasks
            raise TracesiftError(f"the Dask scheduler {problem}")
        return len(problems)


def _probe(paths: list[str]) -> Callable[[], str | None]:
    """A nested function travels whole, so that it runs where tracesift is missing."""
    ours = __version__

    def problem() -> str | None:
        try:
            theirs = import_module("tracesift.version").__version__
            import_module("tracesift.triage.examine")
        except ImportError as error:
            return f"cannot import tracesift ({error}); install version {ours} there"
        if theirs != ours:
            return f"has tracesift {theirs}; install version {ours} there"
        missing = [path for path in paths if not os.path.exists(path)]
        return f"cannot see {missing[0]}; it must be on a shared file system, at the same path" if missing else None

    return problem


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs tracebacks for what is reported here in a line."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
