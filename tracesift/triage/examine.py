"""Diagnoses one job. This is what a worker runs, here or on a cluster."""

import os
import uuid
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tracesift.api import run_pipeline
from tracesift.clean import clean_name
from tracesift.errors import InputError
from tracesift.model.report import Finding, Incident, Report
from tracesift.model.signature import Advice
from tracesift.report.entries import headline
from tracesift.report.places import key_line
from tracesift.signatures.database import ENVIRONMENT_VARIABLE, Database, read_database
from tracesift.text.english import shortened
from tracesift.triage.fingerprint import file_name, fingerprint, has_place, masked_message
from tracesift.triage.hosts import hardware_faults
from tracesift.triage.model import CitedLine, HostFault, JobFailure, JobFiles, JobResult, Status, WorkerSettings

WORKER_DIED = "the worker died each time it read this job; it may have run out of memory"
_LONGEST_TEXT = 400
# By the `case` of the signature. A terminal that closed is nobody's intention.
_STOPS = {"preempted": "preempted or requeued", "hangup": None}


def make_settings(signatures: Sequence[str | os.PathLike[str]] = (), redact: bool = True) -> WorkerSettings:
    """Raises SignatureError now, so that a bad signature is not reported once a job."""
    named = filter(None, os.environ.get(ENVIRONMENT_VARIABLE, "").split(os.pathsep))
    folders = tuple(os.path.abspath(folder) for folder in (*named, *signatures))
    settings = WorkerSettings(os.getcwd(), folders, redact, uuid.uuid4().hex)
    _database(settings)
    return settings


@lru_cache(maxsize=2)
def _database(settings: WorkerSettings) -> Database:
    return read_database([Path(folder) for folder in settings.signatures])


def examine(job: JobFiles, settings: WorkerSettings) -> JobResult:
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


def unreadable(job: JobFiles, settings: WorkerSettings, reason: str) -> JobResult:
    paths = tuple(shown(path, settings) for path in job.paths)
    return JobResult(
        shown(job.name, settings), paths, job.counted_by, "unreadable", "unreadable", shown(reason, settings)
    )


def shown(name: str, settings: WorkerSettings) -> str:
    """Controls and undecodable bytes are spelled out, so that names that differ only in them still differ."""
    return clean_name("".join(map(_spelled, name)) if not name.isprintable() else name, redact=settings.redact)


def _spelled(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character if character.isprintable() else character.encode("unicode_escape").decode()


def _line(text: str) -> str:
    words = shortened(" ".join(text.split()), _LONGEST_TEXT)
    return words if words.isprintable() else "".join(map(_spelled, words))


def _as_typed(text: str, job: JobFiles, settings: WorkerSettings) -> str:
    """The analysis saw absolute paths."""
    for path in job.paths:
        if not os.path.isabs(path):
            absolute = clean_name(os.path.join(settings.folder, path), redact=settings.redact)
            text = text.replace(absolute, clean_name(path, redact=settings.redact))
    return text


def _result(job: JobFiles, settings: WorkerSettings, report: Report, database: Database) -> JobResult:
    notes = tuple(_line(_as_typed(note, job, settings)) for note in report.notes)
    if not report.sources:
        return unreadable(job, settings, " ".join(("it holds no log" + ("." if notes else ""), *notes[:1])))
    diagnosis, entry = report.diagnosis, headline(report)
    incident, at = entry.incident, entry.frame
    stop = _deliberate_stop(incident, database)
    line = key_line(incident) if diagnosis.outcome != "no-failure-found" else report.progress.step_line
    step = next(iter(entry.steps), None)
    host = incident.culprit and incident.culprit.host
    return JobResult(
        name=shown(job.name, settings),
        paths=tuple(shown(path, settings) for path in job.paths),
        counted_by=job.counted_by,
        status=_status(report, stop),
        outcome=diagnosis.outcome,
        title=_line(diagnosis.title),
        failure=_failure(incident, database) if diagnosis.outcome in ("failed", "hung") else None,
        stop=stop,
        evidence=line and CitedLine(_line(_as_typed(line.source, job, settings)), line.number, _line(line.text)),
        at=at and at._replace(file=_line(at.file), function=_line(at.function), code=at.code and _line(at.code)),
        at_of=incident.cause.frame_of if incident.cause else None,
        rank=diagnosis.rank,
        host=host and _line(host),
        first_step=step and Advice(step.kind, _line(step.text)),
        hardware=tuple(HostFault(fault.host and _line(fault.host), fault.id) for fault in hardware_faults(report)),
        notes=notes,
    )


def _status(report: Report, stop: str | None) -> Status:
    outcome = report.diagnosis.outcome
    if stop or outcome == "interrupted":
        return "stopped"
    return "empty" if outcome == "no-failure-found" and not report.has_log else outcome


def _deliberate_stop(incident: Incident, database: Database) -> str | None:
    """How a person or a scheduler ended a job that had nothing wrong with it."""
    if incident.outcome == "interrupted":
        return "interrupted with Ctrl-C"
    cause = incident.cause
    signature = database.get(cause.id) if cause and cause.id and incident.outcome == "failed" else None
    if cause and signature and signature.stops and signature.kind == "symptom":
        return _STOPS.get(cause.details.get("case", ""), "cancelled")
    return None


def _failure(incident: Incident, database: Database) -> JobFailure:
    cause = incident.cause or Finding(None, incident.title, None, (), message=incident.title)
    placed = has_place(cause, database)
    frame = cause.frame if placed else None
    innermost = (stack.frames[-1] for stack in incident.stacks if stack.frames and stack.exception == cause.exception)
    return JobFailure(
        fingerprint=fingerprint(cause, placed=placed),
        id=cause.id,
        title=_line(cause.title),
        confidence=cause.confidence,
        exception=cause.exception and _line(cause.exception),
        message=masked_message(cause),
        place=_line(" in ".join(filter(None, (file_name(frame), frame.function)))) if frame else None,
        through_own_code=bool(cause.user_frames),
        raised_in_library=any(not last.user for last in innermost),
        fault=cause.fault,
        retry=cause.retry,
        symptom=cause.kind == "symptom",
    )
