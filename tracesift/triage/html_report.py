"""One page that needs no other file. Every job is in its table, and its script only filters them."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from tracesift.report.html.page import environment, load_assets
from tracesift.triage import wording
from tracesift.triage.model import JobResult
from tracesift.triage.summary import Summary

_TEMPLATES = Path(__file__).with_name("templates")


class JobRow(NamedTuple):
    job: JobResult
    filters: list[str]  # that show it: its status, cause, group and faulty hosts
    anchors: list[str]  # the filters that it is the first row of, for a browser that runs no script


def render_html(summary: Summary) -> str:
    assets = load_assets("base.css", _TEMPLATES / "triage.css", _TEMPLATES / "triage.js")
    template = environment(_TEMPLATES).get_template("triage.html")
    return template.render(assets=assets, summary=summary, rows=_rows(summary), wording=wording)


def _rows(summary: Summary) -> list[JobRow]:
    """The jobs of a cause stand together, and within it those of a group."""
    filters: dict[int, list[str]] = defaultdict(list)
    for number, cause in enumerate(summary.causes, 1):
        for group in cause.groups:
            for job in group.jobs:
                filters[id(job)] += [f"cause-{number}", *[group.failure.fingerprint] * group.recurs]
    for number, host in enumerate(summary.hosts, 1):
        for job in host.jobs:
            filters[id(job)].append(f"host-{number}")
    failed = [job for cause in summary.causes for job in cause.jobs]
    others = [
        job for status in summary.totals if status not in ("failed", "hung") for job in summary.with_status(status)
    ]
    rows = []
    seen: set[str] = set()
    for job in (*failed, *others):
        own = [job.status, *filters[id(job)]]
        rows.append(JobRow(job, own, [name for name in own if name not in seen]))
        seen.update(own)
    return rows
