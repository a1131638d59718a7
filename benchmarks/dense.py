"""Measures `tracesift analyze` on logs full of errors, in CPU time, side by side with an earlier commit.

python benchmarks/dense.py [--baseline c7a3131] [--runs 3] [--real FOLDER] [--only NAME] [--folder SCRATCH]
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import dense_logs
from measure import PYTHON, TRACESIFT, Bench, Row, Run, print_rows

ROOT = Path(__file__).resolve().parent.parent
MANY, MOST = 10_000, 100_000  # ranks
MEMORY_MB = 500
# Prints the CPU time of each pass over the logs. The first one also imports, compiles patterns and reads the database.
ALL_IN_ONE_PROCESS = """
import pathlib, sys, time
import tracesift
for _ in range(4):
    start = time.process_time()
    for path in sorted(pathlib.Path(sys.argv[1]).glob("*.log")):
        tracesift.analyze(path)
    print(time.process_time() - start)
"""


class Case(NamedTuple):
    name: str
    size: str
    write: Callable[[Bench], str]
    cause: str
    rank: int | None
    speedup: int


def _file(generate: Callable[..., Iterator[bytes]], *arguments: object) -> Callable[[Bench], str]:
    return lambda bench: bench.write("dense.log", generate(*arguments))


def _rank_files(bench: Bench) -> str:
    (bench.folder / "ranks").mkdir()
    for name, data in dense_logs.rank_files(MANY):
        bench.write(f"ranks/{name}", [data])
    return "ranks"


def cases() -> list[Case]:
    memory, nccl, one, other = "cuda-out-of-memory", dense_logs.nccl, dense_logs.culprit(MANY), dense_logs.culprit(MOST)
    return [
        Case("nccl", "10,000 ranks", _file(nccl, MANY, "memory"), memory, one, 3),
        Case("files", "10,000 ranks", _rank_files, memory, one, 3),
        Case("handled", "30,000 tracebacks", _file(dense_logs.handled, 30_000), memory, None, 3),
        Case("vllm", "100,000 requests", _file(dense_logs.server, 100_000), memory, None, 3),
        Case("nccl-silent", "100,000 ranks", _file(nccl, MOST, "silent"), "collective-timeout", other, 5),
        Case("nccl-seq", "100,000 ranks", _file(nccl, MOST, "other"), "collective-mismatch", other, 5),
    ]


def check_out(commit: str, bench: Bench) -> str:
    """Returns what makes a command use that commit's code."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        raise SystemExit(f"cannot read commit {commit}; this needs a clone with its history (git fetch --unshallow)")
    folder = bench.folder / "baseline"
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    setting = f"XDG_CACHE_HOME={shlex.quote(str(folder))} PYTHONPATH={shlex.quote(str(folder))}"
    for command in (TRACESIFT, f"{setting} {TRACESIFT}"):  # writes the bytecode and the signature cache
        bench.once(f"{command} analyze baseline/samples/cuda-oom.log")
    return setting


def dense(bench: Bench, baseline: str, chosen: list[Case]) -> Iterator[Row]:
    for case in chosen:
        command = f"{TRACESIFT} analyze {case.write(bench)} --format json"
        # The baseline takes a minute for each of the biggest.
        ours, theirs = bench.side_by_side(command, f"{baseline} {command}", runs=1 if case.speedup > 3 else 0)
        report = json.loads(ours.output)
        diagnosis = report["diagnosis"]
        right = (diagnosis["id"], diagnosis["rank"], len(report["incidents"])) == (case.cause, case.rank, 1)
        measured = f"{_compared(ours.cpu, theirs.cpu)}, {ours.megabytes:.0f} MB" + ("" if right else ", WRONG")
        met = right and theirs.cpu >= case.speedup * ours.cpu and ours.megabytes < MEMORY_MB
        yield Row(f"{case.name}, {case.size}", measured, f"{case.speedup}x, {MEMORY_MB} MB, the right answer", met)


def real(bench: Bench, baseline: str, folder: Path) -> Iterator[Row]:
    command = f"{PYTHON} -c {shlex.quote(ALL_IN_ONE_PROCESS)} {shlex.quote(str(folder.resolve()))}"
    rounds = [(bench.once(command), bench.once(f"{baseline} {command}")) for _ in range(5 * bench.runs)]
    count = len(list(folder.glob("*.log")))
    for work, passes in ((f"{count} real logs, first pass", slice(1)), ("  later passes", slice(1, None))):
        ours, theirs = (min(min(_passes(run)[passes]) for run in runs) for runs in zip(*rounds, strict=True))
        yield Row(work, _compared(ours, theirs), "2x", theirs >= 2 * ours)


def _passes(run: Run) -> list[float]:
    return [float(line) for line in run.output.split()]


def _compared(ours: float, theirs: float) -> str:
    return f"{theirs:.2f} > {ours:.2f} s, {theirs / ours:.1f}x"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", default="c7a3131", help="the commit to compare with")
    parser.add_argument("--runs", type=int, default=3, help="runs of each command; the best counts")
    parser.add_argument("--real", type=Path, help="a folder of real *.log files, to analyze in one process as well")
    parser.add_argument("--only", nargs="*", choices=[case.name for case in cases()], help="the generated logs to run")
    parser.add_argument("--folder", help="where the logs are written for the time of the run")
    options = parser.parse_args(arguments)
    chosen = [case for case in cases() if options.only is None or case.name in options.only]
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(Path(folder), options.runs)
        baseline = check_out(options.baseline, bench)
        return print_rows(dense(bench, baseline, chosen), real(bench, baseline, options.real) if options.real else ())


if __name__ == "__main__":
    sys.exit(main())
