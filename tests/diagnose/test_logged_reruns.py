"""One log file that a program's logger appends to, attempt after attempt."""

from datetime import datetime, timedelta

import pytest
from support.job_logs import LOST_PEER, OOM, diagnose, traceback, verdict

from tracesift.job import build_job
from tracesift.parse import SIGNS, parse
from tracesift.read import NamedInput, read_inputs
from tracesift.signatures import load_database
from tracesift.signatures.searcher import Searcher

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


def stage(start, name, *records):
    return attempt(start, *records, opening=[f"INFO Stage {name} started", "INFO Reading the settings from fit.yaml"])


def test_a_program_whose_first_lines_have_changed_is_known_by_its_start_up():
    earlier = attempt(0, opening=["INFO The logger is in place"]) + stage(3600, "fetch", "INFO Fetched the shards")
    report = diagnose(
        earlier, stage(7200, "clean", *caught(OOM)[:2]), stage(7260, "clean", "INFO Dropped the empty rows")
    )
    assert [one.outcome for one in report.incidents] == ["failed", "no-failure-found"]


def test_a_next_stage_that_starts_with_the_same_librarys_lines_mends_nothing():
    library = ["INFO Found one accelerator on this node", "INFO The cache is in .cache/fit"]
    first = attempt(0, "INFO Mixing two sources", "INFO Shuffling the rows", *library, "INFO Building the optimizer")
    later = attempt(20, "INFO accuracy: 0.10", "INFO Testing completed", opening=library)
    assert verdict(first, attempt(0, "ERROR It broke off", traceback(OOM), opening=[]), later) == (
        "failed",
        "cuda-out-of-memory",
    )


def test_a_scripts_next_stage_mends_nothing():
    later = attempt(
        15, "INFO Testing completed", opening=["INFO Starting the report", "INFO Reading last week's scores"]
    )
    assert verdict(attempt(0, "ERROR The job broke off", traceback(OOM)), later) == ("failed", "cuda-out-of-memory")


def test_rounds_on_a_timer_are_one_run():
    assert len(diagnose(*(attempt(300 * number, *caught(OOM)[:2]) for number in range(8))).incidents) == 1


def test_a_lone_process_that_logs_on_for_hours_has_outlived_a_known_error():
    records = ["INFO Polling the queue", "INFO Nothing is waiting", "INFO Sleeping until the next round"]
    rounds = (attempt(300 * number, *records, opening=[]) for number in range(1, 30))
    assert verdict(attempt(0, *caught(OOM)[:2], *caught(OOM)[:2]), *rounds) == ("recovered", None)


def test_a_record_that_is_all_in_brackets_keeps_its_message():
    assert verdict(f"[2026-03-14 09:00:00,120: ERROR: fit: {OOM[6:]}]\n") == ("failed", "cuda-out-of-memory")


def test_the_time_before_an_unlogged_death_is_no_silence_after_it():
    trial = [f"INFO Attacking with {name}" for name in "abcdefghijkl"]
    first, second = attempt(0, "INFO Trying the first model"), attempt(3600, *trial, opening=OPENING[1:])
    assert verdict(first, traceback(OOM), second) == ("failed", "cuda-out-of-memory")


def test_the_first_ranks_file_holds_attempts_though_the_job_has_peers():
    def detectron(clock, *records):
        opening = ["detectron2 INFO: Rank of current process: 0. World size: 4", "detectron2 INFO: Environment info:"]
        return "".join(f"[03/14 {clock}] {record.rstrip()}\n" for record in (*opening, *records))

    def ending(error):
        return f"d2.engine.train_loop ERROR: Exception during training:\n{traceback(error, caught=True)}"

    last_step = "d2.utils.events INFO:  iter: 59  total_loss: 0.81"
    report = diagnose(detectron("09:00:00", ending(OOM), last_step), detectron("09:05:00", ending("KeyError: 'mask'")))
    assert [one.cause.exception for one in report.incidents] == ["torch.OutOfMemoryError", "KeyError"]


def test_a_stuck_job_that_wakes_as_it_is_stopped_is_no_rerun():
    handler = attempt(3600, opening=["INFO Starting the signal handler", "INFO Waiting for the writers"])
    limit = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T10:00:05 DUE TO TIME LIMIT ***\n"
    assert len(diagnose(attempt(0, *caught(OOM)[:2]), handler, limit).incidents) == 1


@pytest.mark.parametrize(("pause", "relation", "outcome"), [(1, "trials", "failed"), (900, "attempts", "recovered")])
def test_a_banner_long_after_a_death_is_a_persons_next_attempt(pause, relation, outcome):
    first = attempt(0, "ERROR Command 'fit' returned non-zero exit status 1.", opening=["INFO Running with width 512"])
    report = diagnose(first, attempt(pause, *EPOCHS, opening=["INFO Running with width 256"]))
    assert (report.relation, report.diagnosis.outcome) == (relation, outcome)


def test_an_unknown_error_is_no_last_words_if_its_process_logs_on_for_long():
    names = [first + second for first in "abcdefghijklmnop" for second in "qrstuvwxyzabcdef"]
    error = attempt(0, "ERROR The feed sent no prices")
    others = (f"ERROR Cannot load {name}: [Errno 2] No such file or directory: 'x'" for name in names)
    assert "The feed sent no prices" in diagnose(error).diagnosis.title
    findings = diagnose(error, attempt(1, *others, opening=())).incidents[0].findings
    assert [finding.id for finding in findings] == ["missing-file"]


def test_the_time_of_lines_that_were_left_out_is_no_silence():
    served = '192.0.2.9:50312 - "POST /v1/completions HTTP/1.1" 200 OK\n'
    log = attempt(0, "ERROR The request has no prompt", served, opening=[served, OPENING[0]]) + attempt(90, "INFO Idle")
    reading = read_inputs([NamedInput("serve.log", log.encode())], load_database().literals)

    def runs(gap):
        lines = [line._replace(after_gap=line.number == gap) for line in reading.lines]
        searcher = Searcher(load_database(), SIGNS)
        return len(build_job(parse(reading._replace(lines=lines), load_database(), searcher)).runs)

    assert (runs(gap=None), runs(gap=5)) == (2, 1)
