"""Dumps of real jobs, which tests/recordings/hangs/record.py made."""

import json

import pytest
from support.dumps import summary
from support.job_logs import ROOT

import tracesift

FOLDER = ROOT / "tests" / "recordings" / "hangs"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_recording_gets_its_cause_rank_and_line(case):
    report = tracesift.analyze(FOLDER / case["file"])
    outcome, found, rank, place = summary(report)
    assert (outcome, rank) == (*case["outcomes"], case["rank"])
    if case["cause"]:
        assert (found, place) == (case["cause"], *case.get("at", [place]))
        for report_format in ("text", "markdown", "html", "json"):
            assert report.incidents[0].waits[-1].who in tracesift.render(report, report_format)


@pytest.mark.parametrize("name", ["timeout", "straggler-twice", "groups-recorder"])
def test_the_order_of_the_files_decides_nothing(name):
    files = sorted((FOLDER / name).iterdir())
    assert summary(tracesift.analyze(*reversed(files))) == summary(tracesift.analyze(*files))
