"""Puts a run before the wait analysis, and makes its answer a finding."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.cause import Judgement
from tracesift.diagnose.failures import Claim, Failure
from tracesift.diagnose.findings import MOST_EVIDENCE, FindingMaker
from tracesift.diagnose.stacks import Stacks
from tracesift.diagnose.stalls import Pace
from tracesift.diagnose.waits import CollectiveLine, Complaint, WaitEvidence, WaitFinding
from tracesift.job import Run
from tracesift.model.observations import SIGABRT, Collective, Error, Exited, Interrupted, Observation, Remark, Step
from tracesift.model.report import Finding
from tracesift.model.signature import CONFIDENCE_ORDER, Signature
from tracesift.model.stacks import Announcement


def gather_evidence(run: Run, stacks: Stacks, live: Sequence[Failure], pace: Pace) -> WaitEvidence:
    processes = run.processes
    exits = [(seen, end) for seen, end in run.seen(Exited) if not end.cleanup]
    interrupted = bool(run.interrupts)
    # A Ctrl-C that the job ran on after shows no waiting, and neither does a debugger.
    held = {seen for seen in run.interrupts if isinstance(seen.what, Interrupted) and not seen.what.by_debugger}
    passed = {id(stacks.of(seen)) for seen, _ in run.seen(Interrupted) if seen not in held}
    collectives = []
    for seen, said in run.seen(Collective):
        own, *others = _speakers(seen, run)
        collectives.append(CollectiveLine(seen.line, own, said.details, said.group_rank))
        collectives += [
            CollectiveLine(seen.line, rank, said.details, rank if said.group_rank == own else said.group_rank)
            for rank in others
        ]
    return WaitEvidence(
        stacks=[stack for stack in stacks.all if id(stack) not in passed],
        dumps=run.dumps,
        collectives=collectives,
        complaints=[
            Complaint(one.id, one.line, rank, one.stack)
            for one in [one for one in live if one.claim != Claim.BARE] or live
            if one.id and (one.is_bystander or one.analysis == "collectives" or one.kind == "hang") and not one.exit
            for rank in _speakers(one.seen, run)
        ],
        announced=[header for _, header in run.seen(Announcement)],
        world_size=processes.world_size,
        size_is_stated=processes.stated_size is not None,
        heard=processes.heard,
        aborted=frozenset(rank for seen, end in exits if end.signal == SIGABRT for rank in processes.ranks_of(seen)),
        interrupted=interrupted or any(remark.says_stopped for _, remark in run.seen(Remark)),
        said_to_hang=run.is_said_to_hang,
        stall_seconds=pace.stall_seconds,
        stall_line=pace.last.line if pace.last else None,
        advancing=pace.advancing,
        unplaced=sum(len(part.unplaced) for part in run.parts),
        last_progress=max((seen.line for seen, _ in run.seen(Step)), key=lambda line: line.position, default=None),
        crashed=(
            any(end.signal and not end.launcher and not (end.signature and end.signature.stops) for _, end in exits)
            and not interrupted
        )
        or any(_dumps_as_it_dies(seen, error) for seen, error in run.seen(Error)),
    )


def _dumps_as_it_dies(seen: Observation, error: Error) -> bool:
    """As Python does, and glog under a fatal record. A watchdog's record is about a hang, and so are its dumps."""
    if error.text.startswith("Fatal Python error"):
        return True
    return seen.line.level == "fatal" and not any(
        one.signature.kind == "hang" or one.signature.analysis for one in error.matches
    )


def _speakers(seen: Observation, run: Run) -> Sequence[int | None]:
    return [*run.processes.ranks_of(seen)] or (None,)


def leading_wait(wait: WaitFinding | None, judgement: Judgement) -> WaitFinding | None:
    """Where a printed mismatch explains the timeouts, they only add who waited for whom."""
    if wait is None or not _outranks(wait, judgement):
        return None
    cause = judgement.cause
    if cause and cause.id and cause.analysis and wait.id in cause.explains:
        return wait._replace(id=cause.id, details={**wait.details, "case": cause.details.get("case", "")})
    return wait


def _outranks(wait: WaitFinding, judgement: Judgement) -> bool:
    """A hang explains a timeout and a stop from outside, but no process's own error. A guess explains nothing."""
    cause = judgement.cause
    if cause is None:
        return True
    if judgement.lost_first and wait.stack is None:
        return False
    if wait.confidence == "low":
        return cause.claim == Claim.BARE or cause.id == wait.id
    return cause.claim >= Claim.SYMPTOM or cause.stops or cause.analysis == "collectives" or cause.id == wait.id


def _as_finding(wait: WaitFinding, signature: Signature, refined: Finding | None, maker: FindingMaker) -> Finding:
    """`refined` is the finding of the errors that the analysis tells more about."""
    base = refined or Finding(
        wait.id,
        signature.title,
        wait.confidence,
        (),
        exception=wait.stack.exception if wait.stack else None,
        ranks=wait.waiting,
        count=wait.waiters,
    )
    details = {**base.details, **wait.details}
    placed = replace(base, frame=wait.frame, frame_of=wait.frame_of, user_frames=wait.user_frames, package=None)
    return replace(
        placed if wait.frame else replace(base, frame_of=wait.frame_of if base.frame else None),
        id=wait.id,
        title=wait.title or signature.title,
        confidence=max(wait.confidence, base.confidence, key=CONFIDENCE_ORDER.__getitem__),
        evidence=tuple(dict.fromkeys((*base.evidence[: MOST_EVIDENCE // 2], *wait.evidence)))[:MOST_EVIDENCE],
        standing="cause",
        kind=signature.kind,
        explanation=signature.explanation,
        remarks=wait.remarks,
        advice=maker.advice(signature, base.message, details),
        details=details,
        fault=signature.fault,
        retry=signature.retry,
        sources=signature.sources,
    )


def lead_with(
    wait: WaitFinding, signature: Signature, findings: Sequence[Finding], maker: FindingMaker
) -> list[Finding]:
    """The hang first; what led until now is its symptom, unless the hang only tells more about it."""
    live = [one for one in findings if one.standing != "survived"]
    refined = next((one for one in live if one.id == wait.id), None)
    named = [one for one in findings if one is not refined and (one.id or one.exception or one.message)]
    rest = [replace(one, standing="symptom") if one.standing == "cause" else one for one in named]
    return [_as_finding(wait, signature, refined, maker), *rest]
