"""A traceback while it is being put together, and what the reader and the untangler hand on."""

from typing import Literal, NamedTuple

from tracesift.model.log import Line, Writer
from tracesift.model.stacks import Fate, Frame, Role
from tracesift.tracebacks.tokens import Token

Opening = Literal[
    "header",  # "Traceback (most recent call last):"
    "quoted",  # part of another exception's message
    "snapshot",  # a stack printed without an exception
    "script",  # a TorchScript snapshot, with many lines of source to a frame
    "missing",
]


SILENCE = 200  # foreign lines after which no interrupted writer is expected to go on
_WORKER_LOOPS = ("_worker_loop", "worker_loop", "_process_worker")


class Trace:
    """`first`, `body` and `last` index the input: its first line, its first frame and its last line."""

    def __init__(self, first: int, opening: Opening, lead: str = "") -> None:
        self.first = self.body = self.last = first
        self.opening = opening
        self.lead = lead  # what stood before the header on its line
        self.frames: list[Frame] = []
        self.lines: list[Line] = []
        self.exception: str | None = None
        self.message = ""
        self.message_line: Line | None = None
        self.elided = False  # frames are missing from the middle
        self.inferred = False
        self.doubtful = False  # its lines may be those of several writers
        self.fate: Fate = "snapshot" if opening in ("snapshot", "script") else "final"
        self.previous: Trace | None = None  # the link before it in a chain
        self.next: Trace | None = None
        self.carrier: Trace | None = None  # the trace that relays or quotes it
        self.origin: str | None = None
        self.writer: Writer | None = None
        self.role: Role = "main"
        self.names: tuple[str, ...] = ()
        self.names_proven = False

    def close(self, index: int, line: Line, exception: str, message: str) -> None:
        self.last = index
        self.exception, self.message, self.message_line = exception, message, line
        self.lines.append(line)


class Mark(NamedTuple):
    """A line between tracebacks that says how they belong together: a chain's link or an announcement."""

    at: int
    token: Token


class Draft(NamedTuple):
    traces: list[Trace]
    marks: list[Mark]
    rest: list[tuple[int, Line]]  # each with its index in the input
    unplaced: list[Line]


def starts_process(frame: Frame) -> bool:
    """Whether nothing in Python calls this frame, so that a traceback that starts here was not caught."""
    return frame.function in ("<module>", "_bootstrap", "_bootstrap_inner", "__bootstrap_inner", "_run_module_as_main")


def role_of(frames: list[Frame]) -> Role:
    for frame in frames[:6]:
        function = frame.function
        if function in ("_bootstrap", "spawn_main") and not frame.file.endswith("threading.py"):
            return "worker"
        if function in _WORKER_LOOPS or (function == "worker" and frame.file.endswith("pool.py")):
            return "worker"  # whose first frames were not pasted
        if function.endswith(("_bootstrap_inner", "_bootstrap")) or (function == "_feed" and "queues" in frame.file):
            return "thread"
    return "main"
