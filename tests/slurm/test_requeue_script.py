"""Runs docs/examples/requeue.sbatch, as it is, on a real Slurm."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support.job_logs import ROOT
from support.recording import PROGRAMS
from support.slurm import running_slurm, until, why_not

pytestmark = pytest.mark.skipif(why_not() is not None, reason=why_not() or "")

# The arguments of steps.py.
JOBS = {
    "healthy": "6",
    "script-error": "6 empty",
    "killed-once": "6 killed-once",
    "killed-at-one-step": "6 killed",
    "out-of-time": "900",
    "cancelled": "900",
}


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    """Each job's state, its restarts and what the script printed. They run side by side, because requeues are slow."""
    folder = tmp_path_factory.mktemp("requeue")
    with running_slurm() as slurm:
        slurm.env["PATH"] = os.pathsep.join((str(Path(sys.executable).parent), slurm.env["PATH"]))
        assert shutil.which("tracesift", path=slurm.env["PATH"])

        def submit(name):
            options = ["--export=ALL,MAX_RESTARTS=1"] if name == "out-of-time" else []
            command = (sys.executable, PROGRAMS / "steps.py", *JOBS[name].split())
            return slurm.submit("--time=60", *options, ROOT / "docs/examples/requeue.sbatch", *command, cwd=folder)

        def once_training(name, attempt, *command):
            log = folder / f"logs/{ids[name]}/attempt_{attempt}/output.log"
            until(lambda: log.exists() and "step 2/" in log.read_text())
            slurm.run(*command)

        ids = {name: submit(name) for name in JOBS}
        once_training("cancelled", 0, "scancel", ids["cancelled"])
        for attempt in (0, 1):  # within 300 s of the limit, Slurm sends the script's signal
            once_training("out-of-time", attempt, "scontrol", "update", f"job={ids['out-of-time']}", "TimeLimit=5")
        fields = {name: slurm.wait(job) for name, job in ids.items()}
    return {
        name: (job["JobState"], int(job["Restarts"]), Path(job["StdOut"]).read_text()) for name, job in fields.items()
    }


@pytest.mark.parametrize(
    ("name", "state", "restarts", "printed"),
    [
        ("healthy", "COMPLETED", 0, ""),
        ("script-error", "FAILED", 0, "ZeroDivisionError"),
        ("killed-once", "COMPLETED", 1, "Requeueing: restart 1 of 3."),
        ("killed-at-one-step", "FAILED", 1, "Not requeued: see above."),
        ("out-of-time", "FAILED", 1, "Attempt 1 ran out of time.\nNot requeued: MAX_RESTARTS is 1."),
        ("cancelled", "CANCELLED", 0, ""),
    ],
)
def test_a_job_is_requeued_only_while_that_may_help(ended, name, state, restarts, printed):
    assert ended[name][:2] == (state, restarts), ended[name][2]
    assert printed in ended[name][2]
