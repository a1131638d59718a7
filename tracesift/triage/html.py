"""One page that needs no script and no other file."""

import sys

from tracesift.report.html.page import load_assets, render_page
from tracesift.triage import wording
from tracesift.triage.summary import Summary

_MOST = {"causes": 15, "groups": 25, "rows": 25, "jobs": 10}


def render_html(summary: Summary, *, verbose: bool = False) -> str:
    most = dict.fromkeys(_MOST, sys.maxsize) if verbose else _MOST
    shown = (*summary.recognised[: most["groups"]], *summary.unrecognised[: most["groups"]])
    return render_page(
        "triage.html",
        load_assets("base.css", "triage.css"),
        summary=summary,
        wording=wording,
        most=most,
        anchors={group.failure.fingerprint for group in shown},
    )
