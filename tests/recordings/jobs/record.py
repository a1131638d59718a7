"""Records the jobs of this folder. See ../README.md."""

import os
import tempfile
from pathlib import Path

from support.recording import HEALTHY, RECOVERED, at, keep, label, options, run_in, with_programs, write_cases

HERE = Path(__file__).parent
TRAIN = "python train.py"
NOHUP = "nohup python train.py"
SURVIVED = {"outcomes": ["no-failure-found", "recovered"]}
KEY_ERROR = {"bug": True, "exception": "KeyError", "at": at("train.py", "return schedule["), "retry": ["no"]}
BAD_LABEL = {"exception": "IndexError", "at": at("train.py", "cross_entropy")}


def torchrun(arguments="", launcher="--standalone", ranks=2):
    return f"torchrun --nproc-per-node {ranks} {launcher} train.py {arguments}"


def signalled(command, name, wait=0):
    """Sends the signal `wait` seconds after step 7. With job control, a background job keeps its Ctrl-C."""
    return f"set -m; {command} & set +m; until grep -q 'step 7/' out; do sleep 0.2; done; sleep {wait}; kill -{name} $!; wait"


# A shell command that prints the log, or that writes the folder `logs`.
CASES = {
    "healthy.log": (f"{TRAIN} --workers 2", label("Runs to its end.", **HEALTHY)),
    "skipped-batches.log": (f"{TRAIN} --fault skipped", label("Logs two tracebacks, skips and finishes.", **SURVIVED)),
    "side-thread.log": (f"{TRAIN} --fault side-thread", label("A metrics thread dies; training finishes.", **SURVIVED)),
    "nan.log": (f"{TRAIN} --fault nan", label("The loss is NaN from step 7, and the job exits 0.", "non-finite-loss")),
    "label-out-of-range.log": (
        f"{TRAIN} --classes 3",
        label("Four classes, three outputs.", "tensor-index-out-of-range", **BAD_LABEL),
    ),
    "disk-full.log": (f"{TRAIN} --save /dev/full", label("The save finds no space.", "disk-full")),
    "truncated-checkpoint.log": (
        f"{TRAIN} 2>/dev/null; truncate -s 900 model.pt; {TRAIN} --resume model.pt",
        label("Resumes from half a checkpoint.", "corrupt-checkpoint", at=at("train.py", "torch.load")),
    ),
    "ctrl-c.log": (
        signalled(f"{TRAIN} --steps 900", "INT"),
        label("Ctrl-C while it trains well.", outcomes=["interrupted"]),
    ),
    "nohup-fixed.log": (
        f"{NOHUP} --fault key; {NOHUP}",
        label("A failed run, then a good one in the same file.", **RECOVERED),
    ),
    "nohup-broken.log": (
        f"{NOHUP}; {NOHUP} --fault key",
        label("A good run, then a failed one in the same file.", **KEY_ERROR),
    ),
    "nohup-two-failures.log": (
        f"{NOHUP} --fault key; {NOHUP} --classes 3",
        label("Two runs in one file fail differently; the last one leads.", "tensor-index-out-of-range", **BAD_LABEL),
    ),
    "sweep.log": (
        f'n=0; for classes in 4 3 5; do echo "=== trial $((++n)) of 3: classes=$classes ==="; {TRAIN} --classes $classes; done',
        label("The second of three trials fails.", "tensor-index-out-of-range", **BAD_LABEL),
    ),
    "loader-missing-file.log": (
        f"{TRAIN} --workers 2 --fault missing-clip",
        label(
            "A loader worker misses a file.", "missing-file", exception="FileNotFoundError", at=at("train.py", "clips/")
        ),
    ),
    "loader-worker-killed.log": (
        f"{TRAIN} --workers 2 --fault worker-killed",
        label("A loader worker gets SIGKILL.", "dataloader-worker-killed"),
    ),
    "loader-timeout.log": (
        f"{TRAIN} --workers 2 --fault worker-stuck --timeout 8",
        label("A loader worker blocks.", "dataloader-timeout"),
    ),
    "loader-short-sample.log": (
        f"{TRAIN} --workers 2 --fault short-clip",
        label("One sample is shorter.", "collate-size-mismatch", retry=["no"]),
    ),
    "pool-healthy.log": ("python prepare.py none", label("Runs to its end.", **HEALTHY)),
    "pool-truncated-json.log": (
        "python prepare.py truncated",
        label(
            "A pool's worker reads half a record.",
            "corrupt-data-file",
            exception="JSONDecodeError",
            at=at("prepare.py", "json.loads"),
        ),
    ),
    "pool-tolerated.log": (
        "python prepare.py tolerated",
        label("Prints a worker's traceback, skips the shard and finishes.", **SURVIVED),
    ),
    "pool-worker-killed.log": (
        "python prepare.py killed",
        label("An executor's worker gets SIGKILL.", "process-pool-broken"),
    ),
    "pool-lambda.log": (
        "python prepare.py lambda",
        label("A lambda is sent to a pool.", "unpicklable-object", retry=["no"]),
    ),
    "spawn-unguarded.log": (
        "python prepare.py unguarded",
        label("Spawns without a main guard.", "spawn-main-guard-missing", retry=["no"]),
    ),
    "torchrun-healthy.log": (torchrun(), label("Runs to its end.", **HEALTHY)),
    "torchrun-key-error.log": (
        torchrun("--fault key --rank 2", ranks=3),
        label("Rank 2 raises a KeyError.", rank=2, **KEY_ERROR),
    ),
    "torchrun-killed.log": (
        torchrun("--fault killed --rank 1"),
        label("Rank 1 gets SIGKILL.", "process-killed", rank=1, retry=["yes", "maybe"]),
    ),
    "torchrun-segfault.log": (
        "PYTHONFAULTHANDLER=1 " + torchrun("--fault segfault --rank 1"),
        label("Rank 1 reads address 0.", "segmentation-fault", rank=1, at=at("train.py", "string_at")),
    ),
    "torchrun-exit.log": (
        torchrun("--fault exit --rank 1"),
        label("Rank 1 exits with 3 and no word.", "child-process-failed", rank=1),
    ),
    "torchrun-stuck.log": (
        torchrun("--fault stuck --rank 1 --timeout 30", ranks=3),
        label(
            "Rank 1 blocks, and the others time out.", "collective-timeout", accept=["rank-stuck"], rank=1, never="NCCL"
        ),
    ),
    "torchrun-sigterm.log": (
        signalled(torchrun("--steps 900"), "TERM"),
        label("SIGTERM while it trains well.", "job-cancelled", blameless=True, retry=["yes"]),
    ),
    "torchrun-stall.log": (
        signalled(torchrun("--fault stuck --rank 1"), "TERM", wait=75),
        label("Rank 1 blocks; SIGTERM after 75 s of silence.", "silent-stall", outcomes=["hung"]),
    ),
    "torchrun-restart-recovers.log": (
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 "
        + torchrun("--fault killed-once --rank 1", "--standalone --max-restarts 1"),
        label("Rank 1 is killed once, and the restart finishes.", **RECOVERED),
    ),
    "torchrun-restart-repeats.log": (
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 " + torchrun("--fault killed --rank 1", "--standalone --max-restarts 1"),
        label("Rank 1 is killed at step 7 in both attempts.", "process-killed", rank=1, retry=["no"]),
    ),
    "torchrun-log-dir": (
        "mkdir logs; "
        + torchrun("--fault key --rank 1", "--standalone --log-dir logs --redirects 3")
        + " >logs/launcher.log 2>&1",
        label("Rank 1 raises a KeyError; each rank has its own files.", rank=1, **KEY_ERROR),
    ),
}


def record(name, command, python):
    with tempfile.TemporaryDirectory() as scratch:
        folder = with_programs(Path(scratch, "project"))
        env = {"PATH": f"{python.parent}:{os.defpath}", "GLOO_SOCKET_IFNAME": "lo"}
        run_in(folder, command, env)
        keep(folder / ("out" if name.endswith(".log") else "logs"), HERE / name, folder, python)


if __name__ == "__main__":
    given = options()
    write_cases(HERE, {name: fields for name, (_, fields) in CASES.items()})
    for name in given.names or CASES:
        record(name, CASES[name][0], given.python)
