"""The JSON report, which leaves nothing out. docs/triage.md lists its fields."""

import json
from collections import Counter
from typing import get_args

from tracesift.model.report import Outcome
from tracesift.report.json_report import Json, advice_json, frame_json
from tracesift.triage.fingerprint import RECIPE
from tracesift.triage.model import JobResult
from tracesift.triage.summary import CauseTotal, FailureGroup, Summary
from tracesift.version import __version__

SCHEMA_VERSION = 1
_FAILURE_FIELDS = ("fingerprint", "id", "confidence", "exception", "place", "fault", "retry")


def render_json(summary: Summary) -> str:
    outcomes = Counter(job.outcome for job in summary.jobs)
    report = {
        "schema_version": SCHEMA_VERSION,
        "tracesift_version": __version__,
        "fingerprint_recipe": RECIPE,
        "inputs": summary.inputs,
        "depth": summary.depth,
        "counted_by": summary.counted_by,
        "totals": summary.totals,
        "outcomes": {outcome: outcomes[outcome] for outcome in (*get_args(Outcome), "unreadable")},
        "causes": [_cause(cause) for cause in summary.causes],
        "groups": [_group(group) for group in summary.groups],
        "hosts": [
            {"host": host.name, "count": len(host.jobs), "faults": host.faults, "jobs": [job.name for job in host.jobs]}
            for host in summary.hosts
        ],
        "unreadable": [{"job": job.name, "reason": job.title} for job in summary.with_status("unreadable")],
        "skipped": [skipped._asdict() for skipped in summary.skipped],
        "jobs": [_job(job) for job in summary.jobs],
    }
    return json.dumps(report, indent=2) + "\n"


def _cause(cause: CauseTotal) -> Json:
    return {
        "id": cause.id,
        "exception": cause.exception,
        "title": cause.title,
        "symptom": cause.symptom,
        "count": len(cause.jobs),
        "share": round(cause.share, 4),
        "low_confidence": cause.low_confidence,
        "jobs": [job.name for job in cause.jobs],
    }


def _group(group: FailureGroup) -> Json:
    return {
        **_failure(group.example),
        "title": group.failure.title,
        "count": len(group.jobs),
        "deserves_signature": group.deserves_signature,
        "example": group.example.name,
        "jobs": [job.name for job in group.jobs],
    }


def _job(job: JobResult) -> Json:
    return {
        "name": job.name,
        "paths": job.paths,
        "counted_by": job.counted_by,
        "status": job.status,
        "outcome": job.outcome,
        "title": job.title,
        **_failure(job),
        "stop": job.stop,
        "at": job.at and frame_json(job.at),
        "at_of": job.at_of,
        "rank": job.failure and job.rank,
        "host": job.host,
        "first_step": job.first_step and advice_json(job.first_step),
        "hardware": [fault._asdict() for fault in job.hardware],
        "notes": job.notes,
    }


def _failure(job: JobResult) -> Json:
    evidence = job.evidence._asdict() if job.failure and job.evidence else None
    return {name: job.failure and getattr(job.failure, name) for name in _FAILURE_FIELDS} | {"evidence": evidence}
