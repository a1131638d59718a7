"""A job script's echoes, pasted source code and later commands are no output of the program's."""

import pytest
from support.job_logs import OOM, ROOT, diagnose, logged, steps, torchrun, traceback, verdict

SHELL = """#!/bin/bash
#SBATCH --gres=gpu:4
# on CUDA out of memory, halve the batch
if [ ! -d data ]; then
    echo "ERROR: data not found"
fi
CUDA_VISIBLE_DEVICES=0 python fit.py \\
--epochs 3
echo "Training finished"
"""
PYTHON = """import torch

model = Net().cuda()
for epoch in range(10):
    loss = step(model)
    if loss.isnan():
        raise RuntimeError("Loss is NaN")
print("Model saved to model.pt")
print("Finished Training")
"""
NO_SCRIPT = "python: can't open file '/home/dev/fti.py': [Errno 2] No such file or directory\n"
NO_CONFIG = """Cannot find primary config 'large'. Check that it's in your config search path.

Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.
"""
every_failure = pytest.mark.parametrize(
    ("log", "cause"),
    [
        (steps(1, 9) + traceback(OOM), "cuda-out-of-memory"),
        (NO_SCRIPT, "missing-file"),
        (NO_CONFIG, "hydra-config-not-found"),
        ("job.sh: line 9: torchrun: command not found\n", "command-not-found"),
        ("CUDA error at solver.cu:38: an illegal memory access was encountered\n", "cuda-illegal-memory-access"),
        (traceback(OOM, rank=1, caught=True) + torchrun([-15, 1], 1), "cuda-out-of-memory"),
    ],
)
every_source = pytest.mark.parametrize("source", [SHELL, PYTHON], ids=["shell", "python"])


def fenced(text):
    return f"```\n{text}```\n"


@every_source
@every_failure
def test_source_code_beside_a_failure(log, cause, source):
    for text in (log + source, source + log, fenced(log) + "My script:\n" + fenced(source)):
        assert verdict(text) == ("failed", cause)


@every_source
def test_source_code_raises_no_alarm(source):
    assert verdict(source, steps(1, 9)) == verdict(source) == ("no-failure-found", None)


def test_an_indented_error_below_source_code_counts():
    assert verdict(PYTHON, f"  {OOM}\n") == ("failed", "cuda-out-of-memory")


def test_a_command_at_the_end_of_a_script_starts_a_run():
    again = "#!/bin/bash\nexport BATCH=8\ncd fit\nCUDA_VISIBLE_DEVICES=0 python fit.py\n"
    assert verdict(traceback(OOM), again, steps(1, 9), "Training complete\n") == ("recovered", None)


@every_failure
@pytest.mark.parametrize("echo", ["Training complete!\n", "Results saved to /scratch/out\n"])
def test_a_scripts_word_of_success_mends_nothing(log, cause, echo):
    assert verdict(log, echo) == ("failed", cause)


def test_a_finish_after_steps_is_the_programs():
    complaint = "job.sh: line 3: nvidia-smi: command not found\n"
    assert verdict(complaint, steps(1, 2), "Training complete!\n") == ("no-failure-found", None)


def test_a_later_commands_output_is_not_the_jobs():
    listing = "dev@box:~/fit$ ls\n" + "".join(f"{name}.json\n" for name in "abcdefghijklmno")
    assert verdict("job.sh: line 9: torchrun: command not found\n", listing) == ("failed", "command-not-found")


def test_an_error_a_day_before_the_last_records_is_not_the_last_words():
    said = ["the plan names no shard", "No package metadata was found for bitsandbytes"]
    errors = "".join(f"2026-03-13 09:0{at}:00,120 - fit - ERROR - {text}\n" for at, text in enumerate(said))
    later = "".join(f"2026-03-14 09:00:00,120 - fit - INFO - {text}\n" for text in ("opened", "sorted", "closed"))
    assert diagnose(errors, later).diagnosis.outcome == "recovered"
    assert diagnose(logged(1, 9, day=12), errors).diagnosis.outcome == "failed"


@pytest.mark.parametrize(
    "line",
    [
        "2026-03-14 09:00:00,120 - fit - INFO - Continuing from the last checkpoint\n",
        "Retrying in 8s [Retry 5/5].\n",
        "The encoder is already loaded, skipping.\n",
    ],
)
def test_a_routine_line_above_a_traceback_is_no_handlers(line):
    assert verdict(line, traceback(OOM), steps(1, 9)) == ("failed", "cuda-out-of-memory")


def test_the_finish_that_a_person_expects_casts_no_doubt():
    report = diagnose(fenced(traceback(OOM)), "**Expected behavior**\nTraining finished.\n")
    assert report.diagnosis.confidence == "high"


def test_a_warning_above_a_traceback_may_be_its_handlers():
    warning = "2026-03-14 09:00:00,120 - fit - WARNING - bad image, skipping this sample\n"
    assert verdict(warning, traceback("KeyError: 'label'"), steps(1, 9)) == ("recovered", None)


WORDS = [first + second for first in ("red", "old", "big", "raw", "new", "top") for second in "abcdefgh"]
GPUS = f"""Mon Mar  9 07:10:00 2026
+{"-" * 40}+
| NVIDIA-SMI 550.54.15    Driver Version: 550.54.15 |
{"".join(f"| {word} | 0MiB / 81920MiB |{chr(10)}" for word in WORDS)}+{"-" * 40}+
"""
LISTINGS = {
    "nvidia-smi": GPUS,
    "collect_env": "Collecting environment information...\n"
    + "".join(f"{word} version: 1.2\n" for word in WORDS)
    + "[pip3] deepspeed==0.16.1\n",
    "transformers env": "- `transformers` version: 5.1.0\n" + "".join(f"- {word}: yes\n" for word in WORDS),
    "pip list": "Package    Version\n---------- -------\n" + "".join(f"{word:10} 1.2\n" for word in WORDS),
    "pip freeze": "".join(f"{word}==1.2\n" for word in (*WORDS[:40], "numpy", "deepspeed")),
    "ls": "total 96\n" + "".join(f"-rw-r--r-- 1 ada ada 4096 Mar  9 07:10 {word}.pt\n" for word in WORDS),
    "config": "batch_size: 4\niou: 0.7\n" + "".join(f"{word}: true\n" for word in WORDS),
    "tar": "".join(f"out/{word}.pt\n" for word in WORDS),
    "cp": "".join(f"'out/{word}.pt' -> '/home/ada/{word}.pt'\n" for word in WORDS),
    "set -x": "+ echo 'Training finished'\nTraining finished\n" + "".join(f"+ unset {word}\n" for word in WORDS),
}
every_listing = pytest.mark.parametrize("listing", LISTINGS.values(), ids=LISTINGS)


@every_listing
@pytest.mark.parametrize(
    "log",
    [
        steps(1, 9) + traceback(OOM),
        steps(1, 9) + traceback("KeyError: 'label'", caught=True),
        steps(1, 9) + "ERROR: the plan is stale\n",
        "job.sh: line 9: torchrun: command not found\n",
    ],
    ids=["uncaught", "caught", "last words", "shell"],
)
def test_a_listing_below_a_failure_changes_nothing(log, listing):
    alone, both = (diagnose(*pieces).diagnosis for pieces in ((log,), (log, listing)))
    assert (both.outcome, both.id, both.confidence, both.title) == ("failed", alone.id, alone.confidence, alone.title)


@every_listing
def test_a_listing_hides_no_rerun(listing):
    assert verdict(listing, logged(1, 6), traceback(OOM), logged(1, 12, minute=30))[0] == "recovered"


def test_a_table_of_results_is_no_part_of_the_listing_below_it():
    table = "| task | metric |\n| sums | exact |\n| dates | exact |\n| names | fuzzy |\n"
    assert verdict("ERROR: the plan is stale\n", table, GPUS)[0] == "no-failure-found"


def test_a_scripts_farewell_clears_no_failed_download():
    refused = "fatal: unable to access 'https://git.example/model.git/': The requested URL returned error: 403\n"
    assert verdict(refused, "Job finished\n") == ("failed", "download-failed")


def test_a_scripts_farewell_does_not_end_a_wait_that_was_stopped():
    log = (ROOT / "tests/recordings/slurm/step-pending.log").read_text()
    assert verdict(log, "Job finished\n") == ("hung", "slurm-step-pending")


def test_a_farewell_clears_nothing_below_it():
    waiting = "INFO:trl.extras.vllm_client:Server is not up yet. Retrying in 2.0 seconds...\n" * 3
    assert verdict("Done.\n", waiting) == verdict(waiting) == ("failed", "rollout-server-unreachable")


def test_a_short_summary_of_results_is_no_config():
    summary = "batch_size: 4\nlearning_rate: 0.001\naccuracy: 0.91\n"
    assert verdict(steps(1, 9), traceback("KeyError: 'label'", caught=True), summary)[0] == "recovered"


@pytest.mark.parametrize("command", ["dev@box:~/fit$ tail -n 50 -f nohup.out\n", "$ kubectl logs --follow fit-0\n"])
@pytest.mark.parametrize(
    "log",
    [steps(1, 9), "ERROR: the plan is stale\n", (ROOT / "tests/recordings/horovod/plain-stuck.log").read_text()],
    ids=["running", "failed", "hung"],
)
def test_the_ctrl_c_that_ends_a_viewer_is_not_the_jobs(command, log):
    assert verdict(command, log, "^C\n$\n") == verdict(log)


def test_a_ctrl_c_below_a_later_command_is_the_jobs():
    assert (
        verdict("dev@box:~$ tail -f old.log\n^C\ndev@box:~$ python fit.py\n", steps(1, 9), "^C\n")[0] == "interrupted"
    )


def test_a_long_listing_makes_no_attempt_of_a_dead_jobs_tail():
    log = (ROOT / "tests/recordings/workers/search-all-fits.log").read_text()
    assert verdict(log, LISTINGS["pip list"] * 8) == ("failed", "input-has-nan")


def test_a_score_under_a_path_of_a_name_is_no_copied_file():
    assert verdict(steps(1, 9), traceback("KeyError: 'label'", caught=True), "eval/accuracy=0.91\n")[0] == "recovered"


@pytest.mark.parametrize("wording", ["No space left on device", "CUDA error: device-side assert triggered"])
@pytest.mark.parametrize(
    "mention",
    [
        "HEAD is now at 1a2b3c4 Survive {} in eval",
        "1a2b3c4 Fix {}",
        "* {}? See the wiki.",
        "Description: rerun after {}",
        "Namespace(lr=0.1, notes='a smaller batch after {}', seed=1)",
        "Keeping one checkpoint to avoid '{}' errors",
        "# work around {} on the new nodes",
        'Jobs that fail with "{}" should be reported.',
        "  --safe    skip a batch on {}",
    ],
)
def test_a_wording_that_is_only_mentioned_is_no_error(mention, wording):
    line = mention.format(wording) + "\n"
    assert verdict(line, traceback("KeyError: 'label'")) == ("failed", None)
    assert verdict(line, "".join(f"Loading {word}\n" for word in WORDS[:9])) == ("no-failure-found", None)


@pytest.mark.parametrize(
    "line",
    [
        "Saving a copy to avoid losing it: No space left on device",
        "Checking out commit 1a2b3c4 failed: No space left on device",
        "Tried to fix No space left on device",
        "description: No space left on device",
    ],
)
def test_a_wording_after_such_words_may_still_be_an_error(line):
    assert verdict(line + "\n") == ("failed", "disk-full")


def test_a_scripts_listing_and_its_programs_first_line_start_a_rerun():
    start = LISTINGS["nvidia-smi"] + "Joining over NCCL with four processes\n" * 4
    died = start + traceback("KeyError: 'label'")
    assert verdict(died, start, "Success rate: 0.81\nTraining complete\n") == ("recovered", None)
    assert verdict(died, LISTINGS["nvidia-smi"], "Copying the results\nTraining complete\n") == ("failed", None)
