"""Stack traces, in any language and print format."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tracesift.model.log import Line, Writer

Language = Literal["python", "lua", "native"]
Role = Literal["main", "worker", "thread", "rank", "launcher"]
Integrity = Literal["whole", "inferred", "cut-off"]
Fate = Literal[
    "final",  # the last word of its process or thread
    "handled",  # another error was raised while this one was being handled
    "cause",  # another error was raised from this one
    "relay",  # only carries another stack's error: a loader's re-raise, ProcessRaisedException, an ExceptionGroup
    "ignored",  # "Exception ignored in", atexit callbacks, "--- Logging error ---"
    "snapshot",  # no exception: faulthandler, py-spy, gdb, c10
]

# What Python prints below a traceback that has one of these fates, but for the colon.
CHAIN_SENTENCES: dict[Fate, str] = {
    "handled": "During handling of the above exception, another exception occurred",
    "cause": "The above exception was the direct cause of the following exception",
}
FAILED_COLLECTIVE = "the failed collective"  # the `origin` of the stack that PyTorch's watchdog prints for one
CALLBACK = "a function that TensorFlow called"  # an origin


class Frame(NamedTuple):
    file: str  # as printed
    line: int | None
    function: str
    code: str | None = None  # the source line, stripped
    repeated: int = 0  # "[Previous line repeated N more times]"
    user: bool = False  # the user's own code, not a library's; set when stacks are folded


class Sample(NamedTuple):
    """What a stack dump tells beside the frames. The pid, rank and host are in the stack's writer."""

    tool: Literal["py-spy", "faulthandler", "capture"]
    number: int = 0  # of this look at the process, from 0, within its file
    parent: int | None = None  # pid
    thread: str | None = None  # the thread's id, as printed
    active: bool | None = None  # the thread was on a CPU
    current: bool = False  # faulthandler's "Current thread": the one that got the signal, or crashed
    state: str | None = None  # of the process: "sleeping", "stopped", "disk-sleep", "zombie"
    cpu_seconds: float | None = None  # of the process, since it started
    wakeups: int | None = None  # of the thread, since it started
    kernel_function: str | None = None  # that the thread sleeps in
    taken: float | None = None  # seconds since 1970
    world_size: int | None = None
    local_rank: int | None = None  # as the process's command line gives it
    silent_seconds: float | None = None  # how long the job's log had not grown


@dataclass(frozen=True, slots=True)
class Stack:
    """One printed trace, or `count` equal ones once folded."""

    frames: tuple[Frame, ...]  # outermost first
    lines: tuple[Line, ...]  # the lines that it was read from, in order
    exception: str | None = None  # the type as printed; Lua errors have none
    message: str = ""  # may hold newlines
    message_line: Line | None = None  # where the exception or error message starts
    language: Language = "python"
    role: Role = "main"
    fate: Fate = "final"
    integrity: Integrity = "whole"
    process: int = -1  # position of its process's first line: equal for the links of one chain, relay or dump
    origin: str | None = None  # where a relayed error was raised: "DataLoader worker 3", "replica 1 on device 1"
    names: tuple[str, ...] = ()  # process or thread names: its own if `names_proven`, else those it may have had
    names_proven: bool = False
    writers: tuple[Writer, ...] = ()
    count: int = 1
    messages: int = 1  # how many different ones the folded stacks had; `message` is the first
    finding: str | None = None  # the signature that its error matches
    activity: str | None = None  # what the process was doing, in words: "waits for the queue's lock"
    sample: Sample | None = None  # set for a thread of a py-spy or faulthandler dump, or of a capture

    @property
    def ranks(self) -> tuple[int, ...]:
        return tuple(sorted({writer.rank for writer in self.writers if writer.rank is not None}))

    @property
    def starts_at_top(self) -> bool:
        """Whether it begins at the script's top level, as an uncaught exception's does."""
        return bool(self.frames) and self.frames[0].function in ("<module>", "_run_module_as_main")

    @property
    def lacks_end(self) -> bool:
        """Whether it stops before its innermost frame and its exception."""
        return self.language == "python" and self.fate != "snapshot" and not (self.exception or self.message)

    @property
    def user_frame(self) -> Frame | None:
        return next((frame for frame in reversed(self.frames) if frame.user), None)


class Announcement(NamedTuple):
    """A "Process NAME:" or "Exception in thread NAME:" header."""

    name: str
    role: Role
    line: Line


class Parsed(NamedTuple):
    """What one format made of one writer's lines."""

    stacks: list[Stack]
    rest: list[Line]  # in order: unused lines, unused pieces of torn lines, and the later lines of messages
    announced: tuple[Announcement, ...] = ()
    unplaced: tuple[Line, ...] = ()  # frame lines that fit no stack
