"""The result of an analysis. Every report format shows these values and decides nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tracesift.model.log import Line, Source
from tracesift.model.signature import Advice, Confidence, Fault, Kind, Retry
from tracesift.model.stacks import Frame, Stack

Outcome = Literal["failed", "hung", "interrupted", "recovered", "no-failure-found"]
Standing = Literal[
    "cause",  # the incident's root cause
    "independent",  # another failure, which the cause does not explain
    "symptom",  # a result of the cause
    "survived",  # the run went on after it
]
RankState = Literal[
    "culprit",
    "failed",
    "victim",
    "silent",  # it printed, but nothing about the failure
    "unseen",  # the input holds no output of its own
]
Relation = Literal[
    "attempts",  # at one thing: the last one leads
    "trials",  # or stages of one job: the first that failed leads
    "discussion",  # several people's logs: the commonest failure leads
]


@dataclass(frozen=True, slots=True)
class Finding:
    """One failure, folded over all the processes that printed it."""

    id: str | None  # None: an error that matches no signature
    title: str
    confidence: Confidence | None
    evidence: tuple[Line, ...]
    standing: Standing = "cause"
    kind: Kind = "cause"  # its signature's; a "symptom" leads only when the log lacks the real cause
    explanation: str = ""
    remarks: tuple[str, ...] = ()  # sentences about this log: the memory sum, who holds the lock
    advice: tuple[Advice, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)
    exception: str | None = None
    message: str = ""
    frame: Frame | None = None  # the user's innermost; without one, a library's
    frame_of: str | None = None  # set when the frame is not the culprit's: "a rank that waited"
    package: str | None = None  # the library that the frame is in, with its version if shown: "peft 0.11.1"
    user_frames: tuple[Frame, ...] = ()  # all of the user's frames in the failing stack, outermost first
    origin: str | None = None  # where a relayed error was raised
    ranks: tuple[int, ...] = ()
    hosts: tuple[str, ...] = ()
    count: int = 1
    described: bool = False  # rests on a person's words, not on program output
    fault: Fault = "unknown"
    retry: Retry | None = None
    sources: tuple[str, ...] = ()


class Culprit(NamedTuple):
    rank: int | None
    reason: str  # why this rank, or why none is blamed
    host: str | None = None
    pid: int | None = None
    dissent: str | None = None  # set when a launcher blamed another rank: whom, and why that misleads


class Progress(NamedTuple):
    last_step: str | None = None  # "epoch 1, step 6 of 16"
    step_line: Line | None = None
    checkpoint: str | None = None
    checkpoint_line: Line | None = None
    stall_seconds: float | None = None
    checkpoint_caveat: str | None = None  # "saved after the loss became NaN", "the save did not finish"


class Moment(NamedTuple):
    """One row of a run's timeline."""

    kind: Literal["step", "error", "followed", "end"]
    clock: str  # "03-09 07:11:02"
    text: str  # "rank 3 runs out of memory", "ranks 0-2 time out, 10 min later"
    line: Line


class Wait(NamedTuple):
    """One link of a wait chain. Each waits for the next, and the last one holds the job."""

    who: str  # "ranks 0, 2-63", "pid 22514"
    does: str  # "wait in all_reduce"
    detail: str = ""  # "for rank 1", "in read_shard; unmoved in two samples"
    ranks: tuple[int, ...] = ()
    host: str | None = None
    pid: int | None = None
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class Incident:
    """One run: how it ended, and everything that its processes printed about that."""

    outcome: Outcome
    title: str  # one line that stands alone
    findings: tuple[Finding, ...]  # the cause first, if there is one
    stacks: tuple[Stack, ...]  # folded: the main process, then the odd one out, then the crowd
    lines: tuple[Line, ...]  # all that was kept of this run, in order
    culprit: Culprit | None = None  # None for a job without ranks
    ranks: Mapping[int, RankState] = field(default_factory=dict)
    progress: Progress = Progress()  # noqa: RUF009 - immutable
    remarks: tuple[str, ...] = ()
    announced: tuple[str, ...] = ()  # worker names from "Process NAME:" headers
    unplaced: tuple[Line, ...] = ()
    untangled: bool = False  # several processes' traces were interleaved together
    same_as: int | None = None  # index of the incident that this one repeats
    label: str | None = None  # the log's own name for the run: "trial 3", "job 8812"
    finished: bool = False  # the run says that it reached its end
    interrupt: Line | None = None  # where it was stopped by hand, if that is its outcome
    timeline: tuple[Moment, ...] = ()  # only where the log has clocks
    waits: tuple[Wait, ...] = ()
    context: Mapping[str, str] = field(default_factory=dict)  # framework, accelerator, launcher and so on

    @property
    def cause(self) -> Finding | None:
        return self.findings[0] if self.findings and self.findings[0].standing == "cause" else None


class Diagnosis(NamedTuple):
    """The headline, for the whole input."""

    outcome: Outcome
    title: str
    id: str | None = None
    confidence: Confidence | None = None
    exception: str | None = None
    rank: int | None = None
    incident: int | None = None  # index of the incident that it comes from
    retry: Retry | None = None  # judged on this job; None without a failure
    at: Frame | None = None
    next_steps: tuple[Advice, ...] = ()


@dataclass(frozen=True, slots=True)
class Report:
    diagnosis: Diagnosis
    incidents: tuple[Incident, ...]  # in input order
    sources: tuple[Source, ...]
    notes: tuple[str, ...] = ()  # whatever was skipped, clipped or left out
    progress: Progress = Progress()  # noqa: RUF009 - immutable; of the headline's run, or else of the last one
    relation: Relation | None = None  # between the incidents, if there are several
    summary: str | None = None  # of several incidents: "1 of 3 trials failed"
    has_log: bool = True  # False for prose, an empty file or an archive with no log: there was nothing to judge
    finished: bool = False  # the headline's run, or else the last one, says that it reached its end
