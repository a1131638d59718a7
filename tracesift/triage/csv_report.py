"""One row a job, safe to open in a spreadsheet."""

import csv
import io
import re

from tracesift.triage import wording
from tracesift.triage.model import JobResult
from tracesift.triage.summary import Summary

# Where the list separator is a semicolon, a spreadsheet starts a new cell there, quoted or not.
_FORMULA = re.compile(r"""(^|;)(?=[ "]*[-=+@－＝＋＠])""")


def render_csv(summary: Summary) -> str:
    rows = [_row(job) for job in summary.jobs]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0])
    for row in rows:
        writer.writerow(_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row.values())
    return text.getvalue()


def _row(job: JobResult) -> dict[str, object]:
    """A new column goes last, because people's scripts count them."""

    def of_failure(*names: str) -> dict[str, object]:
        return {name: job.failure and getattr(job.failure, name) for name in names}

    source, line, text = (job.failure and job.evidence) or (None, None, None)
    return {
        "job": job.name,
        "outcome": job.outcome,
        "title": job.title,
        **of_failure("fingerprint", "id", "confidence", "exception", "place"),
        "rank": job.failure and job.rank,
        **of_failure("fault", "retry"),
        "hosts": " ".join(dict.fromkeys(fault.host for fault in job.hardware if fault.host)),
        "source": source,
        "line": line,
        "evidence": text,
        "notes": " ".join(job.notes),
        "status": job.status,
        "at": wording.at(job),
        "host": job.host,
        "first_step": job.first_step and job.first_step.text,
    }
