"""Silence that is far longer than any earlier pause of the same run is a stall."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tracesift.diagnose.open_bar import last_move
from tracesift.diagnose.wait_notices import LINES_OF_A_MONITOR
from tracesift.job import Run
from tracesift.job.events import ends_a_process, is_stop
from tracesift.job.order import may_be_a_zone_apart, seconds_between
from tracesift.model.observations import (
    LAUNCHER,
    Clock,
    Error,
    Exited,
    Finished,
    Observation,
    Output,
    Result,
    Saved,
    Stalled,
    Step,
)
from tracesift.text.patterns import without_numbers

NAME = "stall"
_PAUSES_IN_A_STALL = 10
_FEWEST_STEPS = 3
_SHORTEST_BAR_STALL = 8  # seconds, as all below
_SHORTEST_SILENCE = 30
_SHORTEST_SURE_BAR_STALL = 60
_LONGEST_FIRST_PAUSE = 3600  # a validation or a save that the run has not done before
_ERROR_OF_A_BARS_CLOCK = 120
_SLOW_START = 6.0  # a step's time, where there is none to compare with
_LINES_OF_AN_ENDING = 3


class Pace(NamedTuple):
    stall_seconds: float | None = None
    last: Observation | None = None  # the last sign of work before the stall
    end: Observation | None = None  # what ended a stall that is by itself proof of a hang
    usual_pause: float | None = None
    advancing: bool = False


def final_pace(run: Run) -> Pace:
    moved = max((seen.first for seen, _ in run.seen(Step)), default=-1)
    for seen, timer in run.seen(Stalled):
        if seen.first >= moved:
            return Pace(timer.seconds)
    ends = [seen for kind in (Error, Exited) for seen, _ in run.seen(kind) if is_stop(seen)]
    ends += run.interrupts
    stamped = [seen for seen in ends if seen.clock]
    end = run.order.earliest(stamped or ends, lambda seen: seen, lambda seen: seen.line.text) if ends else None
    return (end and (_by_the_clock(run, end) or _by_the_bars_clock(run, end))) or _by_the_bar(run, end)


def _by_the_clock(run: Run, end: Observation) -> Pace | None:
    steps = [(seen, seen.clock) for seen, step in run.seen(Step) if step.training and seen.clock]
    finished = any(done.by in ("program", "runner") for _, done in run.seen(Finished))
    if end.clock is None or len(steps) < _FEWEST_STEPS or finished:
        return None
    start = steps[0][1]
    work = [(seen, seen.clock) for kind in (Step, Result, Saved) for seen, _ in run.seen(kind) if seen.clock]
    work = [pair for pair in work if pair[1].layout == start.layout] if start.dated else steps
    if start.dated:
        work.sort(key=lambda pair: seconds_between(start, pair[1]))
    last, clock = work[-1]
    silence = seconds_between(clock, end.clock)
    usual, bound = _pauses(work, is_cut=any(line.after_gap for line in run.lines))
    news = _new_lines_after(last, run)
    if news is None or (news and not last.line.level):
        return None
    at_a_turn = not isinstance(last.what, Step) or (last.what.total and last.what.counters[-1:] == (last.what.total,))
    bound = max(bound, _SHORTEST_SILENCE, _LONGEST_FIRST_PAUSE if news or at_a_turn else 0)
    if silence < bound or not usual or may_be_a_zone_apart(clock, end.clock, min(bound, _PAUSES_IN_A_STALL * usual)):
        return None
    return Pace(silence, last, end, usual)


def _by_the_bars_clock(run: Run, end: Observation) -> Pace | None:
    """A process that is killed does not draw its bar again, so the bar's clock stops at its last step."""
    move = last_move(run, end.line.source) if end.clock and end.clock.dated else None
    if move is None or end.clock is None:
        return None
    # A loss is printed below the state that it belongs to.
    below = [
        seen for seen, _ in run.seen(Step) if seen.line.source == end.line.source and seen.first >= move.seen.first
    ]
    if len(below) > _LINES_OF_AN_ENDING or _new_lines_after(below[-1], run) is None:
        return None
    work = (seen.clock for kind in (Step, Result, Saved) for seen, _ in run.seen(kind) if seen.clock)
    silence = min(seconds_between(clock, end.clock) for clock in (move.clock, *work))
    if silence < max(_PAUSES_IN_A_STALL * move.longest_pause, _LONGEST_FIRST_PAUSE):
        return None
    early = move.clock._replace(seconds=move.clock.seconds - move.longest_pause)  # it errs on the late side by a pause
    is_a_zone = may_be_a_zone_apart(early, end.clock, 2 * move.longest_pause + _ERROR_OF_A_BARS_CLOCK)
    return None if is_a_zone else Pace(silence, move.seen, end, move.longest_pause)


def _pauses(work: Sequence[tuple[Observation, Clock]], is_cut: bool) -> tuple[float, float]:
    """The longest pause, and the silence that would be a stall. A big log's cuts hide pauses, and only bound them."""
    gaps = [(seconds_between(early, late), one.line, other.line) for (one, early), (other, late) in pairwise(work)]
    cut = [
        gap
        for gap in gaps
        if is_cut
        and gap[1].source == gap[2].source
        and gap[2].number - gap[1].number > gap[2].position - gap[1].position
    ]
    whole = [gap for gap in gaps if gap not in cut] if len(cut) < _FEWEST_STEPS else list(set(gaps) - set(cut))
    longest = max((seconds for seconds, _, _ in whole), default=0.0)
    from statistics import median  # slow to import, and few logs get here

    # Long stretches tell the pace far more exactly than single steps do.
    paced = cut if len(cut) >= _FEWEST_STEPS else whole
    per_line = median([seconds / max(1, abs(two.number - one.number)) for seconds, one, two in paced] or [0.0])
    hidden = max((seconds - per_line * (two.number - one.number) for seconds, one, two in cut), default=0.0)
    return longest, max(
        _PAUSES_IN_A_STALL * longest, min(_PAUSES_IN_A_STALL * hidden, max(hidden, _LONGEST_FIRST_PAUSE))
    )


def _new_lines_after(last: Observation, run: Run) -> int | None:
    """How many lines the job printed after this and never before; None if they show that it was at work."""
    own = run.observations_beside(last)
    index = next(index for index in range(len(own) - 1, -1, -1) if own[index] is last)
    news = set()
    for seen in own[index + 1 :]:
        if ends_a_process(seen):
            break
        if isinstance(seen.what, Step):
            return None
        if isinstance(seen.what, Output) and seen.writer != LAUNCHER:
            news.add(without_numbers(seen.line.text))
    if len(news) > LINES_OF_A_MONITOR:  # however old they are, as when a rerun starts up
        return None
    if news:
        news -= set(map(without_numbers, {seen.line.text for seen in own[:index] if isinstance(seen.what, Output)}))
    return None if len(news) > _LINES_OF_AN_ENDING else len(news)


def _by_the_bar(run: Run, end: Observation | None) -> Pace:
    """A progress bar is drawn once more as it closes, so its last two states show how long the last step took."""
    bars = [(seen, step) for seen, step in run.seen(Step) if step.elapsed is not None]
    if len(bars) < 2:
        return Pace()
    (earlier, before), (seen, last) = bars[-2:]
    if last.total != before.total or seen.line.source != earlier.line.source or last.counters[-1] == last.total:
        return Pace()
    if last.total is None and end is None:  # its loop may have run to the end
        return Pace()
    done, seconds = before.counters[-1], before.elapsed or 0
    waited = (last.elapsed or 0) - seconds
    moved = next((bar for _, bar in reversed(bars[:-1]) if bar.counters[-1]), None)
    step_time = (moved.elapsed or 0) / moved.counters[-1] if moved else _SLOW_START
    if waited >= max(_SHORTEST_BAR_STALL, _PAUSES_IN_A_STALL * step_time * max(last.counters[-1] - done, 1)):
        pauses = (
            (two.elapsed or 0) - (one.elapsed or 0)
            for (_, one), (_, two) in pairwise(bars[:-1])
            if one.total == two.total
        )
        usual = max([step_time, *pauses])
        # A job that raised an error was at work until then, unless this loop has shown a far quicker pace.
        paced = moved is not None and moved.total == last.total and waited >= _PAUSES_IN_A_STALL * usual
        if not (paced or end) and any(_is_own_error(error) for _, error in run.seen(Error)):
            return Pace()
        sure = last.training and done > 0 and waited >= max(_SHORTEST_SURE_BAR_STALL, _PAUSES_IN_A_STALL * usual)
        return Pace(waited, seen, end if sure and last.counters == before.counters else None, usual)
    closed = seen.line.number == earlier.line.number and last.closed
    return Pace(advancing=closed and last.counters[-1] > 0 and waited >= 0)


def _is_own_error(error: Error) -> bool:
    """As opposed to a timeout or a lost peer, which end a wait."""
    return error.uncaught and error.stack is not None and all(one.signature.kind == "cause" for one in error.matches)
