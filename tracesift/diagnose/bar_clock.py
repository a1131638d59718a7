"""Tells the time of a progress bar's last step, from its elapsed time and a timestamp beside it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tracesift.job import Run
from tracesift.model.observations import LAUNCHER, Clock, Observation, Step

_FEWEST_STATES = 3
_LINES_TO_A_BAR = 15  # from the record that announces the training; a tracker's banner may stand between

_States = Sequence[tuple[Observation, Step]]


class LastMove(NamedTuple):
    seen: Observation
    clock: Clock
    longest_pause: float


def last_move(run: Run, source: str) -> LastMove | None:
    """Of an unfinished training bar that is the source's last, and never started over."""
    bars = [(seen, bar) for seen, bar in run.seen(Step) if bar.elapsed is not None and seen.line.source == source]
    if not bars:
        return None
    seen, last = bars[-1]
    states = [(one, bar) for one, bar in bars if bar.total == last.total]
    if not (last.training and last.total and 0 < last.counters[-1] < last.total and len(states) >= _FEWEST_STATES):
        return None
    pace = (last.elapsed or 0) / last.counters[-1]
    pauses = [pace]
    for (_, one), (_, following) in pairwise(states):
        steps, seconds = following.counters[-1] - one.counters[-1], (following.elapsed or 0) - (one.elapsed or 0)
        if steps < 0 or seconds < 0:
            return None
        pauses.append(seconds - pace * max(steps - 1, 0))
    start = _start(run, states)
    return start and LastMove(seen, start._replace(seconds=start.seconds + (last.elapsed or 0)), max(pauses))


def _start(run: Run, states: _States) -> Clock | None:
    """By the last record that was logged while the bar ran, or else just above its first state."""
    first, last = states[0][0], states[-1][0]
    own = next(part.observations for part in run.parts if first in part.observations)
    records = (seen for seen in reversed(own) if seen.first < last.first and seen.line.level)
    record = next((seen for seen in records if seen.clock and seen.clock.dated and seen.writer != LAUNCHER), None)
    if record is None or record.clock is None:
        return None
    above = [bar for seen, bar in states if seen.first < record.first]
    if above:
        return record.clock._replace(seconds=record.clock.seconds - (above[-1].elapsed or 0))
    between = (seen for seen in own if record.first < seen.first < first.first)
    is_near = first.line.number - record.line.number <= _LINES_TO_A_BAR
    return record.clock if is_near and not any(isinstance(seen.what, Step) for seen in between) else None
