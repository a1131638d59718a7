"""Evidence that is not lines of text: flight-recorder dumps, and samples of live processes."""

from typing import Literal, NamedTuple

from tracesift.model.log import Writer
from tracesift.model.stacks import Frame, Sample

CallState = Literal["finished", "pending", "timed-out"]


class Call(NamedTuple):
    """One collective, send or receive that a rank issued."""

    group: str  # the process group's name, which is the same on all its members
    number: int  # counts the group's collectives; sends and receives are counted apart
    operation: str  # "all_reduce", "send"
    state: CallState
    order: int = 0  # among all of this rank's calls
    sizes: tuple[tuple[int, ...], ...] = ()  # of the inputs
    dtypes: tuple[str, ...] = ()
    point_to_point: bool = False
    peer: int | None = None  # of a send or a receive, as a rank within the group
    frames: tuple[Frame, ...] = ()  # outermost first
    issued: float | None = None  # seconds since 1970
    timeout: float | None = None  # seconds


class Group(NamedTuple):
    """A process group, as one rank knows it."""

    name: str
    description: str = ""  # "default_pg", "mesh_tp"
    members: tuple[int, ...] = ()  # global ranks; empty when the dump does not say
    last: int | None = None  # the number of the last collective that this rank issued in it
    calls: tuple[Call, ...] = ()  # oldest first: the last few that finished, the first few that did not, and the newest


class Recording(NamedTuple):
    """What the diagnosis needs of one rank's flight recorder."""

    groups: tuple[Group, ...] = ()
    backend: str | None = None  # "nccl", "gloo"
    readable: bool = True  # False for a damaged file, which shows only that its rank lived to write it


class SampledThread(NamedTuple):
    name: str | None
    id: str | None
    active: bool | None
    frames: tuple[Frame, ...]  # outermost first
    wakeups: int | None = None
    kernel_function: str | None = None


class SampledProcess(NamedTuple):
    """One look at one process."""

    writer: Writer  # its rank, host and pid
    sample: Sample  # its parent, state and CPU time
    threads: tuple[SampledThread, ...]  # none if it could not be read
    local_world_size: int | None = None


class Dump(NamedTuple):
    """One file: a rank's flight recorder, `py-spy dump --json`, or what `tracesift capture` saved."""

    source: str
    size: int
    writer: Writer  # as far as the file's name tells
    recording: Recording | None = None
    processes: tuple[SampledProcess, ...] = ()
    notes: tuple[str, ...] = ()  # each finishes a sentence that starts with the file's name
