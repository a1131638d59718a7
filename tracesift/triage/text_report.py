"""The terminal report: one screen, with the rest behind `verbose`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tracesift.report.screen import DEFAULT_WIDTH, Screen
from tracesift.text.english import plural, shortened
from tracesift.triage import wording
from tracesift.triage.model import JobResult
from tracesift.triage.summary import CauseTotal, FailureGroup, FaultyHost, Summary

_MOST_CAUSES = 8
_MOST_GROUPS = 4
_MOST_ITEMS = 3
_BAR_CELLS = 10
_WIDEST_NAME = 32

_Item = TypeVar("_Item")


def render_text(summary: Summary, *, verbose: bool = False, width: int = DEFAULT_WIDTH, colour: bool = False) -> str:
    return _SummaryText(summary, verbose, Screen(max(width, 60), colour)).render()


class _SummaryText:
    def __init__(self, summary: Summary, verbose: bool, screen: Screen) -> None:
        self._summary, self._verbose, self._screen = summary, verbose, screen
        self._count_width = len(f"{len(summary.jobs):,}") + 2
        self._indent = " " * (self._count_width + 2)
        causes = summary.causes if verbose else summary.causes[:_MOST_CAUSES]
        self._name_width = min(max((len(wording.cause_name(cause)) for cause in causes), default=0), _WIDEST_NAME)

    def render(self) -> str:
        summary, screen = self._summary, self._screen
        screen.heading(wording.headline(summary))
        screen.add([f"  in {wording.inputs(summary)}"])
        screen.wrap(", ".join(f"{n:,} {wording.status_words(name)}" for name, n in summary.totals.items() if n), "  ")
        screen.wrap(wording.counting(summary), "  ")
        self._section("Causes", summary.causes, self._cause, _MOST_CAUSES, "cause", _size)
        self._groups()
        self._hosts()
        if summary.stops:
            screen.heading("Stopped on purpose, and not counted as failures")
            screen.wrap(wording.stops(summary), "  ")
            screen.add(_named(job, job.stop) for job in summary.with_status("stopped") if self._verbose)
        self._section("Empty", summary.with_status("empty"), _with_title, _MOST_ITEMS, "job")
        self._section("Unreadable", summary.with_status("unreadable"), _with_title, _MOST_ITEMS, "job")
        if self._verbose:
            self._section("Recovered", summary.with_status("recovered"), _with_title, 0, "job")
            self._section("No failure found", summary.with_status("no-failure-found"), _with_title, 0, "job")
        self._left_out()
        return screen.text()

    def _fit(self, line: str) -> str:
        return line if self._verbose else shortened(line, self._screen.width)

    def _section(
        self,
        heading: str,
        items: Sequence[_Item],
        lines: Callable[[_Item], Iterator[str]],
        most: int,
        noun: str,
        jobs: Callable[[_Item], int] | None = None,
    ) -> None:
        if not items:
            return
        self._screen.heading(heading)
        shown = items if self._verbose else items[:most]
        self._screen.add(line for item in shown for line in lines(item))
        if rest := items[len(shown) :]:
            held = f" with {plural(sum(map(jobs, rest)), 'job')}" if jobs else ""
            indent = self._indent if jobs else "  "
            self._screen.add([f"{indent}and {plural(len(rest), 'more ' + noun)}{held} (-v lists them)"])

    def _count(self, count: int) -> str:
        return f"{count:>{self._count_width},}  "

    def _cause(self, cause: CauseTotal) -> Iterator[str]:
        bar = "#" * max(1, round(_BAR_CELLS * len(cause.jobs) / len(self._summary.causes[0].jobs)))
        start = f"{self._count(len(cause.jobs))}{wording.percent(cause.share):>4}  {bar:{_BAR_CELLS}}  "
        caveats = ", ".join(wording.caveats(cause))
        title = f"({caveats}) {cause.title}" if caveats else cause.title
        yield self._fit(f"{start}{wording.cause_name(cause):{self._name_width}}  {title}")

    def _groups(self) -> None:
        groups = self._summary.groups
        recognised = [group for group in groups if group.failure.id]
        self._section("Largest groups", recognised, self._group, _MOST_GROUPS, "group", _size)
        unrecognised = sorted((one for one in groups if not one.failure.id), key=lambda one: not one.deserves_signature)
        self._section("Unrecognised groups", unrecognised, self._group, _MOST_ITEMS, "group", _size)

    def _group(self, group: FailureGroup) -> Iterator[str]:
        failure, example = group.failure, group.example
        what = wording.cause_name(failure) + (f" at {failure.place}" if failure.place else "")
        tags = f"  [{failure.fingerprint}]" + "  deserves a signature" * group.deserves_signature
        if not self._verbose:
            what = shortened(what, self._screen.width - len(self._indent) - len(tags))
        yield f"{self._count(len(group.jobs))}{what}{tags}"
        # A path is never cut: it is there to be copied.
        if example.evidence:
            yield f"{self._indent}{example.evidence.source}:{example.evidence.line}"
            yield self._fit(f"{self._indent}> {example.evidence.text}")
        else:
            yield f"{self._indent}{example.name}"
        if self._verbose:
            if example.first_step:
                yield f"{self._indent}{example.first_step.kind}: {example.first_step.text}"
            yield from (_named(job, wording.culprit(job), f"{self._indent}- ") for job in group.jobs)

    def _hosts(self) -> None:
        summary = self._summary
        self._section("Hosts with hardware faults", summary.hosts, self._host, _MOST_GROUPS, "host")
        if summary.without_host:
            if not summary.hosts:
                self._screen.gap()
            self._screen.wrap(wording.without_host(summary), "  " * bool(summary.hosts))

    def _host(self, host: FaultyHost) -> Iterator[str]:
        yield self._fit(f"{self._count(len(host.jobs))}{host.name}  {wording.faults(host)}")
        if self._verbose:
            yield from (f"{self._indent}- {job.name}" for job in host.jobs)

    def _left_out(self) -> None:
        skipped, noted, screen = self._summary.skipped, self._summary.noted, self._screen
        if self._verbose and (skipped or noted):
            screen.heading("Left out")
            screen.add(f"  {path} was skipped: it is {reason}." for path, reason in skipped)
            screen.add(f"  {note}" for job in noted for note in job.notes)
        elif skipped or noted:
            parts = [f"{plural(len(skipped), 'path')} not taken for a job"] * bool(skipped)
            parts += [f"files or lines in {plural(len(noted), 'job')}"] * bool(noted)
            screen.gap()
            screen.wrap(f"Left out: {'; '.join(parts)} (-v lists them).")


def _named(job: JobResult, remark: str | None, lead: str = "  ") -> str:
    return f"{lead}{job.name}: {remark}" if remark else lead + job.name


def _with_title(job: JobResult) -> Iterator[str]:
    yield _named(job, job.title)


def _size(counted: CauseTotal | FailureGroup) -> int:
    return len(counted.jobs)
