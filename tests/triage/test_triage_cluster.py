"""Against a real scheduler and real worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.triage_jobs import COMMAND, a_week, report, triage, wait_for

from tracesift import TracesiftError
from tracesift.triage import cluster
from tracesift.triage.examine import WORKER_DIED, make_settings
from tracesift.triage.layout import find_jobs

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WITHOUT_TRACESIFT = "import sys\nsys.modules['tracesift'] = None\n"
PATCH = """
import os, pathlib, time
from tracesift.triage import cluster
from tracesift.triage.examine import examine as real
seen = []
def examine(job, settings):
    seen.append(job)
    {}
    return real(job, settings)
cluster.examine = examine
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, role, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *map(str, arguments)]
        env = os.environ | {
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": self.allowed_failures,
        }
        with open(self.folder / f"{len(self.processes)}.txt", "wb") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.folder, env=env, stdout=log, stderr=log))
        return self.processes[-1]

    def up(self, *preloads, allowed_failures=3):
        """One worker for each preload."""
        self.allowed_failures = str(allowed_failures)
        file = self.folder / "scheduler.json"
        self.start("scheduler", "--port", 0, "--scheduler-file", file)
        self.address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        workers = []
        for index, preload in enumerate(preloads):
            (script := self.folder / f"preload{index}.py").write_text(preload)
            workers.append(self.start("worker", self.address, "--no-nanny", "--nthreads", 1, "--preload", script))
        with distributed.Client(self.address, set_as_default=False) as client:
            wait_for(lambda: len(client.nthreads()) == len(preloads))
        return workers


@pytest.fixture
def dask(tmp_path):
    (tmp_path / "dask").mkdir()
    started = Cluster(tmp_path / "dask")
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


@pytest.fixture
def logs(tmp_path):
    return a_week(tmp_path / "logs")


def run(logs, address):
    return list(cluster.run_on_cluster(find_jobs([str(logs)])[0], make_settings(), address))


def test_a_worker_killed_midway_changes_nothing(dask, tmp_path):
    for week in range(6):
        a_week(tmp_path / "logs" / str(week))
    victim, _ = dask.up(PATCH.format("if len(seen) == 3: pathlib.Path('busy').touch(); time.sleep(600)"), "")
    arguments = ("logs", "--depth", 2)
    with ThreadPoolExecutor() as pool:
        remote = pool.submit(report, *arguments, "--scheduler", dask.address, cwd=tmp_path)
        wait_for(lambda: (dask.folder / "busy").exists() or remote.done())
        assert not remote.done(), remote.result()
        os.kill(victim.pid, signal.SIGKILL)
        assert remote.result() == report(*arguments, cwd=tmp_path)
    assert len(remote.result()["jobs"]) == 84


def test_a_job_that_kills_workers_is_listed_and_its_batch_is_not(dask, logs, monkeypatch):
    monkeypatch.setattr(cluster, "_BATCHES_A_WORKER", 1)
    dask.up(*[PATCH.format("if job.name.endswith('odd.log'): os._exit(1)")] * 3, allowed_failures=0)
    results = run(logs, dask.address)
    assert len(results) == 14
    assert [os.path.basename(result.name) for result in results if result.title == WORKER_DIED] == ["odd.log"]


def test_a_worker_without_tracesift_gets_one_line(dask, logs):
    dask.up(WITHOUT_TRACESIFT)
    done = triage(logs, "--scheduler", dask.address)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot import tracesift" in done.stderr


def test_a_lost_scheduler_gets_one_line(dask, logs):
    dask.up(PATCH.format("pathlib.Path('busy').touch(); time.sleep(600)"))
    with ThreadPoolExecutor() as pool:
        remote = pool.submit(triage, logs, "--scheduler", dask.address)
        wait_for((dask.folder / "busy").exists)
        dask.processes[0].kill()
        assert remote.result().stderr == f"tracesift: lost the Dask scheduler at {dask.address}\n"


def test_ctrl_c_is_quiet(dask, logs):
    dask.up(PATCH.format("pathlib.Path('busy').touch(); time.sleep(600)"))
    with subprocess.Popen(
        [*COMMAND, logs, "--scheduler", dask.address],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        wait_for((dask.folder / "busy").exists)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


def test_a_cluster_without_workers_is_not_waited_for_for_ever(dask, logs, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.5)
    dask.up()
    with pytest.raises(TracesiftError, match="no worker"):
        run(logs, dask.address)


def test_a_closed_port_is_named(logs, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(TracesiftError, match=f"^cannot reach a Dask scheduler at {address}: no answer$"):
            run(logs, address)


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:0", "tcp://127.0.0.1:port", "tls://127.0.0.1:0"])
def test_a_mistyped_address_gets_one_line(logs, address):
    done = triage(logs, "--scheduler", address)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert address in done.stderr


def test_the_missing_extra_is_named(logs, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(TracesiftError, match=r"tracesift\[dask\]"):
        run(logs, "tcp://127.0.0.1:0")
