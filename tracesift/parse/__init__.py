"""Lines to observations: who printed what, and when."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from tracesift.model.log import Line, Reading
from tracesift.model.observations import LAUNCHER, Layout, Observation, Output, Remark, Result, Snapshot, Transcript
from tracesift.parse.accounting import find_accounting
from tracesift.parse.code import find_code, without_code
from tracesift.parse.listings import find_listings
from tracesift.parse.observe import Observer
from tracesift.parse.passages import split_passages, without_viewers_ctrl_c
from tracesift.parse.prose import is_all_prose
from tracesift.parse.script import find_copied, find_traced, give_to_the_script
from tracesift.parse.stacks import STACK_LITERALS
from tracesift.parse.survey import SIGNS, Survey
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher

__all__ = ["SIGNS", "STACK_LITERALS", "parse"]


def parse(reading: Reading, database: Database, searcher: Searcher) -> list[Transcript]:
    """One transcript for each source that has lines or sampled stacks. `searcher` must know the SIGNS."""
    attempts = {source.name: source.attempt for source in reading.sources}
    survey = Survey({line.text for line in reading.lines}, database, searcher)
    observer = Observer(survey, database, searcher)
    transcripts = []
    for name, own in groupby(reading.lines, attrgetter("source")):
        lines = without_viewers_ctrl_c(list(own), survey.marks)
        observations: list[Observation] = []
        unplaced: list[Line] = []
        accounting = find_accounting(lines, survey.marks)
        asides = accounting.report | find_listings(lines, survey.marks)
        code = find_code(lines) | accounting.script
        for started, passage in split_passages(lines, survey.marks, asides):
            first = passage[0]
            if started:
                observations.append(Observation(started, first, first.writer, first.position, first.position, None))
            is_a_piece = bool(asides) and len(passage) < len(lines) - len(asides)
            found, stray = observer.observe(passage, is_a_piece)
            if first.position in asides:
                _set_aside(found)
            observations += without_code(found, code) if code else found
            unplaced += stray
        if scripted := find_traced(lines) | find_copied(lines):
            give_to_the_script(observations, scripted)
        transcripts.append(
            Transcript(attempts.get(name), lines, observations, unplaced, not is_all_prose(observations))
        )
    return [*transcripts, *_sampled(reading)]


def _set_aside(found: Sequence[Observation]) -> None:
    """A scheduler's report or a listing shows no work of the job's. A launcher that it names need not have run."""
    for seen in found:
        if isinstance(seen.what, Output | Remark | Result) or seen.what == Layout(peers=True):
            seen.what, seen.writer = Output(aside=True), LAUNCHER


def _sampled(reading: Reading) -> Sequence[Transcript]:
    if not reading.dumps:
        return ()
    from tracesift.parse.formats import sampled

    lines, stacks = sampled.parse(reading.dumps, len(reading.lines))
    observations = [
        Observation(
            Snapshot(one), one.lines[0], one.lines[0].writer, one.lines[0].position, one.lines[-1].position, None
        )
        for one in stacks
    ]
    return [Transcript(None, lines, observations, [])] if lines else []
