import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.job_logs import OOM, traceback
from support.triage_jobs import COMMAND, a_week, wait_for, write

from tracesift import pool
from tracesift.triage import examine, local
from tracesift.triage.layout import find_jobs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs forked workers and /proc")


def run(folder):
    results = local.run_locally(find_jobs([str(folder)])[0], examine.make_settings(), 2)
    return sorted(results, key=lambda result: result.name)


def on_reading(monkeypatch, name, trouble):
    real = examine.run_pipeline

    def reading(paths, **options):
        if paths[0].endswith(name):
            trouble()
        return real(paths, **options)

    monkeypatch.setattr(examine, "run_pipeline", reading)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize(("trouble", "reason"), [(die, "the worker died"), (lambda: 1 / 0, "ZeroDivisionError")])
def test_a_job_that_breaks_its_analysis_is_listed_and_the_rest_go_on(tmp_path, monkeypatch, trouble, reason):
    before = run(a_week(tmp_path))
    on_reading(monkeypatch, "fine-1.log", trouble)
    after = run(tmp_path)
    assert (after[0].outcome, after[1:]) == ("unreadable", before[1:])
    assert reason in after[0].title
    assert multiprocessing.active_children() == []


def test_the_job_of_a_worker_that_dies_once_is_retried(tmp_path, monkeypatch):
    before, mark = run(a_week(tmp_path / "logs")), tmp_path / "died"
    on_reading(monkeypatch, "fine-1.log", lambda: mark.exists() or mark.touch() or die())
    assert run(tmp_path / "logs") == before
    assert mark.exists()


def test_spawned_workers_agree(tmp_path, monkeypatch):
    before = run(a_week(tmp_path))
    monkeypatch.setattr(pool, "_DEFAULT_CONTEXT", multiprocessing.get_context("spawn"))
    assert run(tmp_path) == before


def living_in_group(group):
    pids = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, its_group = path.read_text().rpartition(")")[2].split()[:3]
            if int(its_group) == group and state != "Z":
                pids.append(path.parent.name)
    return pids


@pytest.mark.parametrize(("send", "number", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)])
def test_an_ended_run_is_quiet_and_leaves_no_process(tmp_path, send, number, status):
    write(tmp_path, {f"{index}.log": traceback(OOM) * 20 for index in range(1500)})
    with subprocess.Popen(
        [*COMMAND, tmp_path, "--jobs", "2"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        wait_for(lambda: len(living_in_group(process.pid)) == 3)
        send(process.pid, number)
        assert (*process.communicate(timeout=60), process.returncode) == (b"", b"", status)
    wait_for(lambda: not living_in_group(process.pid))
