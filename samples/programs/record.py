"""Records the real samples again: python samples/programs/record.py [NAME.log ...]

Run it on Linux, with a Python that has torch, numpy and tqdm, and with luajit on the PATH. Two need a GPU.
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent
PYTHON = [sys.executable, "train.py"]
TORCHRUN = [str(Path(sys.executable).with_name("torchrun")), "--nproc-per-node=4", "--master-port=29641", "train.py"]
PATHS = {name: os.environ.get(name, "") for name in ("PATH", "LD_LIBRARY_PATH")}

# log: program, command, FAULT, seconds until Ctrl-C
RUNS = {
    "loader-hang.log": ("loader_job.py", PYTHON, "lost-batch", 4),
    "worker-stuck.log": ("loader_job.py", PYTHON, "held-lock", 4),
    "pool-interrupted.log": ("pool_job.py", PYTHON, "none", 3),
    "healthy.log": ("single_job.py", PYTHON, "none", None),
    "worker-killed.log": ("single_job.py", PYTHON, "worker-killed", None),
    "script-error.log": ("single_job.py", PYTHON, "unknown-label", None),
    "nan-loss.log": ("single_job.py", PYTHON, "divergence", None),
    "rank-failure.log": ("distributed_job.py", TORCHRUN, "truncated-checkpoint", None),
    "silent-rank.log": ("distributed_job.py", TORCHRUN, "silent-rank", None),
    "cuda-oom.log": ("gpu_job.py", TORCHRUN, "long-batch", None),
    "device-assert.log": ("gpu_job.py", PYTHON, "bad-label", None),
    "lua-error.log": ("lua_job.lua", ["luajit", "train.lua"], "none", None),
}


def run(program, command, fault, interrupt_after):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(PROGRAMS / program, Path(folder, command[-1]))
        shutil.copy(PROGRAMS / "loader.py", folder)
        job = subprocess.Popen(
            command,
            cwd=folder,
            env={**PATHS, "FAULT": fault, "OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        )
        try:
            if interrupt_after:
                time.sleep(interrupt_after)
                os.killpg(job.pid, signal.SIGINT)
            output = job.communicate(timeout=180)[0].decode()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)
        return neutral(output, folder)


def neutral(text, folder):
    """Takes this machine's paths and name out."""
    text = text.replace(folder, "/home/user/project")
    for prefix in (sys.prefix, sysconfig.get_config_var("installed_base")):
        text = text.replace(prefix + "/", "/opt/conda/")
    return re.sub(rf"\b{re.escape(socket.gethostname())}\b", "node01", text)


if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        (PROGRAMS.parent / name).write_bytes(run(*RUNS[name]).encode())
        print("recorded", name)
