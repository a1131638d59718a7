"""Records JAX on CPUs: one process with Flax, and three that train together. See ../README.md."""

from functools import partial
from pathlib import Path

from support.recording import HEALTHY, at, label, record_cases

HERE = Path(__file__).parent
place = partial(at, programs=HERE / "programs")
pickled = partial(place, file="<dynamic-code>")
LOST, MISMATCH, FLAX = "peer-connection-lost", "collective-mismatch", "flax-parameters-mismatch"

ALONE = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "width": label("The model is wider than its parameters.", FLAX),
    "new_layer": label("The model has a layer more than its parameters.", FLAX),
    "nested": label("The parameters are wrapped twice.", FLAX),
    "batch_stats": label("The batch statistics were left out.", FLAX),
    "immutable": label("The batch statistics are not mutable.", FLAX),
    "dropout": label("Dropout gets no random key.", FLAX),
    "nnx_mutation": label("A module changes under jax.jit.", "jax-tracer-leaked"),
    "nnx_optimizer": label("It follows an older Flax.", "version-clash"),
    "branch": label("An `if` tests a traced value.", "jax-traced-value-used"),
    "mask": label("A traced mask selects rows.", "jax-traced-value-used"),
    "numpy": label("NumPy gets a traced value.", "jax-traced-value-used"),
    "vector_loss": label("The loss has no mean.", "jax-not-differentiable"),
    "no_params": label("AdamW gets no parameters.", "optax-params-missing"),
    "callback": label("A callback misses a file.", "missing-file"),
    "pmap": label("It maps over eight devices, and has one.", "jax-sharding-not-divisible"),
    "mesh": label("The mesh has eight devices, and the host one.", "jax-sharding-not-divisible"),
    "vmap": label("Two mapped arrays differ in length.", "shape-mismatch"),
    "static": label("A static argument is a list.", "jax-argument-not-array"),
    "seed": label("A seed stands for a key.", bug=True, exception="TypeError"),
    "memory": label("An array needs 16 TiB.", "host-out-of-memory"),
    "nan": label("The data turns NaN, and it finishes.", "non-finite-loss"),
    "checked_nan": label("So, under checkify.", "non-finite-loss", accept=["nan-in-model-output"]),
    "fatal": label("It calls logging.fatal.", "process-aborted"),
    "worker_raises": label(
        "A Grain worker raises.", bug=True, exception="KeyError", at=pickled("train.py", '["label"]')
    ),
    "worker_killed": label("A Grain worker is killed.", "dataloader-worker-killed", accept=["process-killed"]),
    "ragged": label("One row is shorter.", "collate-size-mismatch", accept=["rows-differ-in-length"]),
    "save_twice": label("The checkpoint's folder exists.", "orbax-path-refused"),
    "restore_missing": label("There is no checkpoint.", "missing-file", accept=["orbax-path-refused"]),
    "restore_cut": label("The checkpoint's files are cut short.", "corrupt-checkpoint"),
    "restore_shape": label("The checkpoint is of a narrower model.", "state-dict-mismatch"),
    "restore_tree": label(
        "The checkpoint lacks a layer.", "state-dict-mismatch", accept=["jax-tree-structure-mismatch"]
    ),
    "msgpack": label("So, in Flax's own format.", "state-dict-mismatch", accept=["jax-tree-structure-mismatch"]),
}
TOGETHER = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "saves": label("All save a checkpoint.", **HEALTHY),
    "raises": label("Process 1 raises.", bug=True, exception="KeyError", at=place("hosts.py", '["accuracy"]'), rank=1),
    "memory": label("Process 1 needs 16 TiB.", "host-out-of-memory", rank=1),
    "SIGKILL": label("Process 1 is killed.", "process-killed", accept=[LOST], rank=1),
    "SIGSEGV": label("Process 1 crashes.", "segmentation-fault", accept=[LOST], rank=1),
    "SIGSTOP": label("Process 1 freezes.", LOST, accept=["process-killed"], rank=1),
    "leaves": label("Process 1 exits with status 0.", LOST, accept=["collective-timeout"], rank=1),
    "barrier_names": label("Each names the barrier differently.", MISMATCH),
    "absent": label("Process 1 never starts.", "rendezvous-timeout"),
    "index": label("Two processes have the index 2.", "jax-process-index-taken"),
    "seeds": label("Each starts from other weights.", "jax-processes-disagree"),
    "fetches": label("Each converts a global array.", "jax-array-not-addressable"),
}
START = (
    "export PORT=$((20000 + $$ % 10000)); for n in 0 1 2; do timeout -s KILL 60 python hosts.py $n {} {} & done; wait"
)
LABELS = '2>&1 | sed -u "s/^/$n: /"'  # as `srun --label` writes them

CASES = {f"flax-{fault}": (f"python train.py --fault {fault}; exit", case) for fault, case in ALONE.items()}
for fault, case in TOGETHER.items():
    CASES[f"hosts-{fault}"] = START.format(fault, ""), case
    CASES[f"labelled-{fault}"] = START.format(fault, LABELS), case
CASES = {name.lower().replace("_", "-") + ".log": case for name, case in CASES.items()}


if __name__ == "__main__":
    record_cases(HERE, CASES)
