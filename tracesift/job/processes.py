"""Gives each process one identity, whether a prefix, a path, a pid or a launcher's table told it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tracesift.job.events import eventful
from tracesift.model.log import Writer
from tracesift.model.observations import LAUNCHER, Exited, Layout, Observation
from tracesift.model.stacks import Announcement
from tracesift.text.patterns import without_numbers

LARGEST_WORLD = 1_000_000


class Process(NamedTuple):
    rank: int | None = None
    label: str = ""  # of one without a rank


ANONYMOUS = Process()  # all unlabelled output, which may be several processes'
THE_LAUNCHER = Process(label=LAUNCHER.key)


class Processes:
    """Of one run."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        events = eventful(observations)
        self._exits = [(seen, seen.what) for seen in events if isinstance(seen.what, Exited)]
        self._layouts = [seen.what for seen in events if isinstance(seen.what, Layout)]
        self._has_workers = any(isinstance(seen.what, Announcement) for seen in events)
        self._printing = {seen.line.writer for seen in observations}
        others = [seen for seen in observations if seen.writer is not seen.line.writer]
        copies = {id(seen.line.copies): seen.line.copies for seen in observations if seen.line.copies}
        self._printing |= {copy.writer for block in copies.values() for copy in block}
        self._printing |= {seen.writer for seen in others if not isinstance(seen.what, Exited | Layout)}
        self._writers = self._printing | {seen.writer for seen in others}
        self._by_writer: dict[Writer, Process] = {}
        self._by_pid: dict[int, set[int]] = defaultdict(set)
        self._by_local_rank: dict[int, set[int]] = defaultdict(set)
        for writer in self._writers:
            if writer.rank is not None and writer.pid:
                self._by_pid[writer.pid].add(writer.rank)
            if writer.rank is not None and writer.local_rank is not None:
                self._by_local_rank[writer.local_rank].add(writer.rank)
        # Under srun, a task that runs torchrun is a whole node.
        self._tasks_are_ranks = not any(end.launcher == "torchrun" for _, end in self._exits) and all(
            one.rank in (None, one.task) for one in self._writers if one.task is not None
        )

    def of(self, seen: Observation) -> Process:
        process = self._by_writer.get(seen.writer)
        if process is None:
            rank = self.rank_of(seen.writer)
            process = self._by_writer[seen.writer] = Process(label=seen.writer.key) if rank is None else Process(rank)
        return process

    def rank_of(self, writer: Writer) -> int | None:
        if writer.rank is not None:
            return writer.rank
        if writer.pid and len(ranks := self._by_pid.get(writer.pid, ())) == 1:
            return min(ranks)
        if writer.local_rank is not None:
            ranks = self._by_local_rank.get(writer.local_rank, ())
            return min(ranks) if len(ranks) == 1 else writer.local_rank if self.one_node else None
        return writer.task if self._tasks_are_ranks else None

    def ranks_of(self, seen: Observation) -> Iterator[int]:
        """Its own, and those of the processes that printed the same."""
        own = seen.writer.key == seen.line.writer.key
        writers = (seen.writer, *(copy.writer for copy in seen.line.copies if own))
        return (rank for writer in writers if (rank := self.rank_of(writer)) is not None)

    def lone_worker(self, observations: Iterable[Observation]) -> Writer | None:
        """Their writer, if they have but one and it is one of several numbered processes, such as `Worker_PP1_TP0`."""
        lines = [seen.line for seen in observations]
        writers = {line.writer for line in lines} | {copy.writer for line in lines for copy in line.copies}
        own = writers.pop()
        if not (own.name and own.pid) or any(other.pid != own.pid for other in writers):
            return None
        names = {other.name for other in self._printing if other.name and other.pid != own.pid} - {own.name}
        return own if without_numbers(own.name) in map(without_numbers, names) else None

    @cached_property
    def one_node(self) -> bool:
        """False when anything points to a second node, so that a local rank need not be the global one."""
        hosts = {one.host.partition(".")[0] for one in self._writers if one.host}
        launchers = {
            (seen.line.writer.key, seen.line.source) for seen, end in self._exits if end.launcher == "torchrun"
        }
        shifted = any(ranks != {local} for local, ranks in self._by_local_rank.items())
        return not (len(hosts) > 1 or len(launchers) > 1 or shifted or any(one.nodes > 1 for one in self._layouts))

    @cached_property
    def ranks(self) -> frozenset[int]:
        """All that the log names."""
        return frozenset(rank for one in self._writers if (rank := self.rank_of(one)) is not None)

    @cached_property
    def heard(self) -> frozenset[int]:
        """The ranks whose output would be in this log: they print in it, or their launcher does."""
        launched = (seen.writer for seen, end in self._exits if end.launcher)
        return frozenset(rank for one in (*self._printing, *launched) if (rank := self.rank_of(one)) is not None)

    @cached_property
    def launched(self) -> int:
        """How many processes torchrun tells of."""
        return len({seen.writer.pid for seen, end in self._exits if end.launcher == "torchrun" and seen.writer.pid})

    @cached_property
    def world_size(self) -> int | None:
        """Known only when the log shows that it covers every rank."""
        stated = max((one.ranks for one in self._layouts), default=0)
        size = max(stated, self.launched, max(self.ranks, default=-1) + 1)
        covered = size in (self.launched, len(self.ranks)) or (stated == size and len(self.ranks) >= size - 1)
        return size if covered and 1 < size <= LARGEST_WORLD else None

    @property
    def stated_size(self) -> int | None:
        """The world size, where the log says so and does not only name ranks 0 to n."""
        stated = {one.ranks for one in self._layouts} | ({self.launched} if self.one_node else set())
        return self.world_size if self.world_size in stated else None

    @cached_property
    def share_a_stream(self) -> bool:
        """Whether the unlabelled output may be of several processes."""
        return bool(self.ranks - {0}) or self._has_workers or any(one.peers for one in self._layouts)

    def whereabouts(self, rank: int) -> tuple[str | None, int | None]:
        """The rank's host and pid."""
        known = [seen.writer for seen, _ in self._exits if self.rank_of(seen.writer) == rank]
        known += sorted((one for one in self._writers if self.rank_of(one) == rank), key=str)
        return next((one.host for one in known if one.host), None), next((one.pid for one in known if one.pid), None)

    @property
    def mixes_jobs(self) -> bool:
        """Whether launchers in two files each had a process of their own for one rank."""
        firsts: dict[int, Observation] = {}
        named = ((seen.writer.rank, seen) for seen, _ in self._exits if seen.writer.pid)
        pairs = ((firsts.setdefault(rank, seen), seen) for rank, seen in named if rank is not None)
        return any(one.writer.pid != other.writer.pid and one.line.source != other.line.source for one, other in pairs)
