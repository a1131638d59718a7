"""Diagnoses one job. This is what a worker runs, here or on a cluster."""

import os
import uuid
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tracesift.api import run_pipeline
from tracesift.clean import clean_name
from tracesift.errors import InputError
from tracesift.model.report import Finding, Report
from tracesift.resources import data_folder
from tracesift.signatures.database import ENVIRONMENT_VARIABLE, Database, build_database
from tracesift.signatures.folders import read_folder
from tracesift.text.english import shortened
from tracesift.triage.fingerprint import file_name, fingerprint, has_place
from tracesift.triage.hosts import hardware_faults
from tracesift.triage.model import Evidence, Failure, HostFault, Job, Result, Settings

WORKER_DIED = "the worker died each time it read this job; it may have run out of memory"
_LONGEST_TEXT = 400


def make_settings(signatures: Sequence[str | os.PathLike[str]] = (), redact: bool = True) -> Settings:
    """Raises SignatureError now, so that a bad signature is not reported once a job."""
    named = filter(None, os.environ.get(ENVIRONMENT_VARIABLE, "").split(os.pathsep))
    folders = tuple(os.path.abspath(folder) for folder in (*named, *signatures))
    settings = Settings(os.getcwd(), folders, redact, uuid.uuid4().hex)
    _database(settings)
    return settings


@lru_cache(maxsize=2)
def _database(settings: Settings) -> Database:
    folders = (data_folder("signatures"), *map(Path, settings.signatures))
    return build_database([(folder, read_folder(folder)) for folder in folders])


def examine(job: Job, settings: Settings) -> Result:
    if job.problem:
        return unreadable(job, settings, job.problem)
    database = _database(settings)
    paths = [os.path.join(settings.folder, path) for path in job.paths]
    try:
        return _result(job, settings, run_pipeline(paths, database=database, redact=settings.redact), database)
    except InputError as error:
        reason = _as_typed(str(error), job, settings)
        name = clean_name(job.name, redact=settings.redact)
        if reason.startswith(f"{name} "):
            reason = "it" + reason.removeprefix(name)
        return unreadable(job, settings, reason.removeprefix(f"cannot read {name}: "))
    except MemoryError:
        return unreadable(job, settings, "the analysis ran out of memory")
    except Exception as error:  # one log's surprise must not cost the other ten thousand
        reason = shortened(f"{type(error).__name__}: {error}", _LONGEST_TEXT)
        return unreadable(job, settings, f"the analysis failed, which is a bug in tracesift: {reason}")


def unreadable(job: Job, settings: Settings, reason: str) -> Result:
    paths = tuple(shown(path, settings) for path in job.paths)
    return Result(shown(job.name, settings), paths, "unreadable", shown(reason, settings))


def shown(name: str, settings: Settings) -> str:
    """Controls and undecodable bytes are spelled out, so that names that differ only in them still differ."""
    return clean_name("".join(map(_spelled, name)) if not name.isprintable() else name, redact=settings.redact)


def _spelled(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def _line(text: str) -> str:
    words = shortened(" ".join(text.split()), _LONGEST_TEXT)
    return words if words.isprintable() else "".join(map(_spelled, words))


def _as_typed(text: str, job: Job, settings: Settings) -> str:
    """The analysis saw absolute paths."""
    for path in job.paths:
        if not os.path.isabs(path):
            absolute = clean_name(os.path.join(settings.folder, path), redact=settings.redact)
            text = text.replace(absolute, clean_name(path, redact=settings.redact))
    return text


def _result(job: Job, settings: Settings, report: Report, database: Database) -> Result:
    notes = tuple(_line(_as_typed(note, job, settings)) for note in report.notes)
    if not report.sources:
        return unreadable(job, settings, " ".join(("it holds no log" + ("." if notes else ""), *notes[:1])))
    diagnosis = report.diagnosis
    return Result(
        name=shown(job.name, settings),
        paths=tuple(shown(path, settings) for path in job.paths),
        outcome=diagnosis.outcome,
        title=_line(diagnosis.title),
        failure=_failure(job, settings, report, database) if diagnosis.outcome in ("failed", "hung") else None,
        hardware=tuple(HostFault(fault.host and _line(fault.host), fault.id) for fault in hardware_faults(report)),
        notes=notes,
    )


def _failure(job: Job, settings: Settings, report: Report, database: Database) -> Failure:
    diagnosis = report.diagnosis
    cause = None if diagnosis.incident is None else report.incidents[diagnosis.incident].cause
    cause = cause or Finding(None, diagnosis.title, None, (), message=diagnosis.title)
    placed = has_place(cause, database)
    frame, line = cause.frame if placed else None, next(iter(cause.evidence), None)
    return Failure(
        fingerprint=fingerprint(cause, placed=placed),
        id=cause.id,
        title=_line(cause.title),
        confidence=cause.confidence,
        exception=cause.exception and _line(cause.exception),
        place=_line(" in ".join(filter(None, (file_name(frame), frame.function)))) if frame else None,
        rank=diagnosis.rank,
        fault=cause.fault,
        retry=cause.retry,
        symptom=cause.kind == "symptom",
        evidence=Evidence(_line(_as_typed(line.source, job, settings)), line.number, _line(line.text))
        if line
        else None,
    )
