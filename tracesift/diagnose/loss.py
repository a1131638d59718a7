"""The `non-finite-loss` analysis: a loss that turned NaN and stayed so."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from tracesift.diagnose.failures import Claim, Failure, of_analysis
from tracesift.job import Run
from tracesift.model.observations import Observation, Saved, Started, Step
from tracesift.signatures import Database

NAME = "non-finite-loss"
_STEPS_THAT_LEAVE_NO_DOUBT = 3
_EXPLOSION = 10  # times the usual loss
_LONGEST_CLIMB, _LOSSES_THAT_SET_THE_LEVEL = 200, 20

_Steps = list[tuple[Observation, Step]]


class Climb(NamedTuple):
    """Finite losses far above the usual ones, up to the first bad value."""

    start: Observation
    remark: str


class Divergence(NamedTuple):
    onset: Observation
    label: str
    last: Observation
    steps: int
    was_finite: bool
    climb: Climb | None
    checkpoint: str | None  # the last one before the climb, or else before the onset

    def failures(self, database: Database) -> list[Failure]:
        certain = self.steps >= _STEPS_THAT_LEAVE_NO_DOUBT
        return of_analysis(NAME, database, "high" if certain else "medium", self.onset, Claim.DIVERGED)

    @property
    def remark(self) -> str:
        at = _at(self.onset, self.label)
        if not self.was_finite:
            return f"The first loss in the log, {at}, is already not finite."
        first = f"The first bad value is {at}{', and no later one is finite' if self.steps > 1 else ''}."
        saved = self.checkpoint and f"The checkpoint {self.checkpoint} was saved before that."
        return " ".join(filter(None, (first, self.climb and self.climb.remark, saved)))

    @property
    def details(self) -> dict[str, str]:
        return {"onset": "climb"} if self.climb else {} if self.was_finite else {"onset": "first"}


def find_divergence(run: Run) -> Divergence | None:
    """Each process's and each trial's losses are followed apart: another's finite ones do not mend them."""
    if not any(step.finite is False for _, step in run.seen(Step)):
        return None
    streaks: dict[object, _Steps] = defaultdict(list)
    finite: dict[object, _Steps] = defaultdict(list)
    stages = sorted(seen.first for seen, started in run.seen(Started) if started.sign == "stage")
    for seen, step in run.seen(Step):
        writer = seen.line.source, run.processes.of(seen), bisect_right(stages, seen.first)
        if step.finite:
            finite[writer].append((seen, step))
            streaks.pop(writer, None)
        elif step.finite is False:
            streaks[writer].append((seen, step))
    if not streaks:
        return None
    lengths = {writer: sum(seen.line.repeats for seen, _ in streak) for writer, streak in streaks.items()}
    first = min(streaks, key=lambda writer: (streaks[writer][0][1].counters, -lengths[writer]))
    (onset, step), before = streaks[first][0], finite[first]
    climb = _find_climb(before)
    # A save between the last good loss and the first bad one may already hold bad weights.
    good = [seen for seen, _ in before if climb is None or seen.first < climb.start.first]
    checkpoint = _last_save(run, good[0], good[-1]) if good else None
    return Divergence(onset, step.label, streaks[first][-1][0], lengths[first], bool(before), climb, checkpoint)


def _find_climb(steps: _Steps) -> Climb | None:
    """A loss near or below zero, as in adversarial or reinforcement learning, has no level to compare with."""
    name = steps[-1][1].loss[0] if steps and steps[-1][1].loss else None
    losses = [(seen, step.label, step.loss[1]) for seen, step in steps if step.loss and step.loss[0] == name]
    values = [float(value) for _, _, value in losses]
    if not values or min(values) <= 0:
        return None
    for index in range(max(2, len(values) - _LONGEST_CLIMB), len(values)):
        usual = max(values[max(0, index - _LOSSES_THAT_SET_THE_LEVEL) : index])
        if min(values[index:]) > _EXPLOSION * usual:
            seen, label, value = losses[index]
            remark = f"The loss had already jumped from {losses[index - 1][2]} to {value} {_at(seen, label)}."
            return Climb(seen, remark)
    return None


def _last_save(run: Run, start: Observation, end: Observation) -> str | None:
    """Not one whose file a later save wrote over."""
    saves = [(seen, save.path) for seen, save in run.seen(Saved) if seen.line.source == end.line.source]
    rewritten = {path for seen, path in saves if seen.first > end.first}
    kept = [path for seen, path in saves if start.first < seen.first < end.first and path not in rewritten]
    return kept[-1] if kept else None


def _at(seen: Observation, label: str) -> str:
    return f"at {label}" if label else f"at line {seen.line.number}"
