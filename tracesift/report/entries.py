"""A report's incidents as every format lists them: numbered, with the headline and the repeats marked."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tracesift.model.report import Finding, Incident, Report
from tracesift.model.signature import Advice
from tracesift.model.stacks import Frame

_MOST_SINGLE_ROWS = 10


class Entry(NamedTuple):
    number: int  # from 1, in input order; 0 for the headline of a report without incidents
    incident: Incident
    steps: tuple[Advice, ...]
    frame: Frame | None
    repeats: int | None = None  # the number of the first incident that failed like this one
    leads: bool = False

    @property
    def pattern(self) -> int:
        """Equal for incidents that failed alike."""
        return self.repeats or self.number


class RunRow(NamedTuple):
    """One line of the list of runs."""

    entries: list[Entry]  # several only in a long list, where runs that ended alike share a line
    fixes: list[tuple[Finding, Advice]]  # for failures that stand nowhere above
    like: Entry | None  # the headline, or a run listed above, that failed in the same way


def entries(report: Report) -> list[Entry]:
    return [_entry(index, incident, report) for index, incident in enumerate(report.incidents)]


def _entry(index: int, incident: Incident, report: Report) -> Entry:
    cause = incident.cause
    stood = (stack.user_frame for stack in incident.stacks if incident.outcome in ("interrupted", "hung"))
    return Entry(
        index + 1,
        incident,
        steps=cause.advice if cause else (),
        frame=cause.frame if cause else next(filter(None, stood), None),
        repeats=None if incident.same_as is None else incident.same_as + 1,
        leads=index == report.diagnosis.incident,
    )


def headline(report: Report) -> Entry:
    """The leading incident in the words of the diagnosis, which judges the whole input and not just that run."""
    diagnosis = report.diagnosis
    if diagnosis.incident is None:
        nothing = Incident(
            diagnosis.outcome, diagnosis.title, (), (), (), progress=report.progress, finished=report.finished
        )
        return Entry(0, nothing, diagnosis.next_steps, None, leads=True)
    own = _entry(diagnosis.incident, report.incidents[diagnosis.incident], report)
    findings = own.incident.findings
    if own.incident.cause and diagnosis.retry:
        findings = (replace(findings[0], retry=diagnosis.retry), *findings[1:])
    return own._replace(
        incident=replace(own.incident, outcome=diagnosis.outcome, title=diagnosis.title, findings=findings),
        steps=diagnosis.next_steps or own.steps,
        frame=own.frame or diagnosis.at,
    )


def other_failures(listed: Sequence[Entry]) -> list[Entry]:
    """One incident for each failure but the headline's: the one whose stacks show most."""
    patterns: dict[int, list[Entry]] = {}
    for entry in listed:
        if entry.incident.outcome != "no-failure-found":
            patterns.setdefault(entry.pattern, []).append(entry)
    return [max(alike, key=_frames_shown) for alike in patterns.values() if not any(one.leads for one in alike)]


def _frames_shown(entry: Entry) -> int:
    return sum(len(stack.frames) for stack in entry.incident.stacks)


def run_rows(report: Report, most: int | None) -> tuple[list[RunRow], int]:
    """A row for each run of several, and the number of runs that `most` rows leave out."""
    listed = entries(report)
    if len(listed) < 2:
        return [], 0
    groups: dict[object, list[Entry]] = {}
    for entry in listed:
        alike = entry.pattern if entry.incident.findings else (entry.incident.outcome, entry.incident.title)
        alone = entry.leads or most is None or len(listed) <= _MOST_SINGLE_ROWS
        groups.setdefault(-entry.number if alone else alike, []).append(entry)
    kept = sorted(groups.values(), key=lambda group: not group[0].leads)[:most]
    advised = {one.id or one.title for entry in listed if entry.leads for one in entry.incident.findings}
    told = {entry.pattern: entry for entry in listed if entry.leads}
    rows = []
    for group in sorted(kept, key=lambda group: group[0].number):
        fixes = []
        # A later attempt has left an earlier one's failure behind; a trial's or another person's is still open.
        for finding in group[0].incident.findings if report.relation != "attempts" else ():
            name, fix = finding.id or finding.title, first_fix(finding)
            if fix and finding.standing in ("cause", "independent") and name not in advised:
                advised.add(name)
                fixes.append((finding, fix))
        first = told.setdefault(group[0].pattern, group[0])
        rows.append(RunRow(group, fixes, like=None if first is group[0] else first))
    return rows, len(listed) - sum(map(len, kept))


def first_fix(finding: Finding) -> Advice | None:
    """Or its first check, if it has no fix."""
    return min(finding.advice, key=lambda step: step.kind != "fix", default=None)
