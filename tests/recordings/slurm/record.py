"""Records the Slurm jobs of this folder. See ../README.md."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from support.recording import HEALTHY, RECOVERED, at, keep, label, options, with_programs, write_cases
from support.slurm import running_slurm, until

HERE = Path(__file__).parent
STEPS = "python steps.py"
TORCHRUN = "srun torchrun --standalone --nproc-per-node 2 train.py --steps 9000 --pause 2"
SCRIPT_ERROR = {"bug": True, "exception": "ZeroDivisionError", "at": at("steps.py", "len(batch)"), "retry": ["no"]}
STOPPED = {"blameless": True, "retry": ["yes"]}

# sbatch's options, the job's script, and the label.
CASES = {
    "healthy.log": ("-n2", f"srun -l {STEPS} 8", label("Both tasks run to their end.", **HEALTHY)),
    "script-error.log": (
        "-n3",
        f"srun -l -K {STEPS} 40 empty 1",
        label("Task 1 divides by zero, and srun ends the others.", rank=1, **SCRIPT_ERROR),
    ),
    "script-error-others-finish.log": (
        "-n2",
        f"srun -l {STEPS} 12 empty 1",
        label("Task 1 divides by zero; task 0 runs to its end.", rank=1, **SCRIPT_ERROR),
    ),
    "out-and-err": (
        "-e logs/slurm-%j.err",
        f"echo started on $SLURMD_NODENAME; srun {STEPS} 9 empty; echo done",
        label("The script prints 'done' after its step failed.", **SCRIPT_ERROR),
    ),
    "file-per-task": (
        "-n3",
        f"srun -K -o logs/%j-rank%t.log {STEPS} 40 empty 2",
        label("Task 2 divides by zero; each task has a file.", rank=2, **SCRIPT_ERROR),
    ),
    "task-exit.log": (
        "-n3",
        f"srun -l -K {STEPS} 40 exit 1",
        label("Task 1 exits with 3 and no word.", "child-process-failed", rank=1),
    ),
    "task-segfault.log": (
        "-n2",
        f"srun -l -K {STEPS} 40 segfault 1",
        label("Task 1 reads address 0.", "segmentation-fault", rank=1),
    ),
    "task-killed.log": (
        "-n2",
        f"srun -l -K {STEPS} 40 killed 1",
        label("Task 1 gets SIGKILL.", "process-killed", rank=1, retry=["yes", "maybe"]),
    ),
    "batch-killed.log": (
        "",
        f"{STEPS} 40 killed",
        label("SIGKILL without srun: only the shell tells.", "process-killed"),
    ),
    "memory.log": ("--mem=200M", f"srun {STEPS} 20 memory", label("A cache outgrows --mem.", "host-out-of-memory")),
    "no-such-command.log": (
        "",
        "srun pyhton steps.py 5",
        label("A misspelt command.", "command-not-found", accept=["missing-file", "slurm-launch-failed"], retry=["no"]),
    ),
    "time-limit.log": (
        "--time=1",
        f"srun {STEPS} 900",
        label("Trains well until its limit.", "slurm-time-limit", blameless=True, outcomes=["failed"]),
    ),
    "time-limit-stall.log": (
        "--time=2",
        f"srun {STEPS} 900 stuck",
        label("Blocks at step 5 until its limit.", "silent-stall", outcomes=["hung"]),
    ),
    "step-pending.log": (
        "--time=6",
        f"srun sleep 900 & sleep 1; srun {STEPS} 8",
        label("A step waits behind one that never ends.", "slurm-step-pending", outcomes=["hung"]),
    ),
    "step-queued.log": (
        "--time=6",
        f"srun sleep 280 & sleep 1; srun {STEPS} 8",
        label("A step waits for minutes, and then runs.", **HEALTHY),
    ),
    "time-limit-torchrun.log": (
        "--time=2 -c2",
        TORCHRUN,
        label("Trains well until its limit.", "slurm-time-limit", blameless=True, outcomes=["failed"]),
    ),
    "cancelled.log": (
        "-n2",
        f"srun -l {STEPS} 900",
        label("scancel while it trains well.", "job-cancelled", **STOPPED),
    ),
    "requeued-finishes.log": (
        "--requeue --open-mode=append",
        f"srun {STEPS} 20",
        label("scontrol requeue; the second attempt finishes.", **RECOVERED),
    ),
    "usr1-torchrun.log": (
        "--time=3 -c2 --signal=USR1@60",
        TORCHRUN,
        label(
            "--signal=USR1@60 reaches torchrun, which does not handle it.",
            "child-process-failed",
            accept=["slurm-time-limit", "job-cancelled"],
        ),
    ),
}
AT_STEP_5 = {"cancelled.log": ["scancel"], "requeued-finishes.log": ["scontrol", "requeue"]}


def record(slurm, python, name):
    arguments, script, _ = CASES[name]
    with tempfile.TemporaryDirectory() as scratch:
        folder = with_programs(Path(scratch, "project"))
        (folder / "logs").mkdir()
        (folder / "job.sh").write_text(
            f"#!/bin/bash\nexport PATH={python.parent}:$PATH GLOO_SOCKET_IFNAME=lo\n{script}\n"
        )
        job = slurm.submit("-o", "logs/slurm-%j.out", *arguments.split(), "job.sh", cwd=folder)
        log = folder / f"logs/slurm-{job}.out"
        if name in AT_STEP_5:
            until(lambda: log.exists() and "step 5/" in log.read_text())
            slurm.run(*AT_STEP_5[name], job)
        slurm.wait(job)
        keep(log if name.endswith(".log") else log.parent, HERE / name, folder, python)


if __name__ == "__main__":
    given = options()
    write_cases(HERE, {name: fields for name, (*_, fields) in CASES.items()})
    with running_slurm() as slurm, ThreadPoolExecutor(6) as pool:
        list(pool.map(partial(record, slurm, given.python), given.names or CASES))
