"""The Markdown report, fit to post as a GitHub comment."""

from collections.abc import Iterator
from typing import NamedTuple

from tracesift.model.report import Finding, Incident, Report
from tracesift.report import process_rows, wording
from tracesift.report.markdown_escape import fence, plain, sentence
from tracesift.report.tracebacks import incident_blocks
from tracesift.text.english import plural, shortened

_WIDTH = 110
_LONGEST_LINE = 400
_LABELS = {"who": "Who", "at": "Where", "last": "Last progress"}


class _Budget(NamedTuple):
    in_full: int  # incidents
    listed: int  # further incidents, side findings and notes
    trace_characters: int


_BUDGETS = (_Budget(8, 100, 60_000), _Budget(5, 40, 8_000), _Budget(2, 20, 3_000), _Budget(1, 5, 0), _Budget(0, 1, 0))


def render_markdown(report: Report, *, max_chars: int | None = None) -> str:
    """Past `max_chars`, stacks go first and then the detail of lesser incidents; what is left out is counted."""
    for budget in _BUDGETS:
        text = "\n\n".join(_blocks(report, budget)) + "\n"
        if max_chars is None or len(text) <= max_chars:
            return text
    return f"**{wording.VERDICTS[report.diagnosis.outcome]}**: the report is too long to show here.\n"[:max_chars]


def _blocks(report: Report, budget: _Budget) -> Iterator[str]:
    where = wording.Locator(report)
    patterns = wording.patterns(report)
    if not patterns:
        yield f"### {wording.VERDICTS[report.diagnosis.outcome].capitalize()}: {plain(report.diagnosis.title)}"
        if last := wording.last_progress(report.progress, where):
            yield f"**Last progress:** {sentence(last)}"
        yield sentence(wording.NOTHING_FOUND)
    for pattern in patterns[: budget.in_full]:
        yield from _incident(pattern, where, budget)
    rest = patterns[budget.in_full :]
    lines = [
        f"{wording.VERDICTS[one.incident.outcome].capitalize()}: {wording.pattern_line(one, where)}" for one in rest
    ]
    yield from _list("Other incidents" if budget.in_full else "Incidents", lines, budget)
    if report.notes:
        yield from _list("Notes", [wording.quoted(note, _LONGEST_LINE) for note in report.notes], budget)


def _list(heading: str, items: list[str], budget: _Budget) -> Iterator[str]:
    if items:
        more = [f"and {len(items) - budget.listed:,} more"] if len(items) > budget.listed else []
        yield f"**{heading}**"
        yield "\n".join(f"- {sentence(item)}" for item in items[: budget.listed] + more)


def _incident(pattern: wording.Pattern, where: wording.Locator, budget: _Budget) -> Iterator[str]:
    incident, cause = pattern.incident, pattern.incident.cause
    title = wording.title_of(cause) if cause and not cause.id else incident.title
    yield f"### {wording.VERDICTS[incident.outcome].capitalize()}: {sentence(title)}"
    if facts := "\n".join(_facts(pattern, where)):
        yield facts
    if cause and not (cause.kind == "hang" and incident.stacks):
        line = cause.evidence[0]
        yield f"Seen at {sentence(where.line(line))}:"
        yield fence(shortened(line.text.strip(), _LONGEST_LINE))
    stacks = process_rows.shown_stacks(incident)
    if process_rows.worth_showing(incident):
        yield sentence(process_rows.heading(incident, where.span(stacks))) + ":"
        yield fence("\n".join(process_rows.process_rows(incident, _WIDTH, 8)))
    yield from map(sentence, wording.story(incident))
    for heading, findings in wording.side_findings(incident):
        yield from _list(heading, [wording.side_line(finding, where) for finding in findings], budget)
    if cause and cause.advice:
        yield from _advice(cause)
    if incident.stacks:
        yield from _traces(incident, budget.trace_characters)


def _facts(pattern: wording.Pattern, where: wording.Locator) -> Iterator[str]:
    if cause := pattern.incident.cause:
        yield f"- **Signature:** {sentence(wording.identity(cause))}"
    for label, text in wording.facts(pattern.incident, where):
        yield f"- **{_LABELS[label]}:** {sentence(text)}" if label else f"  - {sentence(text)}"
    if len(pattern.occurrences) > 1:
        starts = sentence(where.starts(pattern.occurrences))
        yield f"- **Repeated:** {len(pattern.occurrences):,} runs show this pattern, at {starts}"


def _advice(cause: Finding) -> Iterator[str]:
    outlook = wording.outlook(cause)
    yield "**Next**" + (f" ({outlook})" if outlook else "")
    yield "\n".join(
        f"{number}. *{step.kind.capitalize()}:* {sentence(step.text)}" for number, step in enumerate(cause.advice, 1)
    )


def _traces(incident: Incident, room: int) -> Iterator[str]:
    shown: list[str] = []
    for block in incident_blocks(incident):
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
