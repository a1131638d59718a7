"""Writes folders of jobs, and runs `tracesift triage` on them."""

import json
import os
import subprocess
import sys
import time

from support.job_logs import OOM, steps, traceback

COMMAND = [sys.executable, "-m", "tracesift", "triage"]
XID = "NVRM: Xid (PCI:0000:3b:00): 79, pid=812, name=python, GPU has fallen off the bus.\n"


def syslog(host, message=XID):
    return f"Mar 14 09:30:00 {host} kernel: [8120.441020] {message}"


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def a_week(folder):
    """14 jobs: 5 out of memory, 3 hardware faults, 3 script errors, 2 healthy and 1 unreadable."""
    files = {f"oom-{number}.log": steps(1, number) + traceback(OOM) for number in range(1, 6)}
    files |= {f"xid-{number}.log": syslog(host) for number, host in enumerate(("gpu07", "gpu07", "gpu02"))}
    files |= {f"key-{name}.log": traceback(f"KeyError: '{name}'") for name in ("elm", "fir")}
    files |= {"odd.log": traceback("ZeroDivisionError: division by zero"), "fine-1.log": steps(1, 9)}
    files |= {"fine-2/train.log": steps(1, 5), "plot.log": b"\x89PNG\r\n\x1a\n" + bytes(64)}
    return write(folder, files)


def triage(*arguments, cwd=None, env=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), capture_output=True, text=True, timeout=120)


def report(*arguments, **options):
    done = triage(*arguments, "--format", "json", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value
