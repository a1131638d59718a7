"""Observations to a job: its runs, their processes, and what came before what. It reads no text."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tracesift.job.order import seconds_between
from tracesift.job.run import Opening, Part, Run
from tracesift.job.splitter import split_runs
from tracesift.model.dumps import Dump
from tracesift.model.observations import Clock, Remark, Step, Transcript
from tracesift.model.report import Relation

__all__ = ["Job", "Run", "build_job"]

_SECONDS_BETWEEN_JOBS = 60


class Job(NamedTuple):
    runs: list[Run]  # oldest first
    relation: Relation
    has_log: bool  # False for nothing but prose


def build_job(transcripts: Sequence[Transcript], dumps: Sequence[Dump] = ()) -> Job:
    """All files end with the job's last run, so their runs pair off from the end.

    A file outside the attempts' folders, such as the launcher's console, goes with the last attempt.
    """
    files = [split_runs(transcript) for transcript in transcripts]
    last_attempt = max((one.attempt for one in transcripts if one.attempt is not None), default=0)
    grouped: dict[tuple[int, int, int], list[Part]] = defaultdict(list)
    for transcript, parts, era in zip(transcripts, files, _eras(files), strict=True):
        attempt = last_attempt if transcript.attempt is None else transcript.attempt
        for index, part in enumerate(parts):
            grouped[era, attempt, index - len(parts)].append(part)
    groups = [grouped[key] for key in sorted(grouped)] or [[]]
    runs = [Run(parts, dumps if parts is groups[-1] else ()) for parts in groups]
    return Job(runs, _relation(runs), bool(dumps) or any(one.is_log for one in transcripts))


def _eras(files: Sequence[Sequence[Part]]) -> list[int]:
    """0 for each file, or less for one whose job had ended, by the clock, before another's steps began."""
    spans = {index: span for index, parts in enumerate(files) if len(files) > 1 and (span := _span(parts))}
    eras = [0] * len(files)
    if len({span[0].layout for span in spans.values()}) != 1:
        return eras
    era = 0
    start = None
    for index in sorted(spans, key=lambda index: spans[index][1].seconds, reverse=True):
        first, last = spans[index]
        if start and seconds_between(last, start) > _SECONDS_BETWEEN_JOBS and files[index][-1].ended:
            era -= 1
            start = None
        eras[index] = era
        start = first if start is None or first.seconds < start.seconds else start
    return eras


def _span(parts: Sequence[Part]) -> tuple[Clock, Clock] | None:
    """Of a file with dated steps."""
    stamped = [seen for part in parts for seen in part.observations if seen.clock and seen.clock.dated]
    layout = next((seen.clock.layout for seen in stamped if seen.clock and isinstance(seen.what, Step)), None)
    clocks = [seen.clock for seen in stamped if seen.clock and seen.clock.layout == layout]
    return (clocks[0], clocks[-1]) if clocks else None


def _began_together(run: Run, following: Run) -> bool:
    """By the clock, as tasks do whose output was held back, or joined afterwards. A rerun begins after the end."""
    one, other = (_span(run.parts), _span(following.parts)) if following.opening == "again" else (None, None)
    if not (one and other and one[0].layout == other[0].layout):
        return False
    return 2 * abs(seconds_between(one[0], other[0])) < seconds_between(*one)


def _relation(runs: Sequence[Run]) -> Relation:
    openings: list[Opening] = [run.opening for run in runs[1:]]
    if "stage" in openings or any(_began_together(*pair) for pair in pairwise(runs)):
        return "trials"
    # A server's log may hold a model's answers, which read like people's words.
    opens_as_a_log = bool(openings) and any(line.time and not line.fenced for line in runs[0].lines[:1])
    if opens_as_a_log and "author" not in openings:
        return "attempts"
    if "author" in openings or 2 * openings.count("words") >= max(1, len(openings)):
        return "discussion"
    pasted = {"command", "interrupt"} & set(openings) and any(
        run.count(Remark) > run.count(Step) or run.is_fenced for run in runs
    )
    return "discussion" if pasted else "attempts"
