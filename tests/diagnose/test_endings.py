"""How a run ended: the line that is quoted, and the place that is shown."""

import tomllib

import pytest
from support.job_logs import LIB, OOM, ROOT, WAITING, diagnose, frames, logged, steps, traceback, verdict

import tracesift

HEADER = "Traceback (most recent call last):\n"


@pytest.mark.parametrize("options", [0, 40, 2000])
@pytest.mark.parametrize(
    "notice",
    [
        "go.sh: line 9: 4100 Killed",
        "go.sh: 第 9 行： 4100 已杀死",
        "go.sh：行 9: 4100 已杀死",
        "go.sh: 9 行: 4100 強制終了",
    ],
)
def test_a_shells_notice_is_read_in_any_word_order_and_at_any_length(notice, options):
    command = "python fit.py" + " --width 512" * options
    assert verdict(steps(1, 3), f"{notice}      {command}\n") == ("failed", "process-killed")


def test_the_end_is_quoted_before_the_plain_lines_above_it():
    report = diagnose("Reading the plan\nOpening the store\nReady\nKilled\n")
    assert [line.number for line in report.incidents[0].cause.evidence] == [4, 1, 2, 3]
    assert "  seen  line 4: Killed\n after  line 3: Ready\n" in tracesift.render(report, "text")
    assert "After line 3:" in tracesift.render(report, "markdown")


def test_an_error_inside_a_library_is_placed_by_a_later_link_of_its_chain():
    inner = (f"{LIB}/site-packages/store/io.py", 12, "write", "file.write(data)")
    outer = (f"{LIB}/site-packages/store/api.py", 70, "save", "raise StoreError from error")
    report = diagnose(
        HEADER + frames(inner) + "OSError: [Errno 28] No space left on device\n",
        "\nThe above exception was the direct cause of the following exception:\n\n",
        traceback("store.StoreError: could not save", outer),
    )
    assert (report.diagnosis.id, report.diagnosis.at[:2]) == ("disk-full", ("fit.py", 40))


def test_no_link_of_a_launchers_chain_is_a_place():
    package = f"{LIB}/site-packages/torch/distributed"
    handler = (f"{package}/elastic/multiprocessing/api.py", 80, "_terminate_process_handler", "raise SignalException()")
    error = "torch.distributed.elastic.multiprocessing.api.SignalException: Process 4100 got signal: 1\n"
    report = diagnose(
        HEADER + frames((f"{package}/elastic/agent/server/api.py", 700, "run", "self._invoke_run()"), handler) + error,
        "\nDuring handling of the above exception, another exception occurred:\n\n",
        HEADER + frames((f"{package}/run.py", 900, "main", "run(args)"), handler) + error,
    )
    assert (report.diagnosis.id, report.diagnosis.at) == ("job-cancelled", None)


def test_a_ctrl_c_that_finds_a_job_between_steps_is_no_hang():
    report = diagnose(steps(1, 9), WAITING)
    assert report.diagnosis[:3] == ("interrupted", "Stopped with Ctrl-C, and nothing shows a stall", None)
    assert not report.diagnosis.next_steps
    assert "does not show for how long" in report.incidents[0].remarks[0]


def test_a_wait_that_is_the_only_lead_is_titled_with_its_ctrl_c():
    for pieces in ((WAITING,), (steps(1, 9), "Process Process-1:\n", WAITING)):
        diagnosis = diagnose(*pieces).diagnosis
        assert (diagnosis.id, diagnosis.title[:19]) == ("consumer-waiting", "Stopped with Ctrl-C")


@pytest.mark.parametrize(
    ("form", "words"),
    [("text", "seen  line 9: KeyboardInterrupt"), ("markdown", "Seen at line 9:"), ("html", "<dt>Stopped</dt>")],
)
def test_a_ctrl_c_has_its_line(form, words):
    assert words in tracesift.render(diagnose(steps(1, 3), traceback("KeyboardInterrupt")), form)


def test_a_ctrl_c_without_a_traceback_has_its_line():
    report = diagnose(steps(1, 3), "Detected KeyboardInterrupt, attempting graceful shutdown ...\n")
    assert report.incidents[0].interrupt.number == 4


def test_an_exit_status_after_a_very_long_command_is_read_and_quoted():
    arguments = ", ".join(f"'--option-{number}'" for number in range(300))
    report = diagnose(
        f"[2026-03-14 09:00:00,120] [ERROR] [launch.py:322:sigkill_handler] [{arguments}] exits with return code = -9\n"
    )
    assert report.diagnosis.id == "process-killed"
    assert "return code = -9" in " ".join(tracesift.render(report, "text").split())


@pytest.mark.parametrize(
    ("ending", "found"),
    [
        ("Command terminated by signal 11", "segmentation-fault"),
        ("xargs: python: terminated by signal 9", "process-killed"),
        ("fit.service: Main process exited, code=dumped, status=6/ABRT", "process-aborted"),
        ("\t(0) Abnormal termination (signal 9)", "process-killed"),
        ("Exited with signal termination: Killed.", "process-killed"),
        ("2026-03-14 09:30:00,120 WARN exited: fit (terminated by SIGKILL; not expected)", "process-killed"),
        ("INFO - Task exited with return code Negsignal.SIGKILL", "process-killed"),
        ("[1]+  Exit 137    nohup python fit.py", "process-killed"),
        ("wandb: Waiting for W&B process to finish... (failed 1).", "child-process-failed"),
        ("Execution halted", "child-process-failed"),
        ("timeout: the monitored command dumped core", "child-process-failed"),
        ("Bad system call (core dumped)", "child-process-failed"),
        ("flux-job: task(s) Killed", "process-killed"),
        ("Application 81 exit signals: Segmentation fault", "segmentation-fault"),
        ("[530] signal 11 (1): Segmentation fault", "segmentation-fault"),
        ("signal (11): Segmentation fault", "segmentation-fault"),
        ("[2]PETSC ERROR: Caught signal number 11 SEGV: Segmentation Violation", "segmentation-fault"),
        ("forrtl: error (78): process killed (SIGTERM)", "job-cancelled"),
        ("The script failed with status 3", None),
    ],
)
def test_a_supervisors_word_alone_shows_a_death(ending, found):
    assert verdict(steps(1, 12), ending + "\n") == ("failed", found)


@pytest.mark.parametrize(
    "line",
    [
        "\t(1) Normal termination (return value 0)",
        "Task exited with return code 0",
        "The job is saved and requeued if it is killed by SIGKILL",
        "The download script failed with status 3\n" + steps(13, 20),
    ],
)
def test_words_like_a_supervisors_show_none(line):
    assert verdict(steps(1, 12), line + "\n") == ("no-failure-found", None)


def test_the_lines_that_a_launcher_quotes_after_an_exit_are_no_new_run():
    ending = "Job entrypoint command failed with exit code 137, last available logs (truncated to 20,000 chars):\n"
    report = diagnose("loading\n", logged(1, 12), ending, "loading\n", logged(1, 12))
    assert (report.diagnosis.outcome, report.diagnosis.id, len(report.incidents)) == ("failed", "process-killed", 1)


def test_torchscripts_compile_error_is_one_error_at_the_line_that_it_points_to():
    pointed = "    return rows.top()\n           ~~~~~~~~ <--- HERE"
    error = f'RuntimeError: \nThe wren is out of range:\n  File "net.py", line 7\n{pointed}'
    report = diagnose(steps(1, 3), traceback(error))
    (incident,) = report.incidents
    assert [one.exception for one in incident.findings] == ["RuntimeError"]
    assert (incident.cause.frame.file, incident.cause.frame.line) == ("net.py", 7)


def test_an_oserror_without_its_type_is_known_but_kills_no_job_that_prints_on():
    line = "Failed to load the cache: [Errno 2] No such file or directory: 'cache.pkl'\n"
    assert verdict(steps(1, 9), line) == ("failed", "missing-file")
    assert verdict(steps(1, 9), line, "Counting\nTokenizing\nWriting shards\nSorting\nWrote out.bin\n")[0] != "failed"


def test_steps_that_other_ranks_print_after_an_abort_are_no_rerun():
    abort = "Abort(1) on node 7 (rank 7 in comm 0): application called MPI_Abort(MPI_COMM_WORLD, 1) - process 7\n"
    assert verdict(steps(1, 12), abort, steps(13, 16)) == ("failed", "mpi-abort")
    assert verdict(logged(1, 12), abort, logged(13, 16, minute=1)) == ("failed", "mpi-abort")
    assert verdict(steps(1, 12), abort, steps(1, 12))[0] == "recovered"


def test_a_stop_inside_an_unfinished_traceback_is_read():
    stop = "slurmstepd: error: *** STEP 4.0 ON gpu01 CANCELLED AT 2026-03-14T09:00:04 DUE TO JOB REQUEUE ***\n"
    error = "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory\n"
    assert verdict(HEADER, '  File "fit.py", line 48, in <module>\n', logged(8, 10), stop, error)[0] == "failed"


@pytest.mark.parametrize("own_kill", ["", "run.sh: line 4: 528 Killed    python fit.py\n"])
@pytest.mark.parametrize(
    ("code", "cause"), [(-9, "process-killed"), (-6, "process-aborted"), (3, "child-process-failed")]
)
def test_lightning_names_the_child_that_died_and_then_kills_itself(code, cause, own_kill):
    ending = f"[rank: 3] Child process with PID 530 terminated with code {code}. Forcefully terminating all other processes\n"
    found = diagnose(steps(1, 12), ending, own_kill).diagnosis
    assert (found.id, found.rank) == (cause, 3)


def test_every_example_of_an_exit_marker_shows_a_death_in_a_log():
    """A pattern that fits its example may still ask for a prefix which cleaning takes off."""
    markers = tomllib.loads((ROOT / "signatures/job/exits.markers.toml").read_text(encoding="utf-8"))["marker"]
    endings = [ending for marker in markers if marker["marks"] == "exit" for ending in marker["examples"]]
    assert [ending for ending in endings if verdict(steps(1, 12), ending + "\n")[0] != "failed"] == []


HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"


def test_a_save_that_a_ctrl_c_broke_off_is_no_full_disk():
    torn = "RuntimeError: [enforce fail at inline_container.cc:672] . unexpected pos 100624 vs 100576"
    report = diagnose(traceback("KeyboardInterrupt", caught=True), HANDLING, traceback(torn))
    assert (report.diagnosis.outcome, [one.id for one in report.incidents[0].findings]) == ("interrupted", [None])


def test_an_error_that_was_being_handled_at_a_ctrl_c_is_in_doubt():
    report = diagnose(traceback(OOM, caught=True), HANDLING, traceback("KeyboardInterrupt"))
    assert (report.diagnosis.id, report.diagnosis.confidence) == ("cuda-out-of-memory", "medium")


def test_a_word_before_a_tracebacks_header_is_not_its_error():
    assert diagnose("  TRAIN  ", traceback("KeyError: 3")).diagnosis.title == "KeyError: 3"


TOLD_TO_STOP = "(APIServer pid=4100) INFO 03-14 09:17:43 [launcher.py:100] [shutdown] API server: shutdown triggered\n"
ENGINE_DEAD = "(APIServer pid=4100) ERROR 03-14 09:17:43 [async_llm.py:704] EngineDeadError: EngineCore is gone\n"


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ([TOLD_TO_STOP], ("no-failure-found", None)),
        ([TOLD_TO_STOP, ENGINE_DEAD], ("failed", "job-cancelled")),
        ([ENGINE_DEAD, TOLD_TO_STOP], ("failed", "engine-dead")),
        ([TOLD_TO_STOP, traceback(OOM)], ("failed", "cuda-out-of-memory")),
    ],
)
def test_a_servers_shutdown_explains_only_the_symptoms_that_follow_it(pieces, expected):
    assert verdict(*pieces) == expected


@pytest.mark.parametrize(("done", "between", "found"), [(48, "", True), (48, "\n", False), (50, "", False)])
def test_a_bar_that_was_never_closed_shows_a_death_however_near_its_end(done, between, found):
    bar = "".join(f"\rLoading: {2 * at}%|### | {at}/50 [01:{at}<00:02, 1.0it/s]" for at in range(done - 3, done + 1))
    leak = (
        f"{LIB}/multiprocessing/resource_tracker.py:254: UserWarning: resource_tracker:"
        " There appear to be 1 leaked semaphore objects to clean up at shutdown\n"
    )
    assert (verdict(bar, between, leak)[1] == "process-vanished") == found


def test_a_chain_that_tensorflow_passes_on_is_one_failure_at_the_users_line():
    graph = (f"{LIB}/site-packages/tensorflow/python/eager/execute.py", 53, "quick_execute", "tensors = execute()")
    adapter = (f"{LIB}/site-packages/keras/adapter.py", 60, "get_tf_iterator", "for batch in self.generator:")
    error = "RuntimeError: generator raised StopIteration\n"
    report = diagnose(
        traceback("tensorflow.python.framework.errors_impl.UnknownError: Graph execution error:", graph),
        f"\nDetected at node PyFunc defined at (most recent call last):\n<stack traces unavailable>\n{error}",
        HEADER + frames(("feed.py", 12, "batches", "weight = next(weights)")) + "StopIteration\n",
        "\nThe above exception was the direct cause of the following exception:\n\n",
        HEADER + frames(adapter) + error,
    )
    assert report.diagnosis.at[:2] == ("feed.py", 12)
    assert [one.standing for one in report.incidents[0].findings] == ["cause", "symptom"]


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("Loading the data... go.sh: line 9: 4100 Killed      python fit.py", "process-killed"),
        ("Loading the data... go.sh: line 9: 4100 Terminated      python fit.py", "job-cancelled"),
        ("Loading the data... Killed", "process-killed"),
        ("epoch 3 batch 40 loss 0.31Killed", "process-killed"),
        ("Stopping the monitor... Killed", None),
        ("Asking before overwriting... Aborted", None),
        ("Monsters 12 Killed", None),
        ("boss_3killed", None),
    ],
)
def test_a_shells_notice_is_read_after_output_that_did_not_end_its_line(line, found):
    assert verdict(steps(1, 3), f"{line}\n")[1] == found


@pytest.mark.parametrize(
    "notice", ["Batch 4: Invalid loss, terminating training", "Output 'nan' contains NaN or Inf. Stop training"]
)
def test_a_score_does_not_mend_a_training_that_was_ended_for_its_loss(notice):
    assert verdict(steps(1, 3), f"{notice}\ntest accuracy: 0.5\n") == ("failed", "non-finite-loss")


def test_a_ranks_traceback_is_read_after_output_that_did_not_end_its_line():
    inner = (f"{LIB}/site-packages/torch/nn/modules/linear.py", 120, "forward", "return F.linear(input)")
    plain, glued = (diagnose(lead, traceback(OOM, inner, rank=1)) for lead in ("", "Loading the data... "))
    assert [(one.frames, one.integrity) for one in glued.incidents[0].stacks] == [
        (one.frames, one.integrity) for one in plain.incidents[0].stacks
    ]
