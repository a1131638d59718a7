"""Where a run had got to: its last step and its last checkpoint."""

from collections import defaultdict
from collections.abc import Sequence

from tracesift.job import Run
from tracesift.model.observations import Finished, Observation, Saved, Step
from tracesift.model.report import Progress

UNFINISHED = "its save began, and nothing shows that it finished"
_AFTER_NAN = "saved after the loss stopped being finite"
_FEWEST_ITEMS = 10  # fewer are more often a model's shards than the job's work


def last_step(run: Run, rank: int | None = None) -> tuple[Observation, Step] | None:
    """This rank's, if it logs most of them; of several streams' last steps, the furthest."""
    by_source: dict[str, list[tuple[Observation, Step]]] = defaultdict(list)
    labelled = [(seen, step) for seen, step in run.seen(Step) if step.label and step.training]
    own = [pair for pair in labelled if run.processes.rank_of(pair[0].writer) == rank] if rank is not None else []
    if own and _logs_seldom(own, labelled):
        own = []
    for seen, step in own or labelled:
        by_source[seen.line.source].append((seen, step))
    lasts = []
    for steps in by_source.values():
        # An epoch's summary line says less than the step just before it.
        exact = [pair for pair in steps[-3:] if not (pair[1].label.startswith("epoch") and "," not in pair[1].label)]
        lasts.append((exact or steps)[-1])
    if not lasts:
        return _unfinished_bar(run)
    return max(lasts, key=lambda pair: (len(pair[1].counters), pair[1].counters, pair[1].label))


def _unfinished_bar(run: Run) -> tuple[Observation, Step] | None:
    """The log does not say what it counts, so it is not called a step."""
    lasts = {seen.line.source: (seen, step) for seen, step in run.seen(Step) if step.label}
    bars = [
        (seen, bar._replace(label=f"item {bar.label}"))
        for seen, bar in lasts.values()
        if _FEWEST_ITEMS <= bar.counters[-1] < (bar.total or 0)
    ]
    return max(bars, key=lambda pair: (pair[1].counters, pair[1].label), default=None)


def _logs_seldom(own: Sequence[tuple[Observation, Step]], everyones: Sequence[tuple[Observation, Step]]) -> bool:
    """Whether a rank left out most of the steps that others logged up to its last. It may then have gone further."""
    passed = {step.counters for _, step in everyones if step.counters <= own[-1][1].counters}
    return 2 * len({step.counters for _, step in own}) < len(passed)


def has_finished(run: Run, troubled: bool) -> bool:
    """A script's farewell follows a crash too, so it counts only in a run without trouble."""
    steps = {seen.line.source: seen.first for seen, step in run.seen(Step) if step.training}
    return any(
        done.by in ("runner", "scheduler")
        or (seen.first >= steps.get(seen.line.source, -1) and not (troubled and done.by == "script"))
        for seen, done in run.seen(Finished)
    )


def find_progress(
    run: Run,
    failed: bool,
    diverged: Observation | None,
    stall_seconds: float | None,
    step: tuple[Observation, Step] | None,
) -> Progress:
    progress = Progress(step[1].label, step[0].line) if step else Progress()
    saves = list(run.seen(Saved))
    if saves:
        seen, save = saves[-1]
        for other in {other.line.source: (other, what) for other, what in saves}.values():
            seen, save = other if run.order.before(seen, other[0]) else (seen, save)
        later = [one for kind in (Step, Finished) for one, _ in run.seen(kind) if one.line.source == seen.line.source]
        unfinished = failed and not save.done and not any(one.first > seen.first for one in later)
        spoilt = diverged is not None and run.order.before(diverged, seen)
        caveat = _AFTER_NAN if spoilt else UNFINISHED if unfinished else None
        progress = progress._replace(checkpoint=save.path, checkpoint_line=seen.line, checkpoint_caveat=caveat)
    return progress._replace(stall_seconds=stall_seconds)
