"""Starts real process trees that hang or work, and ends them afterwards."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PROGRAMS = Path(__file__).parent / "programs"
TORCH_PYTHON = os.environ.get("TRACESIFT_TORCH_PYTHON", sys.executable)
_PATIENCE = 240


class LiveJob(NamedTuple):
    process: subprocess.Popen
    log: Path

    @property
    def pid(self):
        return self.process.pid

    def tree(self):
        root = psutil.Process(self.pid)
        return [root, *root.children(recursive=True)]

    def ready(self):
        """The pids that have said so."""
        return [int(line.split()[1]) for line in self.log.read_text().splitlines() if line.startswith("ready ")]

    def ranks(self):
        return {int(one.environ()["RANK"]): one for one in psutil.Process(self.pid).children()}

    def wait_until(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def wait_until_still(self):
        """Until no main thread is on a CPU, in ten looks in a row."""
        looks = []

        def is_still():
            with suppress(psutil.NoSuchProcess):
                looks.append(all(one.status() not in ("running", "disk-sleep") for one in self.tree()))
            return len(looks) >= 10 and all(looks[-10:])

        self.wait_until(is_still)


@contextmanager
def running(command, folder, ready=1, environment=None):
    log = folder / "job.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder,
            env={**os.environ, **(environment or {})},
        )
    job = LiveJob(process, log)
    try:
        job.wait_until(lambda: len(job.ready()) >= ready)
        yield job
    finally:
        with suppress(psutil.NoSuchProcess):
            for one in job.tree() if process.poll() is None else ():
                with suppress(psutil.NoSuchProcess):
                    one.kill()
        process.wait()


def pool_job(name, folder, ready=1, environment=None):
    return running([sys.executable, PROGRAMS / "pool_job.py", name], folder, ready, environment)


def gloo_job(fault, rank, folder, size=3, environment=None):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = ["-m", "torch.distributed.run", f"--nproc-per-node={size}", "--master-addr=127.0.0.1"]
    command = [TORCH_PYTHON, *launch, f"--master-port={port}", PROGRAMS / "gloo_job.py", fault, rank, folder]
    settings = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "TORCH_FR_BUFFER_SIZE": "12"}
    return running(command, folder, size, {**settings, **(environment or {})})


def dump_recorders(job, count):
    (job.log.parent / "dump").touch()
    job.wait_until(lambda: sum(path.stat().st_size > 0 for path in job.log.parent.glob("trace_*.json")) >= count)


def line_of(program, comment):
    """`file:line` of the line that ends in this comment."""
    lines = (PROGRAMS / program).read_text().splitlines()
    return f"{program}:{next(at for at, line in enumerate(lines, 1) if line.endswith(f'# {comment}'))}"


def verdict(report):
    """Outcome, id, rank and place, from a JSON report."""
    found = report["diagnosis"]
    place = found["at"] and f"{Path(found['at']['file']).name}:{found['at']['line']}"
    return found["outcome"], found["id"], found["rank"], place
