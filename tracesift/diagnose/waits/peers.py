"""Compares the ranks' stacks, to find the one that stands elsewhere."""

from collections.abc import Sequence

from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.seen import Seen
from tracesift.diagnose.waits.standoff import Party, Standoff, grouped, mismatch, party_of
from tracesift.diagnose.waits.threads import (
    HELPERS,
    IN_COLLECTIVE,
    MAY_WAIT_FOR_RANKS,
    ON_LOCK,
    WAITS_FOR_WORKERS,
)
from tracesift.model.signature import Confidence
from tracesift.model.stacks import Frame
from tracesift.text.english import ranks_phrase

_OPERATIONS = {"in-backward": "backward", "waits-for-gpu": "a GPU synchronization"}
_MOST_RANKS_A_NODE = 1024
_MAY_NEED_A_RESULT = ("working", "in-brief-step", "on-lock")
_MODULES_WITH_LOCKS = ("threading.py", "synchronize.py", "logging/__init__.py")
_TRANSFERS = ("send", "recv", "batch_isend_irecv")


def compare_stacks(processes: Sequence[Seen], evidence: WaitEvidence) -> Standoff | None:
    stalled = bool(evidence.stall_seconds) or evidence.timed_out
    candidates = [one for one in processes if one.rank_shape not in HELPERS]
    waiters = [one for one in candidates if _waits(one, stalled)] or _stand_together(candidates, stalled)
    if not waiters:
        return None
    others = _peers(waiters, candidates)
    if any(one.moved for one in waiters):
        return None
    parties = _parties(waiters)
    proven = stalled or all(one.unmoved for one in waiters)
    if others:
        return _absent(parties, others, evidence, stalled, proven)
    if not stalled and any(one.was_released for one in waiters):
        return None  # its collective has ended, and this is a later one
    if gone := _gone(processes, evidence):
        reason = "its launcher is running, and it is not"
        return Standoff("absent", parties, Party(gone), reason, "gone", "high" if proven else "medium")
    ranks = {one.writer.rank for one in waiters}
    size = _stated_size(waiters, evidence) or max(rank or 0 for rank in ranks) + 1
    unseen = [rank for rank in range(size) if rank not in ranks] if None not in ranks else []
    if not unseen and _disagree(parties, proven):
        # Ranks that the input lacks may hold these up in different process groups.
        complete = len(waiters) == _stated_size(waiters, evidence)
        return mismatch(parties, "stacks", sure=proven and complete and len({one.operation for one in parties}) > 1)
    return _only_waiting(parties, unseen, evidence, proven)


def _waits(process: Seen, stalled: bool) -> bool:
    if process.frozen:
        return False
    if process.blocked_on_ranks or process.rank_shape == IN_COLLECTIVE:
        return True
    if process.rank_shape == "in-backward":
        return not process.computing or stalled
    return process.rank_shape in MAY_WAIT_FOR_RANKS


def _stand_together(processes: Sequence[Seen], stalled: bool) -> list[Seen]:
    """NCCL and asynchronous calls return at once, so ranks wait at a later line that needs the result."""
    ranks = [one for one in processes if one.role != "worker" and one.frames and one.rank_shape in _MAY_NEED_A_RESULT]
    groups = grouped((one.place, one) for one in ranks if not one.frozen)
    crowd = groups[0][1] if groups else []
    if len(crowd) == 1:
        return _spins_for_its_only_peer(ranks, processes)
    others = _peers(crowd, processes) if crowd else []
    still = all(one.sampled and (stalled or one.unmoved) and (one.computing or not one.woke) for one in crowd)
    spinning = all(one.sampled and one.computing for one in crowd)  # as a wait for the GPU does
    # faulthandler does not say who is on a CPU.
    untold = all(one.sample and one.sample.active is None for one in crowd) and not any(map(_may_need_a_result, others))
    held = all(not one.computing and not one.moved for one in others)
    return crowd if (still or spinning or untold) and held and 0 < len(others) < len(crowd) else []


def _spins_for_its_only_peer(ranks: Sequence[Seen], processes: Sequence[Seen]) -> list[Seen]:
    """Of two ranks neither is a crowd, so the other's wait must plainly be for something else."""
    spinning = [one for one in ranks if one.computing and one.unmoved]
    others = _peers(spinning, processes) if len(spinning) == 1 else []
    held = [one for one in others if one.is_held(stalled=False) and not _may_need_a_result(one)]
    return spinning if len(others) == len(held) == 1 else []


def _peers(waiters: Sequence[Seen], processes: Sequence[Seen]) -> list[Seen]:
    """The other ranks: they run the waiters' program, and are neither their workers nor their launcher."""
    waiting = set(waiters)
    spawned = all(one.role == "worker" for one in waiters)
    entries = {_entry(one) for one in waiters}
    frames = {frame for one in waiters for frame in one.user_frames}
    functions = {(_file_name(frame), frame.function) for frame in frames}
    lines = {(_file_name(frame), frame.line) for frame in frames}
    parents = {(one.writer.host, one.parent) for one in waiters if one.parent}
    ranked = {(one.writer.host, one.writer.pid) for one in processes if one.writer.rank is not None and one.writer.pid}

    def is_peer(one: Seen) -> bool:
        if one.role == "worker" or spawned:
            sibling = not one.parent or not parents or (one.writer.host, one.parent) in parents
            return spawned and one.role == "worker" and sibling and (_entry(one) in entries or not one.frames)
        if (one.writer.host, one.writer.pid) in parents:  # as Lightning's first rank is
            same_line = any((_file_name(frame), frame.line) in lines for frame in one.user_frames)
            return same_line and one.shape not in ("joins-workers", "waits-for-child")
        if one.writer.rank is not None and (one.writer.host, one.parent) not in ranked:
            return True
        shared = any((_file_name(frame), frame.function) in functions for frame in (*one.main_frames, *one.user_frames))
        return shared or _entry(one) in entries

    return [one for one in processes if one not in waiting and is_peer(one)]


def _entry(process: Seen) -> tuple[str, str] | None:
    frames = process.user_frames or process.frames
    return (_file_name(frames[0]), frames[0].function) if frames else None


def _file_name(frame: Frame) -> str:
    return frame.file.replace("\\", "/").rpartition("/")[2]


def _parties(waiters: Sequence[Seen]) -> tuple[Party, ...]:
    groups = grouped(((_operation(one), one.place[1:]), one) for one in waiters)
    return tuple(party_of(members)._replace(operation=operation) for (operation, _), members in groups)


def _operation(process: Seen) -> str | None:
    return process.operation or _OPERATIONS.get(process.rank_shape or "")


def _absent(
    parties: tuple[Party, ...], others: Sequence[Seen], evidence: WaitEvidence, stalled: bool, proven: bool
) -> Standoff | None:
    waiters = [one for party in parties for one in party.processes]
    holders = _holders(others)
    if not holders:
        return Standoff("slow", parties, party_of(others)) if len(waiters) >= len(others) else None
    party = party_of(holders)
    frozen = any(one.frozen for one in holders)
    if not (proven or frozen) and len(others) > len(waiters):
        return None
    # Steps that take as long as the samples are apart show every rank at its old place, but each has woken meanwhile.
    cycling = all(one.woke for one in waiters) and any(
        one.woke and one.shape not in WAITS_FOR_WORKERS for one in holders
    )
    busy = any(one.receiving or (one.computing and (cycling or not proven or one.briefly_seen)) for one in holders)
    busy = busy or (not proven and not frozen and any(one.rank_shape == "in-brief-step" for one in holders))
    if not stalled and (busy or (cycling and any(one.was_released for one in waiters))):
        return Standoff("slow", parties, party)
    if proven and _outnumber_a_stray_collective(holders, parties):
        return mismatch((party, *parties), "stacks", sure=False)
    # A Ctrl-C finds the ranks of a healthy job anywhere, but hardly one in a sleep or a lock and all others waiting.
    blocked = all(one.sampled or one.shape in (*ON_LOCK, "in-blocking-call") for one in holders)
    stopped_anywhere = not blocked and not evidence.said_to_hang
    confidence: Confidence
    glimpsed = not (proven or frozen) and parties[0].operation is None  # one look cannot tell a spin from work
    if not stalled and (cycling or stopped_anywhere or glimpsed):
        confidence = "low"
    elif frozen or (proven and all(one.is_held(stalled) for one in holders) and parties[0].operation):
        confidence = "high"
    else:
        confidence = "medium"
    alone = "it alone" if party.size == 1 else "each of them"
    reason = f"{alone} is frozen" if frozen else f"{alone} stands outside the collective"
    return Standoff("absent", parties, party, reason, "frozen" if frozen else "stack", confidence)


def _outnumber_a_stray_collective(holders: Sequence[Seen], parties: Sequence[Party]) -> bool:
    """A majority is seldom stuck at one line by itself: it needs the result of a collective that the rest left."""
    waiters = parties[0].processes
    in_one = len(parties) == 1 and waiters[0].rank_shape == IN_COLLECTIVE
    together = len({one.place for one in holders}) == 1 and len(holders) > len(waiters)
    return in_one and together and all(map(_may_need_a_result, holders))


def _may_need_a_result(process: Seen) -> bool:
    """Native code waits for one on a lock, but Python's own locks have frames."""
    if process.frozen or not process.frames or process.rank_shape not in _MAY_NEED_A_RESULT:
        return False
    return process.rank_shape != "on-lock" or not (
        process.wait or process.frames[-1].file.endswith(_MODULES_WITH_LOCKS)
    )


def _holders(others: Sequence[Seen]) -> list[Seen]:
    frozen = [one for one in others if one.frozen]
    return frozen or [one for one in others if not one.moved]


def _gone(processes: Sequence[Seen], evidence: WaitEvidence) -> tuple[int, ...]:
    """Ranks that a captured launcher had started, and that are no longer among its children."""
    captured = [process for dump in evidence.dumps for process in dump.processes]
    launchers = {(one.writer.host, one.writer.pid) for one in processes if one.shape == "helper"}
    unknown = [one for one in captured if one.writer.rank is None and one.sample.state != "zombie" and not one.threads]
    launchers -= {(one.writer.host, one.sample.parent) for one in unknown}  # such a child may be the rank
    blocks = {
        (writer.rank - writer.local_rank, process.local_world_size)
        for process in captured
        if (writer := process.writer).rank is not None
        and writer.local_rank is not None
        and process.local_world_size
        and process.local_world_size <= _MOST_RANKS_A_NODE
        and (writer.host, process.sample.parent) in launchers
    }
    expected = {rank for first, count in blocks for rank in range(first, first + count)}
    return tuple(sorted(expected - {process.writer.rank for process in captured}))


def _disagree(parties: Sequence[Party], proven: bool) -> bool:
    """Ranks pass through different collectives all the time, and a send pairs with a receive."""
    operations = {party.operation for party in parties}
    if len(parties) < 2 or None in operations:
        return False
    if any(operation and operation.startswith(_TRANSFERS) for operation in operations):
        return proven and len(operations) == 1
    certain = all(one.rank_shape == IN_COLLECTIVE and one.sampled for party in parties for one in party.processes)
    return (proven and _OPERATIONS["waits-for-gpu"] not in operations) or (certain and len(operations) > 1)


def _only_waiting(
    parties: tuple[Party, ...], unseen: Sequence[int], evidence: WaitEvidence, proven: bool
) -> Standoff | None:
    waiters = [one for party in parties for one in party.processes]
    certain = any(one.rank_shape == IN_COLLECTIVE or one.blocked_on_ranks for one in waiters)
    still = proven and (bool(evidence.stall_seconds) or evidence.timed_out or not all(one.woke for one in waiters))
    # One rank can print its traceback twice, with its prefix and without.
    distributed = bool(unseen) or sum(one.sampled or one.writer.rank is not None for one in waiters) > 1
    if not certain and not (distributed and (still or (unseen and waiters[0].sampled))):
        return None
    confidence: Confidence = "medium" if still or evidence.said_to_hang else "low"
    if unseen:
        reason = f"every stack is of a rank that waits; there is none of {ranks_phrase(unseen)}"
    else:
        reason = "every stack is of a rank that waits"
    sample = waiters[0].sample
    complete = len(parties) == 1 and sample is not None and len(waiters) == sample.world_size
    return Standoff("waiting", parties, None, reason, "all-waiting" if complete else "", confidence)


def _stated_size(waiters: Sequence[Seen], evidence: WaitEvidence) -> int | None:
    return (waiters[0].sample.world_size if waiters[0].sample else None) or evidence.world_size
