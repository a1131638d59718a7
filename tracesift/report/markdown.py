"""The Markdown report, fit to post as a GitHub comment."""

from collections.abc import Iterator
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.report import Finding, Incident, Report
from tracesift.report import process_rows, wording
from tracesift.report.entries import Entry, entries, first_fix, headline, other_failures, run_rows
from tracesift.report.markdown_escape import fence, sentence
from tracesift.report.places import Locator, last_words, place, quoted
from tracesift.report.tracebacks import incident_blocks
from tracesift.text.english import plural, shortened

_WIDTH = 110
_LONGEST_LINE = 400
_LABELS = {"who": "Who", "at": "Where", "last": "Last progress", "stall": "Stall"}


class _Budget(NamedTuple):
    in_full: int  # incidents
    listed: int  # runs, side findings and notes
    trace_characters: int


_BUDGETS = (_Budget(8, 100, 60_000), _Budget(5, 40, 8_000), _Budget(2, 20, 3_000), _Budget(1, 5, 0), _Budget(0, 1, 0))


def render_markdown(report: Report, *, max_chars: int | None = None) -> str:
    """Past `max_chars`, stacks go first and then the detail of lesser incidents; what is left out is counted."""
    for budget in _BUDGETS:
        text = "\n\n".join(filter(None, _MarkdownReport(report, budget).blocks())) + "\n"
        if max_chars is None or len(text) <= max_chars:
            return text
    verdict = wording.verdict(report, headline(report)).capitalize()
    return f"### {verdict}: the report is too long to show here\n"[:max_chars]


class _MarkdownReport:
    def __init__(self, report: Report, budget: _Budget) -> None:
        self._report, self._budget = report, budget
        self._where = Locator(report)

    def blocks(self) -> Iterator[str]:
        report, lead = self._report, headline(self._report)
        if self._budget.in_full:
            for entry in (lead, *other_failures(entries(report)))[: self._budget.in_full]:
                yield from self._incident(entry)
        else:
            yield self._heading(lead)
            yield from self._runs()
        notes = [sentence(quoted(note, _LONGEST_LINE)) for note in report.notes[: self._budget.listed]]
        yield from _list("Notes", notes, len(report.notes) - len(notes))

    def _heading(self, entry: Entry) -> str:
        verdict = wording.verdict(self._report, entry)
        start = verdict.capitalize() if entry.leads else f"Run {entry.number:,}, {verdict.lower()}"
        return f"### {start}: {sentence(wording.title(entry.incident))}"

    def _incident(self, entry: Entry) -> Iterator[str]:
        incident, cause, where = entry.incident, entry.incident.cause, self._where
        yield self._heading(entry)
        yield "\n".join(self._facts(entry))
        if cause and cause.evidence and not (cause.kind == "hang" and incident.stacks):
            yield from self._quote("Seen at", cause.evidence[0])
            yield from self._quote("After", last_words(cause))
        else:
            yield from self._quote("Seen at", incident.interrupt)
        yield from _chain(incident)
        if entry.leads:
            yield from self._runs()
        moments = [f"{quoted(one.clock)} {one.text} ({where.line(one.line)})" for one in incident.timeline]
        yield from _list("Timeline", [*map(sentence, moments)])
        if process_rows.worth_showing(incident):
            yield sentence(process_rows.heading(incident, where)) + ":"
            yield fence("\n".join(process_rows.process_rows(incident, _WIDTH, 8)))
        yield sentence(wording.lede(self._report, entry))
        yield sentence(" ".join(wording.remarks(incident)))
        for heading, findings in wording.side_findings(incident):
            shown = findings[: self._budget.listed]
            yield from _list(heading, [*map(self._side_finding, shown)], len(findings) - len(shown))
        yield from _steps(entry)
        yield from _traces(incident, self._budget.trace_characters)

    def _quote(self, label: str, line: Line | None) -> Iterator[str]:
        if line:
            yield f"{label} {sentence(self._where.line(line))}:"
            yield fence(shortened(line.text.strip(), _LONGEST_LINE))

    def _facts(self, entry: Entry) -> Iterator[str]:
        if cause := entry.incident.cause:
            yield f"- **Signature:** {sentence(wording.identity(cause))}"
        for label, text in wording.facts(entry, self._where):
            yield f"- **{_LABELS[label]}:** {sentence(text)}" if label else f"  - {sentence(text)}"

    def _runs(self) -> Iterator[str]:
        rows, left_out = run_rows(self._report, self._budget.listed)
        items = []
        for row in rows:
            what, about = wording.run_line(row, self._where)
            name = f"Run{'s' * (len(row.entries) > 1)} {wording.run_numbers(row)}"
            line = f"{name}, {wording.ending(row.entries[0].incident)}: {what}" + (f" ({about})" if about else "")
            fixes = (_nested(fix.kind, wording.fix_line(row, finding, fix.text)) for finding, fix in row.fixes)
            items.append(sentence(line) + "".join(fixes))
        yield from _list(sentence(wording.runs_heading(self._report)), items, left_out)

    def _side_finding(self, finding: Finding) -> str:
        fix = first_fix(finding) if finding.standing == "independent" else None
        return sentence(wording.side_line(finding, self._where)) + (_nested(fix.kind, fix.text) if fix else "")


def _list(heading: str, items: list[str], left_out: int = 0) -> Iterator[str]:
    if items:
        yield f"**{heading}**"
        yield "\n".join(f"- {item}" for item in items + [f"and {left_out:,} more"] * bool(left_out))


def _step(kind: str, text: str) -> str:
    return f"*{kind.capitalize()}:* {sentence(text)}"


def _nested(kind: str, text: str) -> str:
    return f"\n  - {_step(kind, text)}"


def _chain(incident: Incident) -> Iterator[str]:
    links = []
    for number, wait in enumerate(wording.chain(incident.waits), 1):
        frame = wording.unnamed_frame(wait)
        about = "; ".join(filter(None, (wait.detail, quoted(place(frame)) if frame else "")))
        does = f"{wait.does} ({about})" if about else wait.does
        links.append(f"{number}. **{sentence(wait.who)}** {sentence(does)}")
    if links:
        yield "**Who waits for whom**"
        yield "\n".join(links)


def _steps(entry: Entry) -> Iterator[str]:
    if entry.steps:
        outlook = entry.incident.cause and wording.outlook(entry.incident.cause)
        yield "**Next**" + (f" ({outlook})" if outlook else "")
        yield "\n".join(f"{number}. {_step(step.kind, step.text)}" for number, step in enumerate(entry.steps, 1))


def _traces(incident: Incident, room: int) -> Iterator[str]:
    shown: list[str] = []
    for block in incident_blocks(incident) if incident.stacks else ():
        block = "\n".join(shortened(line, _LONGEST_LINE) for line in block.split("\n"))
        room -= len(block)
        if room < 0:
            break
        shown.append(block)
    if shown:
        title = "Untangled stacks" if incident.untangled else "Stacks"
        yield f"<details><summary>{title}</summary>\n\n" + fence("\n\n".join(shown)) + "\n\n</details>"
    if len(shown) < len(incident.stacks):
        left_out = plural(len(incident.stacks) - len(shown), "stack")
        yield f"Left out for length: {left_out}. `tracesift untangle` prints all."
