"""The terminal report: one screen, with the rest behind `verbose`."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from tracesift.text.english import plural, shortened
from tracesift.triage import wording
from tracesift.triage.model import Result
from tracesift.triage.summary import Cause, Group, Host, Summary

DEFAULT_WIDTH = 100
_MOST_CAUSES = 8
_MOST_GROUPS = 4
_MOST_ITEMS = 3
_BAR_CELLS = 10
_WIDEST_NAME = 32

_Item = TypeVar("_Item")


def render_text(summary: Summary, *, verbose: bool = False, width: int = DEFAULT_WIDTH, colour: bool = False) -> str:
    return _Page(summary, verbose, max(width, 60), colour).render()


class _Page:
    def __init__(self, summary: Summary, verbose: bool, width: int, colour: bool) -> None:
        self._summary, self._verbose, self._width, self._colour = summary, verbose, width, colour
        self._lines: list[str] = []
        self._count_width = len(f"{len(summary.jobs):,}") + 2
        self._indent = " " * (self._count_width + 2)
        causes = summary.causes if verbose else summary.causes[:_MOST_CAUSES]
        self._name_width = min(max((len(wording.cause_name(cause)) for cause in causes), default=0), _WIDEST_NAME)

    def render(self) -> str:
        summary = self._summary
        self._heading(wording.headline(summary))
        totals = (f"{count:,} {wording.outcome_words(name)}" for name, count in summary.outcomes.items() if count)
        self._wrap(", ".join(totals), "  ")
        self._section("Causes", summary.causes, self._cause, _MOST_CAUSES, "cause", lambda cause: cause.jobs)
        self._section("Largest groups", summary.recognised, self._group, _MOST_GROUPS, "group", _size)
        heading = "Unrecognised groups"
        if deserving := sum(group.deserves_signature for group in summary.groups):
            heading += f": {deserving:,} " + ("recurs and deserves" if deserving == 1 else "recur and deserve")
            heading += " a signature"
        self._section(heading, summary.unrecognised, self._group, _MOST_ITEMS, "group", _size)
        self._hosts()
        self._section("Unreadable", summary.unreadable, self._unreadable, _MOST_ITEMS, "job")
        self._left_out()
        return "\n".join(self._lines) + "\n"

    def _heading(self, text: str) -> None:
        self._lines += [""] * bool(self._lines) + [f"\x1b[1m{text}\x1b[0m" if self._colour else text]

    def _wrap(self, text: str, indent: str) -> None:
        self._lines += (indent + part for part in textwrap.wrap(text, self._width - len(indent)))

    def _fit(self, line: str) -> str:
        return line if self._verbose else shortened(line, self._width)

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
        self._heading(heading)
        shown = items if self._verbose else items[:most]
        self._lines += (line for item in shown for line in lines(item))
        if rest := items[len(shown) :]:
            held = f" with {plural(sum(map(jobs, rest)), 'job')}" if jobs else ""
            self._lines.append(f"{self._indent}and {plural(len(rest), 'more ' + noun)}{held} (-v lists them)")

    def _count(self, count: int) -> str:
        return f"{count:>{self._count_width},}  "

    def _cause(self, cause: Cause) -> Iterator[str]:
        bar = "#" * max(1, round(_BAR_CELLS * cause.jobs / self._summary.causes[0].jobs))
        start = f"{self._count(cause.jobs)}{wording.percent(cause.share):>4}  {bar:{_BAR_CELLS}}  "
        caveats = ", ".join(wording.caveats(cause))
        title = f"({caveats}) {cause.title}" if caveats else cause.title
        yield self._fit(f"{start}{wording.cause_name(cause):{self._name_width}}  {title}")

    def _group(self, group: Group) -> Iterator[str]:
        failure = group.failure
        what = wording.cause_name(failure) + (f" at {failure.place}" if failure.place else "")
        if not self._verbose:
            what = shortened(what, self._width - len(self._indent) - len(failure.fingerprint) - 4)
        yield f"{self._count(len(group.jobs))}{what}  [{failure.fingerprint}]"
        # A path is never cut: it is there to be copied.
        if failure.evidence:
            yield f"{self._indent}{failure.evidence.source}:{failure.evidence.line}"
            yield self._fit(f"{self._indent}> {failure.evidence.text}")
        else:
            yield f"{self._indent}{group.example.name}"
        if self._verbose and len(group.jobs) > 1:
            yield from (f"{self._indent}- {job.name}" for job in group.jobs)

    def _hosts(self) -> None:
        summary = self._summary
        hosts = [host for host in summary.hosts if host.recurs or self._verbose]
        heading = "Hosts with hardware faults" if self._verbose else "Hosts that recur in hardware faults"
        self._section(heading, hosts, self._host, _MOST_GROUPS, "host")
        if not hosts and (summary.hosts or summary.without_host):
            self._heading("No host recurs in hardware faults")
        if once := len(summary.hosts) - len(hosts):
            self._wrap(f"{plural(once, 'host')} had a fault in one job only (-v lists them).", self._indent)
        if summary.without_host:
            self._wrap(wording.without_host(summary), self._indent)

    def _host(self, host: Host) -> Iterator[str]:
        yield self._fit(f"{self._count(len(host.jobs))}{host.name}  {wording.faults(host)}")
        if self._verbose:
            yield from (f"{self._indent}- {job.name}" for job in host.jobs)

    def _unreadable(self, job: Result) -> Iterator[str]:
        yield f"  {job.name}: {job.title}"

    def _left_out(self) -> None:
        skipped, noted = self._summary.skipped, self._summary.noted
        if self._verbose and (skipped or noted):
            self._heading("Left out")
            self._lines += (f"  {path} was skipped: it is {reason}." for path, reason in skipped)
            self._lines += (f"  {note}" for job in noted for note in job.notes)
        elif skipped or noted:
            parts = [f"{plural(len(skipped), 'path')} not taken for a job"] * bool(skipped)
            parts += [f"files or lines in {plural(len(noted), 'job')}"] * bool(noted)
            self._lines.append("")
            self._wrap(f"Left out: {'; '.join(parts)} (-v lists them).", "")


def _size(group: Group) -> int:
    return len(group.jobs)
