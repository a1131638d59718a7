"""What the parsers make of a log: who printed what, and when."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from tracesift.model.log import Line, Writer
from tracesift.model.signature import Confidence, MessageMatch, Signature
from tracesift.model.stacks import Announcement, Frame, Stack

StartSign = Literal[
    "command",  # a prompt with a command, or a notebook's cell
    "author",  # another person's turn
    "interrupt",  # a second Ctrl-C, after the first one's tracebacks
    "header",  # of nohup or a scheduler
    "footer",  # the run ends with this line
    "report",  # LSF's, which is a header if a "report-end" follows
    "report-end",
    "restart",  # a launcher starts its workers
    "stage",  # a banner that names a trial or a stage
    "banner",  # a line that may be one
]

# How GCC's and Clang's runtimes start to tell of an uncaught exception.
NATIVE_THROWS = ("terminate called", "libc++abi")
SIGABRT, SIGKILL = 6, 9  # Linux's numbers, on any system


class Clock(NamedTuple):
    seconds: float
    dated: bool  # False: seconds since midnight
    layout: str  # equal for stamps of one format, which are taken to be in one time zone


class Started(NamedTuple):
    sign: StartSign
    label: str | None = None


class Step(NamedTuple):
    label: str  # "epoch 1, step 6 of 16"; empty when the line has figures but no counter
    counters: tuple[float, ...] = ()
    training: bool = True  # False for a bar that may be a download or a tokenizer
    elapsed: int | None = None  # a progress bar's clock, in seconds
    total: int | None = None
    finite: bool | None = None  # of the loss, if the line has one
    closed: bool = False  # a bar's state that nothing was written over or glued to
    loss: tuple[str, str] | None = None  # its name and its value, as printed
    remaining: int | None = None  # a progress bar's own estimate, in seconds

    @property
    def series(self) -> object:
        """Equal for the steps of one loop."""
        return (
            self.label.partition(" ")[0] if self.training else "",
            len(self.counters),
            self.total,
            self.elapsed is None,
        )


class Result(NamedTuple):
    """Work that is no step: a request served, a score."""

    lags: bool = False  # an average, which a timer logs over the seconds before
    notice: bool = False  # it only says where results are, as a shell script may too


class Saved(NamedTuple):
    path: str
    done: bool  # False: the save only began


class Finished(NamedTuple):
    # "program"; "runner", which knows the program's exit status; "script" for a farewell that may follow a crash too;
    # "scheduler", which knows only the status of that script's last command
    by: str


class Error(NamedTuple):
    """An exception, or a line that states an error or that a signature knows."""

    text: str  # on one line; an exception is written `Type: text`. Empty for a traceback that is cut off
    matches: Sequence[MessageMatch] = ()
    form: Literal[
        "traceback",
        "exception",  # without its traceback
        "fatal",  # a native or fatal message
        "stated",  # an ERROR record, or the like
        "shell",  # a shell's complaint about one command
        "message",  # any other line
    ] = "message"
    exception: str | None = None
    stack: Stack | None = None
    uncaught: bool = False  # it ended its process, as far as its own lines and their neighbours show
    at_start: bool = False  # the program never began to run
    goes_on: bool = False  # it, or the line beside it, says that the program carries on
    retries: bool = False  # and carries on only by trying again
    chore: bool = False  # of a job script's tidying up, which ends a job only under `set -e`
    handled: bool = False  # a library logged it as one task's, and the job ended without raising it
    in_a_request: bool = False  # a server logged it as one request's
    feeds: bool = False  # it ended a thread that prepares batches
    wrapper: Literal["repeats", "points"] | None = None  # it only repeats another error's message, or points to it
    warning: bool = False  # logged as one
    lines: tuple[Line, ...] = ()  # the later lines of its message
    left_open: bool = False  # its first line only leads up to more
    user_code: tuple[Frame, ...] = ()  # a compiler's "from user code"
    trial: str | None = None  # of a sweep, where the line above it names one
    sizes: Mapping[str, float] = {}  # the figures of an out-of-memory message, in bytes


class Snapshot(NamedTuple):
    """A stack that was sampled, not raised."""

    stack: Stack


class Collective(NamedTuple):
    details: Mapping[str, str]  # named in signatures/job/collectives.markers.toml
    group_rank: int | None = None  # as the message states it


class Exited(NamedTuple):
    """A launcher's or a shell's word that a process ended badly. The observation is of that process."""

    signal: int | None = None
    code: int | None = None
    launcher: str | None = None
    blamed: bool = False  # the launcher names this one as the cause
    aborted: bool = False  # it ended the job on purpose, with a status of its own choice
    cleanup: bool = False  # the launcher ended it, because another had failed
    perhaps_cleanup: bool = False  # a SIGKILL, which the launcher reports alike whether or not it sent it
    ends_job: bool = False  # the last entry of a launcher's closing report
    verdict: str | None = None  # a workflow failed as a whole: "closing", "early" or "flushes"; see docs/diagnosis.md
    replays: bool = False  # the launcher prints the process's last lines again below
    restarts: bool = False  # the launcher may start the workers again
    signature: Signature | None = None
    confidence: Confidence | None = None
    told: tuple[Line, ...] = ()  # where a launcher's summary puts it in words
    bare: bool = True  # it says only that something failed


class Gone(NamedTuple):
    """A helper cleans up after a process that has ended, well or badly."""


class Interrupted(NamedTuple):
    """A Ctrl-C, with the traceback that it made a process print."""

    stack: Stack | None = None
    by_debugger: bool = False  # somebody quit it


class Stalled(NamedTuple):
    """A watchdog's timer ran out."""

    seconds: float


class Layout(NamedTuple):
    """What a line tells of the job's size. The observation's writer may name a member of the job."""

    ranks: int = 0
    nodes: int = 0
    peers: bool = False  # several processes may be writing without labels


class Remark(NamedTuple):
    """A person's words."""

    error: Error | None = None  # that they describe or quote
    quoted: bool = False
    says_hang: bool = False
    says_stopped: bool = False


class Output(NamedTuple):
    """Any other line."""

    tolerant: bool = False  # it says that the job can do without what failed
    sets_up: bool = False  # a program prints this as it starts, and none as it exits
    aside: bool = False  # of a scheduler's report, a tool's listing or a shell's trace
    typed: bool = False  # a command at a shell's prompt, whose output is not the job's


What = (
    Started | Step | Result | Saved | Finished | Error | Snapshot | Collective | Exited | Interrupted | Stalled | Layout
) | (Gone | Remark | Output | Announcement)

LAUNCHER = Writer("launcher")


class Observation:
    """`line` says it, as a traceback's last does; `first` and `last` are the positions that it spans."""

    __slots__ = ("clock", "first", "last", "line", "what", "writer")

    def __init__(self, what: What, line: Line, writer: Writer, first: int, last: int, clock: Clock | None) -> None:
        self.what = what
        self.line = line
        self.writer = writer
        self.first = first
        self.last = last
        self.clock = clock

    @property
    def stack(self) -> Stack | None:
        return self.what.stack if isinstance(self.what, Error | Snapshot | Interrupted) else None


class Transcript(NamedTuple):
    """One source, parsed."""

    attempt: int | None  # a launcher's restart count, from the path
    lines: Sequence[Line]
    observations: list[Observation]  # in print order
    unplaced: list[Line]  # frame lines that fit no stack
    is_log: bool = True  # False for prose
