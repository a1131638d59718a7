"""Finds where a process that had ended speaks again, in output that has no start line."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from tracesift.job.events import ends_a_process, eventful, is_stop, is_trouble, is_unbuffered
from tracesift.job.order import may_be_a_zone_apart, seconds_between
from tracesift.job.run import Opening
from tracesift.model.observations import (
    LAUNCHER,
    Error,
    Exited,
    Interrupted,
    Layout,
    Observation,
    Output,
    Remark,
    Started,
    Step,
)
from tracesift.model.stacks import Announcement

_LINES_OF_A_START_UP = 2
_LINES_OF_DEATH_THROES = 20
_LINES_OF_ANOTHER_JOB = 3000  # far more than a job prints while it is being stopped
_OPENING_LINES = 3
_SHORTEST_OPENING_LINE = 12
_LONGEST_GRACE = 600  # seconds between a scheduler's notice and its kill
_AT_IMPORT = ("ImportError", "ModuleNotFoundError", "SyntaxError", "IndentationError")


def entry_script(seen: Observation) -> str | None:
    stack = seen.stack
    return next((one.file for one in stack.frames if one.function == "<module>"), None) if stack else None


def find_restarts(observations: Sequence[Observation], start: int, stop: int) -> Iterator[tuple[int, Opening]]:
    """Where each later run starts, between these indexes."""
    stretch = observations[start:stop]
    if not any(map(is_trouble, eventful(stretch))):
        return
    stream = _Stream(stretch)
    index, watch = start, _Watch(stream, start)
    while index < stop:
        if cut := watch.see(index, observations[index]):
            yield cut
            index, watch = cut[0], _Watch(stream, cut[0])
        else:
            index += 1


class _Stream:
    """Who may be writing to it."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        writers, printing = (set(map(attrgetter(name), observations)) for name in ("writer", "line.writer"))
        observations = eventful(observations)
        layouts = [seen.what for seen in observations if isinstance(seen.what, Layout)]
        ranks = {writer.rank for writer in printing}
        labelled = all(writer.rank is not None for writer in printing)
        self.shared = (
            len({writer.key for writer in printing if writer.rank != 0} | ({""} if 0 in ranks else set())) > 1
            or any(isinstance(seen.what, Announcement) for seen in observations)
            or (not labelled and any(layout.peers for layout in layouts))
        )
        self.several_nodes = (
            any(layout.nodes > 1 for layout in layouts)
            or any(one.rank != one.local_rank for one in writers if one.rank is not None and one.local_rank is not None)
            or any(isinstance(seen.what, Exited) and seen.writer.task for seen in observations)
        )
        # torchrun tells of an exit twice, and may relay old output in between.
        exits = [seen for seen in observations if isinstance(seen.what, Exited)]
        self.last_reports = set({seen.writer.pid or id(seen): seen for seen in exits}.values())


class _Watch:
    """Follows one run, and says where the next one starts."""

    def __init__(self, stream: _Stream, start: int) -> None:
        self._stream = stream
        self._start = start
        self._end: Observation | None = None  # what ended the run as a whole
        self._reaped = False  # an exit was reported, so nothing is left to flush
        self._edge = start  # just past the last observation that is surely this run's
        self._printed = 0  # lines since then
        self._opening: set[str] = set()
        self._opened = 0
        self._last_trouble = 0  # its line's number
        self._stop_edge = start
        self._steps: dict[object, Step] = {}  # the last of each loop, before the end
        self._wrapped: set[object] = set()  # loops whose counter starts over by itself
        self._past_gap = False  # lines were left out since the last step, and with them perhaps a restart
        self._onward = self._anew = 0  # steps since the end
        self._dead: dict[str, Observation] = {}  # by writer
        self._erred: set[str] = set()
        self._remark: tuple[int, int] | None = None  # the first since the last error: its index and position

    def see(self, index: int, seen: Observation) -> tuple[int, Opening] | None:
        what = seen.what
        self._past_gap |= seen.line.after_gap
        if self._end and isinstance(what, Step) and self._outlasts_a_stop(self._end, seen):
            return self._stop_edge, "restart"
        if isinstance(what, Step):
            again = self._see_step(index, seen, what)
        elif isinstance(what, (Output, Started)) or (isinstance(what, Error) and not is_trouble(seen)):
            again = self._see_output(seen)
        elif isinstance(what, Remark):
            self._remark = self._remark or (index, seen.first)
            again = False
        else:
            if (remark := self._remark_before(seen)) and remark > self._start:
                return remark, "words"
            again = self._see_trouble(index, seen)
        if not again or self._edge <= self._start:
            return None
        restarted = self._end is not None and isinstance(self._end.what, Exited) and self._end.what.restarts
        return self._edge, "restart" if restarted else "again"

    def _outlasts_a_stop(self, end: Observation, seen: Observation) -> bool:
        return seen.line.number - self._last_trouble > _LINES_OF_ANOTHER_JOB and is_stop(end)

    def _remark_before(self, seen: Observation) -> int | None:
        """A person's words between two errors of one process: the second is from another run."""
        what = seen.what
        stack = seen.stack
        if stack:
            raised = stack.role == "main" and stack.fate == "final"
        else:
            raised = isinstance(what, Error) and what.form in ("exception", "fatal")
        if not raised:
            return None
        remark, self._remark = self._remark, None
        again = seen.writer.key in self._erred
        self._erred.add(seen.writer.key)
        return remark[0] if remark and again and remark[1] < seen.first else None

    def _see_output(self, seen: Observation) -> bool:
        """A program that prints its first lines again was started again."""
        text = seen.line.text
        self._printed += 1
        if self._end:
            return not self._stream.several_nodes and text in self._opening
        if self._steps and text in self._opening:
            self._opening.remove(text)  # it recurs by itself
        elif self._opened < _OPENING_LINES and len(text.strip(" =-*#+|")) >= _SHORTEST_OPENING_LINE and text[0] != " ":
            self._opening.add(text)
            self._opened += 1
        return False

    def _see_step(self, index: int, seen: Observation, step: Step) -> bool:
        loop = seen.writer.key, step.series
        before = self._steps.get(loop)
        end = self._end
        if end is None:
            if before and step.counters < before.counters and not self._past_gap:
                self._wrapped.add(loop)
            self._past_gap = False
            self._steps[loop] = step
            return False
        if not step.training:
            return False
        if self._is_of_a_new_run(end, seen, step, before, loop in self._wrapped):
            self._anew += 1
            return self._anew > 1
        self._mark(index)
        if before and step.counters > before.counters and is_unbuffered(seen) and not is_stop(end):
            self._onward += 1
            if self._onward > 1:  # so the error was caught after all
                self._end, self._onward = None, 0
                self._dead.clear()
        return False

    def _is_of_a_new_run(
        self, end: Observation, seen: Observation, step: Step, before: Step | None, wraps: bool
    ) -> bool:
        if self._anew:
            return True
        if before and step.counters < before.counters:
            wraps = wraps or (before.total is not None and before.counters[-1] >= 0.9 * before.total)
            return not wraps or seen.line.level is not None or self._printed >= _LINES_OF_A_START_UP
        if is_stop(end):
            return _long_after(end, seen)
        if self._reaped and isinstance(end.what, Exited) and end.what.launcher:
            return not (before and self._stream.several_nodes)
        return before is None and (self._reaped or is_unbuffered(seen) or _failed_at_import(end))

    def _see_trouble(self, index: int, seen: Observation) -> bool:
        what, end = seen.what, self._end
        if not ends_a_process(seen):
            if isinstance(what, Error) and what.stack is None and not self._printed:
                self._mark(index)
            return False
        if end and self._ends_another_run(end, seen):
            return True
        self._mark(index)
        self._last_trouble, self._stop_edge = seen.line.number, index + 1
        if isinstance(what, Exited):
            whole = what.blamed or seen.writer.key == LAUNCHER.key or not what.launcher or not self._stream.shared
            if whole and seen in self._stream.last_reports and not what.cleanup:
                self._end, self._reaped = end if end and is_stop(end) else seen, True
        elif is_stop(seen):
            self._end = seen
        elif (
            seen.stack
            and seen.stack.role in ("main", "launcher")
            and seen.stack.fate != "ignored"
            and not (isinstance(what, Error) and what.goes_on)
        ):
            self._dead[seen.writer.key] = seen
            if end is None and (not self._stream.shared or isinstance(what, Interrupted)):
                self._end = seen
        return False

    def _ends_another_run(self, end: Observation, seen: Observation) -> bool:
        what, stack = seen.what, seen.stack
        if is_stop(seen):
            return is_stop(end) and _long_after(end, seen)
        if not (isinstance(what, Error) and stack and stack.role == "main" and stack.integrity == "whole"):
            return False
        if what.wrapper == "points" or stack.origin:  # the program that started the one which failed, or its relay
            return False
        started_up = self._printed >= _LINES_OF_A_START_UP or self._anew > 0
        if what.wrapper and not started_up:
            return False
        results = any(one.signature.kind != "cause" or one.signature.bystander for one in what.matches)
        if is_stop(end) or isinstance(end.what, Interrupted):
            requeued = isinstance(end.what, Error) and any(
                one.details.get("case") == "preempted" for one in end.what.matches
            )
            return not results and (self._printed >= _LINES_OF_DEATH_THROES or (requeued and bool(what.matches)))
        earlier = self._dead.get(seen.writer.key)
        scripts = {entry_script(one) for one in self._dead.values()}
        if scripts and None not in scripts and entry_script(seen) not in (*scripts, None):
            return True
        if earlier and (seen.writer.key or not self._stream.shared):
            differs = isinstance(earlier.what, Error) and earlier.what.text != what.text and not results
            return started_up or (self._reaped and bool(seen.writer.key)) or (differs and not self._stream.shared)
        return started_up and not results and not self._stream.several_nodes

    def _mark(self, index: int) -> None:
        self._edge, self._printed, self._anew = index + 1, 0, 0


def _long_after(end: Observation, seen: Observation) -> bool:
    if not (end.clock and seen.clock) or may_be_a_zone_apart(end.clock, seen.clock, _LONGEST_GRACE):
        return False
    return seconds_between(end.clock, seen.clock) > _LONGEST_GRACE


def _failed_at_import(end: Observation) -> bool:
    """Then it had no steps to flush."""
    stack = end.stack
    return bool(stack and stack.exception in _AT_IMPORT and all(one.function == "<module>" for one in stack.frames[:2]))
