"""Compares the ranks' flight recorders: which collective is stuck, and who never entered it or entered another."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.standoff import Party, Standoff, grouped, mismatch
from tracesift.model.dumps import Call, Dump, Group
from tracesift.model.log import Line
from tracesift.model.signature import Confidence
from tracesift.text.english import ranks_phrase

DEFAULT_GROUP = "0"
_SAME_INPUTS = ("all_reduce", "broadcast", "reduce", "all_gather", "_all_gather_base", "_reduce_scatter_base")
_ENDS_EARLY = ("broadcast", "reduce", "gather", "scatter")  # on some ranks, before all have entered
_MOST_STUCK = 2000  # collectives that are followed

Key = tuple[str, int]  # a collective: its group and its number


class Recorder(NamedTuple):
    """One rank's."""

    dump: Dump
    groups: Mapping[str, Group]
    calls: Mapping[Key, Call | None]  # None: a coalesced one, whose parts differ between ranks
    blocked: Call | None  # its oldest unfinished call
    unmoved: bool  # in two dumps


class Recorders(NamedTuple):
    by_rank: Mapping[int, Recorder]
    members: Mapping[str, Sequence[int]]
    damaged: frozenset[int]
    moved: bool  # a rank got further between two dumps of it


def read_recorders(evidence: WaitEvidence) -> Recorders | None:
    dumps = [dump for dump in evidence.dumps if dump.recording and dump.writer.rank is not None]
    readable = [dump for dump in dumps if dump.recording and dump.recording.readable]
    by_rank: dict[int, Recorder] = {}
    moved = False
    gave_up = {complaint.rank for complaint in evidence.complaints} if readable and evidence.timed_out else set()
    for rank, copies in grouped((dump.writer.rank or 0, dump) for dump in readable):
        reached = sorted((_reached(dump), index) for index, dump in enumerate(copies))
        same = len(copies) > 1 and reached[-1][0] == reached[-2][0]
        moved |= len(copies) > 1 and not same
        by_rank[rank] = _recorder(copies[reached[-1][1]], same, rank in gave_up)
    if not by_rank:
        return None
    damaged = frozenset(dump.writer.rank or 0 for dump in dumps) - by_rank.keys()
    return Recorders(by_rank, _members(by_rank, damaged, evidence.world_size), damaged, moved)


def _calls(dump: Dump) -> Iterable[Call]:
    return (call for group in (dump.recording.groups if dump.recording else ()) for call in group.calls)


def _reached(dump: Dump) -> int:
    return max((call.order for call in _calls(dump)), default=-1)


def _recorder(dump: Dump, unmoved: bool, gave_up: bool) -> Recorder:
    assert dump.recording
    ordered = sorted(_calls(dump), key=lambda call: call.order)
    blocked = next((call for call in ordered if call.state != "finished"), None)
    if blocked is None and ordered and dump.recording.backend == "gloo" and gave_up:
        blocked = ordered[-1] = ordered[-1]._replace(state="timed-out")  # Gloo records such a call as finished
    calls: dict[Key, Call | None] = {}
    for call in ordered:
        if not call.point_to_point:
            key = call.group, call.number
            calls[key] = None if key in calls or call.operation == "coalesced" else call
    return Recorder(dump, {group.name: group for group in dump.recording.groups}, calls, blocked, unmoved)


def _members(by_rank: Mapping[int, Recorder], damaged: frozenset[int], world: int | None) -> dict[str, Sequence[int]]:
    """Gloo's dumps may not list a group's ranks, which are then those that have calls in it."""
    stated: dict[str, Sequence[int]] = {}
    found: dict[str, list[int]] = defaultdict(list)
    for rank in sorted(by_rank):
        for name, group in by_rank[rank].groups.items():
            found[name].append(rank)
            if group.members:
                stated.setdefault(name, group.members)
    everyone = range(max(world or 0, max((*by_rank, *damaged)) + 1))
    return {**found, DEFAULT_GROUP: everyone, **stated}


def compare_recorders(recorders: Recorders, evidence: WaitEvidence) -> Standoff | None:
    by_rank = recorders.by_rank
    blocked = {rank: one.blocked for rank, one in sorted(by_rank.items()) if one.blocked}
    timed_out = any(call.state == "timed-out" for call in blocked.values())
    unmoved = all(by_rank[rank].unmoved for rank in blocked)
    proven = bool(evidence.stall_seconds) or evidence.timed_out or timed_out or unmoved
    if differing := _differing(recorders):
        return mismatch(differing, "recorder", sure=True)
    if not blocked or (not proven and (recorders.moved or _taken_apart(recorders, blocked))):
        return None
    standoff = _follow(recorders, blocked, proven)
    return standoff and standoff._replace(timed_out=timed_out)


def _follow(recorders: Recorders, blocked: Mapping[int, Call], proven: bool) -> Standoff | None:
    by_rank = recorders.by_rank
    parties = _waiting_parties(recorders, blocked)
    awaited = {rank for party in parties for rank in party.awaited}
    elsewhere = tuple(sorted(rank for rank in awaited if rank in by_rank and rank not in blocked))
    missing = tuple(sorted(awaited - by_rank.keys() - recorders.damaged))
    confidence: Confidence = "high" if proven else "medium"
    if elsewhere:
        return _never_entered(recorders, parties, elsewhere, missing, confidence)
    if missing and len(missing) < len(blocked):
        reason = f"{'it' if len(missing) == 1 else 'each of them'} wrote no dump, and every rank that did is waiting"
        holders = Party(missing)
        return Standoff("absent", _chain(parties, missing), holders, reason, "no-dump", "medium", "recorder")
    if awaited and awaited <= blocked.keys():
        return _cycle(parties, proven or not _all_issued(recorders, parties, blocked), proven)
    unseen = sorted(awaited - by_rank.keys())
    if unseen:
        reason = f"every dump is of a rank that waits; there is none of {ranks_phrase(unseen)}"
    else:
        reason = f"all {len(blocked)} ranks had entered the collective that they wait in"
    case = "" if unseen else "all-waiting"
    return Standoff("waiting", tuple(parties), None, reason, case, "medium" if proven else "low", "recorder")


def _differing(recorders: Recorders) -> list[Party]:
    """The parties of the first collective that the members of a group disagree on."""
    versions: dict[Key, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
    for rank, recorder in sorted(recorders.by_rank.items()):
        for key, call in recorder.calls.items():
            versions[key][_version(call) if call else None].append(rank)
    disputed = [
        [_party(recorders, ranks, recorders.by_rank[ranks[0]].calls[key]) for ranks in parties.values()]
        for key, parties in sorted(versions.items(), key=lambda item: item[0][1])
        if len(parties) > 1 and None not in parties and _comparable(recorders, key, parties.values())
    ]
    return sorted(disputed[0], key=lambda party: -party.size) if disputed else []


def _version(call: Call) -> object:
    return (call.operation, call.sizes, call.dtypes) if call.operation in _SAME_INPUTS else call.operation


def _comparable(recorders: Recorders, key: Key, parties: Iterable[Sequence[int]]) -> bool:
    """A job that went on past a difference was not stopped by it."""
    members = [recorders.by_rank[rank] for ranks in parties for rank in ranks]
    return any((one.blocked and one.blocked.group == key[0]) or one.groups[key[0]].last == key[1] for one in members)


def _taken_apart(recorders: Recorders, blocked: Mapping[int, Call]) -> bool:
    """Whether one rank had finished a collective that another had not: then the job moved between their dumps."""
    finished: dict[str, int] = {}
    for recorder in recorders.by_rank.values():
        for (name, number), call in recorder.calls.items():
            if call and call.state == "finished" and call.operation not in _ENDS_EARLY:
                finished[name] = max(finished.get(name, -1), number)
    behind = any(
        group.last is not None and group.last < finished.get(name, -1)
        for recorder in recorders.by_rank.values()
        for name, group in recorder.groups.items()
    )
    # A rank that freezes in a collective can let some of the others finish it.
    absent = any(rank not in recorders.by_rank for ranks in recorders.members.values() for rank in ranks)
    slack = absent and len(blocked) == len(recorders.by_rank)
    return behind or any(
        not call.point_to_point and call.number + slack <= finished.get(call.group, -1) for call in blocked.values()
    )


def _waiting_parties(recorders: Recorders, blocked: Mapping[int, Call]) -> list[Party]:
    """The party with the earliest call first: that is the one which an absent rank would have entered next."""
    keyed = (((call.group, call.number, rank if call.point_to_point else None), rank) for rank, call in blocked.items())
    parties = []
    for _, ranks in sorted(grouped(keyed)[:_MOST_STUCK], key=lambda group: blocked[group[1][0]].issued or 0):
        call = blocked[ranks[0]]
        parties.append(_party(recorders, ranks, call)._replace(awaited=_awaited(recorders, ranks, call)))
    return parties


def _awaited(recorders: Recorders, ranks: Sequence[int], call: Call) -> tuple[int, ...]:
    """Members that never issued the call, have no dump, or have queued it behind another that is stuck."""
    members = recorders.members.get(call.group, ())
    if call.point_to_point:
        return (members[call.peer],) if call.peer is not None and call.peer < len(members) else ()
    waiting = set(ranks)

    def is_awaited(rank: int) -> bool:
        recorder = recorders.by_rank.get(rank)
        group = recorder.groups.get(call.group) if recorder else None
        if recorder is None or group is None or group.last is None or group.last < call.number:
            return True
        own = recorder.calls.get((call.group, call.number))
        return recorder.blocked is not None and (own is None or own.state != "finished")

    return tuple(rank for rank in members if rank not in waiting and is_awaited(rank))


def _never_entered(
    recorders: Recorders,
    parties: Sequence[Party],
    ranks: tuple[int, ...],
    missing: Sequence[int],
    confidence: Confidence,
) -> Standoff:
    chain = _chain(parties, ranks)
    recorder = recorders.by_rank[ranks[0]]
    last = max(_calls(recorder.dump), key=lambda call: call.order, default=None)
    holders = _party(recorders, ranks, last) if last else Party(ranks)
    reason = (
        f"{'it' if len(ranks) == 1 else 'each of them'} never entered the {chain[-1].operation} that others wait in"
    )
    remarks = (f"There is no dump of {ranks_phrase(missing)}.",) if missing else ()
    if len(ranks) > sum(party.size for party in chain) and confidence != "high":
        confidence = "low"  # the first to reach a collective always waits for the rest
    if confidence != "high" and _is_always_late(recorder, recorders.by_rank[chain[-1].ranks[0]]):
        return Standoff("slow", chain, holders, source="recorder")
    return Standoff("absent", chain, holders, reason, "never-entered", confidence, "recorder", remarks)


def _is_always_late(absent: Recorder, waiting: Recorder) -> bool:
    """Whether it was awaited for most of each recent step, so that a dump at any moment would show the same."""
    stuck = waiting.blocked
    assert stuck
    site = stuck.group, stuck.operation, stuck.sizes, stuck.frames
    earlier = [
        (call.issued, theirs.issued)
        for key, call in waiting.calls.items()
        if call and call.issued and (call.group, call.operation, call.sizes, call.frames) == site
        if (theirs := absent.calls.get(key)) and theirs.issued
    ]
    steps = list(pairwise(earlier))[-3:]
    return len(steps) > 1 and all(late - on_time > (on_time - before) / 2 for (before, _), (on_time, late) in steps)


def _chain(parties: Sequence[Party], holders: Iterable[int]) -> tuple[Party, ...]:
    """Those that wait for the holders come last, and before them those that wait for these."""
    reached, rest = set(holders), list(parties)
    chain: list[Party] = []
    while near := [party for party in rest if not reached.isdisjoint(party.awaited)]:
        rest = [party for party in rest if reached.isdisjoint(party.awaited)]
        chain[:0] = reversed(near)
        reached.update(rank for party in near for rank in party.ranks)
    return tuple(chain)


def _all_issued(recorders: Recorders, parties: Sequence[Party], blocked: Mapping[int, Call]) -> bool:
    """Then the calls may be in flight side by side."""
    calls = [(blocked[party.ranks[0]], party.awaited) for party in parties]
    return all(
        call.point_to_point or (call.group, call.number) in recorders.by_rank[rank].calls
        for call, awaited in calls
        for rank in awaited
    )


def _cycle(parties: Sequence[Party], deadlocked: bool, proven: bool) -> Standoff | None:
    """Every awaited rank waits itself. A party that waits for nobody is then the end; without one, it is a deadlock."""
    ends = [party for party in parties if not party.awaited]
    if ends:
        reason = "every rank waits, and those at the end of the chain had all entered their collective"
        waiting = (*_chain(parties, (rank for party in ends for rank in party.ranks)), *ends)
        return Standoff("waiting", waiting, None, reason, "all-waiting", "medium" if proven else "low", "recorder")
    if not deadlocked:
        return None
    standoff = mismatch(parties, "recorder", sure=proven)
    return standoff._replace(case="cycle", remarks=("Each waits for a rank that waits in turn: a deadlock.",))


def _party(recorders: Recorders, ranks: Sequence[int], call: Call | None) -> Party:
    assert call
    recorder = recorders.by_rank[ranks[0]]
    group = recorder.groups[call.group]
    named = f" ({group.description})" if group.description not in ("", "undefined") else ""
    where = "the default group" if call.group == DEFAULT_GROUP else f"group {call.group}{named}"
    inputs = ", ".join(f"{list(size)} {dtype}" for size, dtype in zip(call.sizes[:2], call.dtypes, strict=False))
    detail = f"{'transfer' if call.point_to_point else 'collective'} {call.number} of {where}"
    detail += f", {inputs}" if inputs else ""
    state = call.state.replace("-", " ")
    line = Line(recorder.dump.source, call.order + 1, f"{call.operation}, {detail}: {state}", -1, recorder.dump.writer)
    return Party(tuple(ranks), operation=call.operation, detail=detail, frames=call.frames, line=line)
