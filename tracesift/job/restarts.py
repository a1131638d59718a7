"""Finds where a process that had ended speaks again, in output that has no start line."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tracesift.job.deaths import (
    MISTAKES,
    NEVER_A_RESULT,
    entry_script,
    failed_at_import,
    is_a_result,
    passes_on_another_error,
)
from tracesift.job.events import (
    ends_a_process,
    eventful,
    is_aside,
    is_refusal,
    is_stop,
    is_trouble,
    is_unbuffered,
    verdict_of,
)
from tracesift.job.order import may_be_a_zone_apart, seconds_between
from tracesift.job.run import Opening
from tracesift.job.sequel import LINES_OF_DEATH_THROES, Sequel
from tracesift.job.start_up import StartUp
from tracesift.job.tasks import ends_one_task
from tracesift.job.writers import Writers
from tracesift.model.observations import (
    LAUNCHER,
    Error,
    Exited,
    Finished,
    Interrupted,
    Observation,
    Output,
    Remark,
    Result,
    Started,
    Step,
)
from tracesift.text.patterns import without_numbers

_LINES_OF_A_START_UP = 2
_LINES_OF_A_REPLAY = 100
_LINES_OF_ANOTHER_JOB = 3000  # far more than a job prints while it is being stopped
_LONGEST_GRACE = 600  # seconds between a scheduler's notice and its kill


def find_restarts(observations: Sequence[Observation], start: int, stop: int) -> Iterator[tuple[int, Opening]]:
    """Where each later run starts, between these indexes."""
    stretch = observations[start:stop]
    if not any(map(is_trouble, eventful(stretch))):
        return
    writers = Writers(stretch)
    index, watch = start, _Watch(observations, writers, start, StartUp())
    while index < stop:
        if cut := watch.see(index):
            yield cut
            index, watch = cut[0], _Watch(observations, writers, cut[0], StartUp(watch.start_up))
        else:
            index += 1
    yield from watch.other_program()


class _Watch:
    """Follows one run, and says where the next one starts."""

    def __init__(self, observations: Sequence[Observation], writers: Writers, start: int, start_up: StartUp) -> None:
        self.start_up = start_up
        self._observations = observations
        self._writers = writers
        self._start = start
        self._end: Observation | None = None  # what ended the run as a whole
        self._reaped = False  # an exit was reported, so nothing is left to flush
        self._tasks_go_on = False  # though their workflow has failed
        self._others_go_on = False  # tasks beside one that died, until something starts or fails
        self._sequel = Sequel(start)
        self._last_trouble = 0  # its line's number
        self._stop_edge = start
        self._steps: dict[object, Step] = {}  # the last of each loop, before the end
        self._flushed: dict[object, Step] = {}  # and after it
        self._wrapped: set[object] = set()  # loops whose counter starts over by itself
        self._past_gap = False  # lines were left out since the last step, and with them perhaps a restart
        self._onward = 0  # steps since the end that go on counting
        self._dead: dict[str, Observation] = {}  # by writer
        self._deaths: Counter[str] = Counter()  # several processes may print under one label
        self._last_death: Observation | None = None  # of any process, in a run that has not ended as a whole
        self._echo: int | None = None  # the first line of the start-up that came again after the main process's death
        self._erred: set[str] = set()
        self._pids: set[int | None] = set()  # that spoke before the death; what they log later is their shutdown
        self._remark: tuple[int, int] | None = None  # the first since the last error: its index and position

    def see(self, index: int) -> tuple[int, Opening] | None:
        seen = self._observations[index]
        what = seen.what
        self._tasks_go_on |= verdict_of(seen) in ("early", "flushes")
        if self._end and verdict_of(self._end) == "flushes" and self._ends_the_flush(seen):
            return index, "again"
        self._others_go_on = self._others_go_on and seen.line.text not in self.start_up
        if self._is_replayed(seen):
            self._sequel = Sequel(index + 1)
            return None
        self._past_gap |= seen.line.after_gap
        if self._end and isinstance(what, Step) and self._outlasts_a_stop(self._end, seen):
            return self._stop_edge, "restart"
        if cut := self._start_of_a_second_run(index, seen):
            return cut, "again"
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
        if not again or self._sequel.start <= self._start:
            return None
        restarted = self._end is not None and isinstance(self._end.what, Exited) and self._end.what.restarts
        return self._sequel.start, "restart" if restarted else "again"

    def other_program(self) -> Iterator[tuple[int, Opening]]:
        """Where one went to work after the end, if nothing shows that it is the same one again."""
        never_began = self._last_death is not None and failed_at_import(self._last_death)
        if self._has_died and self._sequel.shows_a_program(never_began=never_began):
            yield self._sequel.start, "other program"

    @property
    def _has_died(self) -> bool:
        """Of itself: a job that is told to stop may log on for its grace period."""
        return not is_stop(self._end) if self._end else self._last_death is not None

    def _start_of_a_second_run(self, index: int, seen: Observation) -> int | None:
        """Where a script with workers and no peers began again, if it dies again. Its workers may fail in between."""
        death = self._dead.get("")
        if death is None or self._end or self._writers.has_peers or self._writers.several_nodes:
            return None
        if self._echo is None and seen.line.text in self.start_up:
            self._echo = index
        stack, what = seen.stack, seen.what
        if isinstance(what, Error) and any(one.signature.bystander for one in what.matches):  # so it has peers
            return None
        dies = stack and stack.role == "main" and stack.starts_at_top and ends_a_process(seen)
        return self._echo if dies and entry_script(seen) == entry_script(death) else None

    def _is_replayed(self, seen: Observation) -> bool:
        end = self._end
        if (self._tasks_go_on or self._others_go_on) and not is_trouble(seen):
            return True
        replays = end is not None and isinstance(end.what, Exited) and end.what.replays
        return replays and seen.line.number - self._last_trouble <= _LINES_OF_A_REPLAY

    def _ends_the_flush(self, seen: Observation) -> bool:
        """One program's held-back steps do not start over."""
        step = seen.what
        if not (isinstance(step, Step) and step.training and not is_unbuffered(seen)):
            return False
        before, self._flushed[step.series] = self._flushed.get(step.series), step
        knows_its_end = step.total is not None or len(step.counters) > 1
        return before is not None and knows_its_end and step.counters < before.counters and not _may_wrap(before, False)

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
        if is_aside(seen):
            self._sequel.echoes_the_script |= self.start_up.see_aside(seen.line) and bool(self._end or self._last_death)
            return False
        if self._sequel.echoes_the_script and seen.line.text in self.start_up:
            return True  # the script waited for all its processes, so this is no peer's line
        self._sequel.lines += 1
        if not self._has_died:
            self._pids.add(seen.line.writer.pid)
        elif not (seen.line.writer.pid and seen.line.writer.pid in self._pids):
            self._sequel.see_record(seen)
        line, death = seen.line, self._last_death
        echoed = not self._writers.several_nodes and line.text in self.start_up
        if self._end:
            self._sequel.echoes_start_up |= echoed
            # Each of several processes prints the same usage.
            is_proof = not (self.start_up.may_be_flushed(line) or is_refusal(self._end))
            return echoed and (is_proof or self._sequel.has_live_bars)
        if death and echoed and self.start_up.is_printed_once(line):
            self._sequel.echoes_start_up = True
            return not (self._writers.has_peers or line.writer.key) and death is self._dead.get("")
        if death and echoed and self.start_up.came_from_the_dead(line, self._deaths[line.writer.key]):
            self._sequel.echoes_the_dead = True
            return False
        self.start_up.see(line, working=bool(self._steps))
        return False

    def _see_step(self, index: int, seen: Observation, step: Step) -> bool:
        loop = seen.writer.key, step.series
        before = self._steps.get(loop)
        end = self._end
        if end is None:
            if step.training and self._starts_over_among_peers(seen, step, before, loop in self._wrapped):
                self._sequel.new_steps += 1
                return self._sequel.new_steps > 1
            if step.training and before and step.counters > before.counters and self._last_death:
                self._last_death = None
                self._sequel.echoes_start_up = self._sequel.echoes_the_dead = False
                self._deaths.pop(seen.writer.key, None)
                self._dead.pop(seen.writer.key, None)
            if before and step.counters < before.counters and not self._past_gap:
                self._wrapped.add(loop)
            self._past_gap = False
            self._steps[loop] = step
            return False
        if not step.training:
            if not (self._writers.shared or step.elapsed is None or is_stop(end)):
                self._sequel.see_bar(loop, step, before)
            return self._sequel.has_live_bars and (self._sequel.echoes_start_up or is_refusal(end))
        if self._is_of_a_new_run(end, seen, step, before, loop in self._wrapped):
            self._sequel.new_steps += 1
            # A dead process may flush its bar's first states.
            return self._sequel.new_steps > 1 and (any(step.counters) or not step.counters)
        self._sequel = Sequel(index + 1)
        if before and step.counters > before.counters and is_unbuffered(seen) and not is_stop(end):
            self._onward += 1
            if self._onward > 1:  # so the error was caught after all
                self._end, self._last_death, self._onward = None, None, 0
                self._dead.clear()
                self._deaths.clear()
        return False

    def _starts_over_among_peers(self, seen: Observation, step: Step, before: Step | None, wraps: bool) -> bool:
        """Peers may step on after a death. They do not start to train, or count from the beginning again."""
        death = self._last_death
        if death is None or self._sequel.new_steps:
            return death is not None
        # A peer may lag by a few steps.
        fell = before is not None and next(
            (2 * new <= old for new, old in zip(step.counters, before.counters, strict=True) if new != old), False
        )
        if self._sequel.echoes_start_up or self._sequel.echoes_the_dead:
            return before is None or fell
        if death is not self._dead.get(""):
            # No job begins to train once its launcher is dead.
            return death is self._dead.get(LAUNCHER.key) and (fell or not self._steps) and is_unbuffered(seen)
        if before is None:
            return not self._steps and failed_at_import(death)
        started_up = self._sequel.lines >= LINES_OF_DEATH_THROES
        return (
            fell and started_up and (self._sequel.has_logged or (is_unbuffered(seen) and not _may_wrap(before, wraps)))
        )

    def _is_of_a_new_run(
        self, end: Observation, seen: Observation, step: Step, before: Step | None, wraps: bool
    ) -> bool:
        if self._sequel.new_steps:
            return True
        if before and step.counters < before.counters:
            return (
                not _may_wrap(before, wraps)
                or seen.line.level is not None
                or self._sequel.lines >= _LINES_OF_A_START_UP
            )
        if is_stop(end):
            return _long_after(end, seen)
        # A rank announces its abort before the others are killed.
        if self._reaped and isinstance(end.what, Exited) and end.what.launcher and not end.what.aborted:
            return not (before and self._writers.several_nodes)
        if self._reaped and not self._writers.shared and self._sequel.lines >= LINES_OF_DEATH_THROES:
            return True  # a process that is gone has nothing to flush, so this one resumed its work
        is_new = is_unbuffered(seen) or self._sequel.has_logged or (self._sequel.sets_up and not self._writers.shared)
        return before is None and (self._reaped or is_new or failed_at_import(end))

    def _see_trouble(self, index: int, seen: Observation) -> bool:
        what, end = seen.what, self._end
        if not (ends_a_process(seen) or is_refusal(seen)):
            if end and verdict_of(end) and isinstance(what, Finished) and what.by == "runner":
                return True
            self._sequel.results += isinstance(what, Result)
            if isinstance(what, Finished) and what.by == "script":
                self._sequel.see_farewell()
            if isinstance(what, Error) and what.stack is None and self._sequel.may_be_last_words:
                self._sequel = Sequel(index + 1)
            # A program that never began raises nothing, and the one that started it only points to that.
            raised = isinstance(what, Error) and what.stack is not None and not what.wrapper
            return raised and end is not None and is_refusal(end)
        if self._follows_an_earlier_run(seen) or (end and self._ends_another_run(end, index)):
            return True
        self._sequel = Sequel(index + 1)
        self._others_go_on = ends_one_task(self._observations, index)
        self._last_trouble, self._stop_edge = seen.line.number, index + 1
        if isinstance(what, Exited):
            whole = what.blamed or seen.writer.key == LAUNCHER.key or not what.launcher or not self._writers.shared
            if what.ends_job or (whole and seen in self._writers.last_reports and not what.cleanup):
                self._end, self._reaped = end if end and is_stop(end) else seen, True
        elif is_stop(seen):
            self._end = seen
        elif is_refusal(seen) or (
            seen.stack and seen.stack.fate != "ignored" and not (isinstance(what, Error) and what.goes_on)
        ):
            self._last_death = seen
            # Nothing marks where a message ends, so it may have taken in the next run's first line.
            self._sequel.echoes_start_up = isinstance(what, Error) and any(
                line.text in self.start_up for line in what.lines[:1]
            )
            if seen.stack is None or seen.stack.role in ("main", "launcher"):
                self._dead[seen.writer.key] = seen
                self._deaths[seen.writer.key] += 1
                if end is None and (not self._writers.shared or isinstance(what, Interrupted)):
                    self._end = seen
        return False

    def _follows_an_earlier_run(self, seen: Observation) -> bool:
        """Whether this death cannot be a peer's of the last one, however many processes share the stream."""
        earlier, what = self._last_death, seen.what
        if earlier is None:
            return False
        if isinstance(what, Interrupted):
            return (
                what.stack is not None
                and what.stack.starts_at_top
                and (self._sequel.has_live_bars or is_refusal(earlier))
            )
        if not isinstance(what, Error) or what.wrapper or is_a_result(what):
            return False
        if is_refusal(seen) or failed_at_import(seen):
            # All ranks start the same program, and are given their labels only once all have imported it.
            joined = earlier.writer.rank is not None and seen.writer.rank is None and not seen.writer.key
            differs = not is_refusal(earlier) or (self._sequel.lines > 0 and not self._say_the_same(earlier, seen))
            alone = earlier.writer.key == seen.writer.key and not self._writers.several_nodes
            if joined or (is_refusal(seen) and differs and alone):
                return True
        stack = what.stack
        if stack is None or stack.integrity == "cut-off" or stack.origin or self._sequel.lines < _LINES_OF_A_START_UP:
            return False
        if seen.writer.rank is not None and seen.writer.key in self._dead and stack.starts_at_top:
            return True
        if earlier.stack is None or earlier.stack.exception == stack.exception:
            return (
                self._sequel.echoes_start_up
                and earlier.stack is not None
                and earlier.stack.frames[-1:] != stack.frames[-1:]
            )
        # Peers run the same code, so they meet a mistake in it together.
        alike = earlier.stack.role == stack.role and entry_script(earlier) == entry_script(seen)
        return self._sequel.echoes_start_up or (
            alike and stack.exception in MISTAKES and not self._writers.several_nodes
        )

    def _say_the_same(self, one: Observation, other: Observation) -> bool:
        """A launcher gives each of its processes the same arguments, but for its number."""
        said, again = one.line.text, other.line.text
        return without_numbers(said) == without_numbers(again) if self._writers.shared else said == again

    def _ends_another_run(self, end: Observation, index: int) -> bool:
        seen = self._observations[index]
        what, stack = seen.what, seen.stack
        if is_stop(seen):
            return is_stop(end) and _long_after(end, seen)
        if not (isinstance(what, Error) and stack and stack.role == "main" and stack.integrity == "whole"):
            return False
        if what.wrapper == "points" or stack.origin:  # the program that started the one which failed, or its relay
            return not self._writers.shared and passes_on_another_error(seen, self._observations[index - 1], end)
        if end.stack and end.stack.fate == "relay" and end.stack.process == stack.process:
            return False
        started_up = (
            self._sequel.lines >= _LINES_OF_A_START_UP or self._sequel.new_steps > 0 or self._sequel.has_live_bars
        )
        if what.wrapper and not started_up:
            return False
        results = is_a_result(what)
        if is_stop(end) or isinstance(end.what, Interrupted):
            # No stop makes a module vanish.
            if stack.exception in NEVER_A_RESULT and failed_at_import(seen) and not self._writers.shared:
                return not (end.stack and end.stack.process == stack.process)
            requeued = isinstance(end.what, Error) and any(
                one.details.get("case") == "preempted" for one in end.what.matches
            )
            return not results and (self._sequel.lines >= LINES_OF_DEATH_THROES or (requeued and bool(what.matches)))
        earlier = self._dead.get(seen.writer.key)
        scripts = {entry_script(one) for one in self._dead.values()}
        if scripts and None not in scripts and entry_script(seen) not in (*scripts, None):
            return True
        if earlier and (seen.writer.key or not self._writers.shared):
            differs = isinstance(earlier.what, Error) and earlier.what.text != what.text and not results
            differs = differs and not self._onward  # a loop may catch an error at each step
            return started_up or (self._reaped and bool(seen.writer.key)) or (differs and not self._writers.shared)
        return started_up and not results and not self._writers.several_nodes


def _may_wrap(last: Step, has_wrapped: bool) -> bool:
    """Whether its loop's counter may start over by itself."""
    return has_wrapped or (last.total is not None and last.counters[-1] >= 0.9 * last.total)


def _long_after(end: Observation, seen: Observation) -> bool:
    if not (end.clock and seen.clock) or may_be_a_zone_apart(end.clock, seen.clock, _LONGEST_GRACE):
        return False
    return seconds_between(end.clock, seen.clock) > _LONGEST_GRACE
