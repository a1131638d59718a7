"""Measures `tracesift capture` on a real tree of processes, and `analyze` on many ranks' flight-recorder dumps.

python benchmarks/hangs.py [--ranks 1024] [--folder SCRATCH]
"""

import argparse
import json
import pickle
import pickletools
import sys
import tempfile
from pathlib import Path

from measure import TRACESIFT, Bench, Row, print_rows

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.dumps import entry, recorder
from support.live_jobs import pool_job

ENTRIES = 2000
RANKS_A_NODE = 8
FRAMES = [{"name": "forward", "filename": f"/srv/model/layer{depth}.py", "line": 40 + depth} for depth in range(20)]


def dump(rank: int, ranks: int, stuck: bool) -> bytes:
    """Calls take turns between the rank's node and the default group. All but the stuck rank wait in the last."""
    node = rank // RANKS_A_NODE
    groups = {"0": range(ranks), str(node + 1): range(node * RANKS_A_NODE, (node + 1) * RANKS_A_NODE)}
    entries = [entry(9000 + order // 2, group="0" if order % 2 else str(node + 1)) for order in range(ENTRIES)]
    entries[-1] = entry(entries[-1]["collective_seq_id"], state="timed-out")
    for one in entries:
        # PyTorch's pickler writes each string and each frame once, and remembers nothing else.
        one["frames"] = list(FRAMES)
        one["profiling_name"] = sys.intern(one["profiling_name"])
        one["process_group"] = tuple(map(sys.intern, one["process_group"]))
    return pickletools.optimize(pickle.dumps(recorder(entries[: -1 if stuck else None], groups), 2))


def measure_dumps(bench: Bench, ranks: int) -> list[Row]:
    folder, stuck = bench.folder / "dumps", ranks * 2 // 3
    folder.mkdir()
    for rank in range(ranks):
        if rank % RANKS_A_NODE == 0:
            waiting = dump(rank, ranks, stuck=False)
        (folder / f"nccl_trace_rank_{rank}").write_bytes(dump(rank, ranks, stuck=True) if rank == stuck else waiting)
    size = sum(path.stat().st_size for path in folder.iterdir())
    run = bench.once(f"{TRACESIFT} analyze dumps --format json")
    found = json.loads(run.output)["diagnosis"]["rank"]
    return [
        Row(f"{ranks:,} dumps, {size / 1e6:.0f} MB", f"{run.wall:.1f} s, {run.cpu:.1f} s CPU", "30 s", run.wall < 30),
        Row("  peak memory", f"{run.megabytes:.0f} MB", "500 MB", run.megabytes < 500),
        Row("  rank blamed", str(found), str(stuck), found == stuck),
    ]


def measure_capture(bench: Bench) -> list[Row]:
    with pool_job("stuck-worker-of-63", bench.folder) as job:
        job.wait_until_still()
        count, stuck = len(job.tree()), job.ready()[0]
        run = bench.once(f"{TRACESIFT} capture {job.pid} --format json")
    found = json.loads(run.output)["incidents"][0]["waits"][-1]["pid"]
    return [
        Row(f"capture of {count} processes", f"{run.wall:.1f} s, {run.cpu:.1f} s CPU", "10 s", run.wall < 10),
        Row("  pid blamed", str(found), str(stuck), found == stuck),
    ]


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--ranks", type=int, default=1024, help=f"how many dumps, of {ENTRIES:,} entries each")
    parser.add_argument("--folder", help="where the dumps are written for the time of the run")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(Path(folder), 1)
        return print_rows(measure_capture(bench), measure_dumps(bench, options.ranks))


if __name__ == "__main__":
    sys.exit(main())
