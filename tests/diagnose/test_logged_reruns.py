"""One log file that a program's logger appends to, attempt after attempt."""

from datetime import datetime, timedelta

import pytest
from support.job_logs import LOST_PEER, OOM, diagnose, traceback, verdict

OPENING = ["INFO Reading the settings from fit.yaml", "INFO Opening the training split"]
EPOCHS = [f"INFO Epoch {number}/3 loss: 0.{9 - number}" for number in (1, 2, 3)]


def attempt(start, *records, opening=OPENING):
    """`start` is in seconds. A record without a level stands as it is."""
    stamp = datetime(2026, 3, 14, 9) + timedelta(seconds=start)
    return "".join(
        f"{stamp},120 - fit - {record.replace(' ', ' - ', 1)}\n" if record.startswith(("INFO", "ERROR")) else record
        for record in (*opening, *records)
    )


def caught(error):
    return ["ERROR The job broke off", traceback(error, caught=True), "INFO Closing the writer"]


@pytest.mark.parametrize("first", [caught(OOM), [*EPOCHS[:2], *caught(OOM)], [f"ERROR Giving up: {OOM}"]])
@pytest.mark.parametrize(
    ("second", "outcome", "title"),
    [
        (caught("KeyError: 'label'"), "failed", "KeyError: 'label'"),
        (["ERROR The split is empty"], "failed", "The split is empty"),
        (EPOCHS, "recovered", "The last run went on, after an earlier one failed"),
        (["INFO Upload completed successfully"], "recovered", "The last run finished, after an earlier one failed"),
    ],
)
def test_the_last_attempt_speaks_for_the_file(first, second, outcome, title):
    report = diagnose(attempt(0, *first), attempt(300, *second))
    assert (report.diagnosis.outcome, report.diagnosis.title) == (outcome, title)
    assert report.incidents[0].cause.id == "cuda-out-of-memory"


def test_a_rerun_that_has_only_started_leaves_the_failure_in_doubt():
    cause = diagnose(attempt(0, *caught(OOM)), attempt(300)).incidents[-1].cause
    assert (cause.id, cause.confidence) == ("cuda-out-of-memory", "medium")
    assert "If that was a rerun" in cause.remarks[-1]


def test_a_first_line_that_differs_belongs_to_its_own_attempt():
    first, second = ([f"INFO Writing to runs/{name}", *OPENING] for name in ("alder", "birch"))
    report = diagnose(attempt(0, *caught(OOM), opening=first), attempt(300, *EPOCHS, opening=second))
    assert report.incidents[1].lines[0].text.endswith("runs/birch")


def test_attempts_are_found_without_a_clock():
    opening = "".join(f"{record.replace(' ', ':root:', 1)}\n" for record in OPENING)
    ends = (f"ERROR:root:The job broke off\n{traceback(error, caught=True)}" for error in (OOM, "KeyError: 'label'"))
    assert diagnose(*(opening + end for end in ends)).diagnosis.exception == "KeyError"


def test_a_loop_that_goes_on_at_once_is_one_run():
    assert len(diagnose(attempt(0, *caught(OOM)), attempt(0, *caught(OOM)), attempt(1, *EPOCHS)).incidents) == 1


def test_a_rank_that_starts_late_is_no_rerun():
    assert verdict(attempt(0), attempt(0, *caught(OOM)), attempt(5, *caught(LOST_PEER)))[1] == "cuda-out-of-memory"


def condor(job, *ends):
    submitted = (
        f"000 ({job}.00{n}.000) 2026-03-14 09:00:00 Job submitted from host: <192.0.2.4>\n...\n"
        for n in range(len(ends))
    )
    return "".join(submitted) + "".join(
        f"005 ({job}.00{n}.000) 2026-03-14 09:10:00 Job terminated.\n\t(1) Normal termination (return value {end})\n...\n"
        for n, end in enumerate(ends)
    )


@pytest.mark.parametrize(
    ("submissions", "outcome"),
    [([[1], [0]], "recovered"), ([[0], [1]], "failed"), ([[1, 0]], "failed"), ([[1, 0], [0, 0]], "recovered")],
)
def test_each_submission_to_htcondor_is_a_run(submissions, outcome):
    assert verdict(*(condor(job, *ends) for job, ends in enumerate(submissions, 410)))[0] == outcome
