"""One execution, from its start to its end."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter
from typing import Literal, NamedTuple, TypeVar

from tracesift.job.events import ends_a_process
from tracesift.job.order import Order
from tracesift.job.processes import Processes
from tracesift.job.tasks import ends_one_task
from tracesift.model.dumps import Dump
from tracesift.model.log import Line
from tracesift.model.observations import Error, Exited, Finished, Interrupted, Observation, Remark, Step

T = TypeVar("T")

_DEATHS_LOOKED_AT = 20

Opening = Literal[
    "top",  # of its file
    "command",
    "author",
    "words",  # a person's, between two errors of one process
    "interrupt",
    "header",
    "restart",  # by a launcher
    "stage",
    "again",  # a process that had ended speaks again
    "other program",  # works after a death, and nothing shows that it is the same one
]


class Part(NamedTuple):
    """What one source holds of one run."""

    observations: Sequence[Observation]  # in print order
    lines: Sequence[Line]
    unplaced: Sequence[Line] = ()
    opening: Opening = "top"
    label: str | None = None
    ended: bool = False  # something in it ended the whole run
    sequel_start: Line | None = None  # from here on, after its end, another process printed too little to be judged


class Run:
    def __init__(self, parts: Sequence[Part], dumps: Sequence[Dump] = ()) -> None:
        self.parts = parts
        self.dumps = dumps
        self.opening: Opening = next((part.opening for part in parts if part.opening != "top"), "top")
        self.label = next((part.label for part in parts if part.label), None)
        self._by_kind: dict[type, list[Observation]] = defaultdict(list)
        for part in parts:
            for seen in part.observations:
                self._by_kind[type(seen.what)].append(seen)

    def seen(self, kind: type[T]) -> Iterator[tuple[Observation, T]]:
        """Source after source, and within each in print order."""
        found = self._by_kind.get(kind, ())
        return zip(found, map(attrgetter("what"), found), strict=True)

    def count(self, kind: type) -> int:
        return len(self._by_kind.get(kind, ()))

    def observations_beside(self, seen: Observation) -> Sequence[Observation]:
        """Those of the part that holds it."""
        parts = (part.observations for part in self.parts if part.observations)
        return next(own for own in parts if own[0].line.position <= seen.line.position <= own[-1].line.position)

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        return tuple(chain.from_iterable(part.lines for part in self.parts))

    @cached_property
    def processes(self) -> Processes:
        return Processes([seen for part in self.parts for seen in part.observations])

    @cached_property
    def order(self) -> Order:
        return Order([part.observations for part in self.parts])

    @cached_property
    def interrupts(self) -> list[Observation]:
        """Without those that a destructor swallowed, and that the job ran on after."""
        moved = {seen.line.source: seen.first for seen, step in self.seen(Step) if step.training and any(step.counters)}
        return [
            seen
            for seen, _ in self.seen(Interrupted)
            if not (seen.stack and seen.stack.fate == "ignored" and moved.get(seen.line.source, -1) > seen.last)
        ]

    @cached_property
    def has_trained(self) -> bool:
        return any(step.training for _, step in self.seen(Step))

    @property
    def is_said_to_hang(self) -> bool:
        """By a person."""
        return any(remark.says_hang for _, remark in self.seen(Remark))

    @cached_property
    def has_a_verdict(self) -> bool:
        """Whether it is a workflow, and says that it failed as a whole."""
        return any(end.verdict for _, end in self.seen(Exited))

    @cached_property
    def lost_tasks(self) -> set[Observation]:
        """The deaths that other tasks in the same stream ran on after, unless their workflow succeeded by a retry."""
        if any(done.by == "runner" for _, done in self.seen(Finished)):
            return set()
        return {
            part.observations[index]
            for part in self.parts
            if part.ended
            for index in islice(_deaths(part.observations), _DEATHS_LOOKED_AT)
            if ends_one_task(part.observations, index)
        }

    @property
    def is_fenced(self) -> bool:
        return any(line.fenced for line in self.lines)


def _deaths(observations: Sequence[Observation]) -> Iterator[int]:
    return (at for at, seen in enumerate(observations) if type(seen.what) in (Error, Exited) and ends_a_process(seen))
