"""Finds a process that stands still and waits for no other."""

from collections.abc import Sequence

from tracesift.diagnose.waits.consumers import Workers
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
    if timer_ran_out or any(one.moved or (one.computing and not stalled) for one in own):
        return None
    leads = [one for one in own if one.role != "worker" and one.user_frames]
    still = [
        one
        for one in leads
        if one.shape not in (*WAITS_FOR_WORKERS, *MAY_WAIT_FOR_RANKS)
        and (stalled or (one.unmoved and not one.woke and (one.shape in ON_LOCK or not workers.of(one))))
    ]
    if not still:
        return None
    group = min((members for _, members in grouped((one.place, one) for one in still)), key=len)
    watched_long = group[0].seconds is not None and not group[0].briefly_seen
    return group, "medium" if stalled or group[0].shape in ON_LOCK or watched_long else "low"
