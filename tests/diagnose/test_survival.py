import json

import pytest
from support.job_logs import (
    ASSERT,
    LIB,
    LOST_PEER,
    OOM,
    bar,
    diagnose,
    frames,
    standings,
    steps,
    torchrun,
    traceback,
    verdict,
    watchdog,
)

import tracesift

FAILED = ("failed", "cuda-out-of-memory")


def test_a_handled_error_followed_by_progress_was_survived():
    report = diagnose(steps(1, 3), traceback(OOM, caught=True), steps(4, 6))
    assert (report.diagnosis.outcome, report.diagnosis.id) == ("recovered", None)
    assert standings(report) == {"cuda-out-of-memory": "survived"}


def test_buffered_output_flushed_after_a_crash_is_not_progress():
    assert verdict(traceback(OOM), steps(1, 30)) == FAILED
    assert verdict(steps(1, 300), traceback(OOM), steps(301, 330)) == FAILED


def test_output_that_a_launcher_relays_late_is_not_progress():
    before, header, after = torchrun([1, -15], blamed=0).partition("Traceback")
    report = diagnose(traceback(OOM, rank=0), before, steps(1, 5), header, after)
    assert (len(report.incidents), report.diagnosis.id) == (1, "cuda-out-of-memory")


def test_a_restart_shows_in_counters_that_start_over_or_in_a_moving_bar():
    assert verdict(steps(1, 30), traceback(OOM), steps(21, 25))[0] == "recovered"
    assert verdict(traceback(OOM), bar((1, "00:01"), (2, "00:02"), (3, "00:03")), "\n")[0] == "recovered"


def test_a_restart_that_fails_again_is_a_second_incident_and_the_headline():
    first = traceback(LOST_PEER, rank=0) + torchrun([1, -9], blamed=1)
    report = diagnose(
        first, steps(1, 5), traceback("KeyError: 3", rank=0), torchrun([1, -15], blamed=0).replace(": 50", ": 60")
    )
    assert [incident.outcome for incident in report.incidents] == ["failed", "failed"]
    assert report.diagnosis.exception == "KeyError"


def test_a_survived_error_does_not_explain_a_later_timeout():
    assert verdict("CUDA out of memory, skipping batch\n", steps(1, 9), watchdog(0)) == ("hung", "collective-timeout")


def test_one_rank_working_on_while_others_time_out_is_no_recovery():
    assert verdict(watchdog(1), steps(1, 400), torchrun([-15, -6], blamed=1)) == ("hung", "collective-timeout")


def test_a_shell_scripts_farewell_does_not_clear_a_crash():
    assert verdict(traceback(OOM), "Training finished\nExit Status: 0\n") == FAILED


def test_progress_pasted_after_a_remark_may_be_from_any_time():
    assert verdict(traceback(OOM, caught=True), "This is what my log showed just before:\n", steps(1, 5)) == FAILED


def test_a_later_attempt_that_makes_progress_survives_the_earlier_one(tmp_path):
    for attempt, text in enumerate([traceback(OOM, rank=0), steps(1, 5)]):
        folder = tmp_path / f"attempt_{attempt}" / "0"
        folder.mkdir(parents=True)
        (folder / "stderr.log").write_text(text)
    assert tracesift.analyze(tmp_path).diagnosis.outcome == "recovered"


def test_progress_in_another_file_says_nothing_of_order(tmp_path):
    (tmp_path / "job.err").write_text(traceback(OOM, caught=True))
    (tmp_path / "job.out").write_text(steps(1, 500))
    report = tracesift.analyze(tmp_path)
    assert (report.diagnosis.id, report.progress.last_step) == ("cuda-out-of-memory", "epoch 1, step 500")


def test_a_lost_store_after_a_good_run_is_noise():
    noise = '[rank1]:[W314 09:30:00.1 ProcessGroupNCCL.cpp:1700] Failed to check the "should dump" flag on TCPStore, with error: Broken pipe\n'
    assert verdict(steps(1, 3), "Training complete.\n", noise)[0] == "recovered"


def test_a_message_printed_at_every_step_is_not_fatal_at_the_last():
    noise = "Could not load library libcudnn_ops.so.9. Error: libcudnn_ops.so.9: cannot open shared object file\n"
    assert verdict(*(noise + steps(step, step) for step in range(1, 5)), noise)[0] == "recovered"


def test_an_early_complaint_does_not_outrank_a_cancellation():
    chatter = "".join(f"reading shard {name}\n" for name in "abcdefghijklmnop")
    cancelled = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T09:30:00 ***\n"
    assert verdict("ShellSetupError: no profile\n", chatter, cancelled) == ("failed", "job-cancelled")


def test_a_chain_that_is_cut_off_after_its_first_link_still_failed():
    link = "\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most rec"
    diagnosis = diagnose(traceback("TypeError: no such option", caught=True), link).diagnosis
    assert (diagnosis.outcome, diagnosis.exception) == ("failed", "TypeError")


def test_darknets_loss():
    rows = (
        f" {step}: {loss}, {loss} avg, 0.002 rate, 1.5 seconds, 640 images\n"
        for step, loss in enumerate(("4.1", "nan"))
    )
    assert verdict(*rows) == ("failed", "non-finite-loss")


def test_steps_in_two_brackets_are_progress():
    rows = (f"Epoch: [0]  [{step:3}/900]  eta: 0:10:00  loss: 2.5\n" for step in (0, 10, 20))
    report = diagnose("RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB.\n", *rows)
    assert (report.diagnosis.outcome, report.progress.last_step) == ("recovered", "epoch 0, step 20 of 900")


@pytest.mark.parametrize(
    "log",
    [
        'INFO train {"epoch": 1, "train_loss": "4.2"}\nINFO train {"epoch": 2, "train_loss": "nan"}\n',
        "{'loss': 0.0, 'grad_norm': nan, 'epoch': 1.0}\n{'train_runtime': 60.5, 'train_loss': 3.25, 'epoch': 1.0}\n",
        steps(1, 2) + "iteration 3/ 90 | loss scale: 1.0 | grad norm: nan | number of nan iterations:   1 |\n",
        "  Epoch  GPU_mem  box_loss  Size\n    2/9  1.5G  nan  320: 100%|####| 50/50 [00:10<00:00, 5.00it/s]\n",
    ],
)
def test_ways_to_log_a_loss_that_is_not_finite(log):
    assert verdict(log) == ("failed", "non-finite-loss")


def test_a_notebooks_table_of_losses():
    html = ["<table><tr><th>Step</th><th>Training Loss</th></tr>\n", "<tr><td>10</td><td>nan</td></tr></table>"]
    output = {"output_type": "display_data", "data": {"text/html": html, "text/plain": ["<HTML object>"]}}
    notebook = json.dumps({"cells": [{"cell_type": "code", "outputs": [output]}], "nbformat": 4}, indent=1)
    assert verdict(notebook) == ("failed", "non-finite-loss")


def test_a_program_that_says_it_falls_back_has_not_failed():
    log = "no group: environment variable RANK expected, but not set, falling back to one process\n"
    assert verdict(log)[0] == "recovered"


def test_a_requeued_job_that_fails_for_its_own_reason():
    requeued = "slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT 2026-03-14T09:30:00 DUE TO JOB REQUEUE ***\n"
    report = diagnose(requeued, traceback(OOM))
    assert [incident.cause.id for incident in report.incidents] == ["job-cancelled", "cuda-out-of-memory"]
    assert report.diagnosis.id == "cuda-out-of-memory"


def test_an_error_that_the_top_level_caught():
    def logged(first, last):
        return "".join(f"2026-03-14 09:30:00,100 INFO step {step} loss 0.5\n" for step in range(first, last + 1))

    assert verdict(logged(1, 3), traceback(OOM), logged(4, 6))[0] == "recovered"
    assert verdict(traceback(OOM), "falling back to a smaller batch\n", steps(1, 5))[0] == "recovered"
    untitled = bar((10, "00:05")), bar((11, "00:06"), (12, "00:07"))
    assert (
        verdict(*(part.replace("Epoch 3: ", "") + "\n" for part in (untitled[0], traceback(OOM), untitled[1])))[0]
        == "recovered"
    )


def test_words_in_the_output_of_a_run_that_went_on():
    assert verdict("WARNING: CUDA out of memory with 64 samples, retrying with 32\n", steps(1, 5))[0] == "recovered"


def test_a_logged_error_is_in_doubt_when_its_process_prints_on_and_dies_of_another():
    chatter = "".join(f"looked at item {number}\n" for number in range(20))
    logged = "ERROR: CUDA out of memory. Tried to allocate 2.00 GiB.\n"
    assert diagnose(logged, traceback("KeyError: 3")).diagnosis.confidence == "high"
    report = diagnose(logged, chatter, traceback("KeyError: 3"))
    assert report.diagnosis.confidence == "medium"
    assert "died of another error at line 27" in report.incidents[0].cause.remarks[-1]


def test_an_error_in_the_exception_hook_does_not_replace_the_programs():
    hook = "Error in sys.excepthook:\n" + traceback("ValueError: no such colour", caught=True)
    assert diagnose(hook, "\nOriginal exception was:\n", traceback("KeyError: 3")).diagnosis.exception == "KeyError"


def test_a_library_that_logs_why_it_could_not_load_and_carries_on():
    logged = "Could not load bitsandbytes native library: no version\n" + traceback("AttributeError: no version")
    assert diagnose(logged, steps(1, 9)).diagnosis.outcome == "no-failure-found"


def test_an_error_about_yet_another_sample_is_not_the_end():
    error = "ValueError: the answer names no action to take: {}"
    lines = [traceback(error.format("left"), caught=True), steps(1, 9), error.format("up and away") + "\n"]
    assert diagnose(*lines).diagnosis.outcome == "recovered"


def test_a_traceback_after_a_level_and_a_time_is_logged():
    assert diagnose("ERROR:2026-03-14 09:00:00,120:" + traceback("KeyError: 3")).incidents[0].lines[0].level == "error"


def test_a_ctrl_c_whose_traceback_was_written_onto_one_line():
    line = 'KeyboardInterruptackward()ges/torch/_tensor.py", line 522, in backward\n'
    assert diagnose(steps(1, 9), line).diagnosis.outcome == "interrupted"


def test_the_rest_of_lmods_message_shows_no_recovery():
    message = (
        'Lmod has detected the following error: The following module(s) are unknown:\n"cuda/12.9"\n\n'
        'Please check the spelling or version number. Also try "module spider ..."\n'
        "It is also possible your cache file is out-of-date; it may help to try:\n\n"
        "Also make sure that all modulefiles written in TCL start with the string\n#%Module\n"
    )
    assert diagnose(message).diagnosis.id == "environment-module-missing"


def served(*messages, minutes):
    return "".join(
        f"2026-03-14 09:{index * minutes:02}:00,120 - app - INFO - {text}\n" for index, text in enumerate(messages)
    )


def test_a_server_that_logs_on_for_long_has_outlived_what_it_caught():
    error, work = traceback("KeyError: 'cell'", caught=True), ("opened a file", "started a kernel", "closed a file")
    assert verdict(error, served(*work, minutes=9))[0] == "recovered"
    assert verdict(error, served(*work, minutes=1))[0] == "failed"
    assert verdict(error, served(*["memory in use: 3 GB"] * 4, minutes=9))[0] == "failed"


def test_the_closing_summary_of_wandb_shows_no_survival():
    summary = "wandb: Run summary:\nwandb: train_accuracy 0.84\nwandb:     train_loss 0.31\n"
    assert verdict(steps(1, 3), traceback(OOM, caught=True), summary) == FAILED


def test_an_error_that_hydra_prints_before_the_job_starts_ends_it():
    handler = ("/env/site-packages/hydra/_internal/utils.py", 220, "run_and_report", "return func()")
    assert (
        verdict("Traceback (most recent call last):\n", frames(handler), "KeyError: 'lr'\n", steps(1, 3))[0] == "failed"
    )


def test_survived_errors_that_quote_different_samples_are_one_finding():
    errors = [
        traceback(f"ValueError: found no action in the answer of the model: {word}", caught=True)
        for word in ("up", "down", "left")
    ]
    report = diagnose(*(error + steps(3 * n, 3 * n + 2) for n, error in enumerate(errors)))
    assert [(one.standing, one.count) for one in report.incidents[0].findings] == [("survived", 3)]


def test_a_finish_below_an_uncaught_traceback_leaves_a_doubt():
    cause = diagnose(steps(1, 3), traceback(OOM), steps(4, 9), "Training complete\n").incidents[0].cause
    assert cause.confidence == "medium" and cause.remarks[-1].startswith("Line 16 says that the work was finished.")


SERVED = 'INFO:     192.0.2.4:41234 - "POST /v1/completions HTTP/1.1" {}\n'


def test_a_server_that_refuses_a_request_and_shuts_down_cleanly_has_not_failed():
    error = traceback("ValueError: the prompt names no bird", caught=True)
    refused = [error, "handing it on\n" * 3, error, SERVED.format("400 Bad Request")]
    assert verdict(*refused, "INFO:     Application shutdown complete.\n")[0] == "recovered"


def test_output_after_a_death_does_not_clear_the_errors_that_announced_it():
    error = "RuntimeError: CUDA error: device-side assert triggered"
    report = diagnose(ASSERT, traceback(error, caught=True), traceback(error), SERVED.format("200 OK"))
    assert "survived" not in [one.standing for one in report.incidents[0].findings]
    assert report.incidents[0].cause.evidence[0].number == 1


def test_the_stack_in_numpys_notice_is_no_error():
    notice = "We expect that some modules will need time to support NumPy 2.\n\nTraceback (most recent call last):"
    stack = frames(("fit.py", 4, "<module>", "import torch"))
    assert verdict(notice, stack, "Hostname: gpu07\n", steps(1, 3))[0] == "no-failure-found"


def by_loguru(header):
    outer = frames(("fit.py", 90, "<module>", "fit()"), ("fit.py", 40, "fit", "step(batch)"))
    caught = '> File "fit.py", line 20, in step\n    read(name)\n         └ 7\n'
    return f"2026-03-14 09:00:00.120 | ERROR    | __main__:step:22 - {header}\nTraceback (most recent call last):\n\n{outer}\n{caught}\nKeyError: 7\n"


def test_loguru_shows_where_an_error_was_caught():
    assert verdict(by_loguru("could not read it"), steps(1, 3)) == ("recovered", None)
    assert verdict(by_loguru("could not read it")) == ("failed", None)
    assert verdict(by_loguru("An error has been caught in function 'fit'"), steps(1, 3)) == ("failed", None)


def stamped(hour, *messages, level="INFO"):
    return "".join(f"2026-03-14 {hour:02}:00:00,120 - app - {level} - {message}\n" for message in messages)


@pytest.mark.parametrize("lead", ["no answer", "the call failed"])
def test_a_logged_symptom_was_survived_if_the_log_ends_hours_later_in_ordinary_work(lead):
    refused = f"{lead}: HTTPConnectionPool(host='127.0.0.1', port=8081): Max retries exceeded with url: /v1 (Caused by NewConnectionError('Failed to establish a new connection: [Errno 111] Connection refused'))"
    trouble = stamped(9, refused, level="ERROR") + traceback("KeyError: 'mesh'", caught=True) + stamped(9, "alive")
    assert verdict(trouble, stamped(15, "drawing", "packing", "sending")) == ("recovered", None)
    assert verdict(trouble, stamped(15, "alive", "alive", "alive"))[0] == "failed"


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ('INFO:httpx:HTTP Request: POST http://localhost:8000/v1/completions "HTTP/1.1 200 OK"', "recovered"),
        ('INFO:     192.0.2.4:4100 - "GET /predict?text=wren HTTP/1.1" 200 OK', "recovered"),
        ('INFO:     192.0.2.4:4100 - "GET /health HTTP/1.1" 200 OK', "failed"),
        ('INFO:     192.0.2.4:4100 - "GET /static/app.js HTTP/1.1" 200 OK', "failed"),
        ('INFO:     192.0.2.4:4100 - "GET / HTTP/1.1" 200 OK', "failed"),
    ],
)
def test_an_answered_request_is_work_unless_it_is_a_probe(line, outcome):
    assert verdict(traceback("KeyError: 'wren'", caught=True), f"{line}\n")[0] == outcome


def test_an_error_in_a_request_is_said_to_be_one():
    report = diagnose("ERROR:    Exception in ASGI application\n", traceback(OOM, caught=True))
    assert "while handling a request" in report.incidents[0].cause.remarks[-1]


def test_a_search_that_goes_on_survived_its_failed_trial():
    later = "[I 2026-03-14 09:00:00,120] Trial 3 finished with value: 0.69 and parameters: {'lr': 0.01}.\n"
    assert verdict(traceback("KeyError: 'wren'", caught=True), later) == ("recovered", None)
    assert verdict(traceback(OOM, caught=True), "Best params: {'lr': 0.01}\n") == ("recovered", None)


def test_a_traceback_that_a_warning_quotes_is_no_failure():
    opens, closes = "/opt/env/search.py:493: FitFailedWarning: \n2 fits failed\n", "\n  warnings.warn(message)\n"
    caught = traceback("KeyError: 'wren'", caught=True)
    assert verdict(opens, caught, caught, closes) == ("no-failure-found", None)
    assert verdict(opens, closes, caught, opens, closes) == ("failed", None)
    assert verdict(opens, traceback("KeyError: 'wren'"), closes) == ("failed", None)


def test_when_all_fits_fail_their_own_error_leads():
    outer = traceback("ValueError: \nAll the 5 fits failed.\n\n5 fits failed with the following error:")
    assert diagnose(outer, traceback("KeyError: 'wren'", caught=True)).diagnosis.exception == "KeyError"


def test_a_checkpoint_that_an_errors_handler_saves_is_no_work():
    crash = steps(1, 3) + traceback(OOM, caught=True) + "INFO:fit:Saved checkpoint to last.pt\n"
    assert verdict(crash) == FAILED
    assert verdict(crash, steps(4, 6)) == ("recovered", None)


@pytest.mark.parametrize(
    ("record", "outcome"),
    [
        ("Training failed: out of memory", "failed"),
        ("Uncaught exception", "failed"),
        ("the upload failed", "recovered"),
    ],
)
def test_a_handler_that_says_the_training_failed_is_believed(record, outcome):
    pieces = steps(1, 3), f"ERROR:fit:{record}\n", traceback(OOM, caught=True), "INFO:fit:best accuracy: 0.81\n"
    assert verdict(*pieces)[0] == outcome


@pytest.mark.parametrize("ending", ["Saved model to final.pt", "best accuracy: 0.81", "Training finished"])
@pytest.mark.parametrize(("last", "outcome"), [(5, "failed"), (20, "recovered")])
def test_what_follows_an_error_that_broke_the_steps_off_is_its_handlers(ending, last, outcome):
    counted = "".join(f"INFO:fit:step {step}/20 loss 0.5\n" for step in range(last + 1))
    assert verdict(counted, traceback(OOM, caught=True), f"INFO:fit:{ending}\n")[0] == outcome


def test_a_finish_below_an_error_that_broke_the_steps_off_is_pointed_out():
    report = diagnose("step 5/20 loss 0.5\n", traceback(OOM, caught=True), "INFO:fit:Training finished\n")
    cause = report.incidents[0].cause
    assert cause.confidence == "medium" and "no step follows" in cause.remarks[-1]


def test_a_server_that_logs_on_survived_its_requests_error():
    handler = frames((f"{LIB}/site-packages/gradio/queueing.py", 536, "process_events", "response = await call()"))
    error = f"Traceback (most recent call last):\n{handler}{OOM}\n"
    later = "".join(
        f"the {word} is asked for\n"
        for word in ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "kite"]
    )
    chained = (
        f"{error}\nDuring handling of the above exception, another exception occurred:\n\n{traceback(OOM, caught=True)}"
    )
    assert verdict(error, later) == verdict(chained, later) == ("recovered", None)
    assert verdict(error) == FAILED


def test_losses_without_a_counter_below_an_import_error_are_a_rerun():
    dead = "Traceback (most recent call last):\n" + frames(("fit.py", 3, "<module>", "import kiln"))
    losses = "train Loss: 0.58 Acc: 0.71\ntrain Loss: 0.41 Acc: 0.80\n"
    assert verdict(dead, "ModuleNotFoundError: No module named 'kiln'\n", losses) == ("recovered", None)


def test_a_build_that_fails_inside_a_job_is_no_verdict_on_the_job():
    build = "make[2]: *** [Makefile:9: fused.o] Error 1\nmake[2]: *** Waiting for unfinished jobs....\n"
    assert verdict(build, steps(1, 30), "Training complete\n") == ("recovered", None)


@pytest.mark.parametrize("complaints", [1, 2])
def test_a_shells_complaint_was_outlived_if_many_lines_follow_however_alike(complaints):
    above = "".join(f"run.sh: line {line}: banner: command not found\n" for line in range(complaints))
    work = [f"converted shard {number}\n" for number in range(20)]
    assert verdict(above, *work)[0] == "recovered"
    assert verdict(above, *work[:2]) == ("failed", "command-not-found")


def test_an_error_for_each_item_ends_nothing_unless_the_log_ends_with_it():
    items = [f"Error: no annotation for clip {number}\n" for number in range(5)]
    work = [f"converted clip {number}\n" for number in range(20)]
    assert verdict(*items, *work)[0] == "no-failure-found"
    assert verdict(*work, *items)[0] == "failed"


def test_only_a_known_error_counts_in_the_log_of_wandbs_service():
    def log(error):
        record = '{{"time":"2026-03-14T09:00:00.1Z","level":"{}","msg":"{}"}}\n'.format
        return record("INFO", "stream: starting"), record("ERROR", error)

    assert verdict(*log("request failed"))[0] == "no-failure-found"
    assert verdict(*log("write /runs/fit.wandb: no space left on device")) == ("failed", "disk-full")


@pytest.mark.parametrize(
    ("below", "outcome"),
    [
        ("only showing top 20 rows\n", "recovered"),
        ("31/03/09 07:11:09 INFO DAGScheduler: Job 3 finished: count at fit.py:40, took 2.1 s\n", "recovered"),
        ("", "failed"),
    ],
)
def test_spark_got_past_a_lost_task_if_an_action_returns(below, outcome):
    lost = "org.apache.spark.SparkException: Python worker exited unexpectedly (crashed)\n\n"
    assert verdict(lost, below)[0] == outcome


def test_a_server_that_starts_without_an_extension_has_not_failed():
    error = "ModuleNotFoundError: No module named 'tiling'"
    log = f"[2026-03-14 09:00] {traceback(error, caught=True)}\n"
    log += "[2026-03-14 09:00] Cannot import /srv/nodes/tiles module for custom nodes: No module named 'tiling'\n"
    assert verdict(log) == ("failed", "missing-module")
    assert verdict(log, "[2026-03-14 09:01] To see the GUI go to: http://127.0.0.1:8188\n") == ("recovered", None)


def test_a_missing_file_with_a_way_round_is_no_complaint():
    assert verdict("Adapter not found; training from the base model.\n")[0] == "no-failure-found"


@pytest.mark.parametrize(
    "settings",
    [
        "    FOCAL_LOSS_ALPHA: 0.25\n    FOCAL_LOSS_GAMMA: 2.0\n",
        "    SCORE_THRESH_TEST: 0.05\n",
        "Full config saved to out/config.yaml\n",
    ],
)
def test_settings_below_an_error_show_no_work(settings):
    assert verdict(traceback(OOM, caught=True), settings) == ("failed", "cuda-out-of-memory")


def test_a_known_error_that_was_caught_is_doubted_when_much_follows():
    names = [first + second for first in "abcdef" for second in "uvwxyz"]
    cause = diagnose(traceback(OOM, caught=True), *(f"Reading the part {name}\n" for name in names)).incidents[0].cause
    assert (cause.id, cause.confidence) == ("cuda-out-of-memory", "medium")
    assert cause.remarks[-1].startswith("The program caught it and printed on")
    assert diagnose(traceback(OOM, caught=True)).diagnosis.confidence == "high"


def test_the_standard_librarys_server_outlives_a_requests_error():
    error = "Exception occurred during processing of request from ('192.0.2.4', 41234)\n" + traceback(OOM, caught=True)
    assert verdict(error, *(f"Listing the folder {name}\n" for name in "abcdefghijkl")) == ("recovered", None)


def test_ten_lines_show_that_a_job_went_on_after_an_item_that_it_skipped():
    error = traceback("ValueError: two clocks", caught=True)
    later = [f"Writing the part {name}\n" for name in "abcdefghijkl"]
    assert verdict("ERROR skipping variable: rain\n", error, *later)[0] == "recovered"
    assert verdict(error, *later)[0] == "failed"


def test_an_error_after_the_finish_is_told_as_such_unless_another_stage_had_begun():
    done, error = steps(1, 3) + "Training complete.\n", traceback("KeyError: 'rate'", caught=True)
    assert diagnose(done, error).diagnosis[:2] == ("recovered", "The run finished, and an error followed")
    assert verdict(done, "Starting the second model\n", error)[0] == "failed"


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (f"ERROR: the evaluation failed: {OOM}\n", "failed"),
        ("cp: cannot create regular file '/data/last.pt': Disk quota exceeded\n", "failed"),
        (traceback(OOM, caught=True), "failed"),
        ("Exception in thread Thread-1:\n" + traceback(OOM, caught=True), "recovered"),
        ("job.sh: line 9: deactivate: command not found\n", "recovered"),
    ],
)
def test_a_sure_cause_after_the_finish_fails_the_job(error, outcome):
    assert verdict(steps(1, 3), "Training complete.\n", error)[0] == outcome


def test_a_librarys_long_warning_beside_a_traceback_does_not_say_that_it_was_caught():
    warning = "The fast processor requires a package that is not installed; falling back to the slow one. " * 2 + "\n"
    assert verdict(warning, traceback(OOM), steps(1, 9)) == FAILED
    assert verdict(steps(1, 3), "Training complete.\n", "falling back to one GPU\n", traceback(OOM)) == FAILED
    assert verdict(f"{'/data' * 30}/0040.npy: {OOM}, skipping it\n", traceback(OOM), steps(1, 9))[0] == "recovered"


@pytest.mark.parametrize(
    ("function", "after", "outcome"),
    [
        ("prefetch", steps(4, 9), "failed"),
        ("prefetch", steps(4, 40), "recovered"),
        ("prefetch", steps(4, 9) + "Training complete.\n", "recovered"),
        ("report", steps(4, 9), "recovered"),
    ],
)
def test_a_few_steps_do_not_outlive_the_thread_that_prepares_their_batches(function, after, outcome):
    thread = frames((f"{LIB}/threading.py", 982, "run", "self._target()"), ("feed.py", 12, function, "put(read())"))
    error = f"Exception in thread Thread-1:\nTraceback (most recent call last):\n{thread}KeyError: 'label'\n"
    assert verdict(steps(1, 3), error, after)[0] == outcome


@pytest.mark.parametrize(("rates", "outcome"), [(["7.2", "0.0"], "failed"), (["7.2", "9.1"], "recovered")])
def test_the_first_average_after_an_error_shows_no_work(rates, outcome):
    averages = (f"Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: {rate} tokens/s\n" for rate in rates)
    assert verdict(traceback("KeyError: 'plume'", caught=True), *averages)[0] == outcome


def test_a_notebook_cell_is_the_top_level():
    frame = '  File "<ipython-input-4-0c1d2e3f4a5b>", line 9, in <cell line: 7>\n    plot(scores["test"])\n'
    death = f"Traceback (most recent call last):\n{frame}KeyError: 'test'\n"
    assert verdict(steps(1, 3), "Training complete.\n", death)[0] == "failed"


def test_a_refusal_is_no_routine_however_often_it_comes():
    start = "2026-03-14 09:0{}:00.100000: I tensorflow/core/util/port.cc:153] {}\n"
    refusal = "usage: pack.py [-h] --out OUT\npack.py: error: the following arguments are required: --out\n"
    attempts = [start.format(n, "oneDNN is on") + start.format(n, "AVX2 is on") + refusal for n in range(4)]
    assert verdict(*attempts) == ("failed", "bad-arguments")


@pytest.mark.parametrize(
    "runner",
    [
        'IPython/core/interactiveshell.py", line 35, in run_code',
        'pdb.py", line 18, in main',
        'code.py", line 9, in runcode',
    ],
)
def test_a_console_or_debugger_catches_only_what_ended_the_program(runner):
    death = traceback("KeyError: 'test'").replace("last):\n", f'last):\n  File "/env/lib/{runner}\n    run(code)\n')
    assert verdict(steps(1, 3), "Training complete.\n", death)[0] == "failed"


def test_a_numbered_score_shows_that_a_job_went_on():
    skipped = "CIDEr failed: [Errno 2] No such file or directory: 'java'\n"
    assert verdict(steps(1, 9), skipped, "BLEU-1: 50.39\nBLEU-4: 10.05\n")[0] == "recovered"


def test_a_dropped_ssh_connection_ends_only_a_job_that_prints_no_more():
    dropped = "client_loop: send disconnect: Broken pipe\n"
    assert verdict(steps(1, 9), dropped) == ("failed", "ssh-connection-lost")
    assert verdict(dropped, "Loading the data\n", steps(1, 9))[0] == "recovered"
    assert verdict(steps(1, 9), traceback(OOM), dropped) == FAILED


def test_a_finish_with_the_date_is_the_shell_scripts():
    logged = steps(1, 9) + traceback(OOM, caught=True)
    said = "Training finished at Sun Mar  9 07:01:02 UTC 2031\n"
    assert verdict(logged, "Writing the report\n" * 12, said) == FAILED
    assert diagnose(steps(1, 9), said).finished


def test_a_caught_error_with_many_like_lines_below_is_in_doubt():
    rows = "".join(f"{count},0.{count}\n" for count in range(40))
    sure, doubted = (diagnose(traceback(OOM, caught=True), below).diagnosis for below in ("", rows))
    assert (sure.confidence, doubted.outcome, doubted.confidence) == ("high", "failed", "medium")
