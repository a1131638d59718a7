"""Runs commands, measures them and prints a table of targets."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

PYTHON = shlex.quote(sys.executable)
TRACESIFT = f"{PYTHON} -m tracesift"
# An installed package has its bytecode, so a checkout must be allowed to write it.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Run(NamedTuple):
    cpu: float  # seconds, user and system, of the command and its children
    wall: float
    megabytes: float
    output: str


class Row(NamedTuple):
    work: str
    measured: str
    target: str
    met: bool


class Bench:
    def __init__(self, folder: Path, runs: int) -> None:
        self.folder = folder
        self.runs = runs

    def write(self, name: str, chunks: Iterable[bytes]) -> str:
        with (self.folder / name).open("wb") as file:
            file.writelines(chunks)
        return name

    def once(self, command: str) -> Run:
        start = time.perf_counter()
        with subprocess.Popen(
            command, shell=True, cwd=self.folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True
        ) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            raise SystemExit(f"failed: {command}")
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes, output)

    def side_by_side(self, *commands: str, runs: int = 0) -> list[Run]:
        """The best run of each. They take turns, so that a busy moment hits them all."""
        rounds = [[self.once(command) for command in commands] for _ in range(runs or self.runs)]
        return [min(each) for each in zip(*rounds, strict=True)]


def print_rows(*groups: Iterable[Row]) -> int:
    """Returns the exit status: 1 if a target is missed."""
    all_met = True
    print(f"{'work':32}{'measured':40}{'target':32}")
    for row in chain(*groups):
        print(f"{row.work:32}{row.measured:40}{row.target:32}{'met' if row.met else 'NOT MET'}", flush=True)
        all_met &= row.met
    return 0 if all_met else 1
