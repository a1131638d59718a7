"""Samples the stacks of a running job. It only reads: no process is signalled or paused."""

import os
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil

from tracesift.capture.processes import NamedProcesses, read_process, settle_ranks
from tracesift.capture.stacks import REFUSED, find_py_spy
from tracesift.errors import CaptureError
from tracesift.model.capture_file import ENDED, FORMAT, NOT_PYTHON, CapturedProcess, CapturedSample, CaptureFile

SAMPLES = 2
_MOST_READERS = 16
_WAYS_OUT = (
    "run as root (sudo), set the sysctl kernel.yama.ptrace_scope=0, or in a container add the SYS_PTRACE capability"
)


class Sampler:
    """Samples the trees under some pids. `warn` gets one line for each of those that has nothing to show."""

    def __init__(self, pids: Sequence[int], warn: Callable[[str], None]) -> None:
        self._py_spy = find_py_spy()
        self._warn = warn
        self.job = NamedProcesses(pids)
        if self.job.gone:
            self._complain([f"there is no process {pid}" for pid in self.job.gone], fatal=not self.job.roots)

    def check_access(self) -> None:
        """Raises CaptureError if the job will not be readable. A job that has not started Python yet passes."""
        processes = self._read(self.job.trees())
        if not any(one.threads for one in processes) and (refused := _refusal(processes)):
            raise CaptureError(refused)

    def capture(self, interval: float, silent_seconds: float | None = None) -> CaptureFile:
        samples: list[CapturedSample] = []
        for number in range(SAMPLES):
            due = time.monotonic() + interval
            trees = self.job.trees()
            samples.append(CapturedSample(time.time(), self._read(trees)))
            if number == 0:
                self._check(trees, samples[0].processes)
            if number < SAMPLES - 1:
                time.sleep(max(due - time.monotonic(), 0))
        return CaptureFile(FORMAT, socket.gethostname(), samples, silent_seconds)

    def _read(self, trees: dict[int, list[psutil.Process]]) -> list[CapturedProcess]:
        processes = {process.pid: process for tree in trees.values() for process in tree}
        with ThreadPoolExecutor(min(2 * (os.cpu_count() or 1), _MOST_READERS)) as pool:
            return settle_ranks(list(pool.map(partial(read_process, self._py_spy), processes.values())))

    def _check(self, trees: dict[int, list[psutil.Process]], processes: Sequence[CapturedProcess]) -> None:
        by_pid = {one.pid: one for one in processes}
        complaints = [refused] if (refused := _refusal(processes)) else []
        for root, tree in trees.items():
            members = [by_pid[process.pid] for process in tree]
            problems = {one.problem for one in members} - {NOT_PYTHON, ENDED}
            if not members or (members[0].problem == ENDED and not problems):
                complaints.append(f"process {root} has ended")
            elif not problems:
                complaints.append(f"process {root} is not Python, and has no Python process under it")
            elif problems.isdisjoint((None, REFUSED)):
                complaints.append(f"cannot read process {root}: {min(map(str, problems))}")
        self._complain(complaints, fatal=not any(one.threads for one in processes))

    def _complain(self, complaints: Sequence[str], fatal: bool) -> None:
        for complaint in complaints[: -1 if fatal else None]:
            self._warn(complaint)
        if fatal:
            raise CaptureError(complaints[-1])


def _refusal(processes: Sequence[CapturedProcess]) -> str | None:
    pids = [one.pid for one in processes if one.problem == REFUSED]
    others = f" and {len(pids) - 1:,} more" if pids[1:] else ""
    return f"not allowed to read process {pids[0]}{others}; {_WAYS_OUT}" if pids else None
