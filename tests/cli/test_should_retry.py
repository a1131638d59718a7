import json
import subprocess
import sys

import pytest
from support.job_logs import ROOT

RECORDINGS = ROOT / "tests" / "recordings"


def should_retry(log, *options):
    command = [sys.executable, "-m", "tracesift", "analyze", RECORDINGS / log, "--should-retry", *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("log", "retry", "status"),
    [
        ("slurm/cancelled.log", "yes", 0),
        ("jobs/torchrun-killed.log", "maybe", 0),
        ("jobs/torchrun-restart-repeats.log", "no", 1),
        ("slurm/script-error.log", "no", 1),
        ("slurm/healthy.log", None, 1),
        ("slurm/requeued-finishes.log", None, 1),
    ],
)
def test_the_status_follows_the_report(log, retry, status):
    done = should_retry(log, "--format", "json")
    assert (json.loads(done.stdout)["diagnosis"]["retry"], done.returncode) == (retry, status)


def test_check_would_contradict_it():
    done = should_retry("slurm/healthy.log", "--check")
    assert (done.returncode, done.stdout) == (2, "")
