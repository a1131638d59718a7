"""Attempts that were appended to one file with no start line between them."""

import pytest
from support.job_logs import LIB, LOST_PEER, OOM, ROOT, diagnose, frames, logged, steps, torchrun, traceback, verdict

WARNING = "/srv/fit.py:12: FutureWarning: the default of this option will change\n  model = build()\n"
STARTED = "2026-03-14 09:00:00,120 - fit - INFO - reading the settings\n"
USAGE = "usage: fit.py [-h] [--lr LR]\nfit.py: error: unrecognized arguments: --rate\n"
UNCOMPILED = '  File "fit.py", line 7\n    lr = 1e\n          ^\nSyntaxError: invalid decimal literal\n'
MISSING = "FileNotFoundError: [Errno 2] No such file or directory: 'last.pt'"
PEERS = "initialising nccl\n"


def bar(caption, *states, total=4):
    return "".join(f"{caption}: 50%|##  | {done}/{total} [00:{done:02}<00:09, 2.0it/s]\n" for done in states)


def chatter(count):
    return "".join(f"looked at item {number}\n" for number in range(count))


def in_a_worker(error):
    start = (f"{LIB}/multiprocessing/process.py", 314, "_bootstrap", "self.run()")
    return f"Process Process-1:\nTraceback (most recent call last):\n{frames(start, ('fit.py', 40, 'fit', 'step()'))}{error}\n"


def ends(*pieces):
    return [(one.cause.id or one.cause.exception) if one.cause else one.outcome for one in diagnose(*pieces).incidents]


@pytest.mark.parametrize(
    "refusal", [USAGE, UNCOMPILED, "python: can't open file 'fit.py': [Errno 2] No such file or directory\n"]
)
@pytest.mark.parametrize(
    ("later", "end"),
    [
        (chatter(3) + traceback(OOM), "cuda-out-of-memory"),
        (traceback("KeyboardInterrupt"), "interrupted"),
        (steps(1, 9), "recovered"),
        (bar("Scoring", 0, 1, 2), "recovered"),
    ],
)
def test_what_runs_after_a_program_that_never_started_is_another_attempt(refusal, later, end):
    assert ends(refusal, later)[1:] == [end]


def test_every_ranks_usage_error_is_one_failure():
    assert ends(USAGE * 4) == ["bad-arguments"]


def test_a_warning_comes_again_after_a_death_only_from_a_new_process():
    good = WARNING + steps(1, 5)
    assert ends(good, WARNING, traceback(MISSING), good) == ["missing-file", "recovered"]


def test_a_long_rerun_without_steps():
    report = diagnose(STARTED, traceback(OOM), STARTED, chatter(400))
    assert report.diagnosis.title == "The last run shows no failure, after an earlier one failed"


@pytest.mark.parametrize("later", [STARTED + chatter(40), bar("Scoring", 0, 2, 4) + "accuracy: 0.91\n"])
def test_work_that_may_be_a_rerun_or_the_next_stage_is_named_and_mends_nothing(later):
    report = diagnose(STARTED, traceback(OOM), "\n", later)
    assert (report.diagnosis.outcome, report.diagnosis.confidence) == ("failed", "medium")
    assert "Another process seems to run after it, from line 9 on." in report.incidents[0].cause.remarks[-1]


def test_the_next_stage_loading_the_same_model_mends_nothing():
    loading = bar("Loading checkpoint shards", 0, 2, 4)
    assert verdict(loading, traceback(OOM), loading) == ("failed", "cuda-out-of-memory")


def test_bars_that_close_at_the_exit_are_no_other_process():
    report = diagnose(traceback(OOM), bar("Shards", 1), bar("Files", 3, total=9))
    assert (report.diagnosis.confidence, report.incidents[0].cause.remarks) == ("high", ())


def test_a_driver_that_starts_again_among_its_actors():
    actor = "(Learner pid=530) built the model\n"
    attempts = (STARTED + actor + traceback(error) for error in ("KeyError: 3", "KeyError: 3", OOM))
    assert ends(*attempts) == ["KeyError", "KeyError", "cuda-out-of-memory"]


def test_a_rank_dies_once_in_a_run():
    first, second = ("".join(traceback(error, rank=rank) for rank in (0, 1)) for error in ("KeyError: 3", OOM))
    assert ends(first, chatter(3), second) == ["KeyError", "cuda-out-of-memory"]


def test_an_unlabelled_import_error_cannot_follow_a_ranks_death():
    later = "Traceback (most recent call last):\n" + frames(("fit.py", 2, "<module>", "import einops"))
    later += "ModuleNotFoundError: No module named 'einops'\n"
    assert ends(traceback(OOM, rank=0), traceback(OOM, rank=1), later) == ["cuda-out-of-memory", "missing-module"]


def test_unlabelled_workers_that_start_again_and_die_elsewhere():
    attempts = (STARTED + PEERS + in_a_worker(error) for error in ("KeyError: 3", OOM))
    assert ends(*attempts) == ["KeyError", "cuda-out-of-memory"]


@pytest.mark.parametrize("ending", [traceback("KeyError: 3"), traceback(LOST_PEER), ""])
def test_a_slow_peer_is_no_rerun(ending):
    assert ends(STARTED, PEERS, traceback("KeyError: 3"), STARTED, PEERS, ending) == ["KeyError"]


def test_srun_queues_each_attempt():
    queued = "srun: job {} queued and waiting for resources\n"
    assert ends(queued.format(81), PEERS, in_a_worker(OOM), queued.format(82), steps(1, 9))[1:] == ["recovered"]


def test_measurements_label_no_trials():
    values = "".join(f"x=0.{number}123456789, y=0.5\n" for number in range(4))
    assert diagnose(values, traceback(OOM), values.replace("0.5", "0.6")).relation is None


def test_a_notebooks_error_is_one_run_with_the_error_that_carries_it():
    carrier = traceback("nbclient.exceptions.CellExecutionError: An error occurred while executing the following cell:")
    cell = "------------------\nplot(rows)\n------------------\n\n" + "-" * 75 + "\n"
    cell += "IndexError                                Traceback (most recent call last)\n"
    cell += "Cell In[5], line 1\n----> 1 plot(rows)\n\nIndexError: list index out of range\n"
    assert ends(carrier, cell) == ["IndexError"]


def test_training_after_an_import_error_is_a_rerun_even_among_peers():
    failed = "Traceback (most recent call last):\n" + frames(("fit.py", 2, "<module>", "import einops"))
    failed += "ModuleNotFoundError: No module named 'einops'\n"
    assert ends(failed, PEERS, steps(1, 9)) == ["missing-module", "recovered"]


def test_peers_do_not_count_from_the_beginning_again():
    def unstamped(first, last):
        return "".join(f"INFO:fit:step {step}/900 loss 0.5\n" for step in range(first, last + 1))

    died = PEERS + unstamped(1, 9) + traceback(OOM) + "\n" + chatter(25)
    assert ends(died, unstamped(1, 5)) == ["cuda-out-of-memory", "recovered"]
    assert ends(died, unstamped(8, 12)) == ["cuda-out-of-memory"]


def test_a_script_that_misses_one_program_after_another_is_one_run():
    missing = (f"python: can't open file '{name}.py': [Errno 2] No such file or directory\n" for name in "abc")
    assert ends(*missing) == ["missing-file"]


def test_long_output_after_a_program_that_never_began_is_anothers():
    assert diagnose(USAGE, chatter(150)).diagnosis.confidence == "medium"


def test_a_heading_of_settings_is_no_author():
    attempt = "[tasks]\n  . fit\n" + traceback(OOM)
    assert diagnose(attempt, attempt).relation != "discussion"


def each_minute(first, last):
    return logged(first, last, minute=first, pace=60)


SECOND_LAUNCH = (
    "Traceback (most recent call last):\n"
    + frames(
        ("/opt/env/bin/torchrun", 8, "<module>", "sys.exit(main())"),
        (f"{LIB}/site-packages/torch/distributed/run.py", 900, "main", "run(args)"),
    )
    + "RuntimeError: The server socket has failed to listen on any local network address. port: 29500, name: EADDRINUSE\n"
)


@pytest.mark.parametrize(
    ("before", "after"),
    [("", each_minute(1, 4)), (each_minute(1, 29), logged(1, 4, minute=31)), (each_minute(1, 8), each_minute(9, 39))],
)
def test_a_job_that_trains_after_a_launchers_death_is_not_that_launchers(before, after):
    assert verdict(before, SECOND_LAUNCH, after)[0] == "recovered"


def test_workers_may_step_a_little_after_their_launchers_death():
    assert verdict(each_minute(1, 8), SECOND_LAUNCH, each_minute(9, 11))[0] == "failed"


def test_much_output_after_an_import_error_is_another_programs():
    failure = "Traceback (most recent call last):\n" + frames(("fit.py", 2, "<module>", "import wren"))
    failure += "ModuleNotFoundError: No module named 'wren'\n"
    assert [diagnose(failure, chatter(count)).diagnosis.confidence for count in (5, 150)] == ["high", "medium"]


def test_a_rule_above_a_schedulers_header_is_no_attempt():
    header = "----------\nBegin Slurm Prolog: Mar-09-2026 07:00:00\n----------\n"
    assert ends(header, traceback(OOM)) == ["cuda-out-of-memory"]


def test_attempts_that_resume_from_different_checkpoints_are_no_trials():
    loading = "building the model\n=> loading checkpoint 'net{}.pt'\n".format
    log = [loading(3), steps(1, 5), traceback(OOM), loading(4), steps(1, 5), traceback("KeyError: 3")]
    assert diagnose(*log).diagnosis.exception == "KeyError"


def test_later_trials_that_log_no_step_are_counted():
    trials = [f"=== fold {fold} ===\n" + (traceback(OOM) if fold == 1 else chatter(40)) for fold in (1, 2, 3)]
    assert diagnose(*trials).summary == "1 of 3 trials failed"


EXITED = "srun: error: gpu0{0}: task {0}: Exited with exit code 1\n"


def test_a_bar_that_a_dead_process_flushes_starts_no_attempt():
    flushed = "\rTraining:   0%|  | 0/41 [00:00<?, ?it/s]\rEpoch 0:   0%|  | 0/41 [00:00<?, ?it/s]\n"
    assert ends(traceback(OOM), flushed, EXITED.format(0)) == ["cuda-out-of-memory"]


def test_tasks_of_one_step_that_fail_in_turn_are_one_run():
    report = diagnose(*(chatter(4) + traceback("KeyError: 3") + EXITED.format(task) for task in (1, 2, 0)))
    assert (len(report.incidents), report.diagnosis.rank) == (1, None)


def test_a_launcher_that_loses_another_after_its_ranks_failed_is_no_cause():
    lost = SECOND_LAUNCH.rpartition("RuntimeError")[0] + LOST_PEER + "\n"
    assert verdict(torchrun([1, -15], 0), lost)[1] == "child-process-failed"


def test_a_traceback_that_is_printed_again_under_its_ranks_label_is_one_process():
    stacks = diagnose(traceback(OOM), traceback(OOM, rank=0)).incidents[0].stacks
    assert [stack.ranks for stack in stacks if stack.fate == "final"] == [(0,)]


def records(*messages):
    return "".join(f"INFO:fit:{message}\n" for message in messages)


SETTING_UP = records("read the settings", "built the model", "opened the data", "found no checkpoint", "warming up")


def test_a_logger_that_goes_on_after_a_death_is_another_process():
    cause = diagnose(PEERS, steps(1, 3), traceback(OOM), SETTING_UP).incidents[-1].cause
    assert (cause.id, cause.confidence) == ("cuda-out-of-memory", "medium")
    assert "Another process seems to run after it" in cause.remarks[-1]


@pytest.mark.parametrize(
    "ending", [records("closing the writer", "syncing"), SETTING_UP + "INFO:     Application shutdown complete.\n"]
)
def test_what_a_process_logs_as_it_exits_is_no_other_process(ending):
    assert diagnose(steps(1, 3), traceback(OOM), ending).diagnosis.confidence == "high"


def test_results_after_a_failed_import_are_another_process():
    scores = "".join(f"item {number}: score=0.{number}1\n" for number in range(3))
    failed = "Traceback (most recent call last):\n" + frames(("fit.py", 3, "<module>", "import wren"))
    report = diagnose(failed, "ModuleNotFoundError: No module named 'wren'\n", scores)
    assert (report.diagnosis.id, report.diagnosis.confidence) == ("missing-module", "medium")


def test_plain_steps_below_a_loggers_records_were_not_flushed_by_the_dead_process():
    start = SETTING_UP + chatter(20)
    assert ends(PEERS, steps(1, 40), traceback(OOM), start, steps(1, 30)) == ["cuda-out-of-memory", "recovered"]
    assert ends(chatter(3), traceback(OOM), SETTING_UP, steps(1, 30)) == ["cuda-out-of-memory", "recovered"]
    assert ends(chatter(3), traceback(OOM), steps(1, 30)) == ["cuda-out-of-memory"]


def test_a_module_that_does_not_compile_had_no_steps_to_flush():
    dead = "Traceback (most recent call last):\n" + frames(("fit.py", 3, "<module>", "import nets"))
    dead += '  File "nets.py", line 7\n    for net in range 3:\n                     ^\nSyntaxError: invalid syntax\n'
    assert verdict(dead, steps(1, 9)) == ("recovered", None)


def test_a_missing_module_below_a_ctrl_c_is_another_runs():
    missing = "Traceback (most recent call last):\n" + frames(("fit.py", 3, "<module>", "import kiln"))
    log = traceback("KeyboardInterrupt"), missing, "ModuleNotFoundError: No module named 'kiln'\n"
    assert verdict(*log) == ("failed", "missing-module")


def test_a_set_up_warning_below_a_death_shows_that_the_steps_are_new():
    warning = "/opt/env/lib/nets.py:9: FutureWarning: `Net` is deprecated\n  warnings.warn(\n"
    assert verdict(traceback("KeyError: 3"), "\n", warning, steps(1, 9)) == ("recovered", None)


def test_a_server_that_is_started_again_in_the_same_file_is_a_new_run():
    def server(pid, *lines):
        return "".join(f"(APIServer pid={pid}) {line}\n" for line in lines)

    start = "INFO 03-14 09:00:00 [api_server.py:1896] vLLM API server version 0.10.2"
    served = 'INFO:     192.0.2.4:41234 - "POST /v1/completions HTTP/1.1" 200 OK'
    dead = server(530, start, *traceback(OOM).splitlines())
    assert ends(dead, server(611, start, served, served)) == ["cuda-out-of-memory", "no-failure-found"]


def test_many_lines_and_scores_below_a_death_may_be_another_programs():
    report = diagnose(traceback(OOM), chatter(100), "test accuracy: 0.91\ntest accuracy: 0.93\n")
    assert (report.diagnosis.outcome, report.diagnosis.confidence) == ("failed", "medium")


def test_a_ctrl_c_inside_an_extensions_import_is_no_failure():
    assert verdict(traceback("RuntimeError: KeyboardInterrupt: ")) == ("interrupted", None)


def test_a_side_thread_does_not_make_a_file_one_of_several_processes():
    thread = "Exception in thread Thread-1:\n" + traceback("OSError: the feed closed", caught=True)
    report = diagnose(thread, traceback("KeyError: 'rate'"), traceback("TypeError: no plume"))
    assert [one.cause.exception for one in report.incidents] == ["KeyError", "TypeError"]


def test_an_error_in_a_dead_runs_last_lines_is_not_the_reruns():
    start = "2026-03-14 09:00:00,120 - fit - INFO - Reading the settings from fit.yaml\n"
    last_words = f"The node that held the actor is gone\nIts agent failed\nThe agent says: {OOM}\n"
    report = diagnose(start, steps(1, 3), traceback("KeyError: 'rate'"), "\n", last_words, start, logged(1, 5))
    assert [one.outcome for one in report.incidents] == ["failed", "recovered"]
    assert report.incidents[1].findings == ()


def test_unlabelled_ranks_that_flush_their_first_line_as_they_die_are_one_run():
    worker = "Process Process-1:\n" + traceback("EOFError", caught=True)
    deaths = (traceback(error) + "Using the device cuda\n" for error in (OOM, LOST_PEER, LOST_PEER))
    report = diagnose(*deaths, worker)
    assert (len(report.incidents), report.diagnosis.id) == (1, "cuda-out-of-memory")


@pytest.mark.parametrize(("deaths", "outcome"), [(3, "recovered"), (2, "failed")])
def test_a_first_line_is_a_reruns_once_all_that_printed_it_have_died(deaths, outcome):
    report = diagnose(PEERS * 3, traceback(OOM) * deaths, PEERS * 3, steps(1, 5))
    assert report.diagnosis.outcome == outcome


def test_a_workers_flush_of_the_first_line_is_no_rerun():
    worker = "Process Process-1:\n" + traceback("ValueError: no plume", caught=True)
    report = diagnose("Using the device cuda\n", worker, traceback("EOFError"), "Using the device cuda\n")
    assert (len(report.incidents), report.diagnosis.outcome) == (1, "failed")


@pytest.mark.parametrize("attempts", [2, 4])
@pytest.mark.parametrize(
    "said", ["That did not work, moving on\n", "Cleaning the scratch folder\nCopying the logs home\n"]
)
@pytest.mark.parametrize("programs", ["the same", "each another"])
def test_what_a_shell_script_says_after_each_death_starts_no_run(attempts, said, programs):
    names = ["tagger"] * attempts if programs == "the same" else ["tagger", "parser", "ranker", "linker"][:attempts]
    runs = [
        f"Loading the {name}'s data\nBuilding the {name}\n" + traceback("KeyError: 'rate'") + said for name in names
    ]
    report = diagnose(*runs, "All done\n")
    assert [incident.outcome for incident in report.incidents] == ["failed"] * attempts


def test_the_warnings_of_each_death_start_no_run():
    tail = (
        "/env/resource_tracker.py:254: UserWarning: resource_tracker: There appear to be 1 leaked semaphore objects\n"
    )
    run = "Loading the tagger's data\nBuilding the tagger\n" + traceback("KeyError: 'rate'") + tail
    assert [incident.outcome for incident in diagnose(run, run, "All done\n").incidents] == ["failed"] * 2


def test_a_caught_error_that_ends_each_of_two_attempts_was_not_outlived():
    log = (ROOT / "tests/recordings/cuda/label-printed.log").read_text()
    assert verdict(log, log) == ("failed", "cuda-assert-label-range")


def test_a_destructors_error_is_no_third_attempt():
    log = (ROOT / "tests/recordings/workers/gymnasium-sigkill.log").read_text()
    assert [incident.outcome for incident in diagnose(log, log).incidents] == ["failed", "failed"]
