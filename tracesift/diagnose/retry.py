"""Whether to run this job again unchanged."""

from collections.abc import Sequence

from tracesift.model.report import Finding, Incident
from tracesift.model.signature import Retry
from tracesift.signatures import Database


def judge_retry(incident: Incident, earlier: Sequence[Incident], database: Database) -> Retry | None:
    """`earlier` are the attempts before this one."""
    cause = incident.cause
    if cause is None:
        return None
    verdict = cause.retry or _of_an_unknown_error(cause, database)
    # A job that is preempted twice is only unlucky.
    if earlier and cause.kind != "symptom" and _is_repeat(incident, earlier[-1]):
        return "no"
    return verdict


def _of_an_unknown_error(cause: Finding, database: Database) -> Retry:
    name = (cause.exception or "").rpartition(".")[2]
    if name in database.names("script-error"):
        return "no"
    raised_by_the_script = cause.frame is not None and (cause.frame.code or "").startswith(("raise ", "assert "))
    outside = any(word in f"{name} {cause.message[:200]}".lower() for word in database.names("outside-trouble"))
    return "no" if raised_by_the_script and not outside else "maybe"


def _is_repeat(incident: Incident, earlier: Incident) -> bool:
    """The same failure at the same step, or before any step both times."""
    one, other = incident.cause, earlier.cause
    if (
        one is None
        or other is None
        or (one.id or one.exception, one.frame) != (other.id or other.exception, other.frame)
    ):
        return False
    step = incident.progress.last_step
    return step == earlier.progress.last_step and (step is not None or one.frame is not None)
