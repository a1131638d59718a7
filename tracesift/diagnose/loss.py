"""The `non-finite-loss` analysis: a loss that turned NaN and stayed so."""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

from tracesift.diagnose.failures import Claim, Failure, of_analysis
from tracesift.job import Run
from tracesift.model.observations import Observation, Started, Step
from tracesift.signatures import Database

NAME = "non-finite-loss"
_STEPS_THAT_LEAVE_NO_DOUBT = 3


class Divergence(NamedTuple):
    onset: Observation
    label: str
    last: Observation
    steps: int
    was_finite: bool

    def failures(self, database: Database) -> list[Failure]:
        certain = self.steps >= _STEPS_THAT_LEAVE_NO_DOUBT
        return of_analysis(NAME, database, "high" if certain else "medium", self.onset, Claim.DIVERGED)

    @property
    def remark(self) -> str:
        at = f"at {self.label}" if self.label else f"at line {self.onset.line.number}"
        if not self.was_finite:
            return f"The first loss in the log, {at}, is already not finite."
        return f"The first bad value is {at}{', and no later one is finite' if self.steps > 1 else ''}."


def find_divergence(run: Run) -> Divergence | None:
    """Each process's and each trial's losses are followed apart: another's finite ones do not mend them."""
    if not any(step.finite is False for _, step in run.seen(Step)):
        return None
    streaks: dict[object, list[tuple[Observation, Step]]] = defaultdict(list)
    healthy = set()
    stages = sorted(seen.first for seen, started in run.seen(Started) if started.sign == "stage")
    for seen, step in run.seen(Step):
        writer = seen.line.source, run.processes.of(seen), bisect_right(stages, seen.first)
        if step.finite:
            healthy.add(writer)
            streaks.pop(writer, None)
        elif step.finite is False:
            streaks[writer].append((seen, step))
    found = [
        (
            streak[0][1].counters,
            Divergence(
                streak[0][0],
                streak[0][1].label,
                streak[-1][0],
                sum(seen.line.repeats for seen, _ in streak),
                writer in healthy,
            ),
        )
        for writer, streak in streaks.items()
    ]
    return min(found, key=lambda pair: (pair[0], -pair[1].steps))[1] if found else None
