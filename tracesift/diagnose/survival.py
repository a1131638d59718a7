"""Decides whether a run got past a failure."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from tracesift.diagnose.hit import Hit, Weight
from tracesift.model.log import Line
from tracesift.model.run import Run, Step
from tracesift.parse.exits import last_reports
from tracesift.parse.progress import shows_progress
from tracesift.text.patterns import LazyPattern

# A dying process flushes its standard output after its traceback, so up to a buffer of old progress can follow one.
_STDOUT_BUFFER = 8192
_STEPS_CONSIDERED = 400
_LINES_THAT_OUTLIVE_A_WARNING = 40
_FALLS_BACK = LazyPattern(
    r"(?i)\b(?:falling back (?:to|on)|will fall back|(?:continu|proceed)ing (?:without|anyway))\b"
)
_GOES_ON = LazyPattern(r"(?i)\b(?:skipp(?:ing|ed) \D|falling back|retrying|ignoring|continuing)")
_SUCCESS = LazyPattern(
    r"(?i)\b(?:training|run|job) (?:is |has )?(?:completed?|finished|done|succeeded)\b|\b(?:finished|done) training"
    r"|exits successfully|exit (?:code|status):? 0\b|(?:completed|finished) successfully|^(?:all )?done\W{0,3}$"
)


class Survival:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._steps = [step.line.position for step in run.steps]
        self._exits = [end.line for end in last_reports(run.exits)]
        self._exit_positions = [line.position for line in self._exits]
        self._last_reports = set(self._exit_positions)
        # What follows a person's remark, or stands in another code block or file, may be from any time.
        self._breaks = sorted(
            {event.line.position for event in run.events if event.kind == "prose"}
            | {
                after.position
                for before, after in pairwise(run.lines)
                if before.fenced != after.fenced or before.source != after.source
            }
            | {run.lines[-1].position + 1}
        )
        self._texts = {event.line.position: event.text for event in run.events if event.kind == "output"}
        self._output = list(self._texts)
        self._answers: dict[tuple[int, int, bool], bool] = {}
        self._successes: list[int] | None = None
        self._outlived: set[str] = set()

    def survived(self, hit: Hit) -> bool:
        """Asked in input order. A plain message that the run has outlived before does not end it the next time."""
        plain = bool(hit.text) and not (hit.stack or hit.exception or hit.end or hit.stops)
        if plain and not self._exits and (hit.text in self._outlived or _FALLS_BACK.search(hit.text[:1000])):
            return True
        survived = self._got_past(hit)
        if plain and survived:
            self._outlived.add(hit.text)
        return survived

    def _got_past(self, hit: Hit) -> bool:
        if self._run.resumed:
            return True
        if hit.weight == Weight.DIVERGED:
            return False
        fatal = hit.uncaught or hit.kind != "cause" or hit.stops
        start, stop = hit.position, self._stop(hit)
        index = bisect_right(self._exit_positions, start)
        next_exit = self._exits[index] if index < len(self._exits) and self._exits[index].position < stop else None
        if next_exit and (start not in self._last_reports if hit.end else fatal):
            return self._progress_between(next_exit.position, stop, may_be_flushed=False)
        may_be_flushed = fatal and not hit.end and not self._says_it_was_caught(hit)
        if self._progress_between(start, stop, may_be_flushed):
            return True
        return (
            (not fatal or hit.weight == Weight.WARNING)
            and not hit.end
            and next_exit is None
            and self._ended_well(hit, stop)
        )

    def _says_it_was_caught(self, hit: Hit) -> bool:
        """An error that the top level caught looks like one that ended the program, but for the remark beside it."""
        if hit.stack is None:
            return False
        before = bisect_right(self._output, hit.stack.lines[0].position)
        after = bisect_right(self._output, hit.position)
        beside = {*self._output[max(0, before - 1) : before], *self._output[after : after + 1]}
        return any(
            _GOES_ON.search(self._texts[position][:500])
            for position in beside
            if hit.stack.lines[0].position - 2 <= position <= hit.position + 2
        )

    def is_only_a_mention(self, hit: Hit) -> bool:
        """Whether words that describe a failure stand in the output of a run that went on."""
        if hit.position in self._texts and self._progress_between(hit.position, self._stop(hit), may_be_flushed=False):
            return True
        last = self._run.events[-1]
        return bool(self._run.steps) and last.kind == "output" and _SUCCESS.search(last.text[:500]) is not None

    def _stop(self, hit: Hit) -> int:
        return self._breaks[bisect_right(self._breaks, hit.position)]

    def _progress_between(self, start: int, stop: int, may_be_flushed: bool) -> bool:
        first, last = bisect_right(self._steps, start), bisect_right(self._steps, stop - 1)
        key = (first, last, may_be_flushed)
        if key not in self._answers:
            before = self._run.steps[max(0, first - 1) : first]
            after = self._run.steps[first : min(last, first + _STEPS_CONSIDERED)]
            after = [step for step in after if step.training or (before and _goes_on_from(before[0], step))]
            self._answers[key] = shows_progress(after) and not (may_be_flushed and _looks_flushed(before, after))
        return self._answers[key]

    def _ended_well(self, hit: Hit, stop: int) -> bool:
        """A shell script prints "done" after a crash too, so this clears only what was never shown to be fatal."""
        if hit.weight <= Weight.SECOND_HAND and (hit.exception or hit.stack or hit.line.level != "info"):
            return False
        printed = bisect_right(self._output, stop - 1) - bisect_right(self._output, hit.position)
        if hit.weight == Weight.WARNING and printed > _LINES_THAT_OUTLIVE_A_WARNING:
            return True
        if self._successes is None:
            last_words = self._run.events[-_STEPS_CONSIDERED:]
            self._successes = [event.line.position for event in last_words if _SUCCESS.search(event.text[:500])]
        # A warning just after the last words of a good run is the noise of shutting down.
        earliest = hit.position - _LINES_THAT_OUTLIVE_A_WARNING * (hit.weight == Weight.WARNING)
        return any(earliest < position < stop for position in self._successes)


def _goes_on_from(before: Step, after: Step) -> bool:
    return before.total is not None and before.total == after.total and after.counters > before.counters


def _looks_flushed(before: Sequence[Step], after: Sequence[Step]) -> bool:
    if shows_progress([step for step in after if step.elapsed is not None]):
        return False  # bars go to standard error, which has no buffer
    if before and before[0].line.level and after[0].line.level and after[0].counters > before[0].counters:
        return False  # a logger flushes every record
    if before and _started_over(before[0], after[0]):
        return False
    return _bytes_spanned(after[0].line, after[-1].line, after) <= _STDOUT_BUFFER


def _started_over(before: Step, after: Step) -> bool:
    same_kind = before.elapsed is None and len(before.counters) == len(after.counters) > 0
    return same_kind and after.counters <= before.counters and before.line.writer == after.line.writer


def _bytes_spanned(first: Line, last: Line, steps: Sequence[Step]) -> float:
    typical = sum(len(step.line.text) + 1 for step in steps) / len(steps)
    return (last.number - first.number) * typical
