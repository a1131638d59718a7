"""A few rows that tell a run by its clocks: the last step, the first error, who followed, and the end."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from tracesift.diagnose.failures import Failure
from tracesift.job import Run
from tracesift.job.order import may_be_a_zone_apart, seconds_between
from tracesift.model.observations import Clock, Exited, Finished, Observation, Step
from tracesift.model.report import Moment
from tracesift.text.english import duration, ranks_phrase, shortened

_MOST_FOLLOWERS = 3
_LONGEST_TEXT = 90
_MINUTE = 60
_UNSTAMPED = "no time"
_NEW_YEAR = datetime(2000, 1, 1)  # the year that clocks are placed in

_Row = tuple[Literal["step", "error", "followed", "end"], Observation, str]


def make_timeline(
    run: Run, groups: Sequence[Sequence[Failure]], step: tuple[Observation, Step] | None
) -> tuple[Moment, ...]:
    """`groups` are the failures that the run did not survive, the cause's first; `step` is the last one."""
    rows: list[_Row] = [("step", step[0], f"last step: {step[1].label}")] if step else []
    for index, group in enumerate([group for group in groups if group[0].kind != "hang"][: _MOST_FOLLOWERS + 1]):
        first = run.order.earliest(group, lambda one: one.seen, lambda one: one.text) if index else group[0]
        ranks = [rank for one in group for rank in run.processes.ranks_of(one.seen)]
        title = (
            first.signature.title
            if first.signature
            else f"`{shortened(first.text, _LONGEST_TEXT).replace('`', chr(39))}`"
        )
        text = f"{ranks_phrase(ranks)}: {title}" if ranks and not first.stops else title
        rows.append(("end" if first.stops else "followed" if index else "error", first.seen, text))
    told = {seen for _, seen, _ in rows}
    ends = [(seen, "stopped with Ctrl-C") for seen in run.interrupts]
    ends += [
        (seen, f"{end.launcher} ends the job") for seen, end in run.seen(Exited) if end.blamed and seen not in told
    ]
    ends += [(seen, "the run finished") for seen, _ in run.seen(Finished) if not groups]
    if not any(kind == "end" for kind, _, _ in rows):
        rows += [("end", seen, text) for seen, text in ends if seen.clock][:1]
    stamped = [(seen.clock, kind, seen, text) for kind, seen, text in rows if seen.clock]
    if len(stamped) < 2:
        return ()
    start = stamped[0][0]
    if not any(may_be_a_zone_apart(start, row[0], _MINUTE) for row in stamped):
        stamped.sort(key=lambda row: seconds_between(start, row[0]))
    clocks = [None, *(row[0] for row in stamped)]
    moments = [
        Moment(kind, _written(clock), text + _later(before, clock), seen.line)
        for before, (clock, kind, seen, text) in zip(clocks, stamped, strict=False)
    ]
    # A traceback has no stamp of its own, and still belongs in the story.
    for kind, seen, text in [row for row in rows if row[0] == "error" and not row[1].clock]:
        above = sum(
            one.kind == "step" or bool(run.order.before(row[2], seen))
            for one, row in zip(moments, stamped, strict=True)
        )
        moments.insert(above, Moment(kind, _UNSTAMPED, text, seen.line))
    return tuple(moments)


def _written(clock: Clock) -> str:
    return (_NEW_YEAR + timedelta(seconds=clock.seconds)).strftime("%m-%d %H:%M:%S" if clock.dated else "%H:%M:%S")


def _later(before: Clock | None, clock: Clock) -> str:
    if (
        before is None
        or may_be_a_zone_apart(before, clock, _MINUTE)
        or (seconds := seconds_between(before, clock)) < 10
    ):
        return ""
    return f", {duration(seconds)} later"
