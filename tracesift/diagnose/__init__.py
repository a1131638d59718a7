"""Runs to a report: the cause, its symptoms, the culprit and the outcome."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.headline import make_report, precedence
from tracesift.diagnose.incident import Inquiry
from tracesift.diagnose.pace import last_progress
from tracesift.model.limits import Limits
from tracesift.model.log import Reading
from tracesift.model.report import Incident, Progress, Report
from tracesift.model.run import Exit, Run
from tracesift.parse.jobs import join_runs
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher
from tracesift.signatures.shapes import ShapeMatcher
from tracesift.text.english import plural, shortened


def diagnose(runs: Sequence[Run], reading: Reading, database: Database, limits: Limits) -> Report:
    searcher = Searcher()
    shapes = ShapeMatcher(database, searcher)
    inquiries = [Inquiry(run, database, searcher, shapes) for run in runs]
    incidents = [inquiry.conclude(inquiry.hits) for inquiry in inquiries if inquiry.has_machine_output]
    described = [hit for inquiry in inquiries for hit in inquiry.described]
    if described and not any(incident.outcome != "no-failure-found" for incident in incidents):
        incidents = [Inquiry(join_runs(runs), database, searcher, shapes).conclude(described)]
    notes = list(reading.notes)
    notes += [
        f"A signature's pattern ran out of time and was skipped: {shortened(one, 80)}" for one in searcher.timed_out
    ]
    if any(map(_mixes_jobs, runs)):
        notes.append("These files look like different jobs, and were read as one. `tracesift triage` reads each apart.")
    progress = last_progress(runs[-1]) if runs and not incidents else Progress()
    return make_report(_within_limits(incidents, limits, notes), reading.sources, notes, progress)


def _mixes_jobs(run: Run) -> bool:
    """Whether launchers in two files each had a process of their own for one rank."""
    seen: dict[int, Exit] = {}
    firsts = ((seen.setdefault(end.rank, end), end) for end in run.exits if end.rank is not None and end.pid)
    return any(first.pid != end.pid and first.line.source != end.line.source for first, end in firsts)


def _within_limits(incidents: list[Incident], limits: Limits, notes: list[str]) -> list[Incident]:
    """Everything has been weighed by now, so the limits shorten the report and never change its verdict."""
    if len(incidents) > limits.incidents:
        notes.append(
            f"{plural(len(incidents), 'incident')} were found; the {limits.incidents:,} gravest and latest are listed."
        )
        best = sorted(range(len(incidents)), key=lambda index: (precedence(incidents[index]), index))
        incidents = [incidents[index] for index in sorted(best[-limits.incidents :])]
    dropped = sum(max(0, len(incident.stacks) - limits.stacks) for incident in incidents)
    if dropped:
        notes.append(f"Left out {plural(dropped, 'distinct stack')}, past the limit of {limits.stacks:,} an incident.")
        incidents = [replace(incident, stacks=incident.stacks[: limits.stacks]) for incident in incidents]
    return incidents
