"""One record for each process whose stack shows where it stood, however often it was sampled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from tracesift.diagnose.waits.evidence import TIMEOUT, WaitEvidence
from tracesift.diagnose.waits.threads import (
    AT_WORK,
    IN_COLLECTIVE,
    WAITS_FOR_WORKERS,
    may_feed,
    python_frames,
    shape_as,
    working_thread,
)
from tracesift.model.dumps import SampledProcess
from tracesift.model.log import Line, Writer
from tracesift.model.stacks import Frame, Role, Sample, Stack
from tracesift.signatures.shapes import ShapeMatcher

_BUSY_SHARE = 0.1  # of one CPU; a library's polling threads stay well below it
_LOADER_POLL = 5  # seconds; a DataLoader and its workers wake this often while they wait
_LONG_LOOK = 30  # seconds
_LOCK_FILE, _PROMPT = "lock-file", "prompt"
_FROZEN = ("stopped", "tracing-stop")


@dataclass(frozen=True, eq=False, slots=True)
class Seen:
    """A process, by the newest stack of its working thread."""

    writer: Writer
    line: Line  # its stack's first
    stack: Stack | None = None  # None if it could not be read
    frames: tuple[Frame, ...] = ()  # its own, in Python
    role: Role = "main"
    shape: str | None = None
    rank_shape: str | None = None  # its shape if it is a rank, as a child of `mp.spawn` is
    says: str = ""
    rank_says: str = ""
    sample: Sample | None = None
    samples: int = 1  # in a row at this place
    seconds: float | None = None  # between the first and the last of them
    moved: bool = False
    computing: bool = False  # on a CPU, which a wait for the GPU is too
    woke: bool = False  # between samples, so it polls, or has come round to the same line
    blocked_on_ranks: bool = False  # its own error says so
    wait: str = ""  # its shape's, or else its main thread's
    operation: str | None = None  # the collective that it is in
    spins: bool = False  # computing, and never seen to block
    main_frames: tuple[Frame, ...] = ()  # the user's, in its main thread, if it was sampled
    spawned: bool = False  # its main thread shows that it was not forked, so it inherited no lock
    other_threads: tuple[Frame, ...] = ()  # the user's innermost frame in each but the main and the working one
    may_be_fed: bool = False  # another of its threads serves requests, or is at work in the user's code

    @property
    def unmoved(self) -> bool:
        return self.samples > 1

    @property
    def frozen(self) -> bool:
        return self.sample is not None and self.sample.state in _FROZEN

    @property
    def briefly_seen(self) -> bool:
        """A read, a sleep, a computation or another job's lock may just outlast the time between its samples."""
        passes = (self.shape in AT_WORK and self.wait != _PROMPT) or self.wait == _LOCK_FILE
        return self.seconds is not None and self.seconds < _LONG_LOOK and passes

    @property
    def awaits_a_thread(self) -> bool:
        return self.may_be_fed and self.rank_shape in WAITS_FOR_WORKERS

    @property
    def receiving(self) -> bool:
        """A read of a socket wakes only for data."""
        return self.woke and bool(self.frames) and self.frames[-1].file.endswith(("socket.py", "ssl.py"))

    @property
    def captured(self) -> bool:
        """Then all of its children are known."""
        return self.sample is not None and self.sample.tool == "capture"

    @property
    def polling(self) -> bool:
        """It wakes from short sleeps at one line and uses no CPU, as SQLite does for a lock."""
        return self.unmoved and self.woke and not (self.computing or self.was_released)

    @property
    def was_released(self) -> bool:
        """Of a waiting rank. NCCL's waits spin or take short sleeps; Gloo's wake only when the collective ends."""
        polls = self.spins or "sleep" in ((self.sample and self.sample.kernel_function) or "")
        return self.woke and not polls

    def is_held(self, stalled: bool) -> bool:
        """Whether it is surely stuck."""
        still = self.unmoved and not (self.briefly_seen or self.awaits_a_thread)
        return self.frozen or (not self.computing and (stalled or still))

    @property
    def parent(self) -> int | None:
        return self.sample.parent if self.sample else None

    @property
    def sampled(self) -> bool:
        return self.stack is None or self.stack.fate == "snapshot"

    @property
    def user_frames(self) -> tuple[Frame, ...]:
        return tuple(frame for frame in self.frames if frame.user)

    @property
    def place(self) -> tuple[object, ...]:
        return _place(self.rank_shape, self.frames)


def seen_processes(evidence: WaitEvidence, shapes: ShapeMatcher) -> list[Seen]:
    """A timeout's traceback says most about a rank, then a dump, then the traceback of a Ctrl-C."""
    looks: dict[object, list[tuple[Stack, Role]]] = defaultdict(list)
    newest = {}
    for threads in _dumped_threads(evidence):
        main = _main_thread(threads)
        key = _identity(main)
        newest[key] = threads
        role = "main" if main.role == "thread" else main.role
        looks[key].append((working_thread(threads, shapes), role))
    sampled = [_with_threads(_sampled(stacks, shapes), newest[key], shapes) for key, stacks in looks.items()]
    sampled = _with_first_ranks(sampled)
    sampled += _unread(evidence, {(one.writer.host, one.writer.pid) for one in sampled})
    timed_out, interrupted = _raised(evidence, shapes)
    # Without a rank, a Ctrl-C's traceback is taken for that of the process which was dumped at the same lines.
    dumped = {_lines_of(one) for one in sampled if one.writer.rank is None and one.role != "worker"}
    interrupted = [one for one in interrupted if one.writer.rank is not None or _lines_of(one) not in dumped]
    kept: list[Seen] = []
    for source in (timed_out, sampled, interrupted):
        known = {one.writer.rank for one in kept if one.role != "worker"} - {None}
        everyone = (copy for one in source for copy in _with_copies(one))
        kept += [one for one in everyone if one.role == "worker" or one.writer.rank not in known]
    return kept


def _with_first_ranks(processes: Sequence[Seen]) -> list[Seen]:
    """Lightning's first rank starts the others from its own program, and gives only them a rank's variables."""
    children: dict[object, list[Seen]] = defaultdict(list)
    for one in processes:
        if one.captured and one.writer.local_rank is not None:
            children[one.writer.host, one.parent].append(one)

    def named(parent: Seen) -> Seen:
        own = children.get((parent.writer.host, parent.writer.pid), ()) if parent.writer.rank is None else ()
        first = min(own, key=lambda one: one.writer.local_rank or 0, default=None)
        if first is None or first.writer.local_rank != 1 or not first.writer.rank:
            return parent
        if not parent.main_frames or parent.main_frames[0] != next(iter(first.main_frames), None):
            return parent
        return replace(parent, writer=parent.writer._replace(rank=first.writer.rank - 1, local_rank=0))

    return [named(one) for one in processes]


def _with_threads(process: Seen, threads: Sequence[Stack], shapes: ShapeMatcher) -> Seen:
    main = _main_thread(threads)
    others = [one for one in threads if one is not main and one is not process.stack]
    hosting = shape_as(main, "rank", shapes) if others or main is not process.stack else None
    return replace(
        process,
        wait=process.wait or (hosting.wait if hosting else ""),
        main_frames=tuple(frame for frame in python_frames(main) if frame.user),
        spawned=any(frame.function == "spawn_main" for frame in main.frames[:2]),
        other_threads=tuple(one.user_frame for one in others if one.user_frame),
        may_be_fed=any(may_feed(one, shapes) for one in others),
    )


def _lines_of(process: Seen) -> tuple[tuple[str, int | None], ...]:
    return tuple((frame.function, frame.line) for frame in process.frames)


def _with_copies(process: Seen) -> list[Seen]:
    """In a large job, the reader keeps one stack for the ranks that printed the same."""
    others = process.stack.writers[1:] if process.stack else ()
    return [process, *(replace(process, writer=writer) for writer in others if writer.rank is not None)]


def repeated_stacks(evidence: WaitEvidence) -> frozenset[int]:
    """By `id`: the stacks that show a thread where a later sample shows it again."""
    newest: dict[object, int] = {}
    everyone = set()
    for threads in _dumped_threads(evidence):
        identity = _identity(_main_thread(threads))
        for stack in threads:
            newest[identity, stack.sample and stack.sample.thread, stack.frames] = id(stack)
            everyone.add(id(stack))
    return frozenset(everyone - set(newest.values()))


def _main_thread(threads: Sequence[Stack]) -> Stack:
    return next((stack for stack in threads if stack.role != "thread"), threads[0])


def _dumped_threads(evidence: WaitEvidence) -> list[list[Stack]]:
    by_dump: dict[object, list[Stack]] = defaultdict(list)
    # Under an error that it ignores, `logging` prints who called it.
    callers = {one.lines[-1].position + 2 for one in evidence.stacks if one.fate == "ignored" and one.lines}
    for index, stack in enumerate(evidence.stacks):
        if stack.fate != "snapshot" or not stack.frames or (not stack.sample and stack.lines[0].position in callers):
            continue
        if _shows_waiting(stack, evidence):
            by_dump[stack.process if stack.sample and stack.process >= 0 else (index,)].append(stack)
    return [threads for threads in by_dump.values() if threads[0].sample or threads[0].role != "thread"]


def _shows_waiting(stack: Stack, evidence: WaitEvidence) -> bool:
    """A dump that comes with a crash shows where threads happened to be, not where they were stuck."""
    if stack.origin or stack.message or stack.role == "launcher":
        return False
    if stack.sample and stack.sample.tool != "faulthandler":
        return True
    went_on = evidence.moved_after(stack.lines[0])
    return not evidence.crashed and not (went_on and not evidence.stall_seconds and not evidence.timed_out)


def _identity(main: Stack) -> object:
    """Without a pid, the address of the main thread tells processes apart; a forked worker has its parent's."""
    writer = main.writers[0]
    if main.sample and writer.pid is not None and main.sample.tool != "faulthandler":
        return writer.host, writer.rank, writer.pid
    if main.sample and main.sample.thread and main.role != "worker":
        return writer.key, main.sample.thread
    return main.lines[0].position


def _sampled(looks: list[tuple[Stack, Role]], shapes: ShapeMatcher) -> Seen:
    looks.sort(key=lambda look: (look[0].sample and look[0].sample.taken) or 0)
    newest, role = looks[-1]

    def place(stack: Stack) -> object:
        shape, frames = shape_as(stack, role, shapes), python_frames(stack)
        name = shape.name if shape else None
        # One line of the user's can run many collectives.
        return _place(name, frames), shapes.operation_in(frames) if name == IN_COLLECTIVE else None

    here = place(newest)
    same = list(takewhile(lambda stack: place(stack) == here, (stack for stack, _ in reversed(looks))))
    samples = [stack.sample for stack in reversed(same) if stack.sample]
    seconds, computing, woke = _activity(samples, polls=python_frames(newest)[-1].file.endswith("selectors.py"))
    seen = _seen(newest, role, shapes, len(same), seconds, len(same) == 1 < len(looks), computing, woke)
    return replace(seen, spins=seen.computing and not _blocks_at_times(samples))


def _blocks_at_times(samples: Sequence[Sample]) -> bool:
    """A thread that spins is on a CPU at every look, and one that takes short sleeps at hardly any."""
    idle = [one for one in samples if one.active is False]
    return 0 < len(idle) < len(samples) or any("futex" in (one.kernel_function or "") for one in idle)


def _activity(samples: Sequence[Sample], polls: bool) -> tuple[float | None, bool, bool]:
    if not samples:
        return None, False, False
    first, last = samples[0], samples[-1]
    seconds = _seconds_apart(first, last)
    counted = first.wakeups is not None and last.wakeups is not None
    woke = counted and (last.wakeups or 0) - (first.wakeups or 0) > (1 + seconds / _LOADER_POLL if polls else 0)
    # CPU time is the whole process's: it is not this thread's if that never woke.
    used_cpu = was_busy(first, last) and (woke or not counted)
    return seconds if seconds > 0 else None, all(sample.active for sample in samples) or used_cpu, woke


def was_busy(first: Sample, last: Sample) -> bool:
    """By the process's CPU time."""
    seconds = _seconds_apart(first, last)
    return seconds > 0 and (last.cpu_seconds or 0) - (first.cpu_seconds or 0) >= _BUSY_SHARE * seconds


def _seconds_apart(first: Sample, last: Sample) -> float:
    return last.taken - first.taken if first.taken and last.taken else 0


def _seen(
    stack: Stack,
    role: Role,
    shapes: ShapeMatcher,
    samples: int = 1,
    seconds: float | None = None,
    moved: bool = False,
    computing: bool = False,
    woke: bool = False,
    blocked_on_ranks: bool = False,
) -> Seen:
    shape = shape_as(stack, role, shapes)
    as_rank = shape_as(stack, "rank", shapes) if role == "worker" else shape
    frozen = stack.sample is not None and stack.sample.state in _FROZEN
    polls = shape is not None and shape.polls
    frames = python_frames(stack)
    writer = stack.writers[0] if stack.writers else stack.lines[0].writer
    inherited = role == "worker" and stack.sample is not None and stack.sample.tool == "capture"
    return Seen(
        writer._replace(rank=None) if inherited else writer,
        stack.lines[0],
        stack,
        frames,
        role,
        shape.name if shape else None,
        as_rank.name if as_rank else None,
        shape.says if shape else "",
        as_rank.says if as_rank else "",
        stack.sample,
        samples,
        seconds,
        moved and not frozen,
        computing and not (frozen or polls),
        woke and not (frozen or polls),
        blocked_on_ranks,
        shape.wait if shape else "",
        shapes.operation_in(frames) if as_rank and as_rank.name == IN_COLLECTIVE else None,
    )


def _place(shape: str | None, frames: Sequence[Frame]) -> tuple[object, ...]:
    """A wait that polls moves among its library's frames. Tools shorten paths differently."""
    counted = frames if shape is None or shape in AT_WORK else [frame for frame in frames if frame.user]
    waits = None if shape in (*AT_WORK, "on-lock") else shape  # only some tools see that a line waits for a lock
    return waits, *((frame.file.replace("\\", "/").rpartition("/")[2], frame.line) for frame in counted)


def _unread(evidence: WaitEvidence, read: set[tuple[str | None, int | None]]) -> Iterator[Seen]:
    """Processes of a capture that gave no stack. Only a frozen one tells anything."""
    newest: dict[object, tuple[str, SampledProcess]] = {
        (process.writer.host, process.writer.pid): (dump.source, process)
        for dump in evidence.dumps
        for process in dump.processes
    }
    ranks = {process.writer.rank for key, (_, process) in newest.items() if key in read} | {None}
    for key, (source, process) in newest.items():
        sample, writer = process.sample, process.writer
        if key not in read and sample.state in _FROZEN:
            line = Line(source, 1, f"Process {writer.pid}: {sample.state}", -1, writer)
            role: Role = "worker" if writer.rank in ranks else "rank"
            ranks.add(writer.rank)
            yield Seen(writer, line, role=role, shape="working", sample=sample)


def _raised(evidence: WaitEvidence, shapes: ShapeMatcher) -> tuple[list[Seen], list[Seen]]:
    """The processes that an error of a collective stopped, and those that a Ctrl-C did."""
    complaints = [complaint for complaint in evidence.complaints if complaint.stack and complaint.stack.frames]
    held_up = {complaint.stack.process for complaint in complaints if complaint.stack} - {-1}
    timed_out: dict[object, Seen] = {}
    for complaint in sorted(complaints, key=lambda complaint: complaint.id != TIMEOUT) if evidence.timed_out else ():
        stack = complaint.stack
        if (
            stack
            and stack.language == "python"
            and stack.fate not in ("relay", "snapshot")
            and stack.role != "launcher"
        ):
            key: object = stack.ranks or (stack.process, "unranked")
            timed_out.setdefault(key, _seen(stack, stack.role, shapes, blocked_on_ranks=True))
    cut_off_counts = evidence.interrupted or evidence.said_to_hang
    interrupted: dict[object, Seen] = {}
    for index, stack in enumerate(evidence.stacks):
        # A later link of the chain shows only the clean-up that the Ctrl-C set off.
        key = index if stack.process < 0 else (stack.process,)
        stopped = _was_interrupted(stack) or (cut_off_counts and stack.lacks_end)
        if stopped and stack.frames and key not in interrupted and stack.role not in ("launcher", "thread"):
            interrupted[key] = _seen(stack, stack.role, shapes, blocked_on_ranks=stack.process in held_up)
    in_earnest = [one for one in interrupted.values() if one.role == "worker" or not _is_ignored(one)]
    has_lead = any(one.role != "worker" for one in in_earnest)
    return list(timed_out.values()), in_earnest if has_lead else list(interrupted.values())


def _is_ignored(process: Seen) -> bool:
    return process.stack is not None and process.stack.fate == "ignored"


def _was_interrupted(stack: Stack) -> bool:
    return stack.exception == "KeyboardInterrupt" or (stack.language == "lua" and "interrupted!" in stack.message)


def standing_line(process: Seen, in_user_code: bool = True) -> Line:
    """The line that prints the innermost of the user's frames, or else the innermost frame."""
    if process.stack is None:
        return process.line
    frame = ((in_user_code and process.user_frames) or process.frames)[-1]
    name = frame.file.replace("\\", "/").rpartition("/")[2]
    lines = [line for line in process.stack.lines if name in line.text and str(frame.line or "") in line.text]
    return lines[0 if process.sample else -1] if lines else process.line
