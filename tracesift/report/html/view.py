"""Chooses how much of a report fits on a page, and counts what does not."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.report import Finding, Incident, Report, Standing
from tracesift.report import wording
from tracesift.report.html.excerpt import Excerpt, excerpt
from tracesift.report.html.ranks import RankGrid, rank_grid
from tracesift.report.html.stacks import StackPicture, stack_picture
from tracesift.report.markdown import render_markdown

MAX_DETAILED_INCIDENTS = 10
MAX_NAMED_INCIDENTS = 200
MAX_FINDINGS = 12
MAX_EVIDENCE: Mapping[Standing, int] = {"cause": 6, "independent": 2, "survived": 2, "symptom": 1}
MAX_REPEATS = 12
MAX_MARKDOWN_CHARS = 60_000


class Budget(NamedTuple):
    lines: int
    stacks: int


_HEADLINE_BUDGET = Budget(lines=500, stacks=16)
_OTHER_BUDGET = Budget(lines=100, stacks=6)


class Span(NamedTuple):
    first: Line
    last: Line


class IncidentView(NamedTuple):
    anchor: str
    incident: Incident
    span: Span
    repeats: list[Span]  # where the first of those like it stand
    occurrences: int
    lede: str
    side_findings: list[tuple[str, list[Finding]]]  # under their headings
    more_findings: int
    ranks: RankGrid | None
    picture: StackPicture
    excerpt: Excerpt


class NamedIncident(NamedTuple):
    """Incidents past those shown in full, folded by their finding."""

    outcome: str
    title: str
    id: str | None
    times: int


class ReportView(NamedTuple):
    report: Report
    headline: IncidentView | None
    nothing_found: str  # shown when there is no headline
    others: list[IncidentView]
    named: list[NamedIncident]
    unnamed: int
    markdown: str
    max_evidence: Mapping[Standing, int] = MAX_EVIDENCE


def view_report(report: Report) -> ReportView:
    patterns = wording.patterns(report)
    views = [_view_incident(pattern, place) for place, pattern in enumerate(patterns[:MAX_DETAILED_INCIDENTS])]
    rest: Counter[tuple[str, str, str | None]] = Counter()
    for incident, occurrences in patterns[MAX_DETAILED_INCIDENTS:]:
        rest[incident.outcome, incident.title, incident.cause.id if incident.cause else None] += len(occurrences)
    named = [NamedIncident(*key, times) for key, times in rest.most_common(MAX_NAMED_INCIDENTS)]
    return ReportView(
        report,
        headline=views[0] if views else None,
        nothing_found=wording.NOTHING_FOUND,
        others=views[1:],
        named=named,
        unnamed=rest.total() - sum(entry.times for entry in named),
        markdown=render_markdown(report, max_chars=MAX_MARKDOWN_CHARS),
    )


def _view_incident(pattern: wording.Pattern, place: int) -> IncidentView:
    incident = pattern.incident
    budget = _OTHER_BUDGET if place else _HEADLINE_BUDGET
    findings = incident.findings[:MAX_FINDINGS]
    evidence = [line for finding in findings for line in finding.evidence[: MAX_EVIDENCE[finding.standing]]]
    picture = stack_picture(incident.stacks, evidence, budget.stacks)
    marks = [line for line in (incident.progress.step_line, incident.progress.checkpoint_line) if line]
    return IncidentView(
        anchor=f"i{place + 1}",
        incident=incident,
        span=_span(incident),
        repeats=[_span(other) for other in pattern.occurrences[:MAX_REPEATS] if other is not incident],
        occurrences=len(pattern.occurrences),
        lede=_lede(incident),
        side_findings=list(wording.side_findings(replace(incident, findings=findings))),
        more_findings=len(incident.findings) - len(findings),
        ranks=rank_grid(incident.ranks),
        picture=picture,
        excerpt=excerpt(incident, picture.stacks, evidence, marks, budget.lines),
    )


def _lede(incident: Incident) -> str:
    if cause := incident.cause:
        return cause.explanation or ("" if cause.id or cause.advice else wording.UNMATCHED)
    return wording.NOTHING_FOUND if incident.outcome == "no-failure-found" and not incident.remarks else ""


def _span(incident: Incident) -> Span:
    return Span(incident.lines[0], incident.lines[-1])
