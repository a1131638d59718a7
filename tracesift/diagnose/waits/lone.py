"""Finds a process that stands still and waits for no other."""

from collections.abc import Sequence

from tracesift.diagnose.waits.consumers import Workers, waits_for_no_process
from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.seen import Seen
from tracesift.diagnose.waits.standoff import grouped
from tracesift.diagnose.waits.threads import HELPERS, IDLE, MAY_WAIT_FOR_RANKS, ON_LOCK, WAITS_FOR_WORKERS
from tracesift.model.signature import Confidence


def stand_still(
    processes: Sequence[Seen], workers: Workers, evidence: WaitEvidence
) -> tuple[Sequence[Seen], Confidence] | None:
    """Of several places, the one with the fewest processes."""
    own = [one for one in processes if one.sampled and one.shape not in (*HELPERS, *IDLE)]
    stalled = bool(evidence.stall_seconds)
    if frozen := [one for one in own if one.frozen and one.role != "worker"]:
        return frozen, "high"
    timer_ran_out = any(complaint.id == "watchdog-dump" for complaint in evidence.complaints)  # which says more
    if timer_ran_out or any(one.moved or one.receiving or (one.computing and not stalled) for one in own):
        return None
    leads = [one for one in own if one.role != "worker" and (one.user_frames or one.main_frames)]
    still = [one for one in leads if _stands_alone(one, workers.of(one), stalled)]
    if not still:
        return None
    # A writer whose pipe is full tells more than the reader of its other pipe.
    places = grouped((one.place, one) for one in still)
    group = min((members for _, members in places), key=lambda members: (len(members), not members[0].wait))
    first = group[0]
    if first.briefly_seen or first.awaits_a_thread:
        return group, "medium" if stalled else "low"
    return group, "medium" if stalled or first.shape in ON_LOCK or first.seconds is not None else "low"


def _stands_alone(process: Seen, workers: Sequence[Seen], stalled: bool) -> bool:
    if process.shape in (*WAITS_FOR_WORKERS, *MAY_WAIT_FOR_RANKS) and not waits_for_no_process(process, workers):
        return False
    idle = process.shape in ON_LOCK or all(one.captured and one.unmoved and not one.woke for one in workers)
    return stalled or (process.unmoved and not process.woke and idle)
