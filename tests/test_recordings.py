"""Real runs with a known fault: each folder's cases.jsonl gives the right diagnosis."""

import json

import pytest
from support.job_logs import ROOT

import tracesift

CASES = {
    f"{index.parent.name}/{case['file']}": case
    for index in sorted((ROOT / "tests" / "recordings").glob("*/cases.jsonl"))
    for case in map(json.loads, index.read_text(encoding="utf-8").splitlines())
}
TORN = ("mpi/intel-stuck", "mpi/mpich-stuck")  # their lines end within a frame


@pytest.mark.parametrize("name", CASES)
def test_a_recording_gets_its_diagnosis(name):
    case = CASES[name]
    report = tracesift.analyze(ROOT / "tests" / "recordings" / name)
    got = report.diagnosis
    failed = case["cause"] or case["bug"]
    assert got.outcome in case.get(
        "outcomes", ("failed", "hung") if failed else ("interrupted", "recovered", "no-failure-found")
    )
    if case["cause"] or not case["bug"]:
        assert got.id in (case["cause"], *case["accept"])
    elif case["exception"]:
        assert got.exception.rpartition(".")[2] == case["exception"].rpartition(".")[2]
    if case["rank"] is not None or case.get("blameless"):
        assert got.rank == case["rank"]
    if "at" in case:
        frame = report.incidents[got.incident].cause.frame
        assert f"{frame.file}:{frame.line}".endswith(tuple(case["at"]))
    if "retry" in case:
        assert got.retry in case["retry"]


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith(".log") and not name.startswith(TORN)])
def test_spaces_at_the_ends_of_lines_change_no_verdict(name):
    log = (ROOT / "tests" / "recordings" / name).read_bytes().replace(b"\r\n", b"\n")
    plain, padded = (tracesift.analyze(one).diagnosis for one in (log, log.replace(b"\n", b"   \n")))
    assert (padded.outcome, padded.id, padded.rank) == (plain.outcome, plain.id, plain.rank)


def test_a_double_spaced_log_still_shows_its_stall():
    log = (ROOT / "tests/recordings/jobs/torchrun-stall.log").read_text()
    assert tracesift.analyze_text(log.replace("\n", "\n\n")).diagnosis.id == "silent-stall"


def test_the_error_that_ray_logs_three_times_is_one_and_was_not_survived():
    incident = tracesift.analyze(ROOT / "tests/recordings/frameworks/ray-train-missing-file.log").incidents[0]
    assert [(one.standing, one.count) for one in incident.findings if one.id == "missing-file"] == [("cause", 1)]


def test_a_graphs_error_is_found_in_a_paste_that_lost_its_indents():
    log = (ROOT / "tests/recordings/keras/keras3-label.log").read_text()
    assert (
        tracesift.analyze_text("\n".join(map(str.lstrip, log.split("\n")))).diagnosis.id == "tensor-index-out-of-range"
    )


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("workflows/") and "raises" in name])
def test_a_failed_task_is_one_failure_at_its_own_step(name):
    (incident,) = tracesift.analyze(ROOT / "tests" / "recordings" / name).incidents
    assert incident.title == "KeyError: 'label'"
    assert {finding.standing for finding in incident.findings} <= {"cause", "symptom"}
    assert int(incident.progress.last_step.split()[1]) < 8


@pytest.mark.parametrize("tool", ["snakemake", "luigi", "metaflow", "dagster"])
def test_the_last_of_two_workflow_runs_in_one_file_decides(tool):
    bad, good = ((ROOT / f"tests/recordings/workflows/{tool}-{fault}.log").read_text() for fault in ("raises", "none"))
    assert [tracesift.analyze_text(log).diagnosis.outcome for log in (bad + good, good + bad)] == [
        "recovered",
        "failed",
    ]


def test_a_kill_is_not_quoted_with_its_peers_complaints():
    cause = tracesift.analyze(ROOT / "tests/recordings/jax/hosts-sigkill.log").incidents[0].cause
    assert " Killed " in cause.evidence[0].text


def test_ranks_that_each_reject_their_own_number_are_one_run():
    assert len(tracesift.analyze(ROOT / "tests/recordings/deepspeed/local-rank.log").incidents) == 1


def test_a_dumped_process_is_given_the_local_rank_of_its_command_line():
    report = tracesift.analyze(ROOT / "tests/recordings/deepspeed/stuck.log")
    assert "it is local rank 1 on its node" in tracesift.render(report, "text")


@pytest.mark.parametrize(
    "name", [name for name in CASES if "retried" in name and "recovered" in CASES[name]["outcomes"]]
)
def test_a_retried_task_does_not_hide_a_later_death(name):
    log = (ROOT / "tests" / "recordings" / name).read_bytes()
    assert tracesift.analyze(log + b"run.sh: line 3: 812 Killed   python retried.py\n").diagnosis.outcome == "failed"


@pytest.mark.parametrize("name", ["spark-raises", "spark-killed", "dask-raises", "optuna-raises"])
def test_a_log_that_ends_with_a_failed_task_is_not_called_recovered(name):
    log = (ROOT / f"tests/recordings/workers/retried-{name}.log").read_bytes()
    assert tracesift.analyze(log.rstrip(b"\n").rpartition(b"\n")[0]).diagnosis.outcome == "failed"


def test_py_spys_short_paths_show_which_library_advice_is_for():
    report = tracesift.analyze(ROOT / "tests/recordings/deepspeed/saves-alone.log")
    assert "DeepSpeed's `save_checkpoint`" in report.incidents[0].cause.advice[0].text


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("scripts/") and CASES[name]["cause"]])
def test_a_tools_last_words_count_after_a_long_start(name):
    start = "".join(f"Staging the {part} split\n" for part in "abcdefghijklmnopqrst").encode()
    log = start + (ROOT / "tests" / "recordings" / name).read_bytes()
    assert tracesift.analyze(log).diagnosis.id == CASES[name]["cause"]


def test_a_checkpoint_error_without_its_inner_traceback_blames_the_rank_that_it_names():
    log = (ROOT / "tests/recordings/frameworks/dcp-missing-shard.log").read_text()
    assert (
        tracesift.analyze_text(log.partition("[rank0]: Traceback (most recent call last): (RANK")[0]).diagnosis.rank
        == 1
    )


@pytest.mark.parametrize(("library", "forked"), [("datasets", True), ("dask", False)])
def test_advice_on_forks_is_only_for_workers_that_were_forked(library, forked):
    report = tracesift.analyze(ROOT / f"tests/recordings/workers/stuck-{library}-lock-capture.json")
    assert any("`spawn`" in step.text for step in report.incidents[0].cause.advice) == forked


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "Any ideas?"),
        ("", "I have tried it twice, and it is the same each time."),
        ("", "Driver stacktrace:"),
        ("", "The import failed"),
        ("", "dev@box:~/fit$ "),
        ("```\n", "```\nSpark 4.3"),
    ],
)
def test_what_follows_a_pasted_task_error_is_no_result_of_the_job(before, after):
    log = (ROOT / "tests/recordings/workers/retried-spark-raises.log").read_text()
    record = log[: log.rindex("SQLSTATE")]
    assert tracesift.analyze_text(f"{before}{record}\n\n{after}\n").diagnosis.outcome == "failed"


@pytest.mark.parametrize(
    ("trainer", "step"),
    [("fastai", "epoch 3 of 6, step 3 of 8"), ("ignite", "epoch 2"), ("mmengine", "epoch 3, step 2 of 8")],
)
def test_a_trainers_last_step_is_read_in_its_own_layout(trainer, step):
    assert tracesift.analyze(ROOT / f"tests/recordings/trainers/with-{trainer}-killed.log").progress.last_step == step


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("cuda/nccl-batch-finally", "cuda/nccl-own-gpu"),
        ("paddle/fit-healthy", "paddle/fit-file-ends"),
        ("pipelines/diffuse-other-pipeline", "pipelines/diffuse-groups"),
        ("pipelines/segment-0-odd", "pipelines/segment-0-missing"),
        ("pipelines/segment-2-reader", "pipelines/segment-2-missing"),
        ("trainers/with-fastai-file", "trainers/with-fastai-no-images"),
        ("trainers/with-mmengine-registry", "trainers/with-mmengine-file"),
        ("trainers/with-sacred-healthy", "trainers/with-sacred-file"),
        ("workers/sb3-shape", "workers/sb3-old-api"),
        ("workers/search-xgboost-text", "workers/search-raises"),
    ],
)
def test_of_two_runs_appended_to_one_file_the_second_decides(first, second):
    earlier, last = ((ROOT / f"tests/recordings/{name}.log").read_bytes() for name in (first, second))
    both, alone = (tracesift.analyze(log).diagnosis for log in (earlier + last, last))
    assert (both.outcome, both.id, both.exception) == (alone.outcome, alone.id, alone.exception)


@pytest.mark.parametrize(
    "name", [name for name in CASES if name.startswith("engines/") and "outcomes" not in CASES[name]]
)
def test_an_engines_failure_is_one_failure_and_its_shutdown_no_rerun(name):
    (incident,) = tracesift.analyze(ROOT / "tests" / "recordings" / name).incidents
    assert {finding.standing for finding in incident.findings} <= {"cause", "symptom"}
    assert not any("rerun" in remark for remark in incident.cause.remarks)


def test_a_native_stack_in_pythons_layout_takes_in_no_python_frame():
    (incident,) = tracesift.analyze(ROOT / "tests/recordings/engines/batch-segfault.log").incidents
    assert sorted(stack.language for stack in incident.stacks) == ["native", "python", "python"]


def test_a_very_long_line_of_a_message_is_still_its_evidence():
    cause = tracesift.analyze(ROOT / "tests/recordings/engines/batch-architecture.log").incidents[0].cause
    assert "PlumeForCausalLM" in cause.evidence[0].text


def test_a_script_that_waits_for_a_dead_engine_has_failed():
    log = (ROOT / "tests/recordings/engines/serve-engine-killed.log").read_text()
    shutdown = "".join(line for line in log.splitlines(keepends=True) if "[shutdown]" in line)
    assert tracesift.analyze_text(shutdown).diagnosis.id == "engine-dead"


def test_a_workers_traceback_and_its_copy_in_a_note_are_one_stack():
    (incident,) = tracesift.analyze(ROOT / "tests/recordings/engines/sharded-raises.log").incidents
    assert sorted(stack.fate for stack in incident.stacks if stack.exception == "KeyError") == ["final", "relay"]


def test_a_title_does_not_deny_the_pause_below_it():
    (incident,) = tracesift.analyze(ROOT / "tests/recordings/engines/sharded-busy-interrupt.log").incidents
    assert incident.progress.stall_seconds
    assert "in a pause" in incident.title


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("toolkits/launched")])
def test_the_output_that_composer_lists_for_each_rank_is_no_rerun(name):
    assert len(tracesift.analyze(ROOT / "tests" / "recordings" / name).incidents) <= 1


def test_a_driver_that_raises_did_not_outlive_its_actor():
    log = (ROOT / "tests/recordings/toolkits/with-rllib-killed.log").read_text()
    flushed = "iteration 2 reward 9.0\niteration 3 reward 9.5\n"
    assert tracesift.analyze_text(log + flushed).diagnosis.id == "ray-worker-died"


def test_a_scripts_farewell_does_not_finish_a_loop_that_lost_its_loader():
    log = (ROOT / "tests/recordings/paddle/fit-file-ends.log").read_bytes() + b"All done\n"
    assert tracesift.analyze(log).diagnosis.id == "missing-file"
