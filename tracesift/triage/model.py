"""What passes between triage's stages. A result is small, because it travels back from another process."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tracesift.model.report import Outcome
from tracesift.model.signature import Advice, Confidence, Fault, Retry
from tracesift.model.stacks import Frame

# The outcome, but with deliberate stops and empty logs set apart.
Status = Literal["failed", "hung", "stopped", "recovered", "no-failure-found", "empty", "unreadable"]
CountedBy = Literal["job-id", "run-folder", "attempts", "ranks", "folder", "file"]


@dataclass(frozen=True, slots=True)
class JobFiles:
    name: str
    paths: tuple[str, ...]  # as the user would type them
    counted_by: CountedBy = "file"
    problem: str | None = None  # why it cannot be read, if that is plain before trying


class SkippedPath(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class WorkerSettings:
    """All that a worker needs, since it may share neither the environment nor the working folder."""

    folder: str  # what relative paths start from
    signatures: tuple[str, ...]  # absolute
    redact: bool
    run: str  # unique, so that a long-lived worker does not reuse the signatures of an earlier run


class CitedLine(NamedTuple):
    source: str
    line: int
    text: str


class HostFault(NamedTuple):
    host: str | None  # None: the log names no host
    id: str


@dataclass(frozen=True, slots=True)
class JobFailure:
    fingerprint: str
    id: str | None
    title: str
    confidence: Confidence | None = None
    exception: str | None = None
    message: str = ""  # masked, as in the fingerprint
    place: str | None = None  # the user's innermost frame, if it is part of the fingerprint
    through_own_code: bool = False  # its stack holds a frame of the user's
    raised_in_library: bool = False
    fault: Fault = "unknown"
    retry: Retry | None = None
    symptom: bool = False  # the real cause is not in the log


@dataclass(frozen=True, slots=True)
class JobResult:
    """Every text in it is one printable line."""

    name: str
    paths: tuple[str, ...]
    counted_by: CountedBy
    status: Status
    outcome: Outcome | Literal["unreadable"]
    title: str  # for an unreadable job, the reason
    failure: JobFailure | None = None  # when the outcome is failed or hung
    stop: str | None = None  # for a stopped job, how: "cancelled"
    evidence: CitedLine | None = None
    at: Frame | None = None
    at_of: str | None = None  # set when that frame is not the culprit's: "a rank that waited"
    rank: int | None = None  # the culprit's
    host: str | None = None
    first_step: Advice | None = None
    hardware: tuple[HostFault, ...] = ()
    notes: tuple[str, ...] = ()
