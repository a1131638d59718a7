"""Records PaddlePaddle, alone and as two ranks under its launcher. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, at, fault_cases, label, record_cases

HERE = Path(__file__).parent

ALONE = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "raises": label("The loop raises.", bug=True, exception="KeyError", at=at("fit.py", "plume", HERE / "programs")),
    "killed": label("The process is killed.", "process-killed"),
    "interrupted": label("Somebody presses Ctrl-C.", outcomes=["interrupted"]),
    "segfault": label("Native code reads address 0.", "segmentation-fault"),
    "memory": label("A tensor needs 4 TiB.", "host-out-of-memory"),
    "reshape": label("The new shape has another size.", "shape-mismatch"),
    "width": label("The inputs are too wide.", "shape-mismatch"),
    "double": label("The inputs are float64.", "dtype-mismatch"),
    "label": label("A label is past the last class.", "tensor-index-out-of-range"),
    "ragged": label("One sample is wider.", "collate-size-mismatch", accept=["shape-mismatch"]),
    "file": label("The dataset lacks a file.", "missing-file"),
    "file_in_worker": label("A loader's worker lacks a file.", "missing-file"),
    "worker_killed": label("A loader's worker is killed.", "dataloader-worker-exited"),  # no line names the signal
    "nan": label("The loss turns NaN.", "non-finite-loss"),
    "twice": label("The graph is used twice.", "backward-twice"),
    "gpu": label("This is a CPU build.", "torch-built-without-cuda"),
    "old_api": label("`paddle.fluid` was removed.", "version-clash"),
    "no_checkpoint": label("The checkpoint is missing.", "missing-file"),
    "cut_checkpoint": label("The checkpoint is cut off.", "corrupt-checkpoint"),
}
LAUNCHED = {
    "healthy": ALONE["healthy"],
    # The console shows only rank 0, which loses its peer.
    "raises": label("Rank 1 raises.", "collective-timeout", blameless=True),
    "killed": label("Rank 1 is killed.", "collective-timeout", blameless=True),
    "width": ALONE["width"] | {"blameless": True},
}
LAUNCH = "python -m paddle.distributed.launch --nproc_per_node 2 --master 127.0.0.1:18490 --host 127.0.0.1 fit.py"
CASES = fault_cases(fit=ALONE) | {f"launched-{name}.log": (f"{LAUNCH} {name}", one) for name, one in LAUNCHED.items()}
# The loader's thread dies of these, and the loop then waits for it for ever.
for name in ("file", "ragged"):
    CASES[f"fit-{name}.log"] = f"timeout 15 python fit.py {name}", ALONE[name]
    CASES[f"fit-{name}-ends.log"] = f"timeout -s KILL 15 python fit.py {name}", ALONE[name]


if __name__ == "__main__":
    record_cases(HERE, CASES, PADDLE_DISTRI_BACKEND="gloo")
