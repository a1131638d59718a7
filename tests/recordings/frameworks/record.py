"""Records the jobs of this folder. See ../README.md."""

import os
import shutil
import tempfile
from pathlib import Path

from support.recording import HEALTHY, HUNG, RECOVERED, at, keep, label, options, run_in, write_cases

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
SURVIVED = {"outcomes": ["no-failure-found", "recovered"]}
TORCHRUN = "torchrun --standalone --nproc-per-node 2"
RESTARTING = f"TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 {TORCHRUN} --max-restarts 1"
ACCELERATE = "accelerate launch --multi_gpu --num_processes 2"
STAGE = "python stage.py"
PREPARED = f"{STAGE} prepare 2>/dev/null"
SAVED = f"{TORCHRUN} sharded.py 8 >/dev/null 2>&1"
ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Ray then stays on loopback.
}


def place(program, code):
    return [Path(line).name for line in at(PROGRAMS / program, code)]


def bug(why, exception, program, code, **fields):
    return label(why, bug=True, exception=exception, at=place(program, code), **{"retry": ["no"], **fields})


def signalled(command, name, seen, wait=0):
    """Sends the signal `wait` seconds after the log shows `seen`. With job control, a background job keeps its Ctrl-C."""
    return f"set -m; {command} & set +m; until grep -qF '{seen}' out; do sleep 0.2; done; sleep {wait}; kill -{name} $!; wait"


def ray_waits(fault, seconds, signal="KILL"):
    """Ray's own warnings come every few seconds, and not each minute."""
    names = (
        "RAY_TRAIN_COLLECTIVE_WARN_INTERVAL_S",
        "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S",
        "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S",
    )
    start = " ".join(f"{name}=5" for name in names if fault == "workers" or "START" not in name)
    return f"exec 2> errors; {start} timeout -s {signal} {seconds} python -u ray_waits.py {fault} &>> out; sleep 3"


def script(text):
    """Runs the text from a file, so that the shell's messages name one."""
    return f"cat >run.sh <<'END'\n{text}\nEND\nbash run.sh"


NO_BATCHES = ("ZeroDivisionError", "stage.py", "// args.batch")
NO_JSON = {"exception": "TypeError", "at": place("stage.py", "json.dumps"), "retry": ["no"]}

CASES = {
    "sweep-hashes.log": (
        f'{PREPARED}; for b in 8 128 16; do echo; echo "######## batch_size=$b ########"; {STAGE} train --batch $b; done',
        bug("The second of three trials divides by zero.", *NO_BATCHES),
    ),
    "sweep-sentences.log": (
        f'{PREPARED}; for b in 128 8 16; do echo "Running with batch size $b"; {STAGE} train --batch $b; done; echo "All runs finished."',
        bug("The first of three trials divides by zero.", *NO_BATCHES),
    ),
    "sweep-xtrace.log": (
        script(f"{PREPARED}\nset -x\nfor b in 8 128 16; do {STAGE} train --batch $b; done"),
        bug("The second of three trials divides by zero; only set -x parts them.", *NO_BATCHES),
    ),
    "sweep-killed.log": (
        script(
            f'{PREPARED}\nn=0; for f in none killed none; do echo "[$(date +%T)] Starting seed $((++n))"; {STAGE} train --fault $f; done'
        ),
        label("The second of three seeds gets SIGKILL.", "process-killed"),
    ),
    "pipeline-set-e.log": (
        script(f'set -e\nfor s in prepare train evaluate; do echo ">>> $s"; {STAGE} $s --fault set; done'),
        label("The first stage writes a set as JSON, and the script stops.", "not-json-serializable", **NO_JSON),
    ),
    "pipeline-goes-on.log": (
        script(f'for s in prepare train evaluate; do echo "--> $s"; {STAGE} $s --fault set; done; echo Done.'),
        label("The first stage fails, and the others miss their input.", "not-json-serializable", **NO_JSON),
    ),
    "pipeline-killed.log": (
        script(f"{STAGE} prepare\n{STAGE} train --fault killed\n{STAGE} evaluate"),
        label("Training gets SIGKILL, and evaluation misses the model. No banners.", "process-killed"),
    ),
    "shell-retry.log": (
        script(
            f'{PREPARED}\nfor f in killed none; do {STAGE} train --fault $f && break; echo "exit code $?, retrying in 1s"; sleep 1; done'
        ),
        label("Killed once; the shell's loop runs it again to its end.", **RECOVERED),
    ),
    "shell-stall.log": (
        script(f'{PREPARED}\ntimeout -v 70 {STAGE} train --fault stuck\necho "exit code $? at $(date "+%F %T")"'),
        label("Blocks in epoch 6 until timeout ends it, a minute later.", "silent-stall", outcomes=["hung"]),
    ),
    "samples-quote-errors.log": (
        f"{PREPARED}; {STAGE} train; {STAGE} samples",
        label("Healthy; its sample prompts quote errors.", **HEALTHY),
    ),
    "hydra-multirun.log": (
        "python app.py -m schedule.warmup=10,0,20",
        bug(
            "The second of three trials divides by zero; Hydra reports it last.", "ZeroDivisionError", "app.py", "min(1"
        ),
    ),
    "hydra-bad-target.log": (
        "python app.py schedule._target_=schedules.Cosine",
        label("_target_ names no module.", "hydra-target-not-found", accept=["missing-module"], retry=["no"]),
    ),
    "hydra-bad-keyword.log": (
        "python app.py +schedule.decay=0.1",
        label("instantiate passes a keyword that the class lacks.", bug=True, exception="TypeError", retry=["no"]),
    ),
    "hydra-no-config.log": (
        "python app.py --config-name large",
        label("The config does not exist.", "hydra-config-not-found", retry=["no"]),
    ),
    "hydra-interpolation.log": (
        "python app.py 'output=${paths.root}'",
        label(
            "A value refers to a missing key.", "config-value-unresolved", accept=["config-key-missing"], retry=["no"]
        ),
    ),
    "spawn-exception.log": (
        "python ranks.py value",
        bug("Rank 1 raises a ValueError under mp.spawn.", "ValueError", "ranks.py", '"1,5"', rank=1),
    ),
    "spawn-killed.log": (
        "python ranks.py killed",
        label("Rank 1 gets SIGKILL under mp.spawn.", "process-killed", rank=1, retry=["yes", "maybe"]),
    ),
    "torchrun-tee-abort.log": (
        f"{TORCHRUN} --tee 3 --log-dir logs ranks.py abort",
        label("Rank 1 aborts with no word.", "process-aborted", rank=1),
    ),
    "torchrun-tee-recovers.log": (
        f"{RESTARTING} --tee 3 --log-dir logs ranks.py flaky",
        label("Rank 1 gets EIO once, and the restart finishes.", **RECOVERED),
    ),
    "torchrun-restart-differs.log": (
        f"{RESTARTING} ranks.py killed-then-bug",
        bug("Rank 1 is killed, then fails in its resume code.", "TypeError", "ranks.py", "Resumed", rank=1),
    ),
    "torchrun-sighup.log": (
        signalled(f"{TORCHRUN} ranks.py long", "HUP", "[7/"),
        label("SIGHUP while it trains well.", "job-cancelled", blameless=True, retry=["yes"]),
    ),
    "dcp-wider-model.log": (
        f"{SAVED}; {TORCHRUN} sharded.py 12",
        label(
            "Loads a checkpoint into a wider model.",
            "state-dict-mismatch",
            blameless=True,
            at=place("sharded.py", "dcp.load"),
            retry=["no"],
        ),
    ),
    "dcp-missing-shard.log": (
        f"{SAVED}; rm checkpoint/__1_0.distcp; {TORCHRUN} sharded.py 8",
        label(
            "Rank 1's shard is gone.",
            "missing-file",
            accept=["corrupt-checkpoint"],
            rank=1,
            at=place("sharded.py", "dcp.load"),
            retry=["no"],
        ),
    ),
    "compile-fullgraph.log": (
        "python compiled.py branch",
        label(
            "Branches on a tensor under fullgraph=True.",
            "dynamo-unsupported-code",
            accept=["data-dependent-shape"],
            at=place("compiled.py", "loss > 10"),
            retry=["no"],
        ),
    ),
    "compile-backend.log": (
        "python compiled.py backend",
        label("The script's own backend raises.", bug=True, at=place("compiled.py", "raise Not"), retry=["no"]),
    ),
    "compile-fallback.log": (
        "python compiled.py fallback",
        label("The backend raises; Dynamo logs it, and the run finishes uncompiled.", **SURVIVED),
    ),
    "accelerate-dtype.log": (
        f"{ACCELERATE} loop.py double",
        label("Rank 1 gets a float64 batch.", "dtype-mismatch", rank=1, at=place("loop.py", ".backward"), retry=["no"]),
    ),
    "accelerate-memory.log": (
        "accelerate launch loop.py memory",
        label("Asks for a petabyte of RAM.", "host-out-of-memory", at=place("loop.py", "torch.empty")),
    ),
    "trainer-upload-fails.log": (
        "python finetune.py upload",
        label("Logs a traceback at each save, the last one too, and finishes.", **SURVIVED),
    ),
    "trainer-no-labels.log": (
        "python finetune.py no-labels",
        label("The data has no labels.", "trainer-no-loss", retry=["no"]),
    ),
    "trainer-metric.log": (
        "python finetune.py metric",
        bug("compute_metrics takes the wrong axis.", "ValueError", "finetune.py", "argmax", accept=["shape-mismatch"]),
    ),
    "trainer-lora-target.log": (
        "python finetune.py lora",
        label("LoRA names another model's layers.", "lora-target-not-found", retry=["no"]),
    ),
    "trainer-cut-checkpoint.log": (
        "python finetune.py none >/dev/null 2>&1; truncate -s 9000 runs/checkpoint-12/model.safetensors; python finetune.py resume",
        label("Resumes from half a safetensors file.", "corrupt-checkpoint", retry=["no"]),
    ),
    "trainer-segfault.log": (
        f"{ACCELERATE} finetune.py segfault",
        label("Rank 1 reads address 0.", "segmentation-fault", rank=1),
    ),
    "lightning-early-stop.log": ("python fit.py none 2", label("Stops early, as told to.", **HEALTHY)),
    "lightning-monitor.log": (
        "python fit.py monitor 1",
        label("EarlyStopping watches a metric that is not logged.", "monitored-metric-missing", retry=["no"]),
    ),
    "lightning-nan.log": (
        "python fit.py nan 1",
        label("The bar's loss is NaN from step 9, and the job exits 0.", "non-finite-loss"),
    ),
    "lightning-assert.log": (
        "python fit.py assert 2",
        bug("Rank 1 fails an assertion.", "AssertionError", "fit.py", "assert batch", rank=1),
    ),
    "lightning-killed.log": (
        script("python fit.py killed 2"),
        label("Rank 1 gets SIGKILL; rank 0 loses it.", "process-killed", accept=["peer-connection-lost"], rank=1),
    ),
    "datasets-column.log": (
        "python tokenize_rows.py column",
        bug(
            "A mapped function reads a missing column.",
            "KeyError",
            "tokenize_rows.py",
            '"content"',
            accept=["dataset-column-missing"],
            blameless=True,
        ),
    ),
    "datasets-lengths.log": (
        "python tokenize_rows.py lengths",
        label("A batched map returns more rows.", "dataset-map-length-mismatch", blameless=True, retry=["no"]),
    ),
    "datasets-bad-line.log": (
        "python tokenize_rows.py bad-line",
        label("One JSON line is cut.", "corrupt-data-file", accept=["json-file-malformed"], retry=["no"]),
    ),
    "tune-trial-fails.log": (
        "python on_ray.py tune-trial",
        bug("The second of three trials divides by zero.", "ZeroDivisionError", "on_ray.py", "tune.report"),
    ),
    "tune-retry.log": (
        "python on_ray.py tune-retry",
        label("The trial gets ESTALE once, and its retry finishes.", **RECOVERED),
    ),
    "lightning-waits.log": (
        "exec 2> errors; SLURM_NTASKS=2 SLURM_NTASKS_PER_NODE=2 SLURM_JOB_NAME=fit SLURM_NODELIST=127.0.0.1 SLURM_PROCID=0"
        " SLURM_LOCALID=0 SLURM_NODEID=0 timeout -s KILL 40 python fit.py none 2 &>> out",
        label("One of two tasks is started, as without srun.", "rendezvous-timeout", outcomes=["no-failure-found"]),
    ),
    "ray-waits-task.log": (ray_waits("task", 45), label("A task asks for a GPU.", "ray-resources-unavailable", **HUNG)),
    "ray-waits-task-ctrl-c.log": (
        ray_waits("task", 45, "INT"),
        label("A task asks for a GPU.", "ray-resources-unavailable", **HUNG),
    ),
    "ray-waits-trial.log": (
        ray_waits("trial", 80),
        label("A trial asks for too many CPUs.", "ray-resources-unavailable", **HUNG),
    ),
    "ray-waits-workers.log": (
        ray_waits("workers", 60),
        label("Eight workers do not fit.", "ray-resources-unavailable", **HUNG),
    ),
    "ray-waits-report.log": (
        ray_waits("stuck", 70),
        label("Rank 1 never reports.", "collective-timeout", rank=1, **HUNG),
    ),
    "ray-waits-late.log": (ray_waits("late", 120), label("Rank 1 is late once.", **HEALTHY)),
    "ray-train-missing-file.log": (
        "python on_ray.py train-file",
        label("Rank 1 misses a shard.", "missing-file", rank=1, at=place("on_ray.py", "read_bytes"), retry=["no"]),
    ),
    "ray-train-killed.log": (
        "python on_ray.py train-killed",
        label("Rank 1 gets SIGKILL.", "ray-worker-died", accept=["process-killed"], rank=1, retry=["yes", "maybe"]),
    ),
    "bar-probes-batch-size.log": (
        "python epochs.py probe",
        label("Prints two failed allocations, then trains.", **SURVIVED),
    ),
    "bar-at-exit.log": ("python epochs.py at-exit", label("Finishes; an atexit hook then raises.", **SURVIVED)),
    "bar-preempted.log": (
        signalled("python epochs.py preempted", "TERM", "Epoch 2"),
        label("SIGTERM while it trains well; its handler says so.", "job-cancelled", retry=["yes"]),
    ),
    "torchrun-worker-bug.log": (
        f"{TORCHRUN} epochs.py worker-bug",
        bug("Rank 1's loader worker raises a KeyError.", "KeyError", "epochs.py", '"image"', rank=1),
    ),
    "torchrun-finally.log": (
        f"{TORCHRUN} epochs.py finally",
        label(
            "Rank 1 has a shape error; then each rank's emergency save fails too.",
            "shape-mismatch",
            rank=1,
            at=place("epochs.py", "model(batch)"),
        ),
    ),
    "torchrun-extra-barrier.log": (
        f"{TORCHRUN} epochs.py extra-barrier",
        label("Only rank 1 calls a barrier.", "collective-mismatch", accept=["collective-timeout"], retry=["no"]),
    ),
    "torchrun-tee-stuck.log": (
        f"{TORCHRUN} --tee 3 --log-dir logs epochs.py stuck",
        label(
            "Rank 1 blocks; faulthandler dumps its stack on torchrun's SIGTERM.",
            "collective-timeout",
            accept=["rank-stuck"],
            rank=1,
            at=place("epochs.py", "Event().wait"),
        ),
    ),
    "sweep-torchrun.log": (
        f'n=0; for f in value none; do echo "---- fold $((n++)) ----"; {TORCHRUN} ranks.py $f; done',
        bug("Rank 1 raises in the first of two folds.", "ValueError", "ranks.py", '"1,5"', rank=1),
    ),
    "sweep-tolerant.log": (
        script(
            f'{PREPARED}\nfor b in 8 128 16; do echo "bs=$b"; {STAGE} train --batch $b || echo "bs=$b FAILED"; done'
        ),
        bug("The second of three trials fails, and the script says so.", *NO_BATCHES),
    ),
    "sweep-dated.log": (
        script(
            f'{PREPARED}\nfor b in 8 128 16; do echo "[$(date)] START exp_b$b"; {STAGE} train --batch $b; rc=$?; echo "[$(date)] END exp_b$b (rc=$rc)"; done'
        ),
        bug("The second of three trials fails; each has a dated start and end.", *NO_BATCHES),
    ),
    "retry-banners.log": (
        script(
            f'{PREPARED}\nn=0; for b in 128 8; do echo "==== launch $((++n)) at $(date +%T) ===="; {STAGE} train --batch $b && break; echo "crashed, restarting"; done'
        ),
        label("The first launch fails, and the restart finishes.", **RECOVERED),
    ),
    "pipeline-make.log": (
        f"printf 'all: train\\n\\t{STAGE} evaluate\\ntrain:\\n\\t{STAGE} prepare\\n\\t{STAGE} train --fault killed\\n' >Makefile; make",
        label("Training gets SIGKILL under make.", "process-killed"),
    ),
    "pipeline-last-stage.log": (
        script(
            f'echo "Step 1: features"; {STAGE} prepare\necho "Step 2: training"; {STAGE} train\necho "Step 3: scoring"; {STAGE} evaluate --split test\necho "Pipeline finished successfully"'
        ),
        label("The last stage gets an unknown flag; the script still claims success.", "bad-arguments", retry=["no"]),
    ),
}


def record(name, command, python):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(PROGRAMS, Path(scratch, "project"))
        env = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(folder), **ENVIRONMENT}
        run_in(folder, command, env)
        keep(folder / "out", HERE / name, folder, python)


if __name__ == "__main__":
    given = options()
    write_cases(HERE, {name: fields for name, (_, fields) in CASES.items()})
    for name in given.names or CASES:
        record(name, CASES[name][0], given.python)
