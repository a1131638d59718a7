"""Tasks that write to one file with no label, as after `python fit.py &` in a loop."""

import pytest
from support.job_logs import OOM, ROOT, diagnose, logged, traceback, verdict

DEATH = traceback("KeyError: 'label'")
DONE = "2026-03-14 09:01:00,120 - fit - INFO - Training complete\n"
CONDA = "ERROR conda.cli.main_run:execute(148): `conda run python fit.py` failed. (See above for error)\n"


def together(first, last, *leads):
    """Each task is so many steps ahead."""
    return "".join(
        f"2026-03-14 09:00:{step:02},120 - fit - INFO - step {step + lead}/900 loss 0.{step + task}\n"
        for step in range(first, last + 1)
        for task, lead in enumerate(leads)
    )


def printed(first, last):
    return "".join(f"step {step}/90 loss 0.5\n" for step in range(first, last + 1))


@pytest.mark.parametrize(("leads", "left"), [((0, 0, 0), (0, 0)), ((0, 0), (0,)), ((0, 40), (0,)), ((0, 40), (40,))])
def test_the_other_tasks_steps_do_not_revive_a_dead_one(leads, left):
    report = diagnose(together(1, 8, *leads), DEATH, together(9, 50, *left), DONE)
    (incident,) = report.incidents
    assert (incident.outcome, incident.title) == ("failed", "KeyError: 'label'")
    assert incident.cause.remarks[-1].startswith("Several tasks write to this log")


def test_nor_one_that_was_killed():
    killed = "run.sh: line 9:  530 Killed  python fit.py --seed 1\n"
    assert verdict(together(1, 8, 0, 0), killed, together(9, 50, 0), DONE) == ("failed", "process-killed")


def test_an_error_that_every_task_outlives_was_caught():
    assert verdict(together(1, 8, 0, 0), DEATH, together(9, 50, 0, 0), DONE) == ("recovered", None)


def test_one_epoch_after_another_is_one_task():
    assert verdict(together(1, 8, 0), together(1, 4, 0), DEATH, together(5, 50, 0), DONE) == ("recovered", None)


def test_a_rerun_below_such_tasks_still_decides():
    start = "2026-03-14 09:00:00,120 - fit - INFO - reading the settings\n"
    tasks = start, together(1, 8, 0, 0), DEATH, together(9, 50, 0)
    assert verdict(*tasks, start.replace("03-14", "03-15"), logged(1, 40, day=15)) == ("recovered", None)


def test_runs_that_began_together_are_trials_in_whatever_order_they_were_joined():
    report = diagnose(logged(1, 20), DEATH, logged(1, 50), DONE)
    assert (report.diagnosis.outcome, report.summary) == ("failed", "1 of 2 trials failed")


def test_a_run_that_began_after_the_others_end_is_a_rerun():
    assert verdict(logged(1, 20), DEATH, logged(1, 50, minute=1)) == ("recovered", None)


def test_conda_runs_held_back_steps_are_no_rerun_until_they_start_over():
    assert verdict(DEATH, CONDA, printed(1, 40))[0] == "failed"
    assert verdict(DEATH, CONDA, printed(1, 40), printed(1, 90), "Training complete\n")[0] == "recovered"


def test_a_task_that_the_job_got_past_clears_no_error_above_it():
    retried = (ROOT / "tests/recordings/workers/retried-optuna-raises.log").read_text()
    assert verdict("CondaError: Run 'conda init' before 'conda activate'\n\n", retried) == ("recovered", None)
    assert verdict(traceback(OOM), retried) == ("failed", "cuda-out-of-memory")
