"""A run's stacks, with the user's frames marked and the ranks and roles settled."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from tracesift.job import Run
from tracesift.model.log import Line
from tracesift.model.observations import Error, Interrupted, Observation, Snapshot
from tracesift.model.stacks import CALLBACK, Stack
from tracesift.signatures.shapes import ShapeMatcher

_MOST_THREADS = 100  # faulthandler prints no more
_LINES_BEFORE_A_DUMP = 3
_LINES_BETWEEN_COPIES = 3


class Stacks:
    def __init__(self, run: Run, shapes: ShapeMatcher) -> None:
        holders = [seen for kind in (Error, Snapshot, Interrupted) for seen, _ in run.seen(kind) if seen.stack]
        holders.sort(key=lambda seen: seen.first)
        printed = _with_launchers_chains([seen.stack for seen in holders if seen.stack])
        self.all = _with_copies_marked([_classify(stack, shapes, run) for stack in printed], run)
        self._of = dict(zip(holders, self.all, strict=True))
        self._last_links = {
            stack.process: seen
            for seen, stack in self._of.items()
            if stack.fate == "final" and (stack.exception or stack.message)
        }
        self._links: dict[int, list[Stack]] = defaultdict(list)
        for stack in self.all:
            if stack.fate in ("handled", "cause"):
                self._links[stack.process].append(stack)
        self._carriers = {stack.process: stack for stack in self.all if stack.fate == "relay" and stack.user_frame}
        self._dumps = [stack for stack in self.all if stack.fate == "snapshot" and stack.language == "python"]
        # A graph's error quotes the stack that defined the failing operation.
        self._quoted = {one.process: one for one in self._dumps if self.is_unwrapped(one)}

    def of(self, seen: Observation) -> Stack | None:
        return self._of.get(seen)

    def is_unwrapped(self, stack: Stack) -> bool:
        """Whether the log holds the error that this link of a chain or relay leads to."""
        return stack.process in self._last_links

    def last_link(self, stack: Stack) -> Observation | None:
        return self._last_links.get(stack.process) if stack.process >= 0 else None

    def earlier_messages(self, stack: Stack) -> list[Line]:
        """Of the errors that this one was raised from, the first of them first."""
        links = self._links.get(stack.process, ())
        return [link.message_line for link in links if link is not stack and link.message_line]

    def showing_user_code(self, stack: Stack) -> Stack:
        """An error that a library passed on, from a worker or in a chain, is placed at the call that received it."""
        quoted = self._quoted.get(stack.process) if stack.fate == "final" else None
        if quoted and quoted.user_frame and quoted.user_frame[:2] != (stack.user_frame or ())[:2]:
            return quoted
        if stack.user_frame:
            return stack
        last = self.last_link(stack)
        later = [*self._links.get(stack.process, ()), self._of[last]] if last and stack.fate != "final" else []
        chained = (one for one in later if one.user_frame and one.lines[0].position > stack.lines[0].position)
        return self._carriers.get(stack.process) or next(chained, stack)

    def dump_after(self, line: Line) -> Stack | None:
        """The current or the main thread's stack, where faulthandler dumped it straight after this line."""
        index = bisect_right(self._dumps, line.position, key=lambda stack: stack.lines[0].position)
        following = self._dumps[index : index + _MOST_THREADS]
        if not following or following[0].lines[0].position - line.position > _LINES_BEFORE_A_DUMP:
            return None
        threads = [stack for stack in following if stack.process == following[0].process]
        return min(threads, key=lambda stack: (not (stack.sample and stack.sample.current), stack.role == "thread"))


def _with_launchers_chains(stacks: Sequence[Stack]) -> list[Stack]:
    """Only the last traceback of a chain starts at the top, and so shows that the chain is a launcher's."""
    chains = {one.process for one in stacks if one.role == "launcher" and one.fate == "final" and one.process >= 0}
    return [
        replace(one, role="launcher") if one.process in chains and one.fate in ("handled", "cause") else one
        for one in stacks
    ]


def _classify(stack: Stack, shapes: ShapeMatcher, run: Run) -> Stack:
    rank_of = run.processes.rank_of
    writers = tuple(one if one.rank is not None else one._replace(rank=rank_of(one)) for one in stack.writers)
    role = "rank" if stack.role == "main" and writers and writers[0].rank is not None else stack.role
    if stack.fate != "relay" and "worker" in (stack.origin or ""):
        role = "worker"
    return replace(stack, frames=shapes.mark_user_frames(stack), role=role, writers=writers)


def _is_logged_again(earlier: Stack, stack: Stack, run: Run) -> bool:
    """A handler that prints a traceback and logs it too puts the two side by side, and only one has a level."""
    end, start = earlier.lines[-1], stack.lines[0]
    is_next = start.source == end.source and start.position - end.position <= _LINES_BETWEEN_COPIES
    return is_next and (start.level is None) != (end.level is None) and not run.processes.share_a_stream


def _is_noted_again(earlier: Stack, stack: Stack) -> bool:
    """vLLM's worker adds the traceback to its exception as a note, which is printed straight below."""
    end = earlier.lines[-1]
    is_next = stack.process - end.position - earlier.message.count("\n") == 1
    return is_next and end.writer.pid is not None and end.writer == stack.lines[0].writer


def _is_labelled_again(earlier: Stack, stack: Stack) -> bool:
    """W&B's hook prints a rank's traceback, and then PyTorch's prints it under the rank's label."""
    end, start = earlier.lines[-1], stack.lines[0]
    between = start.position - end.position - earlier.message.count("\n")
    is_next = start.source == end.source and 0 < between <= _LINES_BETWEEN_COPIES
    alike = (earlier.frames, earlier.exception) == (stack.frames, stack.exception)
    bare = not end.writer.key and earlier.lines[0].writer.rank is None
    return is_next and alike and bare and start.writer.rank is not None


def _with_copies_marked(stacks: Sequence[Stack], run: Run) -> list[Stack]:
    """One traceback printed twice is one process: by a launcher and by its rank, or by a logger and by Python."""

    def error_of(stack: Stack) -> object:
        return stack.ranks, stack.exception, stack.frames[-1][:3] if stack.frames else None

    def is_relayed(stack: Stack) -> bool:
        return stack.origin == "torchrun summary" or stack.lines[0].source.endswith("error.json")

    finals = [stack for stack in stacks if stack.fate == "final" and stack.exception]
    originals = {error_of(stack): stack for stack in finals if not is_relayed(stack)}
    copied = {stack.process: originals.get(error_of(stack)) for stack in finals if is_relayed(stack)}
    for earlier, stack in pairwise(finals):
        alone = stack.ranks or not (run.processes.share_a_stream or stack.lines[0].writer.key)
        twice = alone and stack.role in ("main", "rank") and stack.starts_at_top and earlier.process != stack.process
        alike = (error_of(earlier), earlier.message) == (error_of(stack), stack.message)
        twice = twice or _is_noted_again(earlier, stack)
        if (alike and (twice or _is_logged_again(earlier, stack, run))) or _is_labelled_again(earlier, stack):
            copied.setdefault(earlier.process, stack)
    # A Ray worker and its controller each log the error that the driver then raises, as TensorFlow does a callback's.
    passed_on = {(one.message, one.frames[-1:]): one for one in finals if one.origin and not is_relayed(one)}
    for stack in finals if passed_on else ():
        raised = passed_on.get((stack.message, stack.frames[-1:]))
        logged = raised is not None and (stack.lines[0].writer.name or raised.origin == CALLBACK)
        if raised and logged and not stack.origin and stack.ranks in ((), raised.ranks):
            copied.setdefault(stack.process, raised)
    return [
        replace(stack, fate="relay", process=original.process) if (original := copied.get(stack.process)) else stack
        for stack in stacks
    ]
