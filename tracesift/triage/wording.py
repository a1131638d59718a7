"""The words that the text and the HTML page share."""

from tracesift.text.english import plural
from tracesift.triage.model import Failure, JobOutcome
from tracesift.triage.summary import Cause, Host, Summary


def outcome_words(outcome: JobOutcome) -> str:
    return outcome.replace("-", " ")


def percent(share: float) -> str:
    return "<1%" if share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def headline(summary: Summary) -> str:
    read = len(summary.jobs) - summary.outcomes["unreadable"]
    if not read:
        return "No job could be read"
    if not summary.failures:
        return f"No failed or hung job among {read:,}"
    return f"{summary.failures:,} of {plural(read, 'job')} failed or hung"


def cause_name(cause: Cause | Failure) -> str:
    return cause.id or cause.exception or "other errors"


def caveats(cause: Cause) -> list[str]:
    low = "low confidence" if cause.low_confidence == cause.jobs else f"{cause.low_confidence:,} at low confidence"
    return [text for text, applies in (("only a symptom", cause.symptom), (low, cause.low_confidence)) if applies]


def faults(host: Host) -> str:
    return ", ".join(f"{count:,} x {signature}" for signature, count in host.faults.items())


def without_host(summary: Summary) -> str:
    return f"{plural(summary.without_host, 'job')} had a hardware fault on a host that the log does not name."
