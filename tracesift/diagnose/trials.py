"""Finds the output of the trial or task that an error ended, among that of the others."""

from itertools import pairwise
from math import inf
from typing import NamedTuple

from tracesift.diagnose.failures import Failure
from tracesift.job import Run
from tracesift.job.run import Part
from tracesift.model.observations import Error, Started, Step

_LINES_OF_A_RELAY = 10  # between the error that names the trial and the one that it carries


class Trial(NamedTuple):
    name: str
    output: Run  # empty if nothing shows which lines are this trial's


def own_output(run: Run, cause: Failure) -> Run:
    """Without the steps that other tasks took after this one had died."""
    among_tasks = run.has_a_verdict or run.lost_tasks
    if not (among_tasks and any(seen.first < cause.seen.first for seen, _ in run.seen(Step))):
        return run
    return Run([Part([seen for seen in part.observations if seen.first <= cause.seen.last], ()) for part in run.parts])


def failed_trial(run: Run, cause: Failure) -> Trial | None:
    source, first = cause.line.source, cause.seen.first
    named = [
        error.trial
        for seen, error in run.seen(Error)
        if error.trial and seen.line.source == source and seen.first <= first <= seen.last + _LINES_OF_A_RELAY
    ]
    if not named:
        return None
    starts = [(seen.first, one.label or "") for seen, one in run.seen(Started) if one.sign == "stage"]
    if not starts:
        # Hydra lists the overrides of a single job in the same words.
        return None if "=" in named[-1] else Trial(named[-1], Run([]))
    for (start, label), (end, _) in pairwise([*starts, (inf, "")]):
        if label.partition(" : ")[2] == named[-1]:
            own = [seen for part in run.parts for seen in part.observations if start <= seen.first < end]
            return Trial(label, Run([Part(own, ())]))
    return Trial(named[-1], Run([]))
