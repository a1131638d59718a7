"""The JSON report. docs/report.schema.json is its contract."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tracesift.model.log import Line
from tracesift.model.report import Finding, Incident, Progress, Report, Wait
from tracesift.model.signature import Advice
from tracesift.model.stacks import Frame, Stack
from tracesift.text.english import shortened
from tracesift.version import __version__

SCHEMA_VERSION = 1
_LONGEST_TEXT = 2000

Json = dict[str, Any]


def render_json(report: Report) -> str:
    return json.dumps(to_dict(report), indent=2) + "\n"


def to_dict(report: Report) -> Json:
    return {
        "schema_version": SCHEMA_VERSION,
        "tracesift_version": __version__,
        "diagnosis": {
            **report.diagnosis._asdict(),
            "at": frame_json(report.diagnosis.at) if report.diagnosis.at else None,
            "next_steps": [advice_json(step) for step in report.diagnosis.next_steps],
        },
        "has_log": report.has_log,
        "finished": report.finished,
        "relation": report.relation,
        "summary": report.summary,
        "progress": _progress(report.progress),
        "incidents": [_incident(incident) for incident in report.incidents],
        "sources": [
            {"name": source.name, "lines": source.line_count, "bytes": source.size} for source in report.sources
        ],
        "notes": list(report.notes),
    }


def _incident(incident: Incident) -> Json:
    ranks: dict[str, list[int]] = defaultdict(list)
    for rank, state in incident.ranks.items():
        ranks[state].append(rank)
    return {
        "outcome": incident.outcome,
        "title": incident.title,
        "label": incident.label,
        "finished": incident.finished,
        "same_as": incident.same_as,
        "context": dict(incident.context),
        "findings": [_finding(finding) for finding in incident.findings],
        "culprit": incident.culprit._asdict() if incident.culprit else None,
        "ranks": dict(ranks),
        "progress": _progress(incident.progress),
        "timeline": [{**moment._asdict(), "line": line_json(moment.line)} for moment in incident.timeline],
        "waits": [_wait(wait) for wait in incident.waits],
        "remarks": list(incident.remarks),
        "untangled": incident.untangled,
        "announced": list(incident.announced),
        "stacks": [_stack(stack) for stack in incident.stacks],
        "unplaced": [line_json(line) for line in incident.unplaced],
    }


def _finding(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "confidence": finding.confidence,
        "standing": finding.standing,
        "title": finding.title,
        "explanation": finding.explanation,
        "remarks": list(finding.remarks),
        "exception": finding.exception,
        "message": finding.message,
        "frame": frame_json(finding.frame) if finding.frame else None,
        "frame_of": finding.frame_of,
        "package": finding.package,
        "origin": finding.origin,
        "ranks": list(finding.ranks),
        "hosts": list(finding.hosts),
        "count": finding.count,
        "described": finding.described,
        "fault": finding.fault,
        "retry": finding.retry,
        "details": dict(finding.details),
        "advice": [advice_json(step) for step in finding.advice],
        "sources": list(finding.sources),
        "evidence": [line_json(line) for line in finding.evidence],
    }


def _wait(wait: Wait) -> Json:
    return {**wait._asdict(), "ranks": list(wait.ranks), "frame": frame_json(wait.frame) if wait.frame else None}


def _stack(stack: Stack) -> Json:
    return {
        "count": stack.count,
        "exception": stack.exception,
        "message": shortened(stack.message, _LONGEST_TEXT),
        "language": stack.language,
        "role": stack.role,
        "fate": stack.fate,
        "integrity": stack.integrity,
        "finding": stack.finding,
        "activity": stack.activity,
        "origin": stack.origin,
        "ranks": list(stack.ranks),
        "names": list(stack.names),
        "names_proven": stack.names_proven,
        "frames": [frame_json(frame) for frame in stack.frames],
        "span": _span(stack.lines),
    }


def frame_json(frame: Frame) -> Json:
    return frame._asdict()


def advice_json(step: Advice) -> Json:
    return {"kind": step.kind, "text": step.text}


def line_json(line: Line) -> Json:
    return {"source": line.source, "line": line.number, "text": shortened(line.text.strip(), _LONGEST_TEXT)}


def _span(lines: Iterable[Line]) -> list[Json]:
    spans: dict[str, Json] = {}
    for line in lines:
        spans.setdefault(line.source, {"source": line.source, "first": line.number})["last"] = line.number
    return list(spans.values())


def _progress(progress: Progress) -> Json:
    return {
        "last_step": progress.last_step,
        "step_line": line_json(progress.step_line) if progress.step_line else None,
        "checkpoint": progress.checkpoint,
        "checkpoint_line": line_json(progress.checkpoint_line) if progress.checkpoint_line else None,
        "checkpoint_caveat": progress.checkpoint_caveat,
        "stall_seconds": progress.stall_seconds,
    }
