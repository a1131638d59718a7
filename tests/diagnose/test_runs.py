"""Which run speaks for a file, and what each is said to have done."""

import pytest
from support.job_logs import LOST_PEER, OOM, diagnose, logged, steps, torchrun, traceback, verdict

import tracesift

MISSING = "FileNotFoundError: [Errno 2] No such file or directory: 'last.pt'"
KILLED = "slurmstepd: error: *** JOB {} ON gpu01 CANCELLED AT 2026-03-{}{} ***\n"
LIMIT = " DUE TO TIME LIMIT"
LSF = "Sender: LSF System <lsfadmin@node7>\nSubject: Job 81: <fit> in cluster <c> {}\n\n{}\n\nThe output (if any) follows:\n\n"


def outcomes(*pieces):
    return [incident.outcome for incident in diagnose(*pieces).incidents]


def files(**texts):
    return tracesift.analyze(
        *(tracesift.NamedInput(name.replace("_", "."), text.encode()) for name, text in texts.items())
    )


@pytest.mark.parametrize(
    "log",
    [
        steps(1, 9) + traceback(OOM) + steps(1, 9),
        "Loading the data set\n" + traceback(OOM) + "Loading the data set\n" + steps(1, 9),
        "Traceback (most recent call last):\n  File \"fit.py\", line 2, in <module>\n    import einops\nModuleNotFoundError: No module named 'einops'\n"
        + steps(1, 9),
        steps(1, 9) + "Killed\n" + steps(1, 9),
        logged(1, 9) + KILLED.format(81, "14T09:00:10", LIMIT) + logged(10, 19, day=15),
        logged(1, 9) + KILLED.format(81, "14T09:00:10", " DUE TO PREEMPTION") + logged(5, 19, minute=5),
        traceback(OOM, rank=1) + torchrun([-15, 1], 1) + steps(1, 9),
        LSF.format("Exited", "Exited with exit code 1.")
        + traceback(OOM)
        + LSF.format("Done", "Successfully completed.")
        + "ok\n",
    ],
)
def test_a_good_run_after_a_failed_one(log):
    report = diagnose(log)
    assert [incident.outcome for incident in report.incidents] == ["failed", "recovered"]
    assert (report.diagnosis.id, report.diagnosis.retry) == (None, None)


@pytest.mark.parametrize(
    "log",
    [
        traceback(OOM) + steps(1, 900) + "Training complete\n",
        traceback(OOM) + steps(1, 9) * 3,
        "".join(f"step {step}/9 loss 0.5\n" for step in (*range(1, 10), 1, 2, 3))
        + traceback(OOM)
        + "".join(f"step {step}/9 loss 0.5\n" for step in (*range(4, 10), 1, 2, 3)),
        logged(1, 9) + traceback(OOM, rank=1) + logged(10, 400, minute=1),
        "initialising nccl\n" + logged(1, 9) + traceback(OOM) + logged(10, 12, minute=1),
        "Loading the data set\n" + traceback(OOM) + "Loading the data set\n",
        traceback(OOM) + "Job finished\nDone\n",
        LSF.format("Done", "Successfully completed.") + traceback(OOM),
    ],
)
def test_nothing_revives_a_dead_process(log):
    assert (outcomes(log), verdict(log)[1]) == (["failed"], "cuda-out-of-memory")


def test_of_two_jobs_that_were_stopped_the_last_leads():
    report = diagnose(KILLED.format(81, "14T09:00:10", LIMIT), "starting\n", KILLED.format(95, "16T11:00:10", ""))
    assert [incident.cause.id for incident in report.incidents] == ["slurm-time-limit", "job-cancelled"]


def test_a_failed_stage_explains_the_next_ones_missing_input():
    report = diagnose(traceback(OOM), traceback(MISSING).replace("fit.py", "score.py"))
    assert (report.diagnosis.id, report.relation) == ("cuda-out-of-memory", "trials")


def test_a_stage_that_the_job_does_without():
    probe = traceback("ModuleNotFoundError: No module named 'flash_attn'") + "this package is optional\n"
    assert verdict("[1/2] probe\n", probe, "[2/2] train\n", steps(1, 5), "Training complete\n")[1] is None


def test_a_file_of_a_job_that_had_ended_is_an_earlier_attempt():
    report = files(b_out=logged(1, 9) + traceback(OOM), a_out=logged(1, 9, day=16) + traceback("KeyError: 3"))
    assert (report.diagnosis.exception, report.summary) == ("KeyError", "2 of 2 attempts failed")


def test_without_clocks_two_files_failures_lower_the_confidence():
    disk = traceback("OSError: [Errno 28] No space left on device")
    one, other = (
        files(a_log=first, b_log=second).diagnosis for first, second in ((disk, traceback(OOM)), (traceback(OOM), disk))
    )
    assert (one.id, one.confidence) == (other.id, "medium")


def test_a_finish_in_the_other_file_clears_a_skipped_sample():
    skipped = "cannot read it, skipping it\n" + traceback("OSError: image file is truncated", caught=True)
    assert files(job_err=skipped, job_out=steps(1, 9) + "Training complete\n").diagnosis.outcome == "recovered"
    assert files(job_err=traceback(OOM), job_out=steps(1, 9) + "Training complete\n").diagnosis.outcome == "failed"


def test_a_run_that_says_it_finished_is_told_so():
    report = diagnose(steps(1, 9), "Training complete\n")
    assert (report.diagnosis.title, report.finished) == ("The run finished", True)
    assert not diagnose("Training complete\n", steps(1, 9)).finished


@pytest.mark.parametrize(
    "text",
    ["", "The weather was fine all week, and we walked to the coast.\nNobody had packed a map, so it took a while.\n"],
)
def test_no_log_is_no_all_clear(text):
    assert not diagnose(text).has_log


def test_a_stall_before_the_time_limit():
    report = diagnose(logged(1, 50), KILLED.format(81, "14T12:13:00", LIMIT))
    assert (report.diagnosis.outcome, report.diagnosis.id, round(report.progress.stall_seconds)) == (
        "hung",
        "silent-stall",
        11531,
    )
    assert [(one.kind, one.clock) for one in report.incidents[0].timeline] == [
        ("step", "03-14 09:00:49"),
        ("end", "03-14 12:13:00"),
    ]


@pytest.mark.parametrize(
    "log",
    [
        logged(1, 50) + KILLED.format(81, "14T11:00:52", LIMIT),  # the scheduler's clock is in another zone
        logged(1, 20) + logged(21, 40, minute=20) + KILLED.format(81, "14T09:37:00", LIMIT),
        logged(1, 50) + "2026-03-14 09:00:50,120 - fit - INFO - validating\n" + KILLED.format(81, "14T09:17:00", LIMIT),
        logged(1, 50) + steps(51, 90) + KILLED.format(81, "14T12:13:00", LIMIT),
    ],
)
def test_silence_that_is_no_stall(log):
    assert verdict(log) == ("failed", "slurm-time-limit")


@pytest.mark.parametrize(
    ("log", "caveat"),
    [
        (steps(1, 3) + "saved checkpoint out/3.pt\n" + traceback(OOM), None),
        (steps(1, 3) + "saving checkpoint out/3.pt\n" + steps(4, 5) + traceback(OOM), None),
        (steps(1, 3) + "saving checkpoint out/3.pt\nKilled\n", "its save began, and nothing shows that it finished"),
        (steps(1, 3) + steps(4, 7, "nan") + "saved checkpoint out/3.pt\n", "saved after the loss stopped being finite"),
    ],
)
def test_what_is_said_of_the_last_checkpoint(log, caveat):
    assert diagnose(log).progress[2::3] == ("out/3.pt", caveat)


def test_a_loading_bar_is_not_the_last_step():
    loading = "Loading checkpoint shards: 100%|####| 4/4 [00:03<00:00, 1.2it/s]\nGenerating train split: 100%|####| 9/9 [00:03<00:00, 3.0it/s]\n"
    assert diagnose(steps(1, 3), loading, traceback(OOM)).progress.last_step == "epoch 1, step 3"


def test_one_traceback_printed_twice_is_one_process():
    assert diagnose(traceback(OOM) * 2).incidents[0].cause.count == 1


@pytest.mark.parametrize(
    ("log", "rank"),
    [
        (traceback(OOM).replace("last):", "last): (RANK 3)"), 3),
        ("n017: rank 6 died from signal 11 and dumped core\n", 6),
        (
            "- (ip=192.0.2.4, pid=530) world_rank=2, local_rank=0, node_rank=1\n"
            + "".join(f"(RayTrainWorker pid=530) {line}\n" for line in traceback(OOM).splitlines()),
            2,
        ),
        ("2026-03-14 09:30:00,100 ERROR [rank 1] " + OOM + "\n", 1),
        (
            "0: step 1 loss 0.5\n1: step 1 loss 0.5\n0: slurmstepd: error: Detected 1 oom_kill event in StepId=81.0. Some of the step tasks have been OOM Killed.\n",
            None,
        ),
        (traceback(LOST_PEER, rank=0) + torchrun([-15, 3], 1), 1),
    ],
)
def test_the_rank_from_wherever_the_log_gives_it(log, rank):
    assert diagnose(log).diagnosis[::5][:2] == ("failed", rank)


@pytest.mark.parametrize(
    ("log", "retry"),
    [
        (steps(1, 3), None),
        (traceback("KeyError: 3"), "no"),
        (traceback("store.LeaseError: connection timed out"), "maybe"),
        (KILLED.format(81, "14T09:00:10", " DUE TO PREEMPTION"), "yes"),
        (steps(1, 9) + "Killed\n", "maybe"),
        (steps(1, 9) + "Killed\n" + steps(1, 7) + "Killed\n", "maybe"),
        (steps(1, 9) + "Killed\n" + steps(1, 9) + "Killed\n", "no"),
    ],
)
def test_whether_to_retry(log, retry):
    assert diagnose(log).diagnosis.retry == retry


def test_thousands_of_steps_after_a_stop_are_another_jobs():
    assert outcomes(KILLED.format(81, "14T09:00:10", ""), steps(1, 3500)) == ["failed", "recovered"]


def test_errors_that_were_caught_before_one_that_was_outlived():
    chatter = "".join(f"the model answers {letter * 3}\n" for letter in "abcdefghijklmnopqrstuvwxyzABCDEFG")
    assert verdict(traceback("LookupError: no action", caught=True) * 3, chatter) == ("recovered", None)


@pytest.mark.parametrize(
    "banner", ["#### batch={} ####", "Running with batch size {}", "+ python fit.py --batch {}", "--> size{}"]
)
def test_any_banner_that_stands_above_and_below_a_death_labels_trials(banner):
    trials = {8: logged(1, 5), 128: traceback(OOM), 16: logged(1, 5, minute=2)}
    report = diagnose(*(f"{banner.format(size)}\n{log}" for size, log in trials.items()))
    assert (report.diagnosis.id, report.summary) == ("cuda-out-of-memory", "1 of 3 trials failed")


def test_the_same_banner_twice_is_a_second_attempt():
    report = diagnose("== loading the data ==\n", traceback(OOM), "== loading the data ==\n", steps(1, 5))
    assert (report.diagnosis.outcome, report.relation) == ("recovered", "attempts")


def test_a_sweep_whose_every_trial_raises_has_failed():
    trial = "Settings saved to runs/sweep.yaml\n" + traceback("KeyError: 'tune'", caught=True)
    assert verdict(trial * 4) == ("failed", None)


def agent_trial(name, error=None):
    """What wandb's agent prints round one call of the training function."""
    text = f"wandb: Agent Starting Run: {name} with config:\nwandb: \tlr: 0.1\n" + logged(1, 6)
    if error:
        frames = [
            "Traceback (most recent call last):",
            '  File "/env/lib/python3.11/site-packages/wandb/agents/pyagent.py", line 306, in _run_job',
            "    self._function()",
            '  File "/srv/fit.py", line 31, in train',
            '    if config["tune"]:',
            error,
        ]
        report = [f"Run {name} errored:", *frames, ""]
        text += "".join(f"{prefix}{line}\n" for prefix in ("", "wandb: ERROR ") for line in report)
    return text


def test_a_sweep_whose_trials_all_train_and_then_raise_has_failed():
    report = diagnose(*(agent_trial(name, "KeyError: 'tune'") for name in ("aa11", "bb22", "cc33")))
    assert (report.diagnosis.outcome, report.summary) == ("failed", "3 of 3 trials failed")
    assert [stack.fate for stack in report.incidents[0].stacks].count("final") == 1


def test_a_sweeps_agent_names_the_trial_that_failed():
    report = diagnose(agent_trial("aa11"), agent_trial("bb22", OOM), agent_trial("cc33"))
    assert [(one.label, one.outcome) for one in report.incidents] == [
        ("aa11", "no-failure-found"),
        ("bb22", "failed"),
        ("cc33", "no-failure-found"),
    ]


def test_a_cancelled_sweep_and_its_rerun_are_attempts():
    cancelled = KILLED.format(81, "14T09:00:10", "")
    report = diagnose(
        agent_trial("aa11"), cancelled, "nohup: ignoring input\n", agent_trial("bb22"), agent_trial("cc33")
    )
    assert (report.relation, report.diagnosis.outcome) == ("attempts", "recovered")


def test_an_error_that_hydra_holds_back_belongs_to_its_own_trial():
    launch = "[2026-03-14 09:00:00,100][HYDRA] \t#{} : lr=0.1 warmup={}\n"
    report = diagnose(
        launch.format(0, 0) + logged(1, 3),
        launch.format(1, 50) + logged(1, 9),
        "Error executing job with overrides: ['lr=0.1', 'warmup=0']\n" + traceback("KeyError: 'rate'"),
    )
    assert report.incidents[0].cause.remarks[0] == "It ended this trial of a sweep: #0 : lr=0.1 warmup=0."
    assert report.progress.last_step == "step 3 of 900"


def test_the_overrides_of_a_single_hydra_job_name_no_trial():
    report = diagnose(logged(1, 3), "Error executing job with overrides: ['lr=0.1']\n", traceback("KeyError: 'rate'"))
    assert "trial" not in " ".join(report.incidents[0].cause.remarks)
    assert report.progress.last_step == "step 3 of 900"


@pytest.mark.parametrize(
    "ending",
    [
        "wandb: ERROR Run {0} errored: KeyError('tune')\n",
        "Run {0} errored: KeyError('tune')\nwandb: ERROR Run {0} errored: KeyError('tune')\n",
        'Traceback (most recent call last):\n  File "/env/site-packages/wandb/agents/pyagent.py", line 388, in _run_job\n'
        "    self._function()\n  File \"/srv/fit.py\", line 31, in train\n    use(config)\nKeyError: 'tune'\n\n"
        "wandb: Run summary:\nwandb: accuracy 0.71\nwandb: ERROR Run {0} errored: 'tune'\n",
    ],
    ids=["one line", "logged too", "a traceback above the summary"],
)
def test_each_way_that_a_sweeps_agent_tells_of_an_error(ending):
    report = diagnose(agent_trial("aa11"), agent_trial("bb22"), ending.format("bb22"), agent_trial("cc33"))
    assert (report.summary, report.diagnosis.exception) == ("1 of 3 trials failed", "KeyError")


def test_a_sweeps_agent_on_the_command_line():
    start = "2026-03-14 09:00:00,103 - wandb.wandb_agent - INFO - About to run command: /usr/bin/env python fit.py --lr={}\n"
    report = diagnose(
        *(start.format(rate) + steps(1, 6) + traceback(OOM) for rate in (1, 2)), start.format(3), steps(1, 6)
    )
    assert (report.summary, report.incidents[0].label) == ("2 of 3 trials failed", "python fit.py --lr=1")


@pytest.mark.parametrize(
    "banner",
    [
        "About to run command: /usr/bin/env python fit.py --fold={}\n",
        "=== fold {} ===\n",
        "[HYDRA] \t#{0} : fold={0}\n",
    ],
)
@pytest.mark.parametrize(
    ("ending", "cause"),
    [(traceback(OOM, caught=True), "cuda-out-of-memory"), (steps(7, 12, "nan"), "non-finite-loss")],
    ids=["caught by the driver", "NaN"],
)
def test_the_next_trials_steps_do_not_mend_a_trial(banner, ending, cause):
    trials = [banner.format(fold) + steps(1, 6) for fold in (1, 2, 3)]
    report = diagnose(trials[0], trials[1] + ending, trials[2])
    assert (report.summary, report.diagnosis.id) == ("1 of 3 trials failed", cause)
    assert report.incidents[report.diagnosis.incident].label.endswith("2")


def test_a_trial_that_goes_on_after_an_error_has_not_failed():
    first = "=== fold 1 ===\n" + steps(1, 6) + traceback(OOM, caught=True) + steps(7, 12)
    assert diagnose(first, "=== fold 2 ===\n", steps(1, 12)).diagnosis.outcome == "recovered"


def test_a_later_trials_crash_does_not_hide_a_nan():
    report = diagnose("=== fold 1 ===\n", steps(1, 6, "nan"), "=== fold 2 ===\n", steps(1, 6), traceback(OOM))
    assert (report.summary, report.diagnosis.id) == ("2 of 2 trials failed", "non-finite-loss")


def test_a_nan_trial_is_reported_beside_the_error_that_hydra_holds_back():
    launch = "[2026-03-14 09:00:00,100][HYDRA] \t#{0} : lr={0}\n"
    trials = (launch.format(rate) + steps(1, 6, loss) for rate, loss in enumerate(("0.7", "nan", "0.7")))
    report = diagnose(*trials, "Error executing job with overrides: ['lr=0']\n", traceback(OOM))
    assert [one.id for one in report.incidents[0].findings] == ["cuda-out-of-memory", "non-finite-loss"]


def test_a_search_with_no_best_trial_is_blamed_on_the_error_of_its_trials():
    ending = traceback("ValueError: No trials are completed yet.")
    assert diagnose(traceback("KeyError: 'tune'", caught=True) * 4, ending).diagnosis.exception == "KeyError"
    assert verdict(ending) == ("failed", "tune-metric-missing")


def test_a_stamped_log_that_holds_sentences_is_no_discussion():
    answer = "I think that my answer is a bird.\n"
    report = diagnose(logged(1, 3), traceback(OOM), answer, traceback(OOM), answer, traceback("KeyError: 3"))
    assert (report.relation, report.diagnosis.exception) == ("attempts", "KeyError")


def test_a_script_that_resumes_after_a_crash_starts_a_run():
    crash = "Fatal Python error: Aborted\nloop.sh: line 9:   857 Aborted                 python -u fit.py\n"
    start_up = "".join(f"[fit] layer {name} is ready\n" for name in "abcdefghijklmnopqrstuvwx")
    assert outcomes(steps(1, 9), crash, start_up, steps(10, 19)) == ["failed", "recovered"]


def test_a_skipped_item_is_not_the_last_words():
    skipped = "[eval] corpus 'news' failed (skipping): RuntimeError: the plan names no shard\n"
    assert verdict(steps(1, 9), skipped) == ("no-failure-found", None)


def test_an_error_that_is_caught_at_each_step_starts_no_run():
    rounds = (logged(step, step, minute=step) + traceback(f"KeyError: 'k{'x' * step}'") for step in range(1, 9))
    log = "".join(rounds) + logged(9, 9, minute=9)
    assert outcomes(log) == ["recovered"]
    assert (outcomes(log, traceback(OOM)), verdict(log, traceback(OOM))[1]) == (["failed"], "cuda-out-of-memory")


def test_a_drivers_lines_between_trials_are_no_trial():
    agent = "2026-03-14 09:00:0{},103 - wandb.wandb_agent - INFO - {}\n"
    said = (
        "Agent received command: run",
        "Agent starting run with config:",
        "About to run command: python fit.py --lr={}",
    )
    trials = (
        "".join(agent.format(rate, line.format(rate)) for line in said) + traceback("KeyError: 'label'")
        for rate in (1, 2, 3)
    )
    assert outcomes(*trials) == ["failed"] * 3
