"""Walks process trees, and reads each process's parent, state, CPU time and rank."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil

from tracesift.capture.stacks import REFUSED, UnreadableError, read_threads
from tracesift.model.capture_file import ENDED, NOT_PYTHON, CapturedProcess
from tracesift.text.titles import rank_in_title

# A rank, a local rank, the world's size and the node's. A launcher that sets the first may itself run under a later.
RANK_VARIABLES = (
    ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "MPI_LOCALRANKID", "PMI_SIZE", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS", ""),
)

Numbers = list[int | None]


class ProcessRead(NamedTuple):
    process: CapturedProcess  # without its rank, which depends on the other processes'
    ranks: Sequence[Numbers] = ()  # by its title, and then by each set of RANK_VARIABLES


class NamedProcesses:
    """The processes that the user named. One whose pid is used again counts as ended."""

    def __init__(self, pids: Sequence[int]) -> None:
        self.roots: list[psutil.Process] = []
        self.gone: list[int] = []
        for pid in dict.fromkeys(pids):
            try:
                self.roots.append(psutil.Process(pid))
            except (psutil.NoSuchProcess, OverflowError):
                self.gone.append(pid)

    def is_running(self) -> bool:
        return any(map(_is_alive, self.roots))

    def trees(self) -> dict[int, list[psutil.Process]]:
        """Each with its descendants, but for this process, which a job's own script may have started."""
        trees: dict[int, list[psutil.Process]] = {root.pid: [] for root in self.roots}
        for root in filter(_is_alive, self.roots):
            with suppress(psutil.NoSuchProcess):
                trees[root.pid] = [one for one in (root, *root.children(recursive=True)) if one.pid != os.getpid()]
        return trees


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_process(py_spy: str, process: psutil.Process) -> ProcessRead:
    read = CapturedProcess(process.pid)
    ranks: list[Numbers] = []
    try:
        with process.oneshot():
            read.parent, read.state = process.ppid(), process.status()
            read.cpu_seconds = round(sum(process.cpu_times()[:2]), 3)
        if read.state == psutil.STATUS_ZOMBIE:
            raise UnreadableError(ENDED)
        ranks = rank_numbers(process.environ(), " ".join(process.cmdline()))
        read.threads = read_threads(py_spy, process.pid, running=read.state == psutil.STATUS_RUNNING)
    except psutil.NoSuchProcess:
        read.problem = ENDED
    except psutil.AccessDenied:
        read.problem = REFUSED
    except UnreadableError as error:
        read.problem = str(error)
    return ProcessRead(read, () if read.problem == NOT_PYTHON else ranks)


def rank_numbers(environment: Mapping[str, str], title: str = "") -> list[Numbers]:
    values = ([environment.get(name, "") for name in names] for names in RANK_VARIABLES)
    numbers = ([int(value) if value.isdecimal() and len(value) < 8 else None for value in row] for row in values)
    return [[rank_in_title(title), None, None, None], *numbers]


def settle_ranks(reads: Sequence[ProcessRead]) -> list[CapturedProcess]:
    """Takes the first set of variables that any process has. A rank that several have inherited is none of theirs."""
    with_ranks = [read for read in reads if read.ranks]
    for index in range(1 + len(RANK_VARIABLES)):
        numbers = {read.process.pid: read.ranks[index] for read in with_ranks}
        if any(row[0] is not None or row[1] is not None for row in numbers.values()):
            _assign([read.process for read in with_ranks], numbers)
            break
    return [read.process for read in reads]


def _assign(processes: Sequence[CapturedProcess], numbers: Mapping[int, Numbers]) -> None:
    first_with_it = [one for one in processes if numbers.get(one.parent or 0) != numbers[one.pid]]
    holders = Counter(numbers[one.pid][0] for one in first_with_it)
    for one in processes:
        rank, local_rank, world_size, local_world_size = numbers[one.pid]
        if world_size != 1 and (rank is None or holders[rank] == 1):
            one.rank, one.local_rank, one.world_size = rank, local_rank, world_size
            one.local_world_size = local_world_size
