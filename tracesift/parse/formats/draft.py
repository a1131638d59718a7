"""What every format shares: a stack while it is being read, and the result of reading."""

from collections.abc import Iterable, Iterator, Sequence

from tracesift.model.log import Line, Writer
from tracesift.model.stacks import Fate, Frame, Integrity, Language, Parsed, Role, Sample, Stack

MAX_MESSAGE_LINES = 40
MAX_MESSAGE_CHARS = 8000
MAX_FRAME_CHARS = 4000  # patterns see no more of a line
UNKNOWN_FILE = "?"
# Where vLLM's and SGLang's workers start. They are ranks, and take no tasks from a pool.
_ENGINE_WORKERS = {"worker_main": "multiproc_executor.py", "run_scheduler_process": "managers/scheduler.py"}


class StackDraft:
    """A stack under construction. `frames` are in print order."""

    def __init__(self, language: Language = "python", fate: Fate = "final", *, innermost_first: bool = False) -> None:
        self.language = language
        self.fate = fate
        self.innermost_first = innermost_first
        self.frames: list[Frame] = []
        self.lines: list[Line] = []
        self.exception: str | None = None
        self.message: list[str] = []
        self.message_line: Line | None = None
        self.role: Role = "main"
        self.integrity: Integrity = "whole"
        self.process: int | None = None
        self.origin: str | None = None
        self.name: str | None = None
        self.pid: int | None = None
        self.rank: int | None = None
        self.sample: Sample | None = None

    @property
    def first_position(self) -> int:
        """What the other stacks of this one's chain or dump take as their `process`."""
        return self.lines[0].position if self.process is None else self.process

    def finish(self) -> Stack:
        writer: Writer = self.lines[0].writer
        writer = writer if self.rank is None else writer._replace(rank=self.rank)
        return Stack(
            frames=tuple(reversed(self.frames) if self.innermost_first else self.frames),
            lines=tuple(self.lines),
            exception=self.exception,
            message="\n".join(self.message[:MAX_MESSAGE_LINES]).strip()[:MAX_MESSAGE_CHARS],
            message_line=self.message_line,
            language=self.language,
            role=self.role,
            fate=self.fate,
            integrity=self.integrity,
            process=self.first_position,
            origin=self.origin,
            names=(self.name,) if self.name else (),
            names_proven=bool(self.name),
            writers=(writer if self.pid is None else writer._replace(pid=self.pid),),
            sample=self.sample,
        )


def result(drafts: Iterable[StackDraft], rest: list[Line], unplaced: Iterable[Line] = ()) -> Parsed:
    """Drafts with neither a frame nor an error are only headers, and make no stack."""
    stacks = [draft.finish() for draft in drafts if draft.frames or draft.message_line]
    return Parsed(stacks, rest, unplaced=tuple(unplaced))


def follows(lines: Sequence[Line], index: int) -> bool:
    """Whether there is a line at `index`, and it came directly after the one before."""
    return 0 < index < len(lines) and not lines[index].after_gap and lines[index].source == lines[index - 1].source


def lines_below(lines: Sequence[Line], index: int, count: int) -> Iterator[tuple[int, str]]:
    """Index and stripped text of the lines that are not blank among the next `count`, up to a gap."""
    for below in range(index + 1, index + 1 + count):
        if not follows(lines, below):
            return
        if text := lines[below].text.strip():
            yield below, text


def text_below(lines: Sequence[Line], index: int) -> str:
    return next((text for _, text in lines_below(lines, index, 4)), "")


def python_role(innermost_first: Iterable[Frame]) -> Role:
    """Tells the role from how the stack was started. A forked child has its parent's frames further out."""
    for frame in innermost_first:
        if frame.file.endswith(_ENGINE_WORKERS.get(frame.function, ())):
            return "main"
        if frame.function in ("_bootstrap", "_bootstrap_inner", "__bootstrap", "__bootstrap_inner"):
            if frame.file.endswith("threading.py"):
                return "thread"
            if frame.file.endswith("process.py"):
                return "worker"
        if frame.function == "run" and frame.file.endswith(("multiprocessing/process.py", "multiprocess/process.py")):
            return "worker"
    return "main"
