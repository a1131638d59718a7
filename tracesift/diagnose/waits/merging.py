"""Joins what the flight recorders, the log and the stacks each say about the ranks."""

from collections.abc import Sequence

from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.seen import Seen
from tracesift.diagnose.waits.standoff import Party, Standoff, party_of
from tracesift.diagnose.waits.threads import HELPERS, MAY_WAIT_FOR_RANKS
from tracesift.model.signature import CONFIDENCE_ORDER
from tracesift.model.stacks import FAILED_COLLECTIVE, Stack
from tracesift.signatures.shapes import ShapeMatcher


def merge(
    recorded: Standoff | None,
    logged: Standoff | None,
    stacked: Standoff | None,
    processes: Sequence[Seen],
    evidence: WaitEvidence,
    shapes: ShapeMatcher,
) -> Standoff | None:
    """The most exact source that names a cause leads, and the stacks add where its ranks stand."""
    if recorded and not evidence.timed_out and recorded.confidence != "high" and _on_the_move(processes, stacked):
        recorded = None
    views = [view for view in (recorded, logged, stacked) if view]
    if not views:
        return None
    # A stack says more than a rank's silence, and a timeout's own words more than a stack that only waits.
    best = min(views, key=lambda view: (view.kind in ("waiting", "slow"), _is_guess(view, stacked)))
    by_rank = {one.writer.rank: one for one in reversed(processes) if one.role != "worker" and one.shape not in HELPERS}
    by_rank.pop(None, None)
    failed = [stack for stack in evidence.stacks if stack.origin == FAILED_COLLECTIVE]
    holders = best.holders and _with_stacks(best.holders, by_rank, [], shapes, is_waiting=best.kind == "mismatch")
    if holders and best.kind == "absent" and best is not stacked:
        holders = holders if holders.processes else _only_unranked(holders, processes, stacked)
        if any(one.moved for one in holders.processes) and not evidence.timed_out:
            return best._replace(kind="slow", holders=holders, source="stacks")
        best = _confirmed(best, holders, views)
    waiting = tuple(_with_stacks(party, by_rank, failed, shapes, is_waiting=True) for party in best.waiting)
    if stacked and not waiting and best.kind == "waiting":
        waiting = stacked.waiting
    elif failed and not waiting and best.kind != "mismatch":
        waiting = (_with_stacks(Party(line=failed[0].lines[0]), {}, failed, shapes, is_waiting=True),)
    return best._replace(waiting=waiting, holders=holders)


def _confirmed(best: Standoff, holders: Party, views: Sequence[Standoff]) -> Standoff:
    """As sure as the surest source that blames the same ranks. A rank with a stack is no longer missing."""
    agreeing = [view.confidence for view in views if view.holders and view.holders.ranks == holders.ranks]
    best = best._replace(confidence=max(agreeing, key=CONFIDENCE_ORDER.__getitem__))
    if any(one.frozen for one in holders.processes):
        return best._replace(case="frozen", reason="it is frozen", confidence="high")
    if holders.processes and best.case == "no-dump":
        return best._replace(case="stack", reason="it stands outside the collective")
    return best


def _on_the_move(processes: Sequence[Seen], stacked: Standoff | None) -> bool:
    return stacked is None and any(one.moved and one.role != "worker" for one in processes)


def _is_guess(view: Standoff, stacked: Standoff | None) -> bool:
    """Whether it blames a rank for saying nothing, where a stack shows another at fault."""
    if view is stacked or view.case not in ("no-dump", "silent-rank") or not (stacked and stacked.holders):
        return False
    return bool(stacked.holders.ranks) and view.holders is not None and stacked.holders.ranks != view.holders.ranks


def _with_stacks(
    party: Party, by_rank: dict[int | None, Seen], failed: Sequence[Stack], shapes: ShapeMatcher, is_waiting: bool
) -> Party:
    """A recorder's frames say where a call was made, which for a holder is not where it stands now."""
    if party.processes:
        return party
    processes = [by_rank[rank] for rank in party.ranks if rank in by_rank]
    if processes and not is_waiting:
        seen = party_of(processes)
        return party._replace(processes=seen.processes, frames=seen.frames, line=seen.line)
    frames = party.frames
    if not frames and is_waiting:
        own = [stack for stack in failed if not stack.ranks or stack.ranks[0] in party.ranks]
        frames = own[0].frames if own else processes[0].frames if processes else ()
    frames = shapes.mark_user_frames(Stack(frames, ()))
    in_backward = bool(processes) and processes[0].rank_shape == "in-backward"
    operation = party.operation or ("backward" if in_backward else shapes.operation_in(frames))
    return party._replace(frames=frames, operation=operation)


def _only_unranked(holders: Party, processes: Sequence[Seen], stacked: Standoff | None) -> Party:
    """One rank is absent, and one stack without a rank stands outside the collective: they are the same process."""
    if stacked and stacked.kind == "absent" and stacked.holders:
        outside = list(stacked.holders.processes)
    else:
        sampled = [one for one in processes if one.sampled and one.role != "worker" and one.user_frames]
        outside = [one for one in sampled if one.shape not in (*HELPERS, *MAY_WAIT_FOR_RANKS)]
        outside = [one for one in outside if not (one.computing and len(sampled) > 1)]
    if len(outside) != 1 or holders.size != 1 or outside[0].writer.rank is not None:
        return holders
    seen = party_of(outside)
    return holders._replace(processes=seen.processes, frames=seen.frames, line=seen.line)
