"""The terminal report: one screen, with the detail behind `verbose`."""

import textwrap
from collections.abc import Sequence

from tracesift.model.report import Finding, Incident, Outcome, Report
from tracesift.report import process_rows, wording
from tracesift.report.tracebacks import incident_blocks
from tracesift.text.english import plural, shortened

DEFAULT_WIDTH = 100
_MOST_ADVICE = 4
_MOST_STACKS = 6
_MOST_ITEMS = 5
_BOLD, _DIM = "1", "2"
_COLOURS: dict[Outcome, str] = {
    "failed": "1;31",
    "hung": "1;35",
    "interrupted": "1;33",
    "recovered": "1;32",
    "no-failure-found": "1;32",
}


def render_text(report: Report, *, verbose: bool = False, width: int = DEFAULT_WIDTH, colour: bool = False) -> str:
    return _Page(report, verbose, max(width, 40), colour).render()


class _Page:
    def __init__(self, report: Report, verbose: bool, width: int, colour: bool) -> None:
        self._report, self._verbose, self._width, self._colour = report, verbose, width, colour
        self._where = wording.Locator(report)
        self._lines: list[str] = []

    def render(self) -> str:
        patterns = wording.patterns(self._report)
        if not patterns:
            self._nothing_found()
        for pattern in patterns if self._verbose else patterns[:1]:
            self._gap()
            self._incident(pattern)
        if not self._verbose:
            self._others(patterns[1:])
        self._section("Notes", list(self._report.notes), most=None if self._verbose else 2 * _MOST_ITEMS)
        return "\n".join(self._lines).strip("\n") + "\n"

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour and text else text

    def _gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def _wrap(
        self, text: str, lead: str = "", lead_style: str = _DIM, style: str | None = None, most: int | None = None
    ) -> None:
        room = self._width - len(lead)
        parts = textwrap.wrap(text, room, break_on_hyphens=False)
        if most and len(parts) > most:
            parts[most - 1 :] = [shortened(" ".join(parts[most - 1 :]), room)]
        for number, part in enumerate(parts):
            start = " " * len(lead) if number else self._paint(lead, lead_style) if lead.strip() else lead
            self._lines.append(start + (self._paint(part, style) if style else part))

    def _fact(self, label: str, text: str, most: int | None = None) -> None:
        self._wrap(text.replace("`", ""), f"{label:>6}  ", most=None if self._verbose else most)

    def _section(self, heading: str, items: Sequence[str], most: int | None = _MOST_ITEMS) -> None:
        if not items:
            return
        self._gap()
        self._wrap(heading, style=_BOLD)
        shown = items if self._verbose else items[:most]
        for item in shown:
            self._wrap(item.replace("`", ""), "  - ")
        if len(items) > len(shown):
            self._wrap(f"and {len(items) - len(shown):,} more (-v lists them)", "    ")

    def _verdict(self, outcome: Outcome, title: str) -> None:
        self._wrap(title, f"{wording.VERDICTS[outcome]:>6}  ", _COLOURS[outcome], _BOLD)

    def _nothing_found(self) -> None:
        report = self._report
        self._verdict(report.diagnosis.outcome, report.diagnosis.title)
        lines = sum(source.line_count for source in report.sources)
        if lines:
            files = f" in {plural(len(report.sources), 'file')}" if len(report.sources) > 1 else ""
            self._fact("read", plural(lines, "line") + files)
            self._fact("last", wording.last_progress(report.progress, self._where))
            self._gap()
            self._wrap(wording.NOTHING_FOUND)

    def _incident(self, pattern: wording.Pattern) -> None:
        incident, cause = pattern.incident, pattern.incident.cause
        self._verdict(incident.outcome, incident.title)
        if cause:
            self._fact("", wording.identity(cause))
        for label, text in wording.facts(incident, self._where):
            self._fact(label, text, most=2 if label else 1)
        if cause and not (cause.kind == "hang" and incident.stacks and not self._verbose):
            self._evidence(cause)
        if len(pattern.occurrences) > 1:
            self._fact(
                "runs", f"{len(pattern.occurrences):,} show this pattern, at {self._where.starts(pattern.occurrences)}"
            )
        self._processes(incident)
        for paragraph in wording.story(incident):
            self._gap()
            self._wrap(paragraph)
        for heading, findings in wording.side_findings(incident):
            self._section(heading, [wording.side_line(finding, self._where) for finding in findings])
        if cause:
            self._advice(cause)
        if len(pattern.occurrences) > 1 and wording.census(incident.stacks):
            runs = [f"{self._where.starts([one])}: {wording.census(one.stacks)}" for one in pattern.occurrences]
            self._section("The workers in each run", runs, most=_MOST_STACKS)
        if self._verbose:
            self._detail(incident)

    def _evidence(self, cause: Finding) -> None:
        for number, line in enumerate(cause.evidence if self._verbose else cause.evidence[:1]):
            times = f", {cause.count:,} in all" if wording.is_flood(cause) and not number else ""
            where = self._where.line(line).replace("`", "")
            self._wrap(
                f"{where}{times}: {line.text.strip()[:2000]}",
                f"{'' if number else 'seen':>6}  ",
                most=None if self._verbose else 3,
            )

    def _processes(self, incident: Incident) -> None:
        stacks = process_rows.shown_stacks(incident)
        if not process_rows.worth_showing(incident):
            return
        self._gap()
        self._wrap(process_rows.heading(incident, self._where.span(stacks)).replace("`", ""), style=_BOLD)
        rows = process_rows.process_rows(incident, self._width - 2, None if self._verbose else _MOST_STACKS)
        self._lines += [f"  {row}" for row in rows]

    def _advice(self, cause: Finding) -> None:
        if not cause.advice:
            return
        self._gap()
        outlook = wording.outlook(cause)
        self._wrap(f"({outlook})" if outlook else "", "Next ", _BOLD, _DIM)
        if not outlook:
            self._wrap("Next", style=_BOLD)
        for number, step in enumerate(cause.advice if self._verbose else cause.advice[:_MOST_ADVICE], 1):
            self._wrap(step.text, f"  {number}. {step.kind:<5}  ")

    def _others(self, patterns: Sequence[wording.Pattern]) -> None:
        if not patterns:
            return
        self._gap()
        self._wrap("Other incidents in this input (-v shows each in full)", style=_BOLD)
        for pattern in patterns[: 4 * _MOST_ITEMS]:
            incident = pattern.incident
            self._wrap(wording.pattern_line(pattern, self._where).replace("`", ""), "  - ")
            if len(patterns) <= _MOST_ITEMS:
                self._wrap(wording.gist(incident), "    ", style=_DIM, most=3)
        if len(patterns) > 4 * _MOST_ITEMS:
            self._wrap(f"and {len(patterns) - 4 * _MOST_ITEMS:,} more", "  ")

    def _detail(self, incident: Incident) -> None:
        self._section("Sources", incident.cause.sources if incident.cause else ())
        for block in incident_blocks(incident):
            self._gap()
            caption, *trace = block.split("\n")
            self._lines += [self._paint(caption, _DIM), *trace]
