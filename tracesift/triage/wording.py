"""The words that the text and the HTML page share."""

from tracesift.report.places import place
from tracesift.text.english import plural
from tracesift.triage.fingerprint import file_name
from tracesift.triage.model import CountedBy, JobFailure, JobResult, Status
from tracesift.triage.summary import CauseTotal, FaultyHost, Summary

_MOST_INPUTS = 3
_UNITS: dict[CountedBy, tuple[str, str]] = {
    "job-id": ("job id", ""),
    "run-folder": ("run folder", ""),
    "attempts": ("set", " of attempts"),
    "ranks": ("set", " of rank files"),
    "folder": ("folder", " of logs"),
    "file": ("separate log", ""),
}


def status_words(status: Status) -> str:
    return "stopped on purpose" if status == "stopped" else status.replace("-", " ")


def percent(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def headline(summary: Summary) -> str:
    if len(summary.jobs) == summary.totals["unreadable"]:
        return "No job could be read"
    if not summary.failures:
        return f"No failed or hung job among {len(summary.jobs):,}"
    return f"{summary.failures:,} of {plural(len(summary.jobs), 'job')} failed or hung"


def inputs(summary: Summary) -> str:
    named, *others = summary.inputs
    return ", ".join(summary.inputs) if len(others) < _MOST_INPUTS else f"{named} and {len(others):,} more"


def counting(summary: Summary) -> str:
    if summary.depth:
        return f"Counted with `--depth {summary.depth}`: each log or folder at that level is a job."
    counts = (plural(count, _UNITS[unit][0]) + _UNITS[unit][1] for unit, count in summary.counted_by.items())
    return f"Counted from the layout: {', '.join(counts)}. `--depth N` counts by level instead."


def cause_name(cause: CauseTotal | JobFailure) -> str:
    return cause.id or cause.exception or "other errors"


def caveats(cause: CauseTotal) -> list[str]:
    unsure = cause.low_confidence
    low = "low confidence" if unsure == len(cause.jobs) else f"{unsure:,} at low confidence"
    return [text for text, applies in (("only a symptom", cause.symptom), (low, unsure)) if applies]


def stops(summary: Summary) -> str:
    return ", ".join(f"{count:,} {how}" for how, count in summary.stops.items())


def culprit(job: JobResult) -> str:
    host = job.host or next((fault.host for fault in job.hardware if fault.host and job.failure), None)
    return " on ".join(filter(None, (None if job.rank is None else f"rank {job.rank}", host)))


def at(job: JobResult, *, short: bool = False) -> str:
    if job.at is None:
        return ""
    frame = job.at._replace(file=file_name(job.at)) if short else job.at
    return place(frame) + (f" (the place of {job.at_of})" if job.at_of else "")


def faults(host: FaultyHost) -> str:
    return ", ".join(f"{count:,} x {signature}" for signature, count in host.faults.items())


def without_host(summary: Summary) -> str:
    return f"{plural(summary.without_host, 'job')} had a hardware fault on a host that the log does not name."
