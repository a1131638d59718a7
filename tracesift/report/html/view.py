"""Chooses how much of a report fits on a page, and counts what does not."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tracesift.model.report import Finding, Report, Standing
from tracesift.report import wording
from tracesift.report.entries import Entry, RunRow, entries, headline, other_failures, run_rows
from tracesift.report.html.excerpt import Excerpt, excerpt
from tracesift.report.html.ranks import RankGrid, rank_grid
from tracesift.report.html.stacks import StackPicture, stack_picture
from tracesift.report.markdown import render_markdown
from tracesift.report.places import Locator

MAX_INCIDENTS = 300
_MAX_EVIDENCE: Mapping[Standing, int] = {"cause": 6, "independent": 2, "survived": 2, "symptom": 1}
_MAX_RUN_ROWS = 20
_MAX_FULL_INCIDENTS = 10
_MAX_FINDINGS = 12
_MAX_MARKDOWN_CHARS = 60_000


class Budget(NamedTuple):
    lines: int
    folded_lines: int
    stacks: int


_HEADLINE = Budget(lines=500, folded_lines=600, stacks=16)
_FULL = Budget(lines=100, folded_lines=250, stacks=6)
_BRIEF = Budget(lines=8, folded_lines=0, stacks=2)


class IncidentView(NamedTuple):
    anchor: str
    entry: Entry
    folded: bool
    side_findings: list[tuple[str, list[Finding]]]  # under their headings
    more_findings: int
    ranks: RankGrid | None
    picture: StackPicture
    excerpt: Excerpt


class ReportView(NamedTuple):
    report: Report
    where: Locator
    headline: IncidentView
    others: list[IncidentView]  # in input order
    run_rows: list[RunRow]
    unlisted_runs: int
    markdown: str
    max_evidence: Mapping[Standing, int] = _MAX_EVIDENCE


def view_report(report: Report) -> ReportView:
    listed = entries(report)
    rows, unlisted = run_rows(report, _MAX_RUN_ROWS)
    distinct = {entry.number for entry in other_failures(listed)}
    linked = {row.entries[0].number for row in rows}
    # When some must be brief or go: those that the list links to come first, then other failures, then the latest.
    by_interest = sorted(
        (entry for entry in reversed(listed) if not entry.leads),
        key=lambda entry: (entry.number not in linked, entry.number not in distinct),
    )
    others = [
        _view_incident(entry, _FULL, folded=entry.number not in distinct)
        if place < _MAX_FULL_INCIDENTS
        else _view_incident(entry, _BRIEF, folded=True)
        for place, entry in enumerate(by_interest[: MAX_INCIDENTS - 1])
    ]
    return ReportView(
        report,
        Locator(report),
        _view_incident(headline(report), _HEADLINE, folded=False),
        sorted(others, key=lambda view: view.entry.number),
        rows,
        unlisted,
        render_markdown(report, max_chars=_MAX_MARKDOWN_CHARS),
    )


def _view_incident(entry: Entry, budget: Budget, *, folded: bool) -> IncidentView:
    incident = entry.incident
    findings = incident.findings[:_MAX_FINDINGS]
    evidence = [line for finding in findings for line in finding.evidence[: _MAX_EVIDENCE[finding.standing]]]
    picture = stack_picture(incident.stacks, evidence, budget.stacks)
    progress = incident.progress
    marks = [line for line in (progress.step_line, progress.checkpoint_line, incident.interrupt) if line]
    marks += (moment.line for moment in incident.timeline)
    return IncidentView(
        anchor=f"i{entry.number}",
        entry=entry,
        folded=folded,
        side_findings=list(wording.side_findings(replace(incident, findings=findings))),
        more_findings=len(incident.findings) - len(findings),
        ranks=rank_grid(incident.ranks),
        picture=picture,
        excerpt=excerpt(
            incident, picture.stacks, evidence, marks, budget=budget.lines, folded_budget=budget.folded_lines
        ),
    )
