"""The `vanished` analysis: a process that is known to be gone in the middle of a loop died without a word."""

from tracesift.diagnose.failures import Claim, Failure, of_analysis
from tracesift.job import Run
from tracesift.job.events import is_nearly_done
from tracesift.model.observations import Finished, Gone, Observation, Step
from tracesift.signatures import Database

NAME = "vanished"


def silent_death(run: Run, database: Database) -> list[Failure]:
    """A line of its own in between may be its reason to stop early, and a later step shows that it lives."""
    if not run.count(Gone) or run.count(Finished) or run.interrupts:
        return []
    lasts = {seen.line.source: (seen, step) for seen, step in run.seen(Step)}
    for gone, _ in run.seen(Gone):
        seen, step = lasts.get(gone.line.source, (None, None))
        if seen and step and 0 <= gone.line.number - seen.line.number <= 1 and _was_broken_off(step, seen, gone):
            return of_analysis(NAME, database, "medium", gone, Claim.SYMPTOM)
    return []


def _was_broken_off(step: Step, seen: Observation, gone: Observation) -> bool:
    """A logger may leave out a loop's last steps. A bar shows them all, and is closed even if its loop stops early."""
    is_open = step.elapsed is not None and seen.line.number == gone.line.number
    return is_nearly_done(step) is False or (is_open and step.total is not None and step.counters[-1] < step.total)
