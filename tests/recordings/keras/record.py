"""Records the cases of the Keras that the given Python has. See ../README.md."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.recording import HEALTHY, keep, label, options, run_in, write_cases

HERE = Path(__file__).parent
LINES = (HERE / "programs" / "fit.py").read_text().splitlines()


def at(code):
    return [f"fit.py:{number}" for number, line in enumerate(LINES, 1) if code in line]


CASES = {
    "healthy": label("A generator runs out at each epoch's end.", **HEALTHY),
    "label": label("The labels start at 1.", "tensor-index-out-of-range", at=at("model.fit(inputs")),
    "layer": label("A layer gathers rows that are not there.", "tensor-index-out-of-range", at=at("tf.gather")),
    "width": label("The inputs lack two columns.", "shape-mismatch", at=at("model.fit(inputs")),
    "generator": label("The generator raises.", bug=True, exception="KeyError", at=at("yield")),
}


def record(name, fault, python):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(HERE / "programs", Path(scratch, "project"))
        run_in(folder, f"python fit.py {fault}", {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(folder)})
        keep(folder / "out", HERE / name, folder, python)


if __name__ == "__main__":
    given = options()
    write_cases(HERE, {f"keras{major}-{fault}.log": case for major in "23" for fault, case in CASES.items()})
    asked = "from importlib.metadata import version; print(version('keras'))"
    major = subprocess.check_output([given.python, "-c", asked], text=True)[0]
    for fault in CASES:
        if (name := f"keras{major}-{fault}.log") in (given.names or [name]):
            record(name, fault, given.python)
