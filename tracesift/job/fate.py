"""Whether a process went on after an error."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile

from tracesift.job.events import ends_a_process, is_nearly_done, is_refusal, is_stop, is_trouble, names_a_cause
from tracesift.job.order import seconds_between
from tracesift.job.processes import ANONYMOUS, THE_LAUNCHER, Process
from tracesift.job.run import Run
from tracesift.job.start_up import is_a_warning
from tracesift.job.stretch import (
    LINES_LOOKED_AT,
    LINES_OF_AN_ENDING,
    MANY_LINES,
    Sign,
    Signs,
    Stretch,
    continuous,
    distinct_lines,
    is_the_jobs_output,
    kinds_of_line,
    until_trouble,
)
from tracesift.model.observations import (
    LAUNCHER,
    Error,
    Exited,
    Finished,
    Layout,
    Observation,
    Output,
    Result,
    Saved,
    Step,
)

LINES_OF_A_LAST_BURST = 200  # every rank may log the same last words
_BATCHES_OF_A_QUEUE = 16
_MANY_RECORDS = 100  # no ending logs so many
_RECORDS_OF_A_FAREWELL = 3  # a shell script may log a few
_SECONDS_OF_A_SHUTDOWN = 600
_KINDS_OF_A_MONITOR = 2  # of line; it logs on beside a job that is dead or stuck
_LINES_OF_A_LAUNCHERS_REMARK = 3


class Fates:
    """Of one run's processes."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._stretches = [Stretch(run, one) for part in run.parts for one in continuous(part.observations)]
        self._stretches.sort(key=lambda stretch: stretch.observations[0].line.position)
        self._starts = [stretch.observations[0].line.position for stretch in self._stretches]
        self._stamped: Signs = {}  # the latest in any stream
        for stretch in self._stretches:
            for key, seen in stretch.signs.items():
                other = self._stamped.setdefault(key, seen)
                if seen.clock and not (other.clock and seconds_between(seen.clock, other.clock) > 0):
                    self._stamped[key] = seen
        self._exited = {run.processes.of(seen) for stretch in self._stretches for seen in stretch.exits}
        self._finished_by = set() if self._exited else {done.by for _, done in run.seen(Finished)}

    def went_on(self, seen: Observation, fatal: bool) -> bool:
        """`fatal`: by its own lines, the error ended its process."""
        what = seen.what
        if isinstance(what, Error) and what.handled and not self._exited:
            return True
        if is_stop(seen) or seen in self._run.lost_tasks:
            return False
        # In a workflow that failed, the work that follows a death is other tasks'.
        if self._run.has_a_verdict and (fatal or isinstance(what, Exited) or self._is_last_before_an_exit(seen)):
            return False
        if self._lost_an_actor(seen):
            return True
        process = self._run.processes.of(seen)
        if isinstance(what, Exited):
            return not what.launcher and self._shows(seen, process, "steps") and self._is_alone(seen, process)
        if isinstance(what, Error) and what.feeds and self._only_drained_a_queue(seen):
            return False
        if fatal and not (isinstance(what, Error) and what.goes_on and not self._exited):
            if self._exited & {process, THE_LAUNCHER} and not self._shows(seen, process, "many live steps"):
                return False
            moved = self._shows(seen, process, "live steps") or (process == ANONYMOUS and self._in_a_moving_bar(seen))
            # Rank 0 is the one that logs without a label, and a launcher that fails beside it is a second launch.
            shares_them = process.rank == 0 or process == THE_LAUNCHER
            unlabelled = shares_them and self._shows(seen, ANONYMOUS, "many live steps")
            return unlabelled or (moved and self._is_alone(seen, process))
        if self._ended_well(seen) or self._in_a_moving_bar(seen):
            return True
        # What a process flushed as it exited shows nothing about its last error.
        if self._is_last_before_an_exit(seen):
            return self._shows(seen, None, "live steps")
        # Often one rank logs for all, so another's steps count unless this one has ended.
        whose = process if process.rank is not None and process in self._exited else None
        signs: tuple[Sign, ...] = ("steps", "result", "finish")
        moved = any(self._shows(seen, one, sign) for sign in signs for one in (whose, process))
        is_noise = not (fatal or names_a_cause(seen)) and self.had_finished(seen)
        return moved or is_noise or self._finished_elsewhere(seen)

    def _ended_well(self, seen: Observation) -> bool:
        """A scheduler's success counts only with something that the job may have done after this error."""
        if "runner" in self._finished_by:
            return True
        if "scheduler" not in self._finished_by or is_refusal(seen) or self._lost_a_child:
            return False
        return bool(self._sources_of_work - {seen.line.source}) or self.lines_after(seen) >= MANY_LINES

    @cached_property
    def _lost_a_child(self) -> bool:
        return any(error.wrapper == "points" for _, error in self._run.seen(Error))

    @cached_property
    def _sources_of_work(self) -> set[str]:
        return {seen.line.source for kind in (Step, Result, Saved) for seen, _ in self._run.seen(kind)}

    def _lost_an_actor(self, seen: Observation) -> bool:
        """Whether a driver stepped on without a worker. One that cannot do without it raises an error."""
        what = seen.what
        told = isinstance(what, Error) and any(one.details.get("lost") == "actor" for one in what.matches)
        died = ends_a_process(seen) and bool(seen.line.writer.name and seen.line.writer.pid)
        return (told or died) and self._has_a_living_driver and self._shows(seen, ANONYMOUS, "steps")

    @cached_property
    def _has_a_living_driver(self) -> bool:
        errors = self._run.seen(Error)
        if not any(one.details.get("lost") == "actor" for _, error in errors for one in error.matches):
            return False
        return not any(
            ends_a_process(seen) and not seen.line.writer.name for seen, _ in (*errors, *self._run.seen(Exited))
        )

    def _only_drained_a_queue(self, seen: Observation) -> bool:
        """Whether the loop broke off a few steps after this."""
        steps = {one.what.counters: one.what for one in self._below(seen) if isinstance(one.what, Step)}
        reached_its_end = any(step.counters[-1:] == (step.total,) for step in steps.values())
        fell_short = any(step.total for step in steps.values())  # whatever a shell script says below
        finished = self._shows(seen, None, "finish") or (self._shows(seen, None, "farewell") and not fell_short)
        return 0 < len(steps) <= _BATCHES_OF_A_QUEUE and not (reached_its_end or finished)

    def had_finished(self, seen: Observation) -> bool:
        """Whether this may be the noise of shutting down."""
        signs = self._stretch(seen).signs
        done, step = signs.get((None, "finish")), signs.get((None, "steps"))
        if done is None or self._exited or (step and step.first > done.first) or done.first > seen.first:
            return False
        between = list(self._below(done, until=seen))
        # What finished may have been one stage of several.
        starts_more = any(isinstance(one.what, Output) and one.what.sets_up for one in between)
        return not starts_more and distinct_lines(iter(between), until=seen) < MANY_LINES

    def said_farewell(self, seen: Observation) -> bool:
        farewell = self._stretch(seen).signs.get((None, "farewell"))
        return farewell is not None and farewell.first > seen.first and not self._exited

    def are_continuous(self, one: Observation, other: Observation) -> bool:
        return self._stretch(one) is self._stretch(other)

    def has_finish(self, seen: Observation) -> bool:
        return (None, "finish") in self._stretch(seen).signs or self.said_farewell(seen)

    @property
    def has_exits(self) -> bool:
        return bool(self._exited)

    def follows_an_exit(self, seen: Observation) -> bool:
        """Then it is the launcher's own remark on that exit."""
        reports = (
            end for end in self._stretch(seen).exits[:MANY_LINES] if isinstance(end.what, Exited) and end.what.blamed
        )
        return any(0 < seen.first - end.last <= _LINES_OF_A_LAUNCHERS_REMARK for end in reports)

    def heads_a_traceback(self, seen: Observation) -> bool:
        """As a logger's record does above an exception that was caught."""
        below = next((other for other in self._stretch(seen).after(seen) if not isinstance(other.what, Layout)), None)
        caught = (
            below and isinstance(below.what, Error) and below.what.stack and below.what.text and not below.what.uncaught
        )
        return bool(below and caught and below.first - seen.last <= 1)

    def did_other_work(self, seen: Observation) -> bool:
        return self._shows(seen, None, "bars")

    def lines_after(self, seen: Observation, most: int = MANY_LINES) -> int:
        """How many different lines, up to `most`, come before the next trouble. A monitor's are all alike."""
        return len(kinds_of_line(self._stretch(seen).output_below(seen), most=most))

    def kinds_of_line(self, seen: Observation, until: Observation | None = None) -> set[str]:
        """What the job printed before the next trouble or `until`, without its numbers."""
        echoes = {one.line.position for one in self._run.interrupts}  # "^C"
        return kinds_of_line(
            takewhile(lambda one: one.line.position not in echoes, self._stretch(seen).after(seen)), until
        )

    def worked_after(self, seen: Observation, until: Observation | None = None) -> bool:
        """Whether any sign of work follows, be it only one step."""
        below = self._below(seen, until)
        return self.went_on(seen, fatal=False) or any(map(self._is_work, below))

    def _is_work(self, seen: Observation) -> bool:
        """A script's farewell may follow a program that finished quietly, but also one that was stopped."""
        if isinstance(seen.what, Finished):
            return seen.what.by in ("program", "runner") or (seen.what.by == "script" and not self.was_stopped)
        return isinstance(seen.what, Step | Result)

    @cached_property
    def was_stopped(self) -> bool:
        return bool(self._run.interrupts) or any(is_stop(seen) for seen, _ in self._run.seen(Error))

    def started_over(self, seen: Observation) -> bool:
        """Whether the loop broke off at this, and then began again."""
        stretch = self._stretch(seen)
        above, below = (
            next((one.what for one in islice(lines, MANY_LINES) if isinstance(one.what, Step)), None)
            for lines in (stretch.before(seen), stretch.after(seen))
        )
        if not (above and below) or above.series != below.series:
            return False
        return is_nearly_done(above) is False and below.counters < above.counters

    def logged_a_step(self, seen: Observation) -> bool:
        """Whether a lone process's logger tells of one before the next trouble."""
        if self._exited or self._run.processes.share_a_stream:
            return False
        return any(
            isinstance(one.what, Step) and one.line.level for one in until_trouble(self._stretch(seen).after(seen))
        )

    def printed_on(self, seen: Observation) -> bool:
        """Whether more follows than an ending takes, however alike the lines are."""
        return any(islice(self._stretch(seen).output_below(seen), LINES_OF_AN_ENDING, None))

    def ran_a_program(self, seen: Observation) -> bool:
        """After a shell's complaint: only a Python that is running warns, and after a chore's any line will do."""
        if isinstance(seen.what, Error) and seen.what.chore:
            return any(is_the_jobs_output(one) or _is_the_jobs_error(one) for one in self._below(seen))
        stretch = self._stretch(seen)
        warned = any(is_a_warning(one.line) for one in stretch.output_below(seen))
        return warned or self.printed_on(seen) or stretch.records_below(seen) > _RECORDS_OF_A_FAREWELL

    def logged_much(self, seen: Observation) -> bool:
        """Whether a great many records of its process follow, however alike. Plain prints may be an old buffer's."""
        stretch = self._stretch(seen)
        if stretch.records_below(seen) >= _MANY_RECORDS:
            return True
        is_alone = not (self._exited or self._run.processes.share_a_stream)
        return is_alone and stretch.lines_to_last_record(seen) > LINES_OF_A_LAST_BURST

    def kept_logging(self, seen: Observation) -> bool:
        """Whether several kinds of line follow for longer than a shutdown takes, as in a server's log."""
        process = self._run.processes.of(seen)
        stretch = self._stretch(seen)
        ending = [other for other in stretch.ending if other.first > seen.last]
        below, at_the_end = (
            [other for other in lines if other.clock and self._run.processes.of(other) == process]
            for lines in (until_trouble(stretch.after(seen)), ending)
        )
        first = seen.clock or (below[0].clock if below else self._run.order.clock(seen))
        return any(
            first.layout == last.layout
            and seconds_between(first, last) > _SECONDS_OF_A_SHUTDOWN
            and distinct_lines(iter(lines)) > _KINDS_OF_A_MONITOR
            for lines in (below, at_the_end)
            if first and lines and (last := lines[-1].clock)
        )

    def no_work_between(self, one: Observation, other: Observation) -> bool:
        first, last = sorted((one, other), key=lambda seen: seen.line.position)
        if last.line.number - first.line.number > LINES_LOOKED_AT:
            return False
        later = self._stretch(first).after(first)
        return next((seen for seen in later if seen is last or isinstance(seen.what, Step | Result)), None) is last

    def last_words(self, end: Observation) -> list[Observation]:
        """What the process printed last before this exit, oldest first."""
        stretch = self._stretch(end)
        process = self._run.processes.of(end)
        index = bisect_right(stretch.observations, end.first - 1, key=lambda other: other.line.position)
        above = stretch.observations[max(0, index - MANY_LINES) : index]
        own = [seen for seen in above if self._run.processes.of(seen) in (process, ANONYMOUS)]
        return [seen for seen in own if isinstance(seen.what, Error | Output | Step | Result | Saved)]

    def _is_alone(self, seen: Observation, process: Process) -> bool:
        """Whether the steps under this process's label are surely its own. Peers would soon wait for a dead one."""
        if process != ANONYMOUS or not self._run.processes.share_a_stream:
            return True
        return self._shows(seen, process, "many live steps") or self._shows(seen, process, "finish")

    def _shows(self, seen: Observation, process: Process | None, sign: Sign) -> bool:
        found = self._stretch(seen).signs.get((process, sign))
        if found and found.first > seen.line.position:
            return True
        # Unlabelled output in another file may be another process's.
        found = None if process == ANONYMOUS else self._stamped.get((process, sign))
        if found is None or found.line.source == seen.line.source:
            return False
        # One process has one clock, so no skew need be allowed for.
        own = self._run.processes.of(found) == self._run.processes.of(seen)
        if own and seen.clock and found.clock and seen.clock.layout == found.clock.layout:
            return seconds_between(seen.clock, found.clock) > 0
        return bool(self._run.order.before(seen, found))

    def _finished_elsewhere(self, seen: Observation) -> bool:
        """With no clocks, a finish in standard output clears an error that is plainly handled in standard error."""
        done, what = self._stamped.get((None, "finish")), seen.what
        if done is None or self._exited or not isinstance(what, Error) or self._run.order.before(done, seen):
            return False
        side_thread = what.stack is not None and what.stack.role == "thread"
        return done.line.source != seen.line.source and (
            what.goes_on or what.warning or side_thread or not what.exception
        )

    def _in_a_moving_bar(self, seen: Observation) -> bool:
        bars = islice(self._stretch(seen).bars.values(), LINES_LOOKED_AT)
        return any(first < seen.first < last for first, last in bars)

    def _is_last_before_an_exit(self, seen: Observation) -> bool:
        stretch = self._stretch(seen)
        if not (seen.stack and stretch.exits and stretch.exits[-1].first > seen.last):
            return False
        following = next(filter(is_trouble, stretch.after(seen)), None)
        return bool(
            following and isinstance(following.what, Exited) and (following.what.bare or following.what.cleanup)
        )

    def _below(self, seen: Observation, until: Observation | None = None) -> Iterator[Observation]:
        return takewhile(lambda one: one is not until, islice(self._stretch(seen).after(seen), LINES_LOOKED_AT))

    def _stretch(self, seen: Observation) -> Stretch:
        return self._stretches[max(0, bisect_right(self._starts, seen.line.position) - 1)]


def _is_the_jobs_error(seen: Observation) -> bool:
    return isinstance(seen.what, Error) and not seen.what.chore and seen.writer != LAUNCHER
