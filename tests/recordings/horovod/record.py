"""Records Horovod with four ranks under MPICH. See ../README.md."""

from functools import partial
from pathlib import Path

from support.recording import HEALTHY, HUNG, at, label, record_cases

HERE = Path(__file__).parent
place = partial(at, "train.py", programs=HERE / "programs")
LAUNCHERS = {"plain": "mpiexec -n 4", "labelled": "mpiexec -prepend-rank -n 4"}
DUMP = "for pid in $(pgrep -f '^python train.py'); do py-spy dump --pid $pid; done"
# The log as it stands during the hang.
SO_FAR = (
    "until (($(grep -c ranks: out) > 2)); do sleep 1; done; sleep 0.5; {}; cp out kept; kill $!; wait; cat kept > out"
)

ENDS = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "slow": label("Rank 1 is late once.", **HEALTHY),
    "raises": label("Rank 1 raises.", bug=True, exception="KeyError", at=place("decay")),
    "SIGKILL": label("Rank 1 is killed.", "process-killed"),
    "SIGSEGV": label("Rank 1 crashes.", "segmentation-fault"),
    "wider": label("Rank 1 has another model.", "collective-mismatch"),
    "shapes": label("Rank 1 sends another shape.", "collective-mismatch"),
    "fewer": label("Rank 1 has fewer batches.", "peer-connection-lost"),
    "twice": label("There are two backward passes to a step.", "backward-passes-exceeded"),
    "no_init": label("Horovod was not initialised.", "process-group-not-initialized"),
}
HANGS = {
    "stuck": label("Rank 1 sleeps.", "collective-timeout", rank=1, **HUNG),
    "first": label("Rank 0, which prints the warning, sleeps.", "collective-timeout", rank=0, **HUNG),
    "two_stuck": label("Ranks 1 and 2 sleep.", "collective-timeout", blameless=True, **HUNG),
    "alone": label("Only rank 0 reduces a metric.", "collective-mismatch", rank=0, **HUNG),
}
CASES = {}
for name, launcher in LAUNCHERS.items():
    run = f"{launcher} python train.py"
    CASES |= {f"{name}-{fault.lower()}.log": (f"{run} {fault}", case) for fault, case in ENDS.items()}
    CASES |= {
        f"{name}-{fault}.log": (f"{run} {fault} & {SO_FAR.format('true')}", case) for fault, case in HANGS.items()
    }
    CASES[f"{name}-shutdown.log"] = f"HOROVOD_STALL_SHUTDOWN_TIME_SECONDS=5 timeout 30 {run} stuck", HANGS["stuck"]
    CASES[f"{name}-dumped.log"] = (
        f"{run} stuck & {SO_FAR.format(DUMP)}",
        label("Rank 1 sleeps.", "rank-stuck", at=place("time.sleep"), **HUNG),
    )
CASES = {name.replace("_", "-"): case for name, case in CASES.items()}


if __name__ == "__main__":
    record_cases(HERE, CASES, "; exit", HOROVOD_STALL_CHECK_TIME_SECONDS="2", FI_PROVIDER="tcp", FI_TCP_IFACE="lo")
