"""What a log tells about the layout of a distributed job: how many ranks, and which wrote what."""

from functools import cached_property

from tracesift.diagnose.hit import Hit
from tracesift.model.log import Writer
from tracesift.model.run import Exit, Run
from tracesift.parse.search import LineIndex
from tracesift.text.patterns import LazyPattern

LARGEST_WORLD = 1_000_000

_RANK_IN_TEXT = LazyPattern(r"\[(?:PG [^\]]{0,80} )?Rank (\d{1,6})\]|\bRank (\d{1,6}) is running collective")
_WORLD_SIZE = LazyPattern(r"(?i)(?:world[_ ]?size['\"]?\s{0,3}[=:]?\s{0,3}|nranks |\brank \d{1,6} of )(\d{1,6})\b")
_SEVERAL_NODES = LazyPattern(r"(?i)(?:nnodes|num_nodes|num_machines)['\"]?[ =:]{1,4}(?:[2-9]|1\d)")


class Job:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._writers = {line.writer for line in run.lines}
        self._by_pid = {end.pid: end.rank for end in run.exits if end.pid and end.rank is not None}
        pairs = {(one.local_rank, one.rank) for one in self._writers} | {
            (end.local_rank, end.rank) for end in run.exits
        }
        self._by_local_rank: dict[int, set[int]] = {}
        for local, rank in pairs:
            if local is not None and rank is not None:
                self._by_local_rank.setdefault(local, set()).add(rank)
        # Under srun, a task that runs torchrun is a whole node.
        self._tasks_are_ranks = not any(end.launcher == "torchrun" for end in run.exits) and all(
            one.rank in (None, one.task) for one in self._writers if one.task is not None
        )

    @cached_property
    def _output(self) -> LineIndex:
        return LineIndex([event.line for event in self._run.events if event.kind == "output"])

    @cached_property
    def one_node(self) -> bool:
        """False when anything points to a second node, so that a local rank need not be the global one."""
        hosts = {one.host for one in self._writers} | {end.host for end in self._run.exits}
        launchers = {(end.line.writer.key, end.line.source) for end in self._run.exits if end.launcher == "torchrun"}
        shifted = any(ranks != {local} for local, ranks in self._by_local_rank.items())
        stated = self._output.holding(("nodes", "num_machines"))
        return not (
            len({host.partition(".")[0] for host in hosts if host}) > 1
            or len(launchers) > 1
            or shifted
            or any(_SEVERAL_NODES.search(line.text) for line in stated)
        )

    @cached_property
    def world_size(self) -> int | None:
        """Known only when the log shows that it covers every rank."""
        lines = self._output.holding(("world", "rank"))
        stated = max((int(match[1]) for line in lines if (match := _WORLD_SIZE.search(line.text))), default=0)
        launched = len({end.pid for end in self._run.exits if end.launcher == "torchrun" and end.pid})
        seen = self.ranks_seen
        size = max(stated, launched, max(seen, default=-1) + 1)
        covered = launched == size or len(seen) == size or (stated == size and len(seen) >= size - 1)
        return size if covered and 1 < size <= LARGEST_WORLD else None

    @cached_property
    def ranks_seen(self) -> set[int]:
        ranks = {self.rank_of_writer(one) for one in self._writers} | {
            self.rank_of_exit(end) for end in self._run.exits
        }
        return {rank for rank in ranks if rank is not None}

    def rank_of_writer(self, writer: Writer) -> int | None:
        if writer.rank is not None:
            return writer.rank
        if writer.local_rank is not None:
            return self._from_local(writer.local_rank)
        return writer.task if self._tasks_are_ranks else None

    def rank_of_exit(self, end: Exit) -> int | None:
        if end.launcher == "srun" and not self._tasks_are_ranks:
            return None
        if end.rank is not None:
            return end.rank
        if end.pid in self._by_pid:
            return self._by_pid[end.pid]
        if end.local_rank is not None:
            return self._from_local(end.local_rank)
        return None if end.launcher else self.rank_of_writer(end.line.writer)

    def rank_of_hit(self, hit: Hit) -> int | None:
        if hit.end:
            return self.rank_of_exit(hit.end)
        if hit.stack and hit.stack.role == "launcher":
            return None
        rank = self.rank_of_writer(hit.stack.writers[0] if hit.stack and hit.stack.writers else hit.line.writer)
        return rank_in_text(hit.text) if rank is None else rank

    def _from_local(self, local: int) -> int | None:
        ranks = self._by_local_rank.get(local, set())
        if len(ranks) == 1:
            return next(iter(ranks))
        return local if self.one_node else None

    def whereabouts(self, rank: int) -> tuple[str | None, int | None]:
        """The rank's host and pid."""
        known: list[Exit | Writer] = [end for end in self._run.exits if self.rank_of_exit(end) == rank]
        known += sorted((one for one in self._writers if self.rank_of_writer(one) == rank), key=lambda one: one.key)
        return next((one.host for one in known if one.host), None), next((one.pid for one in known if one.pid), None)


def rank_in_text(text: str) -> int | None:
    match = _RANK_IN_TEXT.search(text) if "Rank " in text else None
    return int(match[1] or match[2]) if match else None
