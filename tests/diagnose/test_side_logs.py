"""Logs that a job's helpers write: their errors are not the job's."""

import pytest
from support.job_logs import diagnose, steps, traceback, verdict

import tracesift

CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"


def record(level, place, text, thread="SenderThread"):
    return f"2031-03-09 07:11:02,120 {level:<7} {thread:<10}:530 [{place}():88] {text}\n"


NO_CONDA = record("ERROR", "system_info.py:_save_conda", "Error saving conda packages") + traceback(
    "FileNotFoundError: [Errno 2] No such file or directory: 'conda'", caught=True
)
RETRY = (
    record("INFO", "retry.py:__call__", "Retry attempt failed:", "Thread-7 (_thread_body)")
    + traceback("TimeoutError: timed out", caught=True)
    + CHAINED
    + traceback("wandb.sdk.lib.retry.TransientError: None", caught=True)
)
SHUTDOWN = record("ERROR", "internal.py:wandb_internal", "Internal process shutdown.", "StreamThr")


@pytest.mark.parametrize("trouble", [NO_CONDA, RETRY, SHUTDOWN])
@pytest.mark.parametrize(
    ("status", "expected"), [(0, ("no-failure-found", None)), (1, ("failed", "child-process-failed"))]
)
def test_in_wandbs_debug_log_only_the_jobs_status_counts(trouble, status, expected):
    assert verdict(record("INFO", "sender.py:send_exit", f"handling exit code: {status}"), trouble) == expected


def test_an_error_of_wandb_init_is_the_jobs():
    failed = record("ERROR", "wandb_init.py:init", "error in wandb.init()", "MainThread")
    assert diagnose(failed, traceback("KeyError: 'entity'", caught=True)).diagnosis.exception == "KeyError"


def test_a_runs_folder_is_read_without_the_log_of_wandbs_service(tmp_path):
    (tmp_path / "output.log").write_text(steps(1, 12))
    (tmp_path / "debug-internal.log").write_text('{"level":"ERROR","msg":"git repo not found"}\n')
    report = tracesift.analyze(tmp_path)
    assert report.diagnosis.outcome == "no-failure-found"
    assert "debug-internal.log" in tracesift.render(report, "text")


def test_the_level_of_a_redirected_stream_says_nothing():
    def redirected(text):
        return "".join(f"2031-03-09 07:11:02 | ERROR | stderr | {line}\n" for line in text.splitlines())

    assert verdict(redirected("Loading the weights\nListening on port 7860")) == ("no-failure-found", None)
    assert diagnose(redirected(traceback("KeyError: 'model'"))).diagnosis.exception == "KeyError"


@pytest.mark.parametrize("label", ["", "[rank1]: "])
def test_a_death_below_a_carried_chain_is_the_jobs(label):
    log = RETRY + steps(1, 3) + traceback("KeyError: 'model'")
    assert diagnose("".join(label + line for line in log.splitlines(True))).diagnosis.exception == "KeyError"
