"""What the wait analysis is given, and what it answers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tracesift.model.dumps import Dump
from tracesift.model.log import Line
from tracesift.model.report import Culprit, Wait
from tracesift.model.signature import Confidence
from tracesift.model.stacks import Announcement, Frame, Stack

TIMEOUT = "collective-timeout"
MISMATCH = "collective-mismatch"


class CollectiveLine(NamedTuple):
    """A message about a collective, from the watchdog, Gloo or a consistency check."""

    line: Line
    rank: int | None  # global, of the process that printed it
    details: Mapping[str, str]  # named in signatures/job/collectives.markers.toml
    group_rank: int | None = None  # as the message states it


class Complaint(NamedTuple):
    """An error that says a rank was held up by another: a timeout, a mismatch or a lost peer."""

    id: str  # its signature's
    line: Line
    rank: int | None = None
    stack: Stack | None = None


class WaitEvidence(NamedTuple):
    """One run."""

    stacks: Sequence[Stack] = ()  # all of them, unfolded and in print order, with user frames, roles and ranks settled
    dumps: Sequence[Dump] = ()
    collectives: Sequence[CollectiveLine] = ()
    complaints: Sequence[Complaint] = ()  # only those that the run did not survive
    announced: Sequence[Announcement] = ()
    world_size: int | None = None
    size_is_stated: bool = False  # or else the log only names every rank up to some number
    heard: frozenset[int] = frozenset()  # ranks whose output would be in this log: they print in it, or its launcher's
    aborted: frozenset[int] = frozenset()  # ranks that ended by SIGABRT, which is how the watchdog ends one that waits
    interrupted: bool = False  # a Ctrl-C, or a person says that they stopped it
    said_to_hang: bool = False  # a person says so
    stall_seconds: float | None = None  # progress had stopped for this long
    stall_line: Line | None = None
    advancing: bool = False  # its bar was still moving when it was interrupted
    last_progress: Line | None = None  # the last that shows work done; a dump above it is of a job that went on
    crashed: bool = False  # a fatal signal or "Fatal Python error" that is no clean-up: its dumps show no waiting
    unplaced: int = 0  # lines of frames that fit no stack

    @property
    def worker_names(self) -> set[str]:
        return {header.name for header in self.announced if header.role == "worker"}

    @property
    def timed_out(self) -> bool:
        return any(complaint.id == TIMEOUT for complaint in self.complaints)

    def moved_after(self, line: Line) -> bool:
        """Whether work is logged below this line, in its own source."""
        last = self.last_progress
        return last is not None and last.source == line.source and last.position > line.position


class WaitFinding(NamedTuple):
    id: str
    confidence: Confidence
    evidence: tuple[Line, ...]  # a flight recorder has no lines: those written for it have negative positions
    title: str | None = None  # in place of the signature's
    stack: Stack | None = None  # that `frame` is from
    frame: Frame | None = None
    frame_of: str | None = None  # set when the frame is not the culprit's
    user_frames: tuple[Frame, ...] = ()
    culprit: Culprit | None = None
    waits: tuple[Wait, ...] = ()
    remarks: tuple[str, ...] = ()
    details: Mapping[str, str] = {}  # the signature's advice depends on them
    waiting: tuple[int, ...] = ()  # ranks
    waiters: int = 1  # how many processes wait
    hung: bool = True  # False for a mismatch that raised an error at once
    stall_seconds: float | None = None


class WaitAnalysis(NamedTuple):
    finding: WaitFinding | None = None
    title: str | None = None  # for a run without any finding: "The job is moving"
    remarks: tuple[str, ...] = ()  # likewise
    activities: Mapping[int, str] = {}  # by `id(stack)`: what its process was doing, in words
    repeated: frozenset[int] = frozenset()  # by `id(stack)`: earlier samples of a thread that has not moved
    sampled: bool = False  # it has a dump, so the run is worth an incident even if nothing is wrong
