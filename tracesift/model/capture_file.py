"""The JSON that `tracesift capture --save` writes. Users keep these files, so format 1 only ever gains keys."""

from msgspec import Struct

FORMAT = 1

# Values of `problem` that are no loss of evidence.
NOT_PYTHON = "not Python"
ENDED = "ended"


class SpyFrame(Struct):
    name: str
    filename: str
    line: int = 0


class SpyThread(Struct, omit_defaults=True):
    """A thread, under the names that `py-spy dump --json` uses. Its other keys, such as locals, are dropped."""

    frames: list[SpyFrame]  # innermost first
    pid: int | None = None
    thread_id: int | None = None
    thread_name: str | None = None
    active: bool | None = None
    wakeups: int | None = None  # voluntary context switches; this and the next are ours, and only on Linux
    kernel_function: str | None = None  # that it sleeps in


class CapturedProcess(Struct, omit_defaults=True):
    pid: int
    parent: int | None = None
    rank: int | None = None
    local_rank: int | None = None
    world_size: int | None = None
    local_world_size: int | None = None
    state: str | None = None  # psutil's word: "sleeping", "stopped", "disk-sleep", "zombie"
    cpu_seconds: float | None = None
    threads: list[SpyThread] = []
    problem: str | None = None  # why there are no threads


class CapturedSample(Struct):
    time: float  # seconds since 1970
    processes: list[CapturedProcess]


class CaptureFile(Struct, omit_defaults=True):
    tracesift_capture: int  # the format; it comes first, and marks the file
    host: str
    samples: list[CapturedSample]
    silent_seconds: float | None = None  # how long the job's log had not grown
