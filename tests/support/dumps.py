"""Writes flight-recorder dumps, py-spy dumps and captures of jobs that cannot be run here, such as NCCL's."""

import json
import pickle

import tracesift

C10D = "/opt/env/lib/python3.11/site-packages/torch/distributed/distributed_c10d.py"


def entry(number, operation="all_reduce", state="completed", group="0", size=64, line=61, peer=None):
    """`state` is completed, scheduled or timed-out. The keys are those of c10d/FlightRecorderDetail.hpp."""
    return {
        "process_group": (group, "default_pg" if group == "0" else "undefined"),
        "collective_seq_id": 0 if peer else number,
        "p2p_seq_id": number if peer else 0,
        "is_p2p": bool(peer),
        "profiling_name": f"nccl:{operation} {peer}" if peer else f"nccl:{operation}",
        "time_created_ns": 1_900_000_000 * 10**9 + number * 10**8,
        "input_sizes": [[size]],
        "input_dtypes": ["Float"],
        "output_sizes": [[size]],
        "output_dtypes": ["Float"],
        "state": "completed" if state == "completed" else "scheduled",
        "time_discovered_started_ns": None,
        "time_discovered_completed_ns": None,
        "retired": state != "scheduled",
        "timeout_ms": 600_000,
        "frames": [
            {"name": operation, "filename": C10D, "line": 2810},
            {"name": "fit", "filename": "/srv/fit.py", "line": line},
        ],
    }


def done(first, last, **keys):
    return [entry(number, **keys) for number in range(first, last + 1)]


def recorder(entries, groups):
    return {
        "version": "2.10",
        "pg_config": {name: {"name": name, "desc": "", "ranks": str(list(ranks))} for name, ranks in groups.items()},
        "pg_status": {},
        "entries": [{"record_id": order, **one} for order, one in enumerate(entries)],
    }


def recorders(by_rank, groups=None, folder="dumps"):
    groups = groups or {"0": range(max(by_rank) + 1)}
    return [
        tracesift.NamedInput(
            f"{folder}/nccl_trace_rank_{rank}",
            pickle.dumps(recorder(entries, {name: ranks for name, ranks in groups.items() if rank in ranks}), 2),
        )
        for rank, entries in by_rank.items()
    ]


def py_spy(pid, *frames, state="idle", parent=None, threads=()):
    """Frames are innermost first, as printed. `threads` holds the frames of further threads."""
    text = f"Process {pid}: python fit.py\nPython v3.11.9 (/opt/env/bin/python3.11)\n"
    text += f"Parent Process {parent}: python fit.py\n\n" if parent else "\n"
    text += f'Thread {pid} ({state}): "MainThread"\n' + "".join(f"    {frame}\n" for frame in frames)
    for number, own in enumerate(threads, 1):
        started = ("run (threading.py:982)", "_bootstrap_inner (threading.py:1045)", "_bootstrap (threading.py:1002)")
        text += f'Thread {pid}{number} (idle): "Thread-{number}"\n' + "".join(
            f"    {one}\n" for one in (*own, *started)
        )
    return text + "\n"


def process(pid, *frames, active=False, wakeups=(5, 5), kernel=None, **facts):
    """A captured process, as it is in each of two samples. Frames are written as py-spy prints them."""
    parsed = [frame.rstrip(")").replace(" (", ":").split(":") for frame in frames]
    listed = [{"name": name, "filename": file, "line": int(line)} for name, file, line in parsed]
    thread = {"frames": listed, "thread_name": "MainThread", "active": active, "kernel_function": kernel}
    threads = [[{**thread, "wakeups": count}] if frames else [] for count in wakeups]
    return [{"pid": pid, "state": "sleeping", "threads": own, **facts} for own in threads]


def capture(*processes, host="gpu01", seconds=3, **facts):
    samples = [{"time": 1.9e9 + seconds * number, "processes": [one[number] for one in processes]} for number in (0, 1)]
    document = {"tracesift_capture": 1, "host": host, "samples": samples, **facts}
    return tracesift.NamedInput(f"{host}.json", json.dumps(document).encode())


def summary(report):
    """Outcome, id, rank and place."""
    found = report.diagnosis
    cause = None if found.incident is None else report.incidents[found.incident].cause
    frame = cause and cause.frame
    place = frame and f"{frame.file.rpartition('/')[2]}:{frame.line}"
    return found.outcome, found.id, found.rank, place


def chain(report):
    return [(wait.who, wait.does) for wait in report.incidents[0].waits]
