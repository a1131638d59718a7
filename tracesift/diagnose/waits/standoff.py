"""Which ranks wait for which. Stacks, flight recorders and the watchdog's lines each give their view in this form."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from tracesift.diagnose.waits.seen import Seen, standing_line
from tracesift.model.log import Line
from tracesift.model.signature import Confidence
from tracesift.model.stacks import Frame

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

NO_MAJORITY = "the ranks disagree, and the log does not show which is right"
RAN_SOMETHING_ELSE = "it alone ran something else"


class Party(NamedTuple):
    """Ranks that stand at one place."""

    ranks: tuple[int, ...] = ()
    processes: tuple[Seen, ...] = ()  # those whose stacks are known
    operation: str | None = None  # "all_reduce"
    detail: str = ""  # "collective 19 of the default group, [676] Float"
    frames: tuple[Frame, ...] = ()  # outermost first
    line: Line | None = None
    awaited: tuple[int, ...] = ()  # the ranks that these wait for, where that is not the holders

    @property
    def size(self) -> int:
        return len(self.ranks) or len(self.processes)


class Standoff(NamedTuple):
    kind: Literal[
        "absent",  # the holders have not entered the collective that the others wait in
        "mismatch",  # the parties are in different collectives
        "waiting",  # nothing shows for whom
        "slow",  # the holders are at work
    ]
    waiting: tuple[Party, ...]  # the one that is furthest from the holders first; of a mismatch, the largest
    holders: Party | None = None
    reason: str = ""  # why the holders, or why nobody is blamed
    case: str = ""  # the advice depends on it
    confidence: Confidence = "medium"
    source: Literal["stacks", "recorder", "log"] = "stacks"
    remarks: tuple[str, ...] = ()
    timed_out: bool = False  # a flight recorder says so


def grouped(pairs: Iterable[tuple[K, V]]) -> list[tuple[K, list[V]]]:
    """Each key with its values, the largest group first."""
    groups: dict[K, list[V]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return sorted(groups.items(), key=lambda group: -len(group[1]))


def minority(parties: Sequence[Party]) -> Party | None:
    """The smaller of two parties. Of more than two, or of two of one size, nothing tells which is right."""
    if len(parties) != 2 or parties[0].size == parties[1].size:
        return None
    return min(parties, key=lambda party: party.size)


def mismatch(parties: Sequence[Party], source: Literal["stacks", "recorder", "log"], sure: bool) -> Standoff:
    odd = minority(parties)
    reason = NO_MAJORITY if odd is None else RAN_SOMETHING_ELSE if odd.size == 1 else "several ranks ran something else"
    waiting = tuple(party for party in parties if party is not odd)
    case = "" if not parties else "operations" if len({party.operation for party in parties}) > 1 else "inputs"
    return Standoff("mismatch", waiting, odd, reason, case, "high" if sure else "medium", source)


def party_of(processes: Sequence[Seen]) -> Party:
    """Processes that share a rank have only inherited its variable."""
    ranks = Counter(one.writer.rank for one in processes if one.writer.rank is not None)
    known = tuple(sorted(ranks)) if len(ranks) == ranks.total() else ()
    return Party(known, tuple(processes), frames=processes[0].frames, line=standing_line(processes[0]))
