"""Records the dumps in this folder from real jobs, and writes cases.jsonl with what each was made to do.

TRACESIFT_TORCH_PYTHON=/a/python/with/torch python tests/recordings/hangs/record.py
"""

import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1]))

from support.live_jobs import PROGRAMS, TORCH_PYTHON, dump_recorders, gloo_job, line_of, pool_job  # noqa: E402
from support.recording import replace_paths  # noqa: E402

from tracesift.capture import Sampler  # noqa: E402
from tracesift.capture.stacks import find_py_spy  # noqa: E402

cases = []


def local_paths():
    script = "import sys; print(sys.prefix); print(sys.base_prefix)"
    prefixes = subprocess.check_output([TORCH_PYTHON, "-c", script], text=True).split()
    named = [(PROGRAMS, "job"), (prefixes[0], "env"), (sys.prefix, "env"), (prefixes[1], "python")]
    named += [(sys.base_prefix, "python"), *((path, "lib") for path in sys.path if path)]
    return [(str(path), f"/srv/{name}") for path, name in named]


LOCAL_PATHS = local_paths()


def keep(name, data):
    """Without this machine's paths and name."""
    data = replace_paths(data, LOCAL_PATHS)
    data = data.replace(f'"host":"{socket.gethostname()}"'.encode(), b'"host":"node1"')
    data = data.replace(f"host      : {socket.gethostname()}\n".encode(), b"host      : node1\n")
    (HERE / name).parent.mkdir(exist_ok=True)
    (HERE / name).write_bytes(data)


def case(file, cause, why, rank=None, at=None):
    labels = {"cause": cause, "accept": [], "bug": False, "exception": None, "rank": rank, "source": "recorded"}
    labels |= {"why": why, "outcomes": ["hung" if cause else "no-failure-found"]}
    cases.append({"file": file, **labels, **({"at": [at]} if at else {}), **({} if cause else {"blameless": True})})


def py_spy(pid, *options):
    return subprocess.check_output([find_py_spy(), "dump", "--pid", str(pid), *options])


def capture(job):
    return msgspec.json.encode(Sampler([job.pid], print).capture(3)) + b"\n"


def keep_recorders(job, name, pattern="trace_?"):
    for path in job.log.parent.glob(pattern):
        keep(f"{name}/{path.name}", path.read_bytes())


def straggler(folder):
    why, at = "Rank 1 blocks in send_report.", line_of("gloo_job.py", "straggler")
    with gloo_job("straggler", 1, folder) as job:
        job.wait_until_still()
        for rank, process in job.ranks().items():
            keep(f"straggler-native/rank{rank}.txt", py_spy(process.pid, "--native"))
        case("straggler-native", "rank-stuck", why, 1, at)
        for number in (1, 2):
            keep(f"straggler-twice/dump{number}.txt", py_spy(job.pid, "--subprocesses"))
        case("straggler-twice", "rank-stuck", why, None, at)


def timeout(folder):
    why, at = "Rank 0 blocks in send_report, and the others time out.", line_of("gloo_job.py", "straggler")
    with gloo_job("straggler", 0, folder, environment={"GLOO_JOB_TIMEOUT": "40"}) as job:
        job.process.wait()
        keep("timeout/job.log", job.log.read_bytes().replace(b"/tmp/torchelastic", b"/srv/torchelastic"))
        keep_recorders(job, "timeout")
        case("timeout", "rank-stuck", why + " It prints its stack on torchrun's SIGTERM.", 0, at)


def groups(folder):
    why = "Rank 3 of a 2 x 2 grid blocks; the others wait in three different groups."
    with gloo_job("straggler", 3, folder, size=4) as job:
        job.wait_until_still()
        dump_recorders(job, 4)
        keep_recorders(job, "groups-recorder")
        case("groups-recorder", "rank-stuck", why, 3)


def mismatch(folder):
    why, at = "Rank 2 alone calls all_reduce in validate.", line_of("gloo_job.py", "extra collective")
    with gloo_job("mismatch", 2, folder) as job:
        job.wait_until_still()
        for rank, process in job.ranks().items():
            keep(f"mismatch-json/rank{rank}.json", py_spy(process.pid, "--json"))
        case("mismatch-json", "collective-mismatch", why, 2, at)
        dump_recorders(job, 3)
        keep_recorders(job, "mismatch-recorder")
        case("mismatch-recorder", "collective-mismatch", why, 2, at)


def loader(folder):
    why, at = "A loader worker of rank 0 takes a lock twice.", line_of("gloo_job.py", "stuck loader")
    with gloo_job("loader", 0, folder) as job:
        job.wait_until_still()
        keep("loader-capture.json", capture(job))
        case("loader-capture.json", "worker-stuck", why, 0, at)
        for process in job.tree()[1:]:
            process.send_signal(signal.SIGUSR1)
            time.sleep(0.3)
        keep("loader-faulthandler.log", job.log.read_bytes())
        case("loader-faulthandler.log", "worker-stuck", why + " Each process got SIGUSR1.", None, at)


def frozen(folder):
    why = "Rank 2 is stopped by SIGSTOP."
    with gloo_job("frozen", 2, folder) as job:
        job.wait_until_still()
        keep("frozen-capture.json", capture(job))
        case("frozen-capture.json", "rank-stuck", why, 2, line_of("gloo_job.py", "frozen rank"))
        dump_recorders(job, 2)
        keep_recorders(job, "frozen-recorder-json", "trace_?.json")
        case("frozen-recorder-json", "rank-stuck", why + " It wrote no dump.", 2)


def slow(folder):
    why = "A healthy job, whose rank 1 sleeps for most of each step."
    with gloo_job("slow", 1, folder) as job:
        keep("slow-capture.json", capture(job))
        case("slow-capture.json", None, why)
        dump_recorders(job, 3)
        keep_recorders(job, "slow-recorder")
        case("slow-recorder", None, why)


def pools(folder):
    for name, cause, why, at in (
        ("stuck-worker-forkserver", "worker-stuck", "A worker takes a lock twice.", "stuck worker"),
        ("lost-task", "semaphore-deadlock", "A worker is killed with its task.", "waits for the pool"),
        ("computing", None, "A healthy pool, whose workers compute.", None),
        ("downloading", None, "A healthy pool, whose workers mostly sleep.", None),
    ):
        with pool_job(name, folder) as job:
            if cause:
                job.wait_until_still()
            keep(f"pool-{name}.log", py_spy(job.pid, "--subprocesses"))
            case(f"pool-{name}.log", cause, why, None, at and line_of("pool_job.py", at))


if __name__ == "__main__":
    for old in HERE.iterdir():
        if old.is_dir():
            shutil.rmtree(old)
    for record in (straggler, timeout, groups, mismatch, loader, frozen, slow, pools):
        with tempfile.TemporaryDirectory() as scratch:
            record(Path(scratch))
            for path in filter(Path.is_file, HERE.rglob("*")):
                path.write_bytes(path.read_bytes().replace(scratch.encode(), b"/srv/dumps"))
    (HERE / "cases.jsonl").write_text("".join(json.dumps(one) + "\n" for one in cases))
