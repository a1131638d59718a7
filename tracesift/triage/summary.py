"""Groups the results. The order depends on nothing but the results, so every runner gives the same report."""

import builtins
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, get_args

from tracesift.model.signature import CONFIDENCE_ORDER
from tracesift.triage.model import CountedBy, JobFailure, JobResult, SkippedPath, Status

_RECURRING = 2


class FailureGroup(NamedTuple):
    """The jobs of one fingerprint."""

    example: JobResult  # the one that is diagnosed most surely
    failure: JobFailure  # the example's
    jobs: tuple[JobResult, ...]
    deserves_signature: bool = False

    @property
    def recurs(self) -> bool:
        return len(self.jobs) >= _RECURRING


class CauseTotal(NamedTuple):
    """The groups of one signature or, where none matches, of one exception type."""

    id: str | None
    exception: str | None  # only without an id
    title: str
    symptom: bool
    jobs: tuple[JobResult, ...]  # by group
    share: float  # of the failed and hung jobs
    low_confidence: int  # jobs
    groups: tuple[FailureGroup, ...]


class FaultyHost(NamedTuple):
    name: str
    jobs: tuple[JobResult, ...]
    faults: Mapping[str, int]  # jobs by signature, most first

    @property
    def recurs(self) -> bool:
        return len(self.jobs) >= _RECURRING


class Summary(NamedTuple):
    inputs: tuple[str, ...]
    depth: int | None  # None: the jobs were found from the layout
    jobs: tuple[JobResult, ...]
    totals: Mapping[Status, int]
    counted_by: Mapping[CountedBy, int]  # most first
    causes: tuple[CauseTotal, ...]
    groups: tuple[FailureGroup, ...]
    stops: Mapping[str, int]  # stopped jobs by how, most first
    hosts: tuple[FaultyHost, ...]
    without_host: int  # jobs with a hardware fault whose log names no host for any
    skipped: tuple[SkippedPath, ...]

    @property
    def failures(self) -> int:
        return self.totals["failed"] + self.totals["hung"]

    @property
    def noted(self) -> list[JobResult]:
        return [job for job in self.jobs if job.notes]

    def with_status(self, status: Status) -> list[JobResult]:
        return [job for job in self.jobs if job.status == status]


def summarise(
    results: Iterable[JobResult], inputs: Iterable[str], depth: int | None, skipped: Iterable[SkippedPath]
) -> Summary:
    # Masking can make two names equal.
    jobs = tuple(sorted(results, key=lambda job: (job.name, repr(job))))
    totals = Counter(job.status for job in jobs)
    groups = _groups(jobs)
    return Summary(
        inputs=tuple(inputs),
        depth=depth,
        jobs=jobs,
        totals={status: totals[status] for status in get_args(Status)},
        counted_by=dict(Counter(job.counted_by for job in jobs).most_common()),
        causes=_causes(groups),
        groups=groups,
        stops=dict(Counter(job.stop for job in jobs if job.stop).most_common()),
        hosts=_hosts(jobs),
        without_host=sum(1 for job in jobs if job.hardware and not any(fault.host for fault in job.hardware)),
        skipped=tuple(skipped),
    )


def _groups(jobs: Sequence[JobResult]) -> tuple[FailureGroup, ...]:
    alike: dict[str, list[tuple[JobResult, JobFailure]]] = defaultdict(list)
    places: dict[tuple[str | None, str], set[str | None]] = defaultdict(set)
    for job in jobs:
        if job.failure and not job.stop:
            alike[job.failure.fingerprint].append((job, job.failure))
            places[job.failure.exception, job.failure.message].add(job.failure.place)
    groups = []
    for members in alike.values():
        example, failure = max(members, key=lambda member: CONFIDENCE_ORDER[member[1].confidence])
        deserves = _deserves_signature(failure, len(members), len(places[failure.exception, failure.message]))
        groups.append(FailureGroup(example, failure, tuple(job for job, _ in members), deserves))
    return tuple(sorted(groups, key=lambda group: (-len(group.jobs), group.failure.fingerprint)))


def _deserves_signature(failure: JobFailure, jobs: int, places: int) -> bool:
    """One script's bug does not, however often it was submitted. Such bugs raise Python's own exceptions."""
    if failure.id or jobs < _RECURRING:
        return False
    if failure.exception is None:
        return failure.place is None  # a logged error, and not a traceback that lost its end
    if not hasattr(builtins, failure.exception):
        return True
    return failure.raised_in_library and (places >= _RECURRING or not failure.through_own_code)


def _causes(groups: Sequence[FailureGroup]) -> tuple[CauseTotal, ...]:
    alike: dict[tuple[str | None, str | None], list[FailureGroup]] = defaultdict(list)
    for group in groups:
        alike[group.failure.id, None if group.failure.id else group.failure.exception].append(group)
    total = sum(len(group.jobs) for group in groups)
    causes = []
    for (signature, exception), members in alike.items():
        jobs = tuple(job for group in members for job in group.jobs)
        first = members[0].failure
        title = first.title if signature else "No signature matches"
        low = sum(job.failure.confidence == "low" for job in jobs if job.failure)
        causes.append(CauseTotal(signature, exception, title, first.symptom, jobs, len(jobs) / total, low, (*members,)))
    return tuple(sorted(causes, key=lambda cause: (-len(cause.jobs), not cause.id, cause.id or cause.exception or "")))


def _hosts(jobs: Sequence[JobResult]) -> tuple[FaultyHost, ...]:
    hit: dict[str, list[JobResult]] = defaultdict(list)
    faults: dict[str, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        for host, signature in job.hardware:
            if host:
                faults[host][signature] += 1
                if not hit[host] or hit[host][-1] is not job:
                    hit[host].append(job)
    hosts = (FaultyHost(name, tuple(found), dict(faults[name].most_common())) for name, found in hit.items())
    return tuple(sorted(hosts, key=lambda host: (-len(host.jobs), host.name)))
