"""Words what dumps show when they show no hang."""

from collections.abc import Sequence

from tracesift.diagnose.waits import links
from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.seen import Seen
from tracesift.diagnose.waits.standoff import Standoff, party_of
from tracesift.diagnose.waits.threads import HELPERS, IDLE, WAITS_FOR_WORKERS
from tracesift.text.english import agreeing, plural

_DUMP_AGAIN = "Take a second dump a minute later. If the job has not moved, it is stuck at this place."
_IF_SILENT = "If the job should have moved in that time, it is stuck where these stacks stand."
_IF_SPINNING = (
    "A wait for a GPU or for NCCL uses the CPU too. If the job should have moved in that time, it is stuck where these"
    " stacks stand."
)
_IF_POLLING = "If it polls there for a lock, a file or a server that never comes, it is stuck."
_MIXED = (
    "Several processes printed their stacks at once, into each other's lines. Let each one dump to a file of its own,"
    " or run `tracesift capture PID` while the job hangs."
)


def describe_dumps(
    sampled: Sequence[Seen], standoff: Standoff | None, evidence: WaitEvidence
) -> tuple[str | None, tuple[str, ...]]:
    """A title and remarks."""
    if evidence.unplaced > sum(len(stack.frames) for stack in evidence.stacks):
        return "The log holds stack dumps that are too mixed up to read", (_MIXED,)
    own = [one for one in sampled if one.shape not in HELPERS]
    remarks: tuple[str, ...] = ()
    if standoff and standoff.kind == "slow" and standoff.holders:
        who = links.capitalized(links.name_of(standoff.holders))
        does = "is the last to arrive in every step" if standoff.source == "recorder" else "is at work"
        remarks = (f"{who} {agreeing(does, standoff.holders.size)}, while other ranks wait.",)
        remarks += (_DUMP_AGAIN,) if standoff.source == "recorder" else ()
    remarks += _places(own)
    if moved := sum(one.moved for one in own):
        return f"The job is not hung: {plural(moved, 'process')} moved between the samples", remarks
    may_be_stuck = any(one.shape not in IDLE for one in own) and not any(one.unmoved for one in own)
    remarks += (_DUMP_AGAIN,) if may_be_stuck else ()
    if any(one.computing for one in own):
        still = all(one.unmoved for one in own)
        return "The job is computing, and nothing shows a hang", (*remarks, _IF_SPINNING) if still else remarks
    if any(one.polling for one in own) and not any(one.was_released for one in own):
        return "The job sleeps and wakes at one line, and uses no CPU", (*remarks, _IF_POLLING)
    if any(one.woke for one in own):
        return "The job's processes keep waking, and nothing shows a hang", remarks
    if any(one.unmoved for one in own):
        return "Nothing moved between the samples, and they show no known kind of hang", (*remarks, _IF_SILENT)
    if own:
        return "A stack dump that shows no known kind of hang", remarks
    if sampled:
        return "The dump shows only a launcher or its helpers", ("Dump the processes that it started too.",)
    if recorded := sum(dump.recording is not None for dump in evidence.dumps):
        return f"No collective is stuck in {plural(recorded, 'flight-recorder dump')}", remarks
    return None, ()


def _places(processes: Sequence[Seen]) -> tuple[str, ...]:
    """Where the processes stand that wait for no worker, if that is one place."""
    placed = [one for one in processes if one.user_frames and one.shape not in (*WAITS_FOR_WORKERS, *IDLE)]
    if len({one.user_frames[-1][:3] for one in placed}) != 1 or any(one.moved for one in processes):
        return ()
    frame, party = placed[0].user_frames[-1], party_of(placed)
    who = links.capitalized(links.name_of(party, "process"))
    return (f"{who} {agreeing('is at', party.size)} {links.place(frame)} in {frame.function}.",)
