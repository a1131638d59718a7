"""Captures real torchrun jobs on Gloo. TRACESIFT_TORCH_PYTHON names an interpreter with torch, if this one has none."""

import subprocess

import psutil
import pytest
from support.dumps import summary
from support.live_jobs import TORCH_PYTHON, dump_recorders, gloo_job, line_of, verdict

import tracesift

HAS_TORCH = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torch'))"

pytestmark = pytest.mark.skipif(
    not psutil.LINUX or subprocess.run([TORCH_PYTHON, "-c", HAS_TORCH]).returncode != 0,
    reason="needs Linux and torch 2.8 or later (pip install torch)",
)


@pytest.mark.parametrize(
    ("fault", "found", "comment", "recorded"),
    [
        ("straggler", "rank-stuck", "straggler", "rank-stuck"),
        ("mismatch", "collective-mismatch", "extra collective", "collective-mismatch"),
        ("loader", "worker-stuck", "stuck loader", "rank-stuck"),
        ("frozen", "rank-stuck", "frozen rank", "rank-stuck"),
    ],
)
def test_the_capture_and_the_flight_recorder_name_the_same_rank(capture, tmp_path, fault, found, comment, recorded):
    with gloo_job(fault, 1, tmp_path) as job:
        job.wait_until_still()
        assert verdict(capture.report(job.pid)) == ("hung", found, 1, line_of("gloo_job.py", comment))
        dump_recorders(job, 2 if fault == "frozen" else 3)
    for pattern in ("trace_?", "trace_?.json"):
        assert summary(tracesift.analyze(*tmp_path.glob(pattern)))[:3] == ("hung", recorded, 1)


@pytest.mark.parametrize("fault", ["none", "slow"])
def test_a_job_that_trains_is_not_hung(capture, tmp_path, fault):
    with gloo_job(fault, 1, tmp_path) as job:
        assert verdict(capture.report(job.pid, "--interval", "3s"))[0] == "no-failure-found"
