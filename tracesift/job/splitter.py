"""Cuts one source into runs: at a start line, or where a process that had ended speaks again."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from tracesift.job.echoes import mark_echoes
from tracesift.job.events import ends_a_process, eventful, is_aside, is_logged_error, is_stop, is_trouble, verdict_of
from tracesift.job.logged_reruns import find_logged_reruns
from tracesift.job.order import SECONDS_OF_A_BREAK, pause_before
from tracesift.job.restarts import find_restarts
from tracesift.job.run import Opening, Part
from tracesift.model.log import Line
from tracesift.model.observations import (
    LAUNCHER,
    Error,
    Exited,
    Finished,
    Interrupted,
    Layout,
    Observation,
    Result,
    Saved,
    Started,
    Step,
    Transcript,
)

_LINES_TO_THE_NEXT_BANNER = 3
_LINES_OF_SOME_WORK, _LINES_OF_A_QUIET_ATTEMPT = 30, 300


class _Cut(NamedTuple):
    at: int  # among the observations
    opening: Opening
    label: str | None = None
    is_an_attempt: bool = False  # however little follows


def split_runs(transcript: Transcript) -> list[Part]:
    observations = transcript.observations
    mark_echoes(observations)
    if not observations:
        return [Part((), transcript.lines)]
    starts = list({cut.at: cut for cut in (_Cut(0, "top"), *_start_lines(observations))}.values())
    cuts: list[_Cut] = []
    for cut, following in pairwise([*starts, _Cut(len(observations), "top")]):
        stop = following.at
        restarts = [_Cut(at, opening, cut.label) for at, opening in find_restarts(observations, cut.at, stop)]
        # A sweep's driver prints the same lines before each trial.
        if (
            restarts
            and following.opening == "stage"
            and not _is_an_attempt(observations[restarts[-1].at : stop], "again")
        ):
            restarts.pop()
        cuts += _with_logged_reruns([cut, *_without_other_tasks(restarts, observations, stop)], observations, stop)
    # `$ pip list` under a traceback is no new attempt, and neither is a program that only starts like the last one.
    searched: dict[Opening, int] = {}  # from where on
    sequel_start = None
    while len(cuts) > 1 and (opening := cuts[-1].opening) in ("command", "again", "stage", "other program"):
        if cuts[-1].is_an_attempt or _is_an_attempt(observations[cuts[-1].at : searched.get(opening)], opening):
            break
        searched[opening] = at = cuts.pop().at
        first = observations[at].line
        logs = any(seen.line.level and seen.writer != LAUNCHER for seen in observations[at : at + _LINES_OF_SOME_WORK])
        is_live = opening == "again" and (logs or _length(observations, at) >= _LINES_OF_SOME_WORK)
        sequel_start = first if is_live or opening == "other program" else None
    edges = [0, *(_first_position(observations, cut) for cut in cuts[1:]), transcript.lines[-1].position + 1]
    stops = [*(cut.at for cut in cuts[1:]), len(observations)]
    return [
        Part(
            own := observations[cut.at : stop],
            _within(transcript.lines, *edge),
            _within(transcript.unplaced, *edge),
            cut.opening,
            cut.label,
            any(map(ends_a_process, eventful(own))),
            sequel_start if cut is cuts[-1] else None,
        )
        for cut, stop, edge in zip(cuts, stops, pairwise(edges), strict=True)
    ]


def _with_logged_reruns(cuts: Sequence[_Cut], observations: Sequence[Observation], stop: int) -> list[_Cut]:
    """A rerun that was found both ways starts where the clock says."""
    first, others = cuts[0], {cut.at: cut for cut in cuts[1:]}
    for rerun in find_logged_reruns(observations, first.at, stop):
        for at in range(rerun.error + 1, rerun.at):
            others.pop(at, None)
        others[rerun.at] = _Cut(rerun.at, "again", first.label, rerun.gets_further)
    return [first, *sorted(others.values())]


def _without_other_tasks(restarts: Sequence[_Cut], observations: Sequence[Observation], stop: int) -> list[_Cut]:
    """What only works between a death and its workflow's verdict is another task, and no new attempt."""
    kept, dropped = [], False
    for cut in reversed(restarts):
        troubles = list(filter(is_trouble, eventful(observations[cut.at : stop])))
        verdict = next((index for index, seen in enumerate(troubles) if verdict_of(seen)), None)
        dropped = (dropped or verdict is not None) and all(map(_only_points, troubles[:verdict]))
        kept += [] if dropped else [cut]
        stop = cut.at
    return kept[::-1]


def _only_points(seen: Observation) -> bool:
    what = seen.what
    return bool(what.wrapper or not what.text if isinstance(what, Error) else isinstance(what, Exited) and what.bare)


def _first_position(observations: Sequence[Observation], cut: _Cut) -> int:
    return min(observations[cut.at].first, observations[cut.at - 1].last + 1)


def _within(lines: Sequence[Line], start: int, stop: int) -> Sequence[Line]:
    first, last = (bisect_left(lines, edge, key=lambda line: line.position) for edge in (start, stop))
    return lines[first:last]


def _is_an_attempt(observations: Sequence[Observation], opening: Opening) -> bool:
    """Another program's success, such as a script's evaluation after its training has died, mends nothing."""
    if opening == "other program":
        return False
    enough = {"again": _LINES_OF_A_QUIET_ATTEMPT, "stage": _LINES_OF_SOME_WORK}.get(opening, inf)
    return _length(observations) >= enough or any(_shows_an_attempt(seen, opening) for seen in observations)


def _length(observations: Sequence[Observation], start: int = 0) -> int:
    """In lines, up to the job's last."""
    last = next((seen for seen in reversed(observations) if not is_aside(seen)), None)
    return last.line.number - observations[start].line.number if last else 0


def _shows_an_attempt(seen: Observation, opening: Opening) -> bool:
    what = seen.what
    if isinstance(what, Step):
        return what.training or opening != "command"
    if is_logged_error(seen) and opening == "again":
        return True
    if isinstance(what, Interrupted):
        return what.stack is not None and what.stack.language == "python"
    if opening == "again" and seen.stack and seen.stack.fate == "ignored":  # a destructor's, as the last one exits
        return False
    if isinstance(what, Finished):
        return what.by in ("program", "runner") or (what.by == "script" and opening != "again")
    return is_trouble(seen) or (isinstance(what, Result | Saved) and opening != "command")


def _stages(observations: Sequence[Observation], starts: Sequence[tuple[int, Started]]) -> dict[int, Opening]:
    """Banners part trials only where one of those failed, and the job went on to the next."""
    named = [index for index, started in starts if started.sign == "stage"]
    possible = [(index, started) for index, started in starts if started.sign == "banner"]
    # After a stop from outside, there is no next trial: what follows is another job.
    searched = observations if named or possible else ()
    deaths = [index for index, seen in enumerate(searched) if ends_a_process(seen) and not is_stop(seen)]
    if named and deaths and named[0] < deaths[0] < named[-1]:
        return dict.fromkeys(named, "stage")
    # Hydra holds a trial's error back until the last trial has run.
    is_held_back = any(isinstance(what := observations[at].what, Error) and what.trial for at in deaths)
    if not is_held_back and any(_ends_badly(observations[start:end]) for start, end in pairwise(named)):
        return dict.fromkeys(named, "stage")
    below = [(at, one, death) for at, one in possible if (death := _death_just_above(at, deaths)) is not None]
    for index, started, _ in below[:1]:
        style = _style(observations[index])
        alike = {at: one for at, one in possible if _style(observations[at]) == style}
        # A script goes on at once. A person takes a while to start the program again.
        pauses = (pause_before(observations[at], observations[death:at]) for at, _, death in below if at in alike)
        if any(pause and pause >= SECONDS_OF_A_BREAK for pause in pauses):
            return {at: "again" for at in alike if at > deaths[0]}
        # A program that is run again prints the same banners again.
        above = {one.label for at, one in alike.items() if at < deaths[0]}
        if above and started.label not in above:
            return dict.fromkeys(alike, "stage")
    return {}


def _ends_badly(trial: Sequence[Observation]) -> bool:
    """Whether its training stops at a NaN loss, or at a traceback that its driver caught."""
    raised = False
    for what in (seen.what for seen in reversed(trial)):
        if isinstance(what, Step) and what.finite is not None:
            return raised or not what.finite
        if isinstance(what, Error) and what.stack and what.stack.role == "main":
            raised = raised or not (what.warning or what.goes_on)
    return False


def _style(banner: Observation) -> str:
    first = banner.line.text.partition(" ")[0]
    return first.partition("=")[0] or first


def _death_just_above(index: int, deaths: Sequence[int]) -> int | None:
    at = bisect_left(deaths, index)
    return deaths[at - 1] if at > 0 and index - deaths[at - 1] <= _LINES_TO_THE_NEXT_BANNER else None


def _says_something(seen: Observation) -> bool:
    """A rule above a scheduler's header is part of that header."""
    return not isinstance(seen.what, Started | Layout) and any(map(str.isalnum, seen.line.text))


def _start_lines(observations: Sequence[Observation]) -> Iterator[_Cut]:
    starts = [(index, seen.what) for index, seen in enumerate(observations) if isinstance(seen.what, Started)]
    stages = _stages(observations, starts)
    label = None
    read = start = 0
    printed = troubled = worked = False  # since the last cut
    for (index, started), (_, following) in zip(starts, [*starts[1:], (0, None)], strict=False):
        since, read = observations[max(read, start) : index], index
        printed = printed or any(map(_says_something, since))
        troubled = troubled or any(map(is_trouble, eventful(since)))
        worked = worked or any(isinstance(seen.what, Step) or ends_a_process(seen) for seen in since)
        sign = started.sign
        cut = None
        if stages.get(index) == "again":
            cut = _Cut(index, "again") if worked else None
        elif index in stages and started.label != label:
            cut, label = _Cut(index if label else start, "stage", started.label), started.label
        elif printed and (sign == "header" or (sign == "report" and following and following.sign == "report-end")):
            cut = _Cut(index, "header")
        elif sign == "footer" and index + 1 < len(observations):
            cut = _Cut(index + 1, "header" if following else "command")
        # A launcher announces its first start too, and may have logged errors of its own by then.
        elif sign in ("command", "author", "interrupt", "restart") and troubled and (worked or sign != "restart"):
            cut = _Cut(index, sign)
        if cut:
            start = cut.at
            printed = troubled = worked = False
            yield cut
