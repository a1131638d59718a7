"""The one way in: the command, the web form, the bot and triage all call `analyze`."""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tracesift.diagnose import diagnose, make_report
from tracesift.job import build_job
from tracesift.model.limits import Limits
from tracesift.model.log import Reading
from tracesift.model.report import Report
from tracesift.parse import SIGNS, STACK_LITERALS, parse
from tracesift.read import Input, NamedInput, read_inputs
from tracesift.signatures import Database, load_database
from tracesift.signatures.searcher import Searcher

Folders = Sequence[str | os.PathLike[str]]
OnProgress = Callable[[int, int | None], None]

_DEFAULT_LIMITS = Limits()


def analyze(
    *inputs: Input,
    signatures: Folders = (),
    redact: bool = True,
    limits: Limits = _DEFAULT_LIMITS,
    on_progress: OnProgress | None = None,
) -> Report:
    """Diagnoses one job. Each input is a path, bytes, a binary file or a NamedInput; for a string, see `analyze_text`.

    `signatures` are folders laid over the built-in database. `on_progress` gets the bytes read and their total, if
    known. Raises InputError for input that cannot be read, and SignatureError for an invalid signature.
    """
    return run_pipeline(
        inputs, database=load_database(signatures), redact=redact, limits=limits, on_progress=on_progress
    )


def analyze_text(
    text: str, *, name: str = "<paste>", signatures: Folders = (), redact: bool = True, limits: Limits = _DEFAULT_LIMITS
) -> Report:
    """Diagnoses a log that is already a string."""
    return analyze(NamedInput(name, text.encode(errors="replace")), signatures=signatures, redact=redact, limits=limits)


def run_pipeline(
    inputs: Sequence[Input],
    *,
    database: Database | None = None,
    redact: bool = True,
    limits: Limits = _DEFAULT_LIMITS,
    on_progress: OnProgress | None = None,
    keep_all: bool = False,
) -> Report:
    """Not public. `keep_all` turns the prefilter off."""
    database = load_database() if database is None else database
    with _collector_paused():  # the stages' data is freed before it goes on again
        return _report(
            read_inputs(
                inputs,
                database.literals,
                stack_literals=STACK_LITERALS,
                redact=redact,
                limits=limits,
                on_progress=on_progress,
                keep_all=keep_all,
            ),
            database,
            limits,
        )


def _report(reading: Reading, database: Database, limits: Limits) -> Report:
    searcher = Searcher(database, SIGNS)
    job = build_job(parse(reading, database, searcher), reading.dumps)
    return diagnose(job, reading, database, searcher, limits)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An analysis makes many objects and hardly a cycle, so the garbage collector would scan them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def combine_reports(reports: Sequence[Report]) -> Report:
    """Not public. One report for separate jobs, such as the posts of a thread; words count only without a log."""
    incidents = [incident for report in reports for incident in report.incidents]
    logged = [incident for incident in incidents if not (incident.cause and incident.cause.described)]
    sources = tuple(source for report in reports for source in report.sources)
    notes = tuple(note for report in reports for note in report.notes)
    if not incidents:
        return replace(max(reversed(reports), key=lambda report: report.has_log), sources=sources, notes=notes)
    shown = logged if any(incident.outcome != "no-failure-found" for incident in logged) else incidents
    if len(with_incidents := [report for report in reports if report.incidents]) == 1:
        return replace(with_incidents[0], sources=sources, notes=notes)
    return make_report(shown, "discussion", sources, notes, load_database())
