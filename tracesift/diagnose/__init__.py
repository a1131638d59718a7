"""A job to a report: for each run its cause, the symptoms, the culprit and the outcome. It reads no text."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.cause import MISSING_INPUT
from tracesift.diagnose.headline import (
    choose_headline,
    has_failed,
    make_diagnosis,
    precedence,
    summarise,
    with_repeats_marked,
)
from tracesift.diagnose.incident import Tools, diagnose_run
from tracesift.job import Job, Run
from tracesift.model.limits import Limits
from tracesift.model.log import Reading, Source
from tracesift.model.observations import Error, Output, Remark, Step
from tracesift.model.report import Diagnosis, Incident, Relation, Report
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher
from tracesift.signatures.shapes import ShapeMatcher
from tracesift.text.english import plural, shortened

_DIFFERENT_JOBS = "These files look like different jobs, and were read as one. `tracesift triage` reads each apart."
_NO_LOG = "There is no log here to judge"


def diagnose(job: Job, reading: Reading, database: Database, searcher: Searcher, limits: Limits) -> Report:
    tools = Tools(database, searcher, ShapeMatcher(database, searcher))
    incidents = [diagnose_run(run, tools) for run in job.runs]
    relation = "trials" if _lacks_an_earlier_stages_output(job, incidents, database) else job.relation
    if all(incident.outcome == "no-failure-found" for incident in incidents):
        incidents = _from_words(job, tools) or incidents
    else:
        incidents = _in_sequence(job.runs, incidents, relation)
    notes = list(reading.notes)
    notes += [
        f"A signature's pattern ran out of time and was skipped: {shortened(one, 80)}" for one in searcher.timed_out
    ]
    if any(run.processes.mixes_jobs for run in job.runs):
        notes.append(_DIFFERENT_JOBS)
    sources = [*reading.sources, *(Source(dump.source, 0, dump.size) for dump in reading.dumps)]
    if not any(map(_tells_something, incidents)):
        last, has_log = incidents[-1], job.has_log
        title = last.title if has_log else _NO_LOG
        diagnosis = Diagnosis("no-failure-found", title)
        return Report(
            diagnosis, (), tuple(sources), tuple(notes), last.progress, has_log=has_log, finished=last.finished
        )
    if relation == "discussion":
        incidents = [incident for incident in incidents if _tells_something(incident)]
    return _within_limits(make_report(incidents, relation, sources, notes, database), limits)


def make_report(
    incidents: Sequence[Incident],
    relation: Relation,
    sources: Sequence[Source],
    notes: Sequence[str],
    database: Database,
) -> Report:
    marked = with_repeats_marked(incidents)
    index = choose_headline(marked, relation, database)
    return Report(
        make_diagnosis(marked, index, relation, database),
        tuple(marked),
        tuple(sources),
        tuple(notes),
        marked[index].progress,
        relation if len(marked) > 1 else None,
        summarise(marked, relation),
        finished=marked[index].finished,
    )


def _tells_something(incident: Incident) -> bool:
    return bool(incident.findings or incident.stacks or incident.remarks) or incident.outcome != "no-failure-found"


def _from_words(job: Job, tools: Tools) -> list[Incident]:
    run = Run([part for run in job.runs for part in run.parts]) if len(job.runs) > 1 else job.runs[0]
    named = any(remark.error for _, remark in run.seen(Remark)) or any(error.matches for _, error in run.seen(Error))
    incident = diagnose_run(run, tools, from_words=True) if named else None
    return [incident] if incident and incident.findings else []


def _lacks_an_earlier_stages_output(job: Job, incidents: Sequence[Incident], database: Database) -> bool:
    """A script goes on after one of its programs has failed, and the next one misses its input."""
    cause = incidents[-1].cause
    signature = database.get(cause.id) if cause and cause.id else None
    if job.relation != "attempts" or not (signature and MISSING_INPUT in signature.classes) or len(incidents) < 2:
        return False
    scripts = set(map(_script, incidents)) - {None}
    return len(scripts) > 1 and all(run.opening in ("again", "restart") for run in job.runs[1:])


def _script(incident: Incident) -> str | None:
    """A worker's frames start in whichever module it was given."""
    cause = incident.cause
    if cause and cause.origin:
        own = (frame for stack in incident.stacks if not stack.origin for frame in stack.frames if frame.user)
        return next((frame.file for frame in own), None)
    return cause.user_frames[0].file if cause and cause.user_frames else None


def _in_sequence(runs: Sequence[Run], incidents: Sequence[Incident], relation: Relation) -> list[Incident]:
    """Each run keeps its own verdict, but for a failure that the job did without and a good run after a failed one."""
    incidents = list(incidents)
    for index, run in enumerate(runs[:-1] if relation == "trials" else ()):
        if has_failed(incidents[index]) and any(output.tolerant for _, output in run.seen(Output)):
            findings = tuple(replace(one, standing="survived") for one in incidents[index].findings)
            title = f"{incidents[index].title}, and the job did without it"
            incidents[index] = replace(
                incidents[index], outcome="recovered", title=title, findings=findings, culprit=None
            )
    last = incidents[-1]
    if (
        relation == "attempts"
        and last.outcome == "no-failure-found"
        and not last.cause
        and any(map(has_failed, incidents))
    ):
        went_well = last.finished or runs[-1].count(Step) > 1
        how = "finished" if last.finished else "went on" if went_well else "shows no failure"
        earlier = "an earlier one" if sum(map(has_failed, incidents)) == 1 else "earlier ones"
        title = f"The last run {how}, after {earlier} failed"
        incidents[-1] = replace(last, outcome="recovered" if went_well else last.outcome, title=title)
    return incidents


def _within_limits(report: Report, limits: Limits) -> Report:
    """Everything has been judged by now, so the limits shorten the report and never change its verdict."""
    incidents, diagnosis, notes = list(report.incidents), report.diagnosis, list(report.notes)
    if len(incidents) > limits.incidents:
        notes.append(
            f"{plural(len(incidents), 'incident')} were found; the {limits.incidents:,} gravest and latest are listed."
        )
        best = sorted(range(len(incidents)), key=lambda at: (at == diagnosis.incident, precedence(incidents[at]), at))
        kept = sorted(best[-limits.incidents :])
        incidents = with_repeats_marked([incidents[index] for index in kept])
        diagnosis = diagnosis._replace(incident=kept.index(diagnosis.incident or 0))
    if dropped := sum(max(0, len(incident.stacks) - limits.stacks) for incident in incidents):
        notes.append(f"Left out {plural(dropped, 'distinct stack')}, past the limit of {limits.stacks:,} an incident.")
        incidents = [replace(incident, stacks=incident.stacks[: limits.stacks]) for incident in incidents]
    return replace(report, diagnosis=diagnosis, incidents=tuple(incidents), notes=tuple(notes))
