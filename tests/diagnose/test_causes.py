import pytest
from support.job_logs import (
    ASSERT,
    LIB,
    LOST_PEER,
    OOM,
    diagnose,
    frames,
    standings,
    steps,
    torchrun,
    traceback,
    verdict,
    watchdog,
)

CUBLAS = "RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm(handle)`"
CANCELLED = "slurmstepd: error: *** JOB 41 ON gpu01 CANCELLED AT 2026-03-14T09:31:00 ***\n"
WORKER_LEFT = "RuntimeError: DataLoader worker (pid(s) 77) exited unexpectedly"


def test_an_assert_printed_later_explains_the_error_before_it_and_borrows_its_frame():
    report = diagnose(traceback(CUBLAS, rank=1), ASSERT * 3)
    cause = report.incidents[0].cause
    assert (cause.id, cause.count, cause.frame.function, report.diagnosis.rank) == (
        "cuda-assert-label-range",
        3,
        "fit",
        1,
    )
    assert standings(report)["cublas-failure"] == "symptom"


def test_victims_that_print_first_do_not_lead():
    report = diagnose(traceback(LOST_PEER, rank=0), watchdog(1), traceback(OOM, rank=2))
    assert standings(report) == {
        "cuda-out-of-memory": "cause",
        "peer-connection-lost": "symptom",
        "collective-timeout": "symptom",
    }


def test_an_unknown_error_is_reported_and_explains_symptoms():
    report = diagnose(
        traceback(LOST_PEER, rank=0), traceback("KeyError: 'mask'", ("net.py", 7, "forward", "x['mask']"), rank=1)
    )
    assert report.diagnosis[:6] == ("failed", "KeyError: 'mask'", None, None, "KeyError", 1)
    assert report.incidents[0].cause.frame.file == "net.py"


def test_independent_failures_are_all_reported():
    report = diagnose(traceback(OOM, rank=0), traceback("OSError: [Errno 28] No space left on device", rank=1))
    assert standings(report) == {"cuda-out-of-memory": "cause", "disk-full": "independent"}


def test_what_a_rank_raises_after_its_own_timeout_is_a_result():
    missing = "FileNotFoundError: [Errno 2] No such file or directory: 'merged.pt'"
    assert verdict(watchdog(1), traceback(missing, rank=1)) == ("hung", "collective-timeout")


def test_ctrl_c_explains_the_worker_deaths_after_it():
    chained = "\nDuring handling of the above exception, another exception occurred:\n\n"
    assert verdict(traceback("KeyboardInterrupt"), chained, traceback(WORKER_LEFT)) == ("interrupted", None)


def test_ctrl_c_does_not_hide_the_error_before_it():
    assert verdict(traceback(OOM, rank=1), "^C", traceback("KeyboardInterrupt", rank=0)) == (
        "failed",
        "cuda-out-of-memory",
    )


def test_slurm_cancels_a_job_after_its_failure_and_before_its_death_throes():
    assert diagnose(traceback("KeyError: 3"), CANCELLED).diagnosis.exception == "KeyError"
    assert verdict(CANCELLED, traceback("KeyError: 3"), "srun: error: gpu01: task 0: Killed\n") == (
        "failed",
        "job-cancelled",
    )
    assert verdict("srun: error: gpu01: task 0: Exited with exit code 1\n", CANCELLED)[1] == "child-process-failed"


def test_a_launchers_clean_up_is_no_failure_of_its_own():
    assert standings(diagnose(traceback(OOM, rank=1), torchrun([-15, 1, -15], blamed=1))) == {
        "cuda-out-of-memory": "cause"
    }


def test_source_lines_name_errors_that_did_not_happen():
    report = diagnose(traceback("TypeError: bad operand", ("fit.py", 5, "step", "log('CUDA out of memory' + 1)")))
    assert standings(report) == {"TypeError": "cause"}


def test_a_warning_yields_to_an_unrelated_error():
    warning = f"{LIB}/site-packages/torch/cuda/__init__.py:141: UserWarning: CUDA initialization: The NVIDIA driver on your system is too old (found version 11040).\n"
    assert standings(diagnose(warning, traceback("KeyError: 3"))) == {
        "KeyError": "cause",
        "cuda-driver-too-old": "survived",
    }
    assert verdict(warning, steps(1, 3)) == ("recovered", None)


def test_a_wrapper_does_not_outrank_the_error_that_it_carries():
    wrapper = traceback("OSError: Caught OSError in DataLoader worker process 2.", rank=3)
    report = diagnose(wrapper, "...\nOSError: image file is truncated (9 bytes not processed)\n")
    assert (report.diagnosis.id, report.diagnosis.rank) == ("corrupt-image", 3)


def test_a_cut_off_traceback_is_a_failure_without_a_name():
    report = diagnose(traceback("X").removesuffix("X\n"))
    assert (report.diagnosis.outcome, report.diagnosis.id) == ("failed", None)
    assert "cut off" in report.diagnosis.title


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Killed", "process-killed"),
        ("run.sh: line 9:  4121 Killed                  python fit.py", "process-killed"),
        ("[1]    4121 killed     python fit.py", "process-killed"),
        ("zsh: segmentation fault  python fit.py", "segmentation-fault"),
        ("Segmentation fault: 11", "segmentation-fault"),
        ("loading shard 4Segmentation fault (core dumped)", "segmentation-fault"),
        ("Process finished with exit code 137 (interrupted by signal 9: SIGKILL)", "process-killed"),
        (
            "[2026-03-14 09:30:00,000] [ERROR] [launch.py:325:sigkill_handler] ['python'] exits with return code = -9",
            "process-killed",
        ),
        (
            "mpirun noticed that process rank 2 with PID 0 on node gpu01 exited on signal 11 (Segmentation fault).",
            "segmentation-fault",
        ),
        ("srun: error: gpu01: tasks 0-3: Killed", "process-killed"),
        (
            "torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGKILL",
            "process-killed",
        ),
        ("subprocess.CalledProcessError: Command '['python']' died with <Signals.SIGSEGV: 11>.", "segmentation-fault"),
        ("Terminated", "job-cancelled"),
        ("Killed 3 idle workers", None),
        ("Process finished with exit code 0", None),
        ("terminated: False", None),
    ],
)
def test_every_wording_of_a_death_by_signal(line, expected):
    assert verdict(steps(1, 2), line + "\n")[1] == expected


def test_a_relayed_error_from_library_code_points_at_the_users_call():
    inner = frames(
        (f"{LIB}/site-packages/torch/utils/data/_utils/collate.py", 160, "collate", "return torch.stack(batch)")
    )
    relay = traceback("ValueError: Caught ValueError in DataLoader worker process 1.")
    cause = (
        diagnose(relay, "Original Traceback (most recent call last):\n", inner, "ValueError: odd\n").incidents[0].cause
    )
    assert (cause.message, cause.frame.function, cause.origin) == ("odd", "fit", "DataLoader worker 1")


def test_what_follows_a_bare_error_does_not_hide_it():
    assert verdict("luajit: not enough memory\nfinished with errors\n") == ("failed", "luajit-memory-limit")
    assert diagnose("ValueError: bad plan\nme@box:~/fit$ \n").diagnosis.title == "ValueError: bad plan"


@pytest.mark.parametrize(
    "wording", ["task ended with exit code (137)", '"exitCode": 137,', "child gone, exit_status=-9"]
)
def test_a_signals_status_in_an_unknown_wording(wording):
    assert verdict(steps(1, 3), wording + "\n") == ("failed", "process-killed")


def test_a_relay_with_a_rule_under_its_message():
    outer = traceback("FailedJobError: Job (task=0) failed during processing with trace:")
    assert verdict(outer, "----------\n", traceback(OOM, caught=True)) == ("failed", "cuda-out-of-memory")


def test_a_known_cause_further_down_a_message_that_starts_empty():
    summary = (
        "\n-----\nError Message Summary:\n-----\nOut of memory error on GPU 0. Cannot allocate 1.5GB memory on GPU 0.\n"
    )
    report = diagnose(traceback("MemoryError: "), summary)
    assert (report.diagnosis.id, report.incidents[0].cause.frame.function) == ("cuda-out-of-memory", "fit")


def test_the_next_command_of_a_script_does_not_explain_the_job_before_it():
    missing = traceback("FileNotFoundError: [Errno 2] No such file or directory: 'last.pt'")
    job = traceback(LOST_PEER, rank=0) + torchrun([1], 0)
    assert verdict(job, missing.replace("fit.py", "score.py"))[1] == "peer-connection-lost"
    assert verdict(job, missing)[1] == "missing-file"


def test_an_error_line_counts_only_when_it_comes_last():
    said = "Error: the plan names no shard\n"
    assert diagnose(steps(1, 3), said).diagnosis.title == said.strip()
    assert verdict(said, steps(1, 3)) == ("no-failure-found", None)


def test_a_crash_is_placed_by_the_dump_under_it():
    dump = 'Current thread 0x00007f10a0c01740 (most recent call first):\n  File "fit.py", line 7 in decode\n'
    cause = diagnose("Fatal Python error: Segmentation fault\n\n", dump).incidents[0].cause
    assert (cause.id, cause.frame.function) == ("segmentation-fault", "decode")
    assert not any("PYTHONFAULTHANDLER" in step.text for step in cause.advice)


def test_an_unknown_error_quoted_in_a_sentence():
    diagnosis = diagnose("When I resume I get `KeyError: 'ema'` and nothing else.\n").diagnosis
    assert (diagnosis.outcome, diagnosis.title) == ("failed", "KeyError: 'ema'")


def test_a_failure_that_is_only_feared():
    assert verdict("I wonder whether a longer context could cause a CUDA out of memory error.\n")[1] is None


def test_a_save_that_fails_while_a_crash_is_handled_does_not_replace_it():
    chained = "\nDuring handling of the above exception, another exception occurred:\n\n"
    saving = traceback("RuntimeError: Parent directory last does not exist.")
    logs = ((0, traceback(LOST_PEER, caught=True)), (1, traceback(OOM, caught=True)))
    lines = (f"[rank{rank}]: {line}\n" for rank, first in logs for line in (first + chained + saving).splitlines())
    assert diagnose(*lines).diagnosis[2:6:3] == ("cuda-out-of-memory", 1)


def test_a_task_that_exits_while_the_others_wait_for_the_time_limit_is_the_cause():
    left = (
        "1: waiting for the others\n0: <0-7> is no list of cores\nsrun: error: gpu01: task 0: Exited with exit code 1\n"
    )
    start = "".join(f"{task}: 2026-03-14 09:00:00,120 starting\n" for task in range(2))
    limit = "slurmstepd: error: *** STEP 81.0 ON gpu01 CANCELLED AT 2026-03-14T10:00:00 DUE TO TIME LIMIT ***\n"
    report = diagnose(start, left, limit)
    assert (report.diagnosis.id, report.diagnosis.rank) == ("child-process-failed", 0)
    assert "<0-7> is no list of cores" in [line.text for line in report.incidents[0].cause.evidence]
    assert verdict(start, left, "1: epoch 1 step 1 loss 0.7\n", limit) == ("failed", "slurm-time-limit")


def test_two_ranks_with_one_error_fail_alike_whatever_each_printed_next():
    log = (
        traceback("ValueError: the plan is empty\nclosing the writer", rank=0),
        traceback("ValueError: the plan is empty", rank=1),
    )
    (finding,) = diagnose(*log).incidents[0].findings
    assert finding.ranks == (0, 1)


def test_hydras_closing_lines_of_several_ranks_are_no_further_errors():
    opens, closes = (
        "Error executing job with overrides: []\n",
        "Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n",
    )
    rows = "".join(f"  [0.{row}, 0.2],\n" for row in range(12))
    log = opens, opens, traceback("ValueError: not one number:"), rows, "\n", closes, "\n", closes
    assert [one.exception for one in diagnose(*log).incidents[0].findings] == ["ValueError"]


def test_sglangs_kill_of_its_own_scheduler_is_no_second_failure():
    died = traceback("RuntimeError: Rank 0 scheduler died during initialization (exit code: -9).")
    report = diagnose(traceback(OOM, caught=True), *(f"stopping part {letter}\n" for letter in "abcdefghijklmn"), died)
    assert standings(report) == {"cuda-out-of-memory": "cause", "engine-dead": "symptom"}


def test_ranks_that_never_joined_after_anothers_error_are_its_result():
    timed_out = traceback(
        "RuntimeError: Timed out initializing process group in store based barrier on rank: 1", rank=1
    )
    report = diagnose(traceback("KeyError: 'lr'", rank=0), timed_out)
    assert standings(report) == {"KeyError": "cause", "rendezvous-timeout": "symptom"}


def test_hydras_list_of_options_is_part_of_its_error():
    options = "".join(f"\t{name}\n" for name in ("default", "disabled", "none", "stdout"))
    paths = "".join(f"\tprovider={name}, path=pkg://{name}\n" for name in ("hydra", "main", "schema"))
    log = f"In 'config': Could not find 'log/color'\n\nAvailable options in 'log':\n{options}Config search path:\n{paths}\n"
    report = diagnose(log, "Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.\n")
    assert standings(report) == {"hydra-config-not-found": "cause"}


def test_an_error_that_only_reports_a_childs_signal_is_not_its_cause():
    assert verdict(traceback("RuntimeError: The simulator died with exit code -11.")) == (
        "failed",
        "segmentation-fault",
    )
    assert verdict(traceback("RuntimeError: The simulator died with exit code 3.")) == ("failed", None)


def test_an_abort_is_quoted_with_the_record_above_it_and_no_earlier_one():
    early = "E0309 07:10:02.120000 530 fit.py:12] No cache was found\n"
    last = "F0309 07:11:02.120000 530 fit.py:44] The plan names no shard\nFatal Python error: Aborted\n"
    assert diagnose(early, steps(1, 5), last).incidents[0].cause.evidence[0].text == "The plan names no shard"


def test_an_unknown_error_that_was_caught_near_the_end_says_so():
    def remarks(caught):
        return " ".join(diagnose(traceback("KeyError: 'lr'", caught=caught), "{'lr': 3}\n").incidents[0].cause.remarks)

    assert "The program caught it" in remarks(caught=True)
    assert "The program caught it" not in remarks(caught=False)


def raised_from(*links):
    return "\nThe above exception was the direct cause of the following exception:\n\n".join(links)


def test_an_unknown_error_leads_over_the_wrappers_that_were_raised_from_it():
    wrapper = "RuntimeError: applying transform <monai.transforms.compose.Compose object at 0x7f0000012050>"
    log = raised_from(traceback("KeyError: 'mask'", caught=True), traceback(wrapper, caught=True), traceback(wrapper))
    diagnosis = diagnose(log).diagnosis
    assert (diagnosis.outcome, diagnosis.title, diagnosis.retry) == ("failed", "KeyError: 'mask'", "no")


def test_an_error_with_its_own_words_leads_over_what_it_was_raised_from():
    log = raised_from(traceback("KeyError: 'mask'", caught=True), traceback("ValueError: the plan names no mask"))
    assert diagnose(log).diagnosis.exception == "ValueError"


def test_a_wrapped_error_that_the_job_got_past_is_survived():
    wrapper = "datasets.exceptions.DatasetGenerationError: An error occurred while generating the dataset"
    log = raised_from(traceback("KeyError: 'body'", caught=True), traceback(wrapper, caught=True))
    assert diagnose(steps(1, 3), log, steps(4, 30)).diagnosis.outcome == "recovered"


def test_the_users_own_error_leads_over_a_librarys_that_was_raised_from_it():
    inner = frames((f"{LIB}/site-packages/mill/run.py", 7, "run", "step()"), ("fit.py", 12, "step", "row['body']"))
    outer = frames(
        ("fit.py", 90, "<module>", "mill.run(step)"), (f"{LIB}/site-packages/mill/run.py", 9, "run", "raise")
    )
    header = "Traceback (most recent call last):\n"
    diagnosis = diagnose(
        raised_from(f"{header}{inner}KeyError: 'body'\n", f"{header}{outer}RuntimeError: item 4\n")
    ).diagnosis
    assert (diagnosis.title, diagnosis.at.line) == ("KeyError: 'body'", 12)


@pytest.mark.parametrize(
    ("error", "chip"),
    [
        ("RuntimeError: XLA:TPU compile permanent error. Ran out of memory in memory space hbm.", "TPU"),
        ("RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB", "NPU"),
    ],
)
def test_a_chip_that_is_no_gpu_is_called_by_its_name(error, chip):
    cause = diagnose(traceback(error)).incidents[0].cause
    assert (cause.id, cause.title) == ("cuda-out-of-memory", f"The {chip} ran out of memory")
    assert "GPU" not in cause.explanation + "".join(step.text for step in cause.advice)


def test_a_validation_error_is_titled_with_its_field():
    error = "pydantic_core.ValidationError: 1 validation error for Plan\nrate\n  Input should be a valid number"
    assert diagnose(traceback(error)).diagnosis.title.endswith("rate Input should be a valid number")
