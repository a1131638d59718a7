"""Follows who waits for whom, to the process and the line that hold the job."""

from collections.abc import Sequence

from tracesift.diagnose.waits import findings, links
from tracesift.diagnose.waits.children import with_busy_children
from tracesift.diagnose.waits.consumers import Fit, Workers, best_fit, fits, is_served
from tracesift.diagnose.waits.counters import compare_counters, read_counters
from tracesift.diagnose.waits.evidence import CollectiveLine, Complaint, WaitAnalysis, WaitEvidence, WaitFinding
from tracesift.diagnose.waits.lone import stand_still
from tracesift.diagnose.waits.merging import merge
from tracesift.diagnose.waits.no_hang import describe_dumps
from tracesift.diagnose.waits.peers import compare_stacks
from tracesift.diagnose.waits.recorder import compare_recorders, read_recorders
from tracesift.diagnose.waits.seen import Seen, repeated_stacks, seen_processes
from tracesift.diagnose.waits.standoff import Standoff, grouped
from tracesift.diagnose.waits.threads import HELPERS, IN_COLLECTIVE, WAITS_FOR_WORKERS
from tracesift.model.signature import CONFIDENCE_ORDER
from tracesift.signatures import Database
from tracesift.signatures.shapes import ShapeMatcher

__all__ = [
    "STOPPED_WAITING",
    "CollectiveLine",
    "Complaint",
    "WaitAnalysis",
    "WaitEvidence",
    "WaitFinding",
    "follow_waits",
]

STOPPED_WAITING = "Stopped with Ctrl-C while the main process was waiting for its workers"
_AT_ONE_LINE = "waits for the other ranks"
_UNTIMED_WAIT = (
    "The main process was waiting for its workers, as it does between steps; the log does not show for how long."
    " If it seemed stuck, run `tracesift capture PID` before you stop it next time."
)


def follow_waits(evidence: WaitEvidence, database: Database, shapes: ShapeMatcher) -> WaitAnalysis:
    processes = with_busy_children(seen_processes(evidence, shapes), evidence)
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
    candidates = [_from_ranks(standoff, workers, evidence, database) if standoff else None]
    if not (standoff and standoff.holders) or _is_a_glimpse(standoff):
        still = stand_still(watched, workers, evidence)
        candidates += [_from_consumers(watched, workers, evidence, database), still and findings.of_lone(*still)]
    finding = max(filter(None, candidates), key=lambda one: CONFIDENCE_ORDER[one.confidence], default=None)
    passing = finding is not None and not standoff and _only_caught_waiting(finding, evidence)
    if finding and passing:
        # Between steps, a Ctrl-C most often lands in this wait. Workers that begin to print and stop are a lead.
        routine = evidence.last_progress and not evidence.announced
        finding = None if routine else finding._replace(title=STOPPED_WAITING)
    if finding:
        proven = evidence.stall_seconds or evidence.timed_out or finding.confidence == "high"
        shown = {"recorded": recorders, "proven": proven}
        finding = _with_positions(finding)._replace(
            details={**finding.details, **{name: "yes" for name, value in shown.items() if value}},
            stall_seconds=counters.seconds or evidence.stall_seconds or silent or None,
        )
    sampled = [one for one in processes if one.sampled]
    title, remarks = describe_dumps(sampled, standoff, evidence)
    remarks += (_UNTIMED_WAIT,) if passing and not finding else ()
    activities = {id(one.stack): says for one in processes if not one.blocked_on_ranks and (says := links.doing(one))}
    if finding and standoff and standoff.holders:
        together = (one for party in standoff.waiting if party.operation is None for one in party.processes)
        activities |= {id(one.stack): _AT_ONE_LINE for one in together if not one.blocked_on_ranks}
    if finding and finding.confidence != "low" and not finding.frame_of:
        ends = [one for one in processes if one.stack is finding.stack and not one.blocked_on_ranks]
        activities |= {id(one.stack): links.doing(one, "is stuck") for one in ends}
    return WaitAnalysis(finding, title, remarks, activities, repeated_stacks(evidence), bool(sampled or evidence.dumps))


def _is_a_glimpse(standoff: Standoff) -> bool:
    """Of ranks that may only be computing, which takes nothing from what another's own stack shows."""
    return standoff.confidence == "low" and all(party.operation is None for party in standoff.waiting)


def _only_caught_waiting(finding: WaitFinding, evidence: WaitEvidence) -> bool:
    """Whether a Ctrl-C's traceback is all that speaks for a hang."""
    by_ctrl_c = finding.stack is not None and finding.stack.exception == "KeyboardInterrupt"
    suspected = evidence.said_to_hang or evidence.stall_seconds or evidence.timed_out
    return by_ctrl_c and finding.id == "consumer-waiting" and finding.confidence == "low" and not suspected


def _shows_life(process: Seen) -> bool:
    """Then a silent log may only be a long validation. A wait for NCCL spins or polls, and shows none."""
    if process.rank_shape in (IN_COLLECTIVE, "waits-for-gpu"):
        return process.moved or process.was_released
    return process.shape not in HELPERS and (process.moved or process.was_released or process.computing)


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
    wanted = {shape for signature in database.of_stacks for rule in signature.stacks for shape in rule.main}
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


def _with_positions(finding: WaitFinding) -> WaitFinding:
    """Lines that were written for a dump are in no log, and a page tells lines apart by their position."""
    count = len(finding.evidence)
    lines = (
        line._replace(position=at - count) if line.position < 0 else line for at, line in enumerate(finding.evidence)
    )
    return finding._replace(evidence=tuple(lines))
