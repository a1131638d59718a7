"""Picks the run that speaks for the whole input, by how the runs are related."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.retry import judge_retry
from tracesift.model.report import Diagnosis, Incident, Relation
from tracesift.signatures import Database
from tracesift.text.english import plural

_GRAVITY = {"failed": 3, "hung": 3, "interrupted": 2, "recovered": 1, "no-failure-found": 0}
# An unknown error is a surer lead than a guess, or than a symptom whose cause is elsewhere.
_SURENESS = {"high": 5, "medium": 4, None: 3, "symptom": 2, "low": 1}


def has_failed(incident: Incident) -> bool:
    return incident.outcome in ("failed", "hung")


def choose_headline(incidents: Sequence[Incident], relation: Relation, database: Database) -> int:
    failed = [index for index, incident in enumerate(incidents) if has_failed(incident)]
    if relation == "trials" and failed:
        return failed[0]
    if relation != "discussion":
        return len(incidents) - 1
    seen = Counter(_failure_of(incidents[index]) for index in failed)

    def rank(index: int) -> tuple[int, bool, int, int, int]:
        incident = incidents[index]
        cause = incident.cause
        signature = database.get(cause.id) if cause and cause.id else None
        times = seen[_failure_of(incident)] + sum(seen[other] for other in (signature.explains if signature else ()))
        gravity, sureness = precedence(incident)
        return gravity, sureness > _SURENESS["symptom"], times, sureness > _SURENESS[None], index

    return max(range(len(incidents)), key=rank)


def _failure_of(incident: Incident) -> str | None:
    return (incident.cause.id or incident.cause.title) if incident.cause else None


def precedence(incident: Incident) -> tuple[int, int]:
    cause = incident.cause
    if cause is None:
        return _GRAVITY[incident.outcome], 0
    sureness = "symptom" if cause.kind == "symptom" and cause.confidence != "low" else cause.confidence
    # A traceback that is cut off names no error at all.
    return _GRAVITY[incident.outcome], _SURENESS[sureness] if cause.id or cause.exception or cause.message else 0


def summarise(incidents: Sequence[Incident], relation: Relation) -> str | None:
    failed = [incident for incident in incidents if has_failed(incident)]
    if len(incidents) < 2 or not failed:
        return None
    if relation == "discussion":
        distinct = len({_failure_of(incident) for incident in failed})
        if distinct == 1:
            return f"{len(failed):,} of {len(incidents):,} show{'s a' if len(failed) == 1 else ' the same'} failure"
        return plural(distinct, "distinct failure")
    return f"{len(failed):,} of {plural(len(incidents), 'trial' if relation == 'trials' else 'attempt')} failed"


def with_repeats_marked(incidents: Sequence[Incident]) -> list[Incident]:
    """The same failure in the same function is a repeat; one printed without a stack could be anywhere."""
    first_of: dict[object, dict[str | None, int]] = {}
    marked = []
    for index, incident in enumerate(incidents):
        lead = incident.findings[0] if incident.findings else None
        places = first_of.setdefault((incident.outcome, lead and (lead.id or lead.title)), {})
        function = lead.frame.function if lead and lead.frame else None
        if function is None:
            first = next(iter(places.values())) if places else places.setdefault(None, index)
        else:
            first = places.setdefault(function, places.pop(None, index))
        healthy = lead is None and incident.outcome == "no-failure-found"
        marked.append(replace(incident, same_as=first if first != index and not healthy else None))
    return marked


def make_diagnosis(incidents: Sequence[Incident], index: int, relation: Relation, database: Database) -> Diagnosis:
    incident = incidents[index]
    cause = incident.cause
    if cause is None:
        interrupted = any(stack.exception == "KeyboardInterrupt" for stack in incident.stacks)
        return Diagnosis(
            incident.outcome, incident.title, exception="KeyboardInterrupt" if interrupted else None, incident=index
        )
    earlier = incidents[:index] if relation == "attempts" else ()
    return Diagnosis(
        incident.outcome,
        incident.title,
        cause.id,
        cause.confidence,
        cause.exception,
        incident.culprit.rank if incident.culprit else None,
        index,
        judge_retry(incident, earlier, database) if has_failed(incident) else None,
        None if cause.frame_of else cause.frame,
        cause.advice,
    )
