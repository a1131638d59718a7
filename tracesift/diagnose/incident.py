"""One run to one incident."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from tracesift.diagnose import builds, hangs, stalls
from tracesift.diagnose.cause import Judgement, judge
from tracesift.diagnose.culprit import find_culprit, rank_states, with_whereabouts
from tracesift.diagnose.failures import Claim, Failure, at_most, described_failures, of_analysis, printed_failures
from tracesift.diagnose.findings import FindingMaker, group_failures
from tracesift.diagnose.folding import fold, were_interleaved
from tracesift.diagnose.loss import find_divergence
from tracesift.diagnose.open_bar import time_left
from tracesift.diagnose.progress import UNFINISHED, find_progress, has_finished, last_step
from tracesift.diagnose.stacks import Stacks
from tracesift.diagnose.stalls import Pace, final_pace
from tracesift.diagnose.survival import Survival, is_only_a_mention, sort_out
from tracesift.diagnose.timeline import make_timeline
from tracesift.diagnose.trials import Trial, failed_trial, own_output
from tracesift.diagnose.vanished import silent_death
from tracesift.diagnose.wait_notices import standing_notices
from tracesift.diagnose.waits import STOPPED_WAITING, WaitAnalysis, follow_waits
from tracesift.job import Run
from tracesift.job.fate import Fates
from tracesift.job.stretch import MANY_LINES
from tracesift.model.observations import Finished, Interrupted
from tracesift.model.report import Culprit, Finding, Incident, Outcome, Progress, Standing
from tracesift.model.stacks import Announcement
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher
from tracesift.signatures.shapes import ShapeMatcher
from tracesift.text.english import duration

NO_FAILURE = "Nothing in this log shows a failure"
FINISHED = "The run finished"
_INTERRUPTED = "Stopped with Ctrl-C, and nothing shows a stall"
_INTERRUPTED_IN_A_PAUSE = "Stopped with Ctrl-C, in a pause that does not prove a hang"
_QUIT = "Stopped from the debugger"
_ADVANCING = "The progress bar was still advancing."
_ONLY_A_LEAD = "Only a lead: "
_RECOVERED = "The run went on after a failure"
_RECOVERED_AND_FINISHED = "The run went on after a failure, and finished"
_AFTER_THE_FINISH = "The run finished, and an error followed"
_RIVALLED = "Another failure is in another file, and no clock tells which came first."
_ENDED_OTHERWISE = "The process printed on, and died of another error at line {:,}, which this one may not have caused."
_SEQUEL = "Another process seems to run after it, from line {:,} on. If that was a rerun, this failure is over."
_FINISH_BELOW = (
    "Line {:,} says that the work was finished. Python writes buffered output after a traceback, so that line may be"
    " older. If the script caught this error itself, the job went on."
)
_FINISH_TOO_EARLY = "Line {:,} says that the work was finished, but no step follows this error."
_ONLY_CAUGHT = "The program caught it, and printed too little after it to show whether it went on."
_PRINTED_ON = "The program caught it and printed on, with no step or result. If it did its work, this was no failure."
_DRAINED = "It ended the thread that prepares batches. The few steps below used those that were ready."
_BEING_HANDLED = "The program had caught it when a Ctrl-C came: it was cleaning up, or waiting to try again."
_ONLY_LAST_WORDS = (
    "Nothing shows that the job went on after this error, and no exit status shows that it ended with it."
)
_IN_A_REQUEST = "The server caught it while handling a request, and logged no work after it."
_ONE_TASK = "Several tasks write to this log. One stops here, and the steps below are those of the others."
_PICKLED_FILE = "<dynamic-code>"  # cloudpickle's
_PICKLED = "`{}` was pickled for a worker, which drops its file's name. Look at that line of the main script first."
_STILL_WAITING = "The log ends during this wait. If the job is still running, the wait may yet end."
_DIED_SAVING = "It happened while a checkpoint was being saved, so that file may be incomplete."


class Tools(NamedTuple):
    database: Database
    searcher: Searcher
    shapes: ShapeMatcher


def diagnose_run(run: Run, tools: Tools, from_words: bool = False) -> Incident:
    """`from_words`: judge by what people say of it, since no program's output shows a failure."""
    stacks, fates, pace = Stacks(run, tools.shapes), Fates(run), final_pace(run)
    live, survived = _described(run, fates) if from_words else _printed(run, stacks, fates, tools.database)
    divergence = find_divergence(run)
    live = [*live, *(divergence.failures(tools.database) if divergence else ())]
    explained = any(one.analysis or one.is_a_wait for one in live)
    if not explained and all(one.stops or one.exit or one.claim > Claim.CAUGHT for one in live):
        live += _silent_stall(pace, tools.database)
    live = live or silent_death(run, tools.database)
    judgement = judge(live, run)
    waits = follow_waits(hangs.gather_evidence(run, stacks, live, pace), tools.database, tools.shapes)
    wait = hangs.leading_wait(waits.finding, judgement)

    standings: dict[Failure, Standing] = {**judgement.standings, **dict.fromkeys(survived, "survived")}
    reasons = builds.compiler_errors(judgement.cause, standings, fates)
    quoted = set(reasons)  # in the cause's finding, so they get none of their own
    groups = group_failures({one: standings[one] for one in standings if one not in quoted}, judgement.cause)
    ended = {one: standing for standing, group in groups for one in group if standing != "survived"}
    ended |= {one: "symptom" for one in live if one not in ended and standings[one] != "survived"}
    maker = FindingMaker(run, stacks, fates, divergence, *tools)
    findings = [maker.make(standing, group, live) for standing, group in groups]
    culprit: Culprit | None = None
    if judgement.cause:
        findings[0] = maker.with_reason(findings[0], judgement.cause, reasons[0]) if reasons else findings[0]
        findings[0] = _with_doubts(findings[0], judgement, pace)
        for doubt in _later_output(judgement.cause, run, fates):
            findings[0] = _doubted(findings[0], doubt)
        if (
            judgement.cause.is_a_time_limit
            and not pace.stall_seconds
            and (left := time_left(run, judgement.cause.line.source))
        ):
            findings[0] = replace(findings[0], remarks=(*findings[0].remarks, left))
        culprit = find_culprit(groups[0][1], ended, run, findings[0].details.get("gpu"), maker.serves)
    if wait and (signature := tools.database.get(wait.id)):
        findings = hangs.lead_with(wait, signature, findings, maker)
        culprit = wait.culprit or (culprit if judgement.cause and judgement.cause.id == wait.id else None)
    if judgement.cause and judgement.cause.is_a_wait and findings[0].id == judgement.cause.id and _is_open(run, live):
        findings[0] = _doubted(findings[0], _STILL_WAITING)
    cause = findings[0] if findings and findings[0].standing == "cause" else None
    culprit = with_whereabouts(culprit, run, ended)
    outcome = _outcome(run, findings, judgement.cause, wait.hung if wait else None)
    rank = culprit.rank if culprit else None
    failed = outcome in ("failed", "hung")
    stall = (wait.stall_seconds if wait else None) or pace.stall_seconds
    trial = failed_trial(run, judgement.cause) if judgement.cause else None
    onset = divergence.onset if divergence else None
    output = trial.output if trial else own_output(run, judgement.cause) if judgement.cause else run
    step = last_step(output, rank)
    progress = find_progress(output, failed, onset, stall, step)
    if cause:
        findings[0] = _with_circumstances(cause, culprit, progress, trial, run)
    finished = not failed and has_finished(run, troubled=bool(findings))
    came_after = outcome == "recovered" and all(fates.had_finished(one.seen) for one in standings)
    matched = {id(one.stack): one.id for one in reversed([*live, *survived]) if one.stack and one.id}
    lead_stack = wait.stack if wait and wait.stack else judgement.cause.stack if judgement.cause else None
    fatal = [group for standing, group in groups if standing != "survived"]
    return Incident(
        outcome=outcome,
        title=_AFTER_THE_FINISH if came_after else _title(run, outcome, cause, waits, finished, bool(stall)),
        findings=tuple(findings),
        stacks=fold(
            [one for one in stacks.all if id(one) not in waits.repeated], waits.activities, matched, lead_stack
        ),
        lines=run.lines,
        culprit=culprit,
        ranks=rank_states(run, culprit, ended, wait.waiting if wait else ()) if cause else {},
        progress=progress,
        remarks=(_ADVANCING,) if pace.advancing and outcome == "interrupted" else () if cause else waits.remarks,
        announced=tuple(dict.fromkeys(one.name for _, one in run.seen(Announcement) if one.role == "worker")),
        unplaced=tuple(line for part in run.parts for line in part.unplaced),
        untangled=were_interleaved(stacks.all),
        label=run.label,
        finished=finished,
        interrupt=run.interrupts[0].line if outcome == "interrupted" else None,
        timeline=make_timeline(run, fatal, step) if failed else (),
        waits=wait.waits if wait else (),
        context=maker.context if findings else {},
    )


def _printed(run: Run, stacks: Stacks, fates: Fates, database: Database) -> Survival:
    failures = printed_failures(run, stacks, database)
    live, survived = sort_out([one for one in failures if not (one.waits or one.shutdown)], run, stacks, fates)
    live += [one for one in failures if one.shutdown and _set_off_a_symptom(one, live)]
    if notices := [one for one in failures if one.waits]:
        live += standing_notices(notices, live, run, fates)
    return Survival(live, survived)


def _set_off_a_symptom(shutdown: Failure, live: Sequence[Failure]) -> bool:
    """A server that is told to stop may lose its engine on the way out, and report that as a crash."""
    below = (one for one in live if one.kind == "symptom" and one.line.source == shutdown.line.source)
    return any(0 < one.seen.first - shutdown.seen.last <= MANY_LINES for one in below)


def _described(run: Run, fates: Fates) -> Survival:
    failures = described_failures(run)
    mentions = [one for one in failures if one.described and is_only_a_mention(one, run, fates)]
    return Survival([one for one in failures if one not in mentions], mentions)


def _is_open(run: Run, live: Sequence[Failure]) -> bool:
    return not run.interrupts and all(one.waits for one in live)


def _silent_stall(pace: Pace, database: Database) -> list[Failure]:
    return of_analysis(stalls.NAME, database, "medium", pace.last, Claim.SYMPTOM) if pace.last and pace.end else []


def _with_doubts(finding: Finding, judgement: Judgement, pace: Pace) -> Finding:
    """Confidence is that of the weakest link."""
    if judgement.cause and judgement.cause.analysis == stalls.NAME and pace.end and pace.stall_seconds:
        usual = duration(max(pace.usual_pause or 0, 0.1))
        remark = f"The longest pause before that was {usual}."
        return replace(finding, remarks=(remark,), evidence=(*finding.evidence, pace.end.line), message="", ranks=())
    shows_an_end = any(one.exit or one.uncaught for one in judgement.standings)
    if judgement.cause and judgement.cause.claim == Claim.LAST_WORDS and not shows_an_end:
        return replace(finding, remarks=(_ONLY_LAST_WORDS,))
    if judgement.cause and judgement.cause.error and judgement.cause.error.in_a_request:
        finding = replace(finding, remarks=(*finding.remarks, _IN_A_REQUEST))
    if judgement.ending:
        return _doubted(finding, _ENDED_OTHERWISE.format(judgement.ending.line.number))
    return _doubted(finding, _RIVALLED) if judgement.rivalled else finding


def _later_output(cause: Failure, run: Run, fates: Fates) -> Iterator[str]:
    """What stands below the cause, and may mean that it was not the end."""
    sequels = (part.sequel_start for part in run.parts if part.sequel_start)
    if start := next(
        (one for one in sequels if one.source != cause.line.source or one.position > cause.line.position), None
    ):
        yield _SEQUEL.format(start.number)
    if cause.feeds and fates.worked_after(cause.seen):
        yield _DRAINED
        return
    chains = {seen.stack.process for seen in run.interrupts if seen.stack}
    if cause.stack and cause.stack.fate == "handled" and cause.stack.process in chains:
        yield _BEING_HANDLED
    # A traceback that a script prints from its top level looks like one that ended it.
    if cause.stack and (cause.stack.role == "main" or not cause.uncaught) and not (fates.has_exits or run.lost_tasks):
        finishes = (seen for seen, done in run.seen(Finished) if done.by == "program")
        own = (
            seen for seen in finishes if seen.line.source != cause.line.source or fates.are_continuous(cause.seen, seen)
        )
        if finish := next((seen for seen in own if run.order.before(cause.seen, seen)), None):
            yield (_FINISH_BELOW if cause.uncaught else _FINISH_TOO_EARLY).format(finish.line.number)
        elif (
            _was_caught_in_own_code(cause)
            and not (cause.signature or chains or start)
            and fates.lines_after(cause.seen)
        ):
            yield _ONLY_CAUGHT
        elif cause.claim == Claim.CAUGHT and not (cause.uncaught or start) and fates.printed_on(cause.seen):
            yield _PRINTED_ON


def _was_caught_in_own_code(cause: Failure) -> bool:
    in_a_request = cause.error is not None and cause.error.in_a_request
    own = cause.stack is not None and cause.stack.user_frame is not None
    return own and cause.claim == Claim.CAUGHT and not (cause.uncaught or in_a_request)


def _doubted(finding: Finding, reason: str) -> Finding:
    confidence = finding.confidence and at_most(finding.confidence, "medium")
    return replace(finding, confidence=confidence, remarks=(*finding.remarks, reason))


def _with_circumstances(
    cause: Finding, culprit: Culprit | None, progress: Progress, trial: Trial | None, run: Run
) -> Finding:
    hosts = cause.hosts or ((culprit.host,) if culprit and culprit.host else ())
    saving = (_DIED_SAVING,) if progress.checkpoint_caveat == UNFINISHED else ()
    ended = (f"It ended this trial of a sweep: {trial.name}.",) if trial else ()
    pickled = (_PICKLED.format(cause.frame.function),) if cause.frame and cause.frame.file == _PICKLED_FILE else ()
    shared = (_ONE_TASK,) if run.lost_tasks else ()
    return replace(cause, hosts=hosts, remarks=(*ended, *cause.remarks, *pickled, *shared, *saving))


def _outcome(run: Run, findings: Sequence[Finding], cause: Failure | None, hung: bool | None) -> Outcome:
    """`hung` is the wait analysis's answer, if its finding leads."""
    interrupted = bool(run.interrupts)
    if not findings or findings[0].standing != "cause":
        return "interrupted" if interrupted else "recovered" if findings else "no-failure-found"
    if findings[0].confidence == "low" and (cause.claim == Claim.WARNING if cause else hung is not None):
        return "interrupted" if interrupted else "no-failure-found"
    is_a_hang = findings[0].kind == "hang" or (cause is not None and cause.is_a_wait)
    return "hung" if (is_a_hang if hung is None else hung) else "failed"


def _title(run: Run, outcome: Outcome, cause: Finding | None, waits: WaitAnalysis, finished: bool, paused: bool) -> str:
    if cause:
        is_lead = outcome in ("no-failure-found", "interrupted") and cause.title != STOPPED_WAITING
        return _ONLY_A_LEAD + cause.title if is_lead else cause.title
    interrupted = _INTERRUPTED_IN_A_PAUSE if paused else _INTERRUPTED
    titles: Mapping[Outcome, str] = {
        "interrupted": _QUIT if any(one.by_debugger for _, one in run.seen(Interrupted)) else interrupted,
        "recovered": _RECOVERED_AND_FINISHED if finished else _RECOVERED,
        "no-failure-found": FINISHED if finished else waits.title or NO_FAILURE,
    }
    return titles[outcome]
