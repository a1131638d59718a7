"""The sentences that the formats share. Text from a log stands between backticks in them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tracesift.model.report import Culprit, Finding, Incident, Outcome, Progress, Report, Wait
from tracesift.model.stacks import Frame, Stack
from tracesift.report.entries import Entry, RunRow
from tracesift.report.places import Locator, key_line, place, quoted, short_path
from tracesift.text.english import duration, number_ranges, plural, ranks_phrase

VERDICTS: dict[Outcome, str] = {
    "failed": "FAILED",
    "hung": "HUNG",
    "interrupted": "INTERRUPTED",
    "recovered": "RECOVERED",
    "no-failure-found": "NO FAILURE FOUND",
}
INTEGRITY = {"whole": "read whole", "inferred": "inferred", "cut-off": "cut off"}
FATES = {
    "handled": "another error was raised while handling it",
    "cause": "the direct cause of another error",
    "relay": "relays another stack's error",
    "ignored": "ignored by Python",
    "snapshot": "a snapshot",
}
_DESCRIBED = "This rests on a description in words, not on program output."
_NO_LOG = (
    "This says nothing about the job. Give its own output: the log files, their folder, or the last few hundred lines."
    " If it is hung right now, run `tracesift capture PID`."
)
_NOT_IN_THIS_LOG = (
    "If the job did die, and its last lines do not say why, the cause is not in this log: fetch its standard error, and"
    " what the scheduler or the system recorded of its end. If it is hung right now, run `tracesift capture PID`."
)
_RETRY = {
    "yes": "a plain retry is likely to work",
    "maybe": "a plain retry may work",
    "no": "a plain retry will not help",
}
_MOST_WAITS = 12


def verdict(report: Report, entry: Entry) -> str:
    """The report's first words, by which the reader of inputs also knows a saved report."""
    outcome = entry.incident.outcome
    return "NO LOG" if outcome == "no-failure-found" and not report.has_log else VERDICTS[outcome]


def ending(incident: Incident) -> str:
    """The outcome, for a list of runs."""
    if incident.outcome == "no-failure-found":
        return "finished" if incident.finished else "no failure"
    return incident.outcome


def title_of(finding: Finding) -> str:
    return finding.title if finding.id else quoted(finding.title)


def title(incident: Incident) -> str:
    """An error without a signature is titled by its own message, whose backticks are not markup."""
    own = next((finding for finding in incident.findings if finding.title == incident.title), None)
    return title_of(own) if own else incident.title


def identity(finding: Finding) -> str:
    return f"`{finding.id}`, {finding.confidence} confidence" if finding.id else "no signature matches"


def facts(entry: Entry, where: Locator) -> Iterator[tuple[str, str]]:
    """To whom, where, and how far the job had come, each with a short label."""
    incident, cause = entry.incident, entry.incident.cause
    if incident.culprit:
        yield "who", _who(incident.culprit)
    at = [quoted(name) for name in (place(entry.frame) if entry.frame else None, cause and cause.package) if name]
    whose = f" ({whose_place(cause)})" if entry.frame and cause and cause.frame_of else ""
    # The frame may be the caller's, in the process that a worker's error was relayed to.
    origin = f"raised in {quoted(cause.origin)}" if cause and cause.origin else ""
    if at or origin:
        yield "at", "; ".join(filter(None, (", in ".join(at) + whose, origin)))
    if entry.frame and entry.frame.code:
        yield "", quoted(entry.frame.code)
    if last := _last_progress(incident.progress, where):
        yield "last", last
    if incident.progress.stall_seconds:
        yield "stall", f"no progress for {duration(incident.progress.stall_seconds)}"


def whose_place(finding: Finding) -> str:
    return f"the place of {finding.frame_of}"


def _who(culprit: Culprit) -> str:
    process = [f"pid {culprit.pid}"] if culprit.pid else []
    host = f" on {quoted(culprit.host)}" if culprit.host else ""
    if culprit.rank is not None:
        return ", ".join((f"rank {culprit.rank}{host}", *process)) + f": {culprit.reason}"
    return f"{process[0]}{host}: {culprit.reason}" if process else f"no rank is blamed: {culprit.reason}"


def _last_progress(progress: Progress, where: Locator) -> str:
    parts = []
    if progress.last_step:
        parts.append(progress.last_step + (f" ({where.line(progress.step_line)})" if progress.step_line else ""))
    if progress.checkpoint or progress.checkpoint_caveat:
        name = f" {quoted(short_path(progress.checkpoint))}" if progress.checkpoint else ""
        line = f" ({where.line(progress.checkpoint_line)})" if progress.checkpoint_line else ""
        caveat = progress.checkpoint_caveat
        parts.append(f"checkpoint{name}{line}: {caveat}" if caveat else f"saved{name}{line}")
    return "; ".join(parts)


def chain(waits: Sequence[Wait]) -> list[Wait]:
    """A long chain loses its middle, since its end holds the job."""
    excess = len(waits) - _MOST_WAITS
    if excess < 2:
        return list(waits)
    half = _MOST_WAITS // 2
    return [*waits[:half], Wait(f"{excess:,} more", "wait in turn"), *waits[-half:]]


def is_at_fault(wait: Wait, incident: Incident) -> bool:
    """A chain may end at idle workers, or at a victim when the log lacks the culprit."""
    culprit, cause = incident.culprit, incident.cause
    if culprit and (culprit.rank in wait.ranks or (culprit.pid and culprit.pid == wait.pid)):
        return True
    return bool(cause and wait.frame and wait.frame == cause.frame and not cause.frame_of)


def unnamed_frame(wait: Wait) -> Frame | None:
    """The link's frame, unless its words name that line already."""
    return wait.frame if wait.frame and f":{wait.frame.line}" not in wait.detail else None


def lede(report: Report, entry: Entry) -> str:
    """What the failure is, or what it means that none was found."""
    incident = entry.incident
    if incident.cause:
        return incident.cause.explanation
    if incident.outcome != "no-failure-found" or not entry.leads:
        return ""
    if incident.finished or entry.steps or incident.remarks:
        return ""
    return _NOT_IN_THIS_LOG if report.has_log else _NO_LOG


def remarks(incident: Incident) -> list[str]:
    """What is particular to this log."""
    cause = incident.cause
    own = (_DESCRIBED if cause.described else None, *cause.remarks) if cause else ()
    dissent = incident.culprit.dissent if incident.culprit else None
    return list(dict.fromkeys(filter(None, (*own, *incident.remarks, dissent))))


def outlook(finding: Finding) -> str:
    fault = f"the fault is usually in the {finding.fault}" if finding.fault != "unknown" else None
    return "; ".join(filter(None, (_RETRY.get(finding.retry or ""), fault)))


def side_findings(incident: Incident) -> Iterator[tuple[str, list[Finding]]]:
    headings = {
        "symptom": "It led to" if incident.cause else "As the run was stopped",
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
    about = [f"`{finding.id}`"] if finding.id else []
    if finding.evidence:
        about.append((f"{finding.count:,} times from " if is_flood(finding) else "") + where.line(finding.evidence[0]))
    return who + title_of(finding) + (f" ({', '.join(about)})" if about else "")


def runs_heading(report: Report) -> str:
    count = f"{len(report.incidents):,} runs in this {'discussion' if report.relation == 'discussion' else 'input'}"
    return f"{count}: {report.summary}" if report.summary else count


def run_numbers(row: RunRow) -> str:
    return number_ranges((entry.number for entry in row.entries), most=2)


def run_title(entry: Entry) -> str:
    return _run_label(entry) + title(entry.incident)


def _run_label(entry: Entry) -> str:
    return f"{quoted(entry.incident.label, 40)}: " if entry.incident.label else ""


def run_line(row: RunRow, where: Locator) -> tuple[str, str]:
    """How a run ended, and where to look; apart, so that a narrow screen can cut the first alone."""
    entry, incident = row.entries[0], row.entries[0].incident
    line = key_line(incident)
    if len(row.entries) > 1:
        about = [plural(len(row.entries), "run"), *([f"from {where.line(line)}"] if line else [])]
    else:
        about = ["shown above"] * entry.leads + ([where.line(line)] if line else [])
    if incident.cause and incident.cause.id and not entry.leads and not row.like:
        about.insert(0, f"`{incident.cause.id}`")
    what = (
        f"Like run {row.like.number:,}" if row.like and row.like.incident.title == incident.title else title(incident)
    )
    return (_run_label(entry) if len(row.entries) == 1 else "") + what, ", ".join(about)


def fix_line(row: RunRow, finding: Finding, text: str) -> str:
    """A fix stands under its run's title, so only one for another failure of that run needs a name."""
    return text if finding is row.entries[0].incident.cause else f"Also: {title_of(finding)}. {text}"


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
