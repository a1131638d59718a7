"""The terminal report: one screen, with the detail behind `verbose`."""

from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.report import Finding, Incident, Outcome, Report
from tracesift.report import process_rows, wording
from tracesift.report.entries import Entry, entries, first_fix, headline, other_failures, run_rows
from tracesift.report.places import Locator, last_words
from tracesift.report.screen import BOLD, DEFAULT_WIDTH, DIM, Screen
from tracesift.report.tracebacks import incident_blocks
from tracesift.text.english import plural, shortened

_MOST_STEPS = 4
_MOST_STACKS = 6
_MOST_ITEMS = 5
_MOST_RUNS = 20
_NARROWEST_COLUMN = 24
_YELLOW = "1;33"
_COLOURS: dict[Outcome, str] = {
    "failed": "1;31",
    "hung": "1;35",
    "interrupted": _YELLOW,
    "recovered": "1;32",
    "no-failure-found": "1;32",
}
_LONGEST_MESSAGE, _QUOTED_END = 1000, 90  # characters


def render_text(report: Report, *, verbose: bool = False, width: int = DEFAULT_WIDTH, colour: bool = False) -> str:
    return _TextReport(report, verbose, Screen(max(width, 40), colour)).render()


def _bare(sentence: str) -> str:
    return sentence.replace("`", "")


class _TextReport:
    def __init__(self, report: Report, verbose: bool, screen: Screen) -> None:
        self._report, self._verbose, self._screen = report, verbose, screen
        self._where = Locator(report)

    def render(self) -> str:
        self._incident(headline(self._report))
        if self._verbose:
            for entry in other_failures(entries(self._report)):
                self._screen.heading(f"Run {entry.number:,}")
                self._incident(entry)
        self._section("Notes", self._report.notes, most=2 * _MOST_ITEMS)
        return self._screen.text()

    def _unless_verbose(self, most: int) -> int | None:
        return None if self._verbose else most

    def _fact(self, label: str, text: str, most: int = 3) -> None:
        self._screen.wrap(text, f"{label:>6}  ", most=self._unless_verbose(most))

    def _more(self, count: int) -> None:
        if count > 0:
            self._screen.wrap(f"and {count:,} more (-v lists them)", "    ")

    def _section(self, heading: str, items: Sequence[str], most: int) -> None:
        if items:
            self._screen.heading(heading)
            shown = items[: self._unless_verbose(most)]
            for item in shown:
                self._screen.wrap(_bare(item), "  - ")
            self._more(len(items) - len(shown))

    def _incident(self, entry: Entry) -> None:
        incident = entry.incident
        self._answer(entry)
        self._chain(incident)
        if entry.leads:
            self._runs()
        self._timeline(incident)
        self._processes(incident)
        for paragraph in (wording.lede(self._report, entry), " ".join(wording.remarks(incident))):
            self._screen.gap()
            self._screen.wrap(paragraph)
        for heading, findings in wording.side_findings(incident):
            self._side_findings(heading, findings)
        self._steps(entry)
        if self._verbose:
            self._detail(entry)

    def _answer(self, entry: Entry) -> None:
        report, incident, cause = self._report, entry.incident, entry.incident.cause
        self._screen.wrap(
            _bare(wording.title(incident)),
            f"{wording.verdict(report, entry):>6}  ",
            lead_style=_COLOURS[incident.outcome] if report.has_log or cause else _YELLOW,
            style=BOLD,
        )
        if cause:
            self._fact("", _bare(wording.identity(cause)))
        elif incident.outcome == "no-failure-found" and (lines := sum(source.line_count for source in report.sources)):
            files = f" in {plural(len(report.sources), 'file')}" if self._where.several else ""
            self._fact("read", plural(lines, "line") + files)
        for label, text in wording.facts(entry, self._where):
            self._fact(label, _bare(text), most=3 if label else 1)
        if cause and (self._verbose or not (cause.kind == "hang" and incident.stacks)):
            self._evidence(cause)
        elif line := incident.interrupt:
            self._fact("seen", self._quote(line))

    def _quote(self, line: Line) -> str:
        return f"{_bare(self._where.line(line))}: {line.text.strip()[:2000]}"

    def _evidence(self, cause: Finding) -> None:
        for number, line in enumerate(cause.evidence[: self._unless_verbose(1)]):
            times = f", {cause.count:,} in all" if wording.is_flood(cause) and not number else ""
            text = line.text.strip()
            # An exception leads with its point. Other messages may follow a long command, or a progress bar.
            if not (cause.exception or self._verbose) and len(text) > _LONGEST_MESSAGE:
                text = f"{text[:_QUOTED_END]} ... {text[-_QUOTED_END:]}"
            text = "" if line.text.strip() == cause.title else f": {text[:2000]}"
            self._fact("" if number else "seen", _bare(self._where.line(line)) + times + text)
        if not self._verbose and (above := last_words(cause)):
            self._fact("after", self._quote(above), most=2)

    def _table(self, rows: Sequence[Sequence[str]]) -> None:
        """The last column wraps, and takes in the others where they would leave it no room."""
        widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)][:-1]
        while widths and 2 + sum(widths) + _NARROWEST_COLUMN > self._screen.width:
            widths.pop()
        for row in rows:
            lead = "  " + "".join(cell.ljust(width) for cell, width in zip(row, widths, strict=False))
            if rest := " ".join(row[len(widths) :]).strip():
                self._screen.wrap(rest, lead, lead_style="", most=self._unless_verbose(3))
            else:
                self._screen.add([lead.rstrip()])

    def _chain(self, incident: Incident) -> None:
        if incident.waits:
            self._screen.gap()
            waits = incident.waits if self._verbose else wording.chain(incident.waits)
            self._table([[_bare(cell) for cell in (wait.who, wait.does, wait.detail)] for wait in waits])

    def _timeline(self, incident: Incident) -> None:
        if incident.timeline:
            self._screen.heading("Timeline")
            self._table([(one.clock, _bare(f"{one.text} ({self._where.line(one.line)})")) for one in incident.timeline])

    def _runs(self) -> None:
        rows, left_out = run_rows(self._report, self._unless_verbose(_MOST_RUNS))
        if not rows:
            return
        screen = self._screen
        screen.heading(_bare(wording.runs_heading(self._report)))
        numbers = [wording.run_numbers(row) for row in rows]
        endings = [wording.ending(row.entries[0].incident) for row in rows]
        for row, number, ending in zip(rows, numbers, endings, strict=True):
            lead = f"  {number:>{max(map(len, numbers))}}  {ending:<{max(map(len, endings))}}  "
            if len(lead) + _NARROWEST_COLUMN > screen.width:
                lead = f"  {shortened(number, 8)}  {ending}  "
            what, about = map(_bare, wording.run_line(row, self._where))
            tail = f" ({about})" if about else ""
            room = max(screen.width - len(lead) - len(tail), _NARROWEST_COLUMN)
            screen.wrap((what if self._verbose else shortened(what, room)) + tail, lead)
            for finding, fix in row.fixes:
                screen.wrap(wording.fix_line(row, finding, fix.text), f"{fix.kind}  ".rjust(len(lead)))
        self._more(left_out)

    def _processes(self, incident: Incident) -> None:
        if not process_rows.worth_showing(incident):
            return
        self._screen.heading(_bare(process_rows.heading(incident, self._where)))
        rows = process_rows.process_rows(incident, self._screen.width - 2, self._unless_verbose(_MOST_STACKS))
        self._screen.add(f"  {row}" for row in rows)

    def _side_findings(self, heading: str, findings: Sequence[Finding]) -> None:
        self._screen.heading(heading)
        shown = findings[: self._unless_verbose(_MOST_ITEMS)]
        for finding in shown:
            self._screen.wrap(_bare(wording.side_line(finding, self._where)), "  - ")
            if finding.standing == "independent" and (fix := first_fix(finding)):
                self._screen.wrap(fix.text, f"    {fix.kind}  ")
        self._more(len(findings) - len(shown))

    def _steps(self, entry: Entry) -> None:
        if not entry.steps:
            return
        if outlook := entry.incident.cause and wording.outlook(entry.incident.cause):
            self._screen.gap()
            self._screen.wrap(f"({outlook})", "Next ", lead_style=BOLD, style=DIM)
        else:
            self._screen.heading("Next")
        shown = entry.steps[: self._unless_verbose(_MOST_STEPS)]
        for number, step in enumerate(shown, 1):
            self._screen.wrap(step.text, f"  {number}. {step.kind:<5}  ")
        self._more(len(entry.steps) - len(shown))

    def _detail(self, entry: Entry) -> None:
        incident = entry.incident
        alike = [one for one in entries(self._report) if one.pattern == entry.pattern]
        counted = [
            f"run {one.number:,}: {workers}" for one in alike if (workers := wording.census(one.incident.stacks))
        ]
        self._section("The workers in each run", counted if len(counted) > 1 else (), _MOST_ITEMS)
        self._section("Sources", incident.cause.sources if incident.cause else (), _MOST_ITEMS)
        for block in incident_blocks(incident):
            self._screen.gap()
            caption, *trace = block.split("\n")
            self._screen.add([self._screen.paint(caption, DIM), *trace])
