"""A notice that a program is still waiting shows a hang only where the log ends with it."""

import pytest
from support.job_logs import ROOT, diagnose, steps, traceback, verdict

import tracesift

ENGINE = "INFO 03-14 09:40:00 [shm_broadcast.py:705] No available shared memory broadcast block found in 60 seconds.\n"
STEP = "srun: Job 81 step creation still disabled, retrying (Requested nodes are busy)\n"
SPARK = "26/03/14 09:40:00 WARN TaskSchedulerImpl: Initial job has not accepted any resources; check your cluster UI\n"
TUNE = "No trial is running and no new trial has been started within the last 60 seconds.\n"
LOCK = "Still waiting to acquire lock on /cache/hub/.locks/wren/0a1b.lock (elapsed: 10.0 seconds)\n"
WAITS = {
    "engine-waits-for-workers": ENGINE * 5,
    "slurm-step-pending": STEP * 3,
    "spark-no-executors": SPARK * 8,
    "ray-resources-unavailable": TUNE * 2,
    "download-lock-held": LOCK * 30,
}
TIME_LIMIT = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T21:00:00 DUE TO TIME LIMIT ***\n"
HEALTHY = ("no-failure-found", None)


@pytest.mark.parametrize("cause", WAITS)
@pytest.mark.parametrize("ending", ["", TIME_LIMIT, "^C\n", "dev@box:~/fit$ \n"])
def test_a_log_that_ends_with_them_is_hung(cause, ending):
    assert verdict(steps(1, 5), WAITS[cause], ending) == ("hung", cause)


@pytest.mark.parametrize("cause", WAITS)
@pytest.mark.parametrize("sequel", [steps(6, 6), steps(6, 30), "Loading the weights\n"])
def test_a_wait_that_ended_is_no_finding(cause, sequel):
    assert verdict(steps(1, 5), WAITS[cause], sequel) == HEALTHY


@pytest.mark.parametrize("cause", WAITS)
def test_an_earlier_wait_that_ended_does_not_excuse_the_last(cause):
    assert verdict(WAITS[cause], steps(1, 30), WAITS[cause]) == ("hung", cause)


def test_a_time_limit_after_a_wait_that_ended_is_the_cause():
    assert verdict(STEP * 9, steps(1, 30), TIME_LIMIT) == ("failed", "slurm-time-limit")


def test_too_few_are_a_lead_and_earlier_waits_do_not_add_up():
    diagnosis = diagnose(ENGINE * 4, steps(1, 30), ENGINE * 2).diagnosis
    assert (diagnosis.outcome, diagnosis.id, diagnosis.confidence) == (
        "no-failure-found",
        "engine-waits-for-workers",
        "low",
    )


def test_a_lead_yields_to_the_time_limit():
    (incident,) = diagnose(steps(1, 5), ENGINE, TIME_LIMIT).incidents
    assert [finding.id for finding in incident.findings] == ["slurm-time-limit"]


def test_a_step_that_the_time_limit_kept_from_starting_is_not_the_cause():
    refused = "srun: error: Unable to create step for job 81: Job/step already completing or completed\n"
    assert verdict(steps(1, 5), refused, TIME_LIMIT) == ("failed", "slurm-time-limit")


def test_one_is_enough_when_a_person_says_that_the_job_hangs():
    assert verdict("My server hangs here after an hour.\n```\n", ENGINE, "```\n") == (
        "hung",
        "engine-waits-for-workers",
    )


def test_a_monitors_lines_between_them_change_nothing():
    assert verdict((ENGINE + "disk watcher: 41 GB free\n") * 5) == ("hung", "engine-waits-for-workers")


def test_steps_that_queue_behind_each_other_are_no_hang():
    assert verdict((STEP + "srun: Step created for job 81\n") * 9, STEP) == HEALTHY


def test_the_error_in_which_a_wait_ends_leads_alone():
    (incident,) = diagnose(ENGINE * 5, traceback("TimeoutError: RPC call to sample_tokens timed out.")).incidents
    assert [finding.id for finding in incident.findings] == ["engine-step-timeout"]


def test_a_death_explains_the_wait_that_follows_it():
    assert diagnose(traceback("KeyError: 'lr'", rank=1), ENGINE * 5).diagnosis.exception == "KeyError"


def test_a_finish_in_another_file_shows_that_the_wait_ended():
    files = {"job.err": SPARK * 9, "job.out": steps(1, 5) + "Training finished.\n"}
    report = tracesift.analyze(*(tracesift.NamedInput(name, text.encode()) for name, text in files.items()))
    assert report.diagnosis.outcome == "no-failure-found"


def test_they_count_at_the_end_of_a_big_log():
    assert verdict(steps(1, 20_000), STEP * 20_000) == ("hung", "slurm-step-pending")


def test_a_wait_that_nothing_ended_is_not_called_certain():
    cause = tracesift.analyze(ROOT / "tests/recordings/horovod/plain-stuck.log").incidents[0].cause
    assert cause.confidence == "medium"
    assert "may yet end" in cause.remarks[-1]


def test_horovods_warning_names_all_who_are_missing_now():
    def stall(*ranks):
        warning = "Tensors are waiting for remainder of ranks for more than 60 seconds.\nMissing ranks:\n"
        return warning + "".join(f"{rank}: [allreduce.head.bias]\n" for rank in ranks)

    assert diagnose(stall(2), steps(1, 9), stall(6)).diagnosis.rank == 6
    assert "waiting for ranks 2, 6" in " ".join(diagnose(steps(1, 9), stall(2, 6)).incidents[0].cause.remarks)


SILENT_WAITS = {
    "rendezvous-timeout": "Initializing distributed: GLOBAL_RANK: 0, MEMBER: 1/8\n",
    "extension-lock-held": "Using /cache/torch_extensions/py311_cu128 as PyTorch extensions root...\n" * 8,
    "nccl-start-stalled": "INFO 03-14 09:40:00 [pynccl.py:148] vLLM is using nccl==2.28.9\n",
}


@pytest.mark.parametrize("cause", SILENT_WAITS)
def test_the_line_before_a_silent_wait_is_a_lead_until_the_time_runs_out(cause):
    assert verdict(SILENT_WAITS[cause]) == ("no-failure-found", cause)
    assert verdict(SILENT_WAITS[cause], TIME_LIMIT) == ("hung", cause)
    assert verdict(SILENT_WAITS[cause], "Loading the data\n", TIME_LIMIT) == ("failed", "slurm-time-limit")


@pytest.mark.parametrize("cause", SILENT_WAITS)
def test_steps_in_another_file_show_that_a_silent_wait_ended(cause):
    files = {"job.err": SILENT_WAITS[cause] + TIME_LIMIT, "job.out": steps(1, 5)}
    report = tracesift.analyze(*(tracesift.NamedInput(name, text.encode()) for name, text in files.items()))
    assert report.diagnosis.id == "slurm-time-limit"


def test_lightnings_other_ranks_are_silent_in_a_healthy_job():
    assert verdict("Initializing distributed: GLOBAL_RANK: 3, MEMBER: 4/8\n", TIME_LIMIT)[1] == "slurm-time-limit"


def test_a_nodes_failure_explains_a_wait():
    failure = TIME_LIMIT.replace("TIME LIMIT", "NODE FAILURE")
    assert verdict(steps(1, 5), ENGINE * 5, failure) == ("failed", "slurm-node-failure")


def test_a_notices_words_in_an_uncaught_error_are_a_death():
    error = traceback(
        "ray.train.ControllerError: The worker group startup timed out after 60.0 seconds waiting for 8 workers."
    )
    assert verdict(error, *(f"Cleaning the {part} folder\n" for part in "abcdef")) == (
        "failed",
        "ray-resources-unavailable",
    )
