"""What a progress bar that was left open tells: when it last moved, and how long it had to go."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tracesift.job import Run
from tracesift.model.observations import LAUNCHER, Clock, Observation, Step
from tracesift.text.english import duration, plural

_FEWEST_STATES = 3
_SHORTEST_WORTH_TELLING = 60  # seconds
_LINES_TO_A_BAR = 15  # from the record that announces the training; a tracker's banner may stand between

_States = Sequence[tuple[Observation, Step]]


class LastMove(NamedTuple):
    seen: Observation
    clock: Clock
    longest_pause: float


def last_move(run: Run, source: str) -> LastMove | None:
    """Its elapsed time, counted from a timestamp beside it, dates a training bar's last step."""
    states = _open_bar(run, source)
    if not (states and states[-1][1].training and (start := _start(run, states))):
        return None
    seen, last = states[-1]
    pace = _elapsed(last) / last.counters[-1]
    pauses = (
        _elapsed(later) - _elapsed(bar) - pace * max(later.counters[-1] - bar.counters[-1] - 1, 0)
        for (_, bar), (_, later) in pairwise(states)
    )
    return LastMove(seen, start._replace(seconds=start.seconds + _elapsed(last)), max(pace, *pauses))


def time_left(run: Run, source: str) -> str | None:
    """A remark on how much longer the bar would have run."""
    states = _open_bar(run, source)
    if not states or len((last := states[-1][1]).counters) > 1:  # it counts one epoch
        return None
    left = int((last.total or 0) - last.counters[-1])
    if last.remaining is None or last.remaining < _SHORTEST_WORTH_TELLING:
        return None
    work = plural(left, "step" if last.training else "item")
    return f"The progress bar had {work} to go, and expected that to take {duration(last.remaining)}."


def _open_bar(run: Run, source: str) -> _States:
    """The states of the source's last bar, if that is unfinished and never started over."""
    bars = [(seen, bar) for seen, bar in run.seen(Step) if bar.elapsed is not None and seen.line.source == source]
    states = [(seen, bar) for seen, bar in bars if bar.total == bars[-1][1].total]
    counts = [bar.counters[-1] for _, bar in states]
    times = [_elapsed(bar) for _, bar in states]
    rises = len(set(counts)) >= _FEWEST_STATES and counts == sorted(counts) and times == sorted(times)
    return states if rises and counts[-1] < (states[-1][1].total or 0) else ()


def _elapsed(bar: Step) -> int:
    return bar.elapsed or 0


def _start(run: Run, states: _States) -> Clock | None:
    """By the last record that was logged while the bar ran, or else just above its first state."""
    first, last = states[0][0], states[-1][0]
    own = run.observations_beside(first)
    records = (seen for seen in reversed(own) if seen.first < last.first and seen.line.level)
    record = next((seen for seen in records if seen.clock and seen.clock.dated and seen.writer != LAUNCHER), None)
    if record is None or record.clock is None:
        return None
    above = [bar for seen, bar in states if seen.first < record.first]
    if above:
        return record.clock._replace(seconds=record.clock.seconds - _elapsed(above[-1]))
    between = (seen for seen in own if record.first < seen.first < first.first)
    is_near = first.line.number - record.line.number <= _LINES_TO_A_BAR
    return record.clock if is_near and not any(isinstance(seen.what, Step) for seen in between) else None
