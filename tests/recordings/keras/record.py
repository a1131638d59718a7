"""Records the cases of the Keras that the given Python has. See ../README.md."""

import subprocess
from functools import partial
from pathlib import Path

from support.recording import HEALTHY, at, label, options, record_command, write_cases

HERE = Path(__file__).parent
in_fit = partial(at, "fit.py", programs=HERE / "programs")

CASES = {
    "healthy": label("A generator runs out at each epoch's end.", **HEALTHY),
    "label": label("The labels start at 1.", "tensor-index-out-of-range", at=in_fit("model.fit(inputs")),
    "layer": label("A layer gathers rows that are not there.", "tensor-index-out-of-range", at=in_fit("tf.gather")),
    "width": label("The inputs lack two columns.", "shape-mismatch", at=in_fit("model.fit(inputs")),
    "generator": label("The generator raises.", bug=True, exception="KeyError", at=in_fit("yield")),
}
TOGETHER = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "raises": label("Worker 1 raises.", bug=True, exception="KeyError"),
    "leaves": label("Worker 1 exits with status 0.", "peer-connection-lost", rank=1),
    "width": label("Worker 1 builds a wider model.", "collective-mismatch"),
}
START = "export PORT=$((20000 + $$ % 10000)); for n in 0 1 2; do python workers.py $n {} & done; wait"


if __name__ == "__main__":
    given = options()
    alone = {f"keras{major}-{fault}.log": case for major in "23" for fault, case in CASES.items()}
    write_cases(HERE, alone | {f"workers-{fault}.log": case for fault, case in TOGETHER.items()})
    asked = "from importlib.metadata import version; print(version('keras'))"
    major = subprocess.check_output([given.python, "-c", asked], text=True)[0]
    commands = {f"keras{major}-{fault}.log": f"python fit.py {fault}" for fault in CASES}
    if major == "3":
        commands |= {f"workers-{fault}.log": START.format(fault) for fault in TOGETHER}
    for name, command in commands.items():
        if name in (given.names or commands):
            record_command(HERE / name, command, given.python)
