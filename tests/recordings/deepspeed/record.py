"""Records DeepSpeed's launcher with two ranks on CPUs. See ../README.md."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from support.recording import HEALTHY, at, label, record_cases

HERE = Path(__file__).parent
place = partial(at, "train.py", programs=HERE / "programs")
LAUNCH = "deepspeed --master_addr 127.0.0.1 --master_port 29617 --num_accelerators {} train.py"
TWO, THREE = LAUNCH.format(2), LAUNCH.format(3)
SAVED = f"{TWO} healthy &> first.log;"
DUMP = r"for pid in $(grep -oP 'process \K\d+(?= spawned)' out); do py-spy dump --pid $pid; done"


def hung(fault, step, then=DUMP):
    return f"{TWO} {fault} & until grep -q '^step {step}/' out; do sleep 1; done; sleep 5; {then}; pkill -P $!; wait"


FAULTS = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "fp16": label("These CPUs cannot train in fp16.", "half-precision-needs-gpu"),
    "raises": label("Rank 1 raises.", bug=True, exception="KeyError", rank=1, at=place('["labels"]')),
    "SIGKILL": label("Rank 1 is killed.", "process-killed", rank=1),
    "SIGSEGV": label("Rank 1 crashes.", "segmentation-fault", rank=1),
    "batch": label("The batch sizes do not multiply.", "batch-size-settings-disagree"),
    "no_batch": label("No batch size is set.", "deepspeed-config-conflict"),
    "auto": label("Nothing fills in `auto`.", "deepspeed-config-conflict", accept=["batch-size-settings-disagree"]),
    "key": label("A key is misspelt.", "config-rejected-by-schema"),
    "both": label("Both fp16 and bf16 are on.", "precision-setting-conflict"),
    "no_config": label("The configuration file is missing.", "missing-file"),
    "dtype": label("The input stays float32.", "dtype-mismatch", at=place("self.body(x)")),
    "no_optimizer": label("There is no optimizer.", "deepspeed-optimizer-missing"),
    "own_optimizer": label("AdamW is offloaded.", "zero-optimizer-unsupported"),
    "untested": label("ZeRO does not know RMSprop.", "zero-optimizer-unsupported"),
    "frozen": label("Every parameter is frozen.", "loss-without-gradient"),
    "vector_loss": label("The loss is a vector.", "backward-on-non-scalar"),
    "partitioned": label("A partitioned weight is indexed.", "sharded-parameter-used-directly"),
    "empty_weights": label("Partitioned weights are copied.", "state-dict-mismatch"),
    "resume": label("There is no checkpoint, so it starts afresh.", **HEALTHY),
}
CASES = {f"{fault.lower().replace('_', '-')}.log": (f"{TWO} {fault}", case) for fault, case in FAULTS.items()} | {
    "more-ranks.log": (f"{SAVED} {THREE} resume", label("Two saved, and three load.", "checkpoint-world-size-changed")),
    "wider.log": (f"{SAVED} {TWO} wider", label("The model has grown.", "state-dict-mismatch")),
    "shard-missing.log": (
        f"{SAVED} rm checkpoints/*/zero_pp_rank_1*; {TWO} resume",
        label("One rank's optimizer state is gone.", "zero-checkpoint-incomplete"),
    ),
    "shard-cut.log": (
        f"{SAVED} truncate -s 2000 checkpoints/*/zero_pp_rank_1*; {TWO} resume",
        label("One rank's optimizer state is cut off.", "corrupt-checkpoint"),
    ),
    "local-rank.log": (f"NO_LOCAL_RANK=1 {TWO} healthy", label("The script lacks --local_rank.", "bad-arguments")),
    "no-launcher.log": ("python train.py healthy", label("It is run by plain Python.", "distributed-launch-required")),
    "slot.log": ("deepspeed --include localhost:7 train.py healthy", label("No such slot.", "deepspeed-slot-unknown")),
    "stuck.log": (hung("stuck", 5), label("Rank 1 sleeps.", "rank-stuck", at=place("time.sleep"))),
    "saves-alone.log": (hung("saves_alone", 8), label("Only rank 0 saves.", "collective-mismatch")),
    "branch.log": (hung("branch", 5), label("Rank 1 skips a layer under ZeRO-3.", "collective-mismatch")),
    "stopped.log": (
        hung("stuck", 5, then="true"),
        label("The launcher gets SIGTERM.", "job-cancelled", outcomes=["failed", "interrupted"]),
    ),
}


if __name__ == "__main__":
    with TemporaryDirectory() as built:  # DeepSpeed takes a minute to compile its operators
        record_cases(HERE, CASES, "; exit", GLOO_SOCKET_IFNAME="lo", TORCH_EXTENSIONS_DIR=built)
