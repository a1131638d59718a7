"""Records the cases of the MPI that the given Python's environment holds. See ../README.md."""

import subprocess
from pathlib import Path

from support.recording import HEALTHY, label, options, record_command, write_cases

HERE = Path(__file__).parent
FIT = "python -m mpi4py fit.py"
KEY_ERROR = {"bug": True, "exception": "KeyError", "rank": 2}
SHARED_MEMORY = {"FI_PROVIDER": "shm", "I_MPI_FABRICS": "shm", "UCX_TLS": "sm,self"}
BLAMELESS = {"blameless": True}
# By what `mpiexec --version` prints: the prefix of the files, the launcher, and its option that labels lines.
LAUNCHERS = {
    "(OpenRTE) 4": ("openmpi4", "mpiexec --allow-run-as-root --oversubscribe -n 4", "--tag-output"),
    "(Open MPI) 5": ("openmpi5", "mpiexec --allow-run-as-root --oversubscribe -n 4", "--output tag"),
    "HYDRA": ("mpich", "mpiexec -n 4", "-l"),
    "Intel": ("intel", "mpiexec -n 4", "-l"),
}
CASES = {
    "raises": (f"{{run}} {FIT} raises", label("Rank 2 raises.", **KEY_ERROR)),
    "torn": ("{run} {labels} python -u -m mpi4py fit.py raises", label("The same, unbuffered.", **KEY_ERROR)),
    "aborts": (f"{{run}} {FIT} aborts", label("Rank 2 calls Abort(-1).", "mpi-abort", rank=2)),
    "ends-by-abort": (f"{{run}} {FIT} ends-by-abort", label("The job ends with Abort(0).", **HEALTHY)),
    "killed": (f"{{run}} {FIT} killed", label("Rank 2 is killed.", "process-killed", rank=2)),
    "segfault": (f"{{run}} {FIT} segfault", label("Rank 2 crashes.", "segmentation-fault", rank=2)),
    "exits": (f"{{run}} {FIT} exits", label("Rank 2 exits with 5.", "child-process-failed", rank=2)),
    "leaves": (f"{{run}} {FIT} leaves", label("Rank 2 exits with 0.", "mpi-rank-left-early", rank=2)),
    "truncates": (f"{{run}} {FIT} truncates", label("Rank 0 broadcasts too much.", "mpi-message-truncated")),
    "timeout": (f"MPIEXEC_TIMEOUT=3 {{run}} {FIT} sleeps", label("mpiexec's time is up.", "slurm-time-limit")),
    "no-program": ("{run} pyton fit.py", label("The program is misspelt.", "command-not-found", **BLAMELESS)),
    "no-script": ("{run} python fti.py", label("The script is misspelt.", "missing-file", **BLAMELESS)),
    "stuck": (
        "DUMP=1 timeout --foreground -s INT -k 2 4 {run} {labels} python fit.py sleeps",
        label("Rank 2 sleeps, all dump their stacks, and a Ctrl-C follows.", "rank-stuck", rank=2),
    ),
}
# The output of these does not show the fault. Intel MPI lets the truncation pass.
UNTOLD = ("mpich-exits", "mpich-leaves", "intel-leaves", "intel-truncates")
WITHOUT_A_RANK = ("mpich-killed", "mpich-segfault", "intel-killed")


def labels():
    names = ((f"{prefix}-{name}", case[1]) for prefix, *_ in LAUNCHERS.values() for name, case in CASES.items())
    return {
        f"{name}.log": fields | ({"rank": None, **BLAMELESS} if name in WITHOUT_A_RANK else {})
        for name, fields in names
        if name not in UNTOLD
    }


if __name__ == "__main__":
    given = options()
    write_cases(HERE, labels())
    version = subprocess.check_output([given.python.with_name("mpiexec"), "--version"], text=True)
    prefix, run, option = next(launcher for sign, launcher in LAUNCHERS.items() if sign in version)
    for name, (command, _) in CASES.items():
        if (file := f"{prefix}-{name}.log") in (given.names or labels()):
            record_command(HERE / file, command.format(run=run, labels=option), given.python, **SHARED_MEMORY)
