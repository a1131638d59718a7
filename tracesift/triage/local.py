"""Runs the jobs on this machine's cores."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial

from tracesift.pool import Pool, WorkerDiedError, usable_cores
from tracesift.triage.examine import WORKER_DIED, examine, unreadable
from tracesift.triage.model import JobFiles, JobResult, WorkerSettings


def run_locally(
    jobs: Sequence[JobFiles], settings: WorkerSettings, processes: int | None = None
) -> Generator[JobResult]:
    """Results come as they are ready. Closing the generator ends the workers."""
    with closing(Pool(min(processes or usable_cores(), len(jobs)))) as pool:
        for job, future in pool.map(partial(examine, settings=settings), jobs):
            try:
                yield future.result()
            except WorkerDiedError:
                yield unreadable(job, settings, WORKER_DIED)
