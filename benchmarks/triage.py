"""Measures `tracesift triage`, whole process, on many small logs.

python benchmarks/triage.py [--logs 10000] [--cores 2] [--folder SCRATCH]
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import logs
from measure import TRACESIFT, Bench, Row, print_rows

SECONDS_A_LOG = 60 / 10_000
CHATTER_BYTES = 3000
TIME_LIMIT = b"slurmstepd: error: *** JOB 4107 ON gpu03 CANCELLED AT 2026-03-14T09:30:00 DUE TO TIME LIMIT ***\n"
XID = b"Mar 14 09:30:00 gpu07 kernel: NVRM: Xid (PCI:0000:3b:00): 79, pid=812, GPU has fallen off the bus.\n"
# Each ending, with the cause that triage must count it under.
ENDINGS = (
    (b"", None),
    (b"", None),
    (logs.traceback(logs.OUT_OF_MEMORY, prefix="[rank5]: ", frames=12), "cuda-out-of-memory"),
    (logs.traceback(logs.OUT_OF_MEMORY), "cuda-out-of-memory"),
    (logs.traceback(logs.DEVICE_ASSERT), "cuda-device-assert"),
    (logs.traceback("ModuleNotFoundError: No module named 'heron'", frames=1), "missing-module"),
    (logs.traceback("KeyError: 'caption'"), "KeyError"),
    (logs.traceback("ZeroDivisionError: division by zero", frames=2), "ZeroDivisionError"),
    (TIME_LIMIT, "slurm-time-limit"),
    (XID, "gpu-fell-off-bus"),
)


def write_jobs(folder: Path, count: int) -> Counter[str]:
    folder.mkdir()
    starts = [b"".join(logs.chatter(CHATTER_BYTES, seed=seed)) for seed in range(101)]
    causes: Counter[str] = Counter()
    for number in range(count):
        ending, cause = ENDINGS[number % len(ENDINGS)]
        (folder / f"slurm-{number}.out").write_bytes(b"job %d starts\n" % number + starts[number % 101] + ending)
        causes.update([cause] if cause else [])
    return causes


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logs", type=int, default=10_000, help="how many logs")
    parser.add_argument("--cores", type=int, default=2, help="how many workers")
    parser.add_argument("--folder", help="where the logs are written for the time of the run")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        jobs = Path(folder, "jobs")
        expected = write_jobs(jobs, options.logs)
        run = Bench(Path(folder), 1).once(f"{TRACESIFT} triage jobs --jobs {options.cores} --format json")
    found = {cause["id"] or cause["exception"]: cause["count"] for cause in json.loads(run.output)["causes"]}
    target = SECONDS_A_LOG * options.logs
    measured = f"{run.wall:.1f} s, {1e3 * run.cpu / options.logs:.1f} ms CPU a log"
    rows = (
        Row(f"triage of {options.logs:,} logs", measured, f"{target:.0f} s on two cores", run.wall < target),
        Row("  failures counted", f"{sum(found.values()):,}", f"{expected.total():,}, by cause", found == expected),
    )
    return print_rows(rows)


if __name__ == "__main__":
    sys.exit(main())
