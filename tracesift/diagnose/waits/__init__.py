"""Follows who waits for whom, to the process and the line that hold the job."""

from collections.abc import Sequence

from tracesift.diagnose.waits import findings, links
from tracesift.diagnose.waits.consumers import Fit, Workers, best_fit, fits, is_served
from tracesift.diagnose.waits.counters import compare_counters, read_counters
from tracesift.diagnose.waits.evidence import CollectiveLine, Complaint, WaitAnalysis, WaitEvidence, WaitFinding
from tracesift.diagnose.waits.merging import merge
from tracesift.diagnose.waits.peers import compare_stacks, is_held, party_of
from tracesift.diagnose.waits.recorder import compare_recorders, read_recorders
from tracesift.diagnose.waits.seen import Seen, repeated_stacks, seen_processes
from tracesift.diagnose.waits.standoff import Standoff, grouped
from tracesift.diagnose.waits.threads import (
    HELPERS,
    IDLE,
    IN_COLLECTIVE,
    MAY_WAIT_FOR_RANKS,
    ON_LOCK,
    WAITS_FOR_WORKERS,
)
from tracesift.model.signature import CONFIDENCE_ORDER, Confidence
from tracesift.signatures import Database
from tracesift.signatures.shapes import ShapeMatcher
from tracesift.text.english import plural

__all__ = ["CollectiveLine", "Complaint", "WaitAnalysis", "WaitEvidence", "WaitFinding", "follow_waits"]

_DUMP_AGAIN = "Take a second dump a minute later. If the job has not moved, it is stuck at this place."


def follow_waits(evidence: WaitEvidence, database: Database, shapes: ShapeMatcher) -> WaitAnalysis:
    processes = seen_processes(evidence, shapes)
    silent = max((one.sample.silent_seconds or 0 for one in processes if one.sample), default=0)
    if silent and not evidence.stall_seconds and not any(map(_shows_life, processes)):
        evidence = evidence._replace(stall_seconds=silent)
    counters, recorders = read_counters(evidence), read_recorders(evidence)
    watched = [] if evidence.advancing else processes
    standoff = merge(
        compare_recorders(recorders, evidence) if recorders else None,
        compare_counters(counters, evidence),
        compare_stacks(watched, evidence),
        watched,
        evidence,
        shapes,
    )
    workers = Workers(watched)
    candidates = [
        _from_ranks(standoff, workers, evidence, database) if standoff else None,
        None if standoff and standoff.holders else _from_consumers(watched, workers, evidence, database),
        None if standoff and standoff.holders else _from_lone(watched, workers, evidence),
    ]
    finding = max(filter(None, candidates), key=lambda one: CONFIDENCE_ORDER[one.confidence], default=None)
    if finding:
        shown = {"recorded": recorders, "stalled": evidence.stall_seconds or evidence.timed_out}
        finding = _with_positions(finding)._replace(
            details={**finding.details, **{name: "yes" for name, value in shown.items() if value}},
            stall_seconds=counters.seconds or evidence.stall_seconds or silent or None,
        )
    sampled = [one for one in processes if one.sampled]
    title, remarks = _all_clear(sampled, standoff, evidence)
    activities = {id(one.stack): says for one in processes if not one.blocked_on_ranks and (says := links.doing(one))}
    if finding and finding.confidence != "low" and not finding.frame_of:
        ends = [one for one in processes if one.stack is finding.stack and not one.blocked_on_ranks]
        activities |= {id(one.stack): links.doing(one, "is stuck") for one in ends}
    return WaitAnalysis(finding, title, remarks, activities, repeated_stacks(evidence), bool(sampled or evidence.dumps))


def _shows_life(process: Seen) -> bool:
    """Then a silent log may only be a long validation. A wait for NCCL spins or polls, and shows none."""
    waits = process.rank_shape in (IN_COLLECTIVE, "waits-for-gpu", *HELPERS)
    return not waits and (process.moved or process.woke or process.computing)


def _from_ranks(standoff: Standoff, workers: Workers, evidence: WaitEvidence, database: Database) -> WaitFinding | None:
    if standoff.kind == "slow":
        return None
    holders = standoff.holders.processes if standoff.holders and standoff.kind == "absent" else ()
    consumers = [one for one in holders if one.rank_shape in WAITS_FOR_WORKERS and not one.frozen]
    if consumers and len(consumers) == len(holders):
        found = [fit for one in consumers for fit in fits(one, workers.of(one), evidence, database, awaited=True)]
        if fit := best_fit(found):
            return findings.of_fit(fit, standoff, evidence)
        if not evidence.timed_out and all(
            is_served(workers.of(one), bool(evidence.stall_seconds)) for one in consumers
        ):
            return None
    return findings.of_standoff(standoff, evidence)


def _from_consumers(
    processes: Sequence[Seen], workers: Workers, evidence: WaitEvidence, database: Database
) -> WaitFinding | None:
    leads = [one for one in processes if one.role != "worker" and one.shape not in HELPERS and not one.frozen]
    wanted = {shape for signature in database for rule in signature.stacks for shape in rule.main} if processes else ()
    found: list[Fit] = []
    # Consumers without a pid that stand at one place have the same workers.
    for _, alike in grouped(((one.shape, one.writer), one) for one in leads if one.shape in wanted):
        found += fits(alike[0], workers.of(alike[0]), evidence, database)
    unattended = [one for one in processes if one.role == "worker" and one.shape not in HELPERS]
    if unattended and not any(stack.role in ("main", "rank") for stack in evidence.stacks):
        found += fits(None, unattended, evidence, database)
    fit = best_fit(found)
    if fit is None:
        return None
    same = [one for one in leads if fit.consumer and one.shape == fit.consumer.shape]
    return findings.of_fit(fit, None, evidence, same)


def _from_lone(processes: Sequence[Seen], workers: Workers, evidence: WaitEvidence) -> WaitFinding | None:
    """No process is at work, and none waits for another: those that stand still are the end of the chain."""
    own = [one for one in processes if one.sampled and one.shape not in (*HELPERS, *IDLE)]
    stalled = bool(evidence.stall_seconds)
    still = [one for one in own if one.frozen and one.role != "worker"]
    if not still:
        if any(one.moved or (one.computing and not stalled) for one in own) or _has_timer(evidence):
            return None
        leads = [one for one in own if one.role != "worker" and one.user_frames and (stalled or one.unmoved)]
        waits = (*WAITS_FOR_WORKERS, *MAY_WAIT_FOR_RANKS)
        still = [one for one in leads if one.shape not in waits and (stalled or not one.woke)]
        still = [one for one in still if one.shape in ON_LOCK or not workers.of(one) or stalled]
    if not still:
        return None
    group = min((members for _, members in grouped((one.place, one) for one in still)), key=len)
    first = group[0]
    confidence: Confidence = "high" if first.frozen else "medium" if stalled or first.shape in ON_LOCK else "low"
    if confidence == "low" and first.seconds is not None and is_held(first, stalled):
        confidence = "medium"
    return findings.of_lone(group, confidence)


def _has_timer(evidence: WaitEvidence) -> bool:
    return any(complaint.id == "watchdog-dump" for complaint in evidence.complaints)


def _with_positions(finding: WaitFinding) -> WaitFinding:
    """Lines that were written for a dump are in no log, and a page tells lines apart by their position."""
    count = len(finding.evidence)
    lines = (
        line._replace(position=at - count) if line.position < 0 else line for at, line in enumerate(finding.evidence)
    )
    return finding._replace(evidence=tuple(lines))


def _all_clear(
    sampled: Sequence[Seen], standoff: Standoff | None, evidence: WaitEvidence
) -> tuple[str | None, tuple[str, ...]]:
    """What to say of dumps that show no hang."""
    own = [one for one in sampled if one.shape not in HELPERS]
    remarks: tuple[str, ...] = ()
    if standoff and standoff.kind == "slow" and standoff.holders:
        who = links.capitalized(links.name_of(standoff.holders))
        does = "is the last to arrive in every step" if standoff.source == "recorder" else "is at work"
        remarks = (f"{who} {links.agreeing(does, standoff.holders.size)}, while other ranks wait.",)
        remarks += (_DUMP_AGAIN,) if standoff.source == "recorder" else ()
    remarks += _places(own)
    if moved := sum(one.moved for one in own):
        return f"The job is not hung: {plural(moved, 'process')} moved between the samples", remarks
    remarks += (_DUMP_AGAIN,) if own and not any(one.unmoved for one in own) else ()
    if any(one.computing for one in own):
        return "The job is computing, and nothing shows a hang", remarks
    if any(one.woke for one in own):
        return "The job's processes keep waking, and nothing shows a hang", remarks
    if any(one.unmoved for one in own):
        return "Nothing moved between the samples, and they show no known kind of hang", remarks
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
    return (f"{who} {links.agreeing('is at', party.size)} {links.place(frame)} in {frame.function}.",)
