"""The sentences that the text and Markdown reports share. Text from a log stands between backticks in them."""

import os.path
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.report import Culprit, Finding, Incident, Outcome, Progress, Report
from tracesift.model.stacks import Frame, Stack
from tracesift.text.english import duration, number_ranges, plural, ranks_phrase, shortened

VERDICTS: dict[Outcome, str] = {
    "failed": "FAILED",
    "hung": "HUNG",
    "interrupted": "INTERRUPTED",
    "recovered": "RECOVERED",
    "no-failure-found": "NO FAILURE FOUND",
}
DESCRIBED = "This rests on a description in words, not on program output."
UNMATCHED = "No signature matches this error. Start from the message and the innermost line of your own code."
NOTHING_FOUND = (
    "If the job did die, the cause is not in this log: fetch its standard error, the scheduler's record (`sacct -j ID`)"
    " and `dmesg -T`. If it hangs, run `py-spy dump --subprocesses --pid PID` and analyze that."
)
_RETRY = {
    "yes": "a plain retry is likely to work",
    "maybe": "a plain retry may work",
    "no": "a plain retry will not help",
}
_FAULT = {
    "code": "the code",
    "data": "the data",
    "configuration": "the configuration",
    "environment": "the environment",
    "hardware": "the hardware",
}
_LONGEST_PATH = 60
_LONGEST_QUOTE = 300


class Pattern(NamedTuple):
    """An incident, with all that are like it, itself included."""

    incident: Incident
    occurrences: list[Incident]


def patterns(report: Report) -> list[Pattern]:
    """The headline's pattern first, then the others in input order."""
    groups: dict[int, list[Incident]] = {}
    for index, incident in enumerate(report.incidents):
        groups.setdefault(index if incident.same_as is None else incident.same_as, []).append(incident)
    if report.diagnosis.incident is None:
        return []
    headline = report.incidents[report.diagnosis.incident]
    leading = groups.pop(report.diagnosis.incident if headline.same_as is None else headline.same_as)
    others = [
        Pattern(max(group, key=_frames_shown), group)
        for group in groups.values()
        if group[0].outcome != "no-failure-found"
    ]
    return [Pattern(headline, leading), *others]


def _frames_shown(incident: Incident) -> int:
    return sum(len(stack.frames) for stack in incident.stacks)


def quoted(text: str, width: int = _LONGEST_QUOTE) -> str:
    return "`" + shortened(" ".join(text.split()), width).replace("`", "'") + "`"


class Locator:
    """Names lines, with their file when the input has several."""

    def __init__(self, report: Report) -> None:
        self._several = len(report.sources) > 1
        shared = os.path.commonprefix([source.name for source in report.sources])  # noqa: RUF071 - cut at a slash below
        self._folder = shared[: max(shared.rfind("/"), shared.rfind("\\")) + 1]

    def line(self, line: Line) -> str:
        return (
            f"{quoted(short_path(line.source.removeprefix(self._folder)))} line {line.number}"
            if self._several
            else f"line {line.number}"
        )

    def span(self, stacks: Sequence[Stack]) -> str:
        first = min((stack.lines[0] for stack in stacks), key=lambda line: line.position)
        last = max((stack.lines[-1] for stack in stacks), key=lambda line: line.position)
        if first.source != last.source:
            return plural(len({line.source for stack in stacks for line in stack.lines}), "file")
        return (
            self.line(first)
            if first.number == last.number
            else self.line(first).replace("line ", "lines ") + f"-{last.number}"
        )

    def start(self, incident: Incident) -> Line:
        if incident.findings:
            return incident.findings[0].evidence[0]
        return incident.stacks[0].lines[0] if incident.stacks else incident.lines[0]

    def starts(self, incidents: Sequence[Incident]) -> str:
        lines = [self.start(incident) for incident in incidents]
        if self._several or len(lines) == 1:
            return ", ".join(map(self.line, lines[:3])) + (f" and {len(lines) - 3} more" if len(lines) > 3 else "")
        return f"lines {number_ranges(line.number for line in lines)}"


def short_path(path: str) -> str:
    if len(path) <= _LONGEST_PATH:
        return path
    tail = path[-_LONGEST_PATH:]
    cut = min((index for index in (tail.find("/"), tail.find("\\")) if index >= 0), default=0)
    return "..." + tail[cut:]


def place(frame: Frame) -> str:
    return (
        short_path(frame.file)
        + (f":{frame.line}" if frame.line else "")
        + (f" in {frame.function}" if frame.function else "")
    )


def title_of(finding: Finding) -> str:
    return finding.title if finding.id else quoted(finding.title)


def identity(finding: Finding) -> str:
    return f"`{finding.id}`, {finding.confidence} confidence" if finding.id else "no signature matches"


def facts(incident: Incident, where: Locator) -> Iterator[tuple[str, str]]:
    """To whom, where, and how far the job had come, each with a short label."""
    cause = incident.cause
    if incident.culprit:
        yield "who", _who(incident.culprit)
    frame = cause.frame if cause else next((stack.user_frame for stack in incident.stacks), None)
    origin = f", in {quoted(cause.origin)}" if cause and cause.origin else ""
    if frame and (cause or incident.outcome != "recovered"):
        blamed = incident.culprit.rank if incident.culprit else None
        elsewhere = (
            cause and cause.kind == "symptom" and cause.ranks and blamed is not None and blamed not in cause.ranks
        )
        yield "at", quoted(place(frame)) + origin + (", where the others were" if elsewhere else "")
        if frame.code:
            yield "", quoted(frame.code)
    elif origin:
        yield "at", origin.removeprefix(", in ")
    if last := last_progress(incident.progress, where):
        yield "last", last


def _who(culprit: Culprit) -> str:
    if culprit.rank is None:
        return f"no rank is blamed: {culprit.reason}"
    host = f" on {quoted(culprit.host)}" if culprit.host else ""
    pid = f", pid {culprit.pid}" if culprit.pid else ""
    return f"rank {culprit.rank}{host}{pid}: {culprit.reason}"


def last_progress(progress: Progress, where: Locator) -> str:
    parts = []
    if progress.last_step and progress.step_line:
        parts.append(f"{progress.last_step} ({where.line(progress.step_line)})")
    if progress.checkpoint and progress.checkpoint_line:
        parts.append(f"saved {quoted(short_path(progress.checkpoint))} ({where.line(progress.checkpoint_line)})")
    if progress.stall_seconds:
        parts.append(f"stalled for {duration(progress.stall_seconds)}")
    return "; ".join(parts)


def story(incident: Incident) -> list[str]:
    """Paragraphs: what the failure is, then what is particular to this log."""
    cause = incident.cause
    if cause is None:
        return [*incident.remarks] or ([NOTHING_FOUND] if incident.outcome == "no-failure-found" else [])
    general = cause.explanation or (UNMATCHED if not cause.advice else "")
    dissent = incident.culprit.dissent if incident.culprit else None
    particular = (DESCRIBED if cause.described else None, *cause.remarks, *incident.remarks, dissent)
    return [text for text in (general, " ".join(filter(None, particular))) if text]


def outlook(finding: Finding) -> str:
    fault = f"the fault is usually in {_FAULT[finding.fault]}" if finding.fault in _FAULT else None
    return "; ".join(filter(None, (_RETRY.get(finding.retry or ""), fault)))


def side_findings(incident: Incident) -> Iterator[tuple[str, list[Finding]]]:
    headings = {
        "symptom": "It led to" if incident.cause else "After the Ctrl-C",
        "independent": "Also failed, for another reason",
        "survived": "Survived",
    }
    for standing, heading in headings.items():
        if findings := [finding for finding in incident.findings if finding.standing == standing]:
            yield heading, findings


def is_flood(finding: Finding) -> bool:
    """One failure is often printed a few times over, so only a larger count says something."""
    return finding.kind != "hang" and finding.count > 3 * max(len(finding.ranks), 1)


def side_line(finding: Finding, where: Locator) -> str:
    who = f"{ranks_phrase(finding.ranks)}: " if finding.ranks else ""
    times = f"{finding.count:,} times from " if is_flood(finding) else ""
    name = f"`{finding.id}`, " if finding.id else ""
    return f"{who}{title_of(finding)} ({name}{times}{where.line(finding.evidence[0])})"


def pattern_line(pattern: Pattern, where: Locator) -> str:
    incident = pattern.incident
    lead = incident.findings[0] if incident.findings else None
    title = (
        title_of(lead)
        if lead and incident.outcome != "interrupted"
        else title_of(incident.cause)
        if incident.cause
        else incident.title
    )
    about = [identity(lead)] if lead and lead.id and (incident.cause or incident.outcome == "recovered") else []
    if incident.outcome == "recovered":
        about.append("survived")
    if len(pattern.occurrences) > 1:
        about.append(f"{len(pattern.occurrences):,} times")
    return f"{title} ({', '.join((*about, where.starts(pattern.occurrences)))})"


def gist(incident: Incident) -> str:
    """For an incident that is not shown in full: where, and the most useful thing to know."""
    cause = incident.cause
    if cause is None:
        return ""
    at = ", in ".join(filter(None, (cause.frame and place(cause.frame), cause.origin)))
    return " ".join(filter(None, (at and f"At {at}.", *(cause.remarks or (cause.explanation,)))))


def census(stacks: Sequence[Stack]) -> str:
    """`17 x waits for the queue's lock, 1 x ...`, for workers."""
    counts: Counter[str] = Counter()
    for stack in stacks:
        if stack.role == "worker":
            counts[stack.activity or "elsewhere"] += stack.count
    return ", ".join(f"{count} x {activity}" for activity, count in counts.most_common(3))


def owners(stack: Stack) -> str:
    """Whose stack it is, as far as the log proves."""
    if stack.ranks:
        return ranks_phrase(stack.ranks)
    if not stack.names:
        return ""
    ordered = sorted(stack.names, key=lambda name: (len(name), name))
    names = ", ".join(ordered[:6]) + (f" and {len(stack.names) - 6:,} more" if len(stack.names) > 6 else "")
    return names if stack.names_proven or len(stack.names) == stack.count else f"among {names}"
