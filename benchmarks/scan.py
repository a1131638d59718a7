"""Measures `tracesift analyze`, whole process and in CPU time, against its targets for speed, memory and scaling.

python benchmarks/scan.py [--megabytes 1000] [--runs 3] [--folder SCRATCH]
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import logs
from measure import PYTHON, TRACESIFT, Bench, Row, Run, print_rows

MEMORY_MB = 150
SCREEN_LINES = 50
RIVALS = ("grep", "rg")


def analyze(name: str) -> str:
    return f"{TRACESIFT} analyze {name} --format json"


def cause(run: Run) -> str | None:
    return json.loads(run.output)["diagnosis"]["id"]


def error_phrases(bench: Bench) -> str:
    """100 of the database's own phrases, evenly spread."""
    script = "from tracesift.signatures import load_database; print(*sorted(load_database().literals), sep=chr(10))"
    phrases = [line for line in bench.once(f"{PYTHON} -c '{script}'").output.splitlines() if len(line) >= 10]
    chosen = [phrases[index * len(phrases) // 100] for index in range(100)]
    return bench.write("phrases.txt", (f"{phrase}\n".encode() for phrase in chosen))


def big_log(bench: Bench, megabytes: int) -> Iterator[Row]:
    log, phrases = bench.write("big.log", logs.training(megabytes * 10**6)), error_phrases(bench)
    tools = [tool for tool in RIVALS if shutil.which(tool)]
    ours, *theirs = bench.side_by_side(analyze(log), *(f"LC_ALL=C {tool} -F -c -f {phrases} {log}" for tool in tools))
    right = cause(ours) == "cuda-out-of-memory"
    rivals = ", ".join(f"{tool} {run.cpu:.2f} s" for tool, run in zip(tools, theirs, strict=True))
    rivals += "".join(f", no {tool}" for tool in RIVALS if tool not in tools)
    met = right and len(tools) == len(RIVALS) and ours.cpu <= min(theirs).cpu
    yield Row(f"{megabytes} MB log", f"{ours.cpu:.2f} s", rivals, met)
    bench.once(f"gzip -1 -k {log}")
    ways = {
        "a file": ours,
        "a pipe": bench.once(f"cat {log} | {analyze('-')}"),
        "gzip": bench.once(analyze(f"{log}.gz")),
    }
    for way, run in ways.items():
        met = run.megabytes < MEMORY_MB and cause(run) == "cuda-out-of-memory"
        yield Row(f"  from {way}", f"{run.megabytes:.0f} MB, {run.cpu:.2f} s", f"{MEMORY_MB} MB", met)


def paste(bench: Bench) -> Iterator[Row]:
    commands = (
        f"{TRACESIFT} analyze {bench.write('paste.log', logs.paste())}",
        f"{PYTHON} -c 'import click, jinja2, regex'",
    )
    ours, imports = bench.side_by_side(*commands, runs=5 * bench.runs)
    ratio = ours.cpu / imports.cpu
    yield Row("90 KB paste", f"{ours.cpu * 1e3:.0f} ms, {ratio:.1f}x", f"3x {imports.cpu * 1e3:.0f} ms", ratio <= 3)


def many_ranks(bench: Bench) -> Iterator[Row]:
    run = bench.once(f"{TRACESIFT} analyze {bench.write('ranks.log', logs.ranks(10_000))}")
    lines = run.output.count("\n")
    met = run.cpu < 10 and lines <= SCREEN_LINES and "3333" in run.output
    yield Row("10,000 ranks x 25 frames", f"{run.cpu:.1f} s, {lines} lines", f"10 s, {SCREEN_LINES} lines", met)


def flood(bench: Bench) -> Iterator[Row]:
    few, many = (bench.once(analyze(bench.write("asserts.log", logs.asserts(count)))) for count in (10**5, 10**6))
    met = many.megabytes < 1.2 * few.megabytes and cause(many) is not None
    target = f"flat: {few.megabytes:.0f} MB for 100,000"
    yield Row("1,000,000 asserts", f"{many.megabytes:.0f} MB, {many.cpu:.2f} s", target, met)


def scaling(bench: Bench) -> Iterator[Row]:
    cases: list[tuple[str, Callable[[int], Iterator[bytes]], int]] = [
        ("size", logs.training, 30 * 10**6),
        ("ranks", logs.ranks, 500),
        ("workers", logs.workers, 100),
        ("incidents", logs.incidents, 90),
        ("line length", logs.long_line, 10**7),
    ]
    for name, generate, amount in cases:
        files = bench.write("small.log", generate(amount)), bench.write("large.log", generate(10 * amount))
        small, large = bench.side_by_side(*map(analyze, files))
        ratio = large.cpu / small.cpu
        yield Row(f"10x {name}", f"{small.cpu:.2f} > {large.cpu:.2f} s, {ratio:.1f}x", "12x", ratio <= 12)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1000, help="size of the big log")
    parser.add_argument("--runs", type=int, default=3, help="runs of each command; the best counts")
    parser.add_argument("--folder", help="where the logs are written for the time of the run")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(Path(folder), options.runs)
        return print_rows(
            paste(bench), big_log(bench, options.megabytes), many_ranks(bench), flood(bench), scaling(bench)
        )


if __name__ == "__main__":
    sys.exit(main())
