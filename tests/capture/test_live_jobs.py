"""Captures real process trees."""

import json
import os
import subprocess
import sys
from importlib import metadata

import psutil
import pytest
from support.live_jobs import PROGRAMS, line_of, pool_job, running, verdict

import tracesift
from tracesift.capture import Sampler, processes, stacks
from tracesift.errors import CaptureError

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="the jobs fork, and stop themselves with signals")

STUCK = ("hung", "worker-stuck", None, line_of("pool_job.py", "stuck worker"))


def ended_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


@pytest.mark.parametrize(
    ("name", "found", "comment"),
    [
        ("stuck-worker", "worker-stuck", "stuck worker"),
        ("stuck-worker-forkserver", "worker-stuck", "stuck worker"),
        ("stuck-worker-spawn", "worker-stuck", "stuck worker"),
        ("frozen-worker", "worker-stuck", "frozen worker"),
        ("frozen", "process-stuck", "frozen worker"),
        ("lock-order", "process-stuck", "lock order"),
        ("stuck-thread", "process-stuck", "stuck worker"),
    ],
)
def test_a_hang_is_followed_to_its_process_and_line(capture, tmp_path, name, found, comment):
    with pool_job(name, tmp_path) as job:
        job.wait_until_still()
        states = [one.status() for one in job.tree()]
        report = capture.report(job.pid)
        assert verdict(report) == ("hung", found, None, line_of("pool_job.py", comment))
        assert report["incidents"][0]["waits"][-1]["pid"] == job.ready()[0]
        assert [one.status() == "stopped" for one in job.tree()] == [state == "stopped" for state in states]


def test_a_lost_task_leaves_every_worker_idle(capture, tmp_path):
    with pool_job("lost-task", tmp_path) as job:
        job.wait_until(lambda: not psutil.pid_exists(job.ready()[0]))
        job.wait_until_still()
        assert verdict(capture.report(job.pid))[:2] == ("hung", "semaphore-deadlock")


@pytest.mark.parametrize("name", ["computing", "downloading"])
def test_a_busy_job_is_not_hung(capture, tmp_path, name):
    with pool_job(name, tmp_path) as job:
        assert verdict(capture.report(job.pid))[0] == "no-failure-found"


def test_a_saved_capture_gives_the_same_answer_and_holds_no_secret(capture, tmp_path):
    saved = tmp_path / "hang.json"
    environment = {"API_KEY": "hunter2-value", "RANK": "3", "WORLD_SIZE": "4"}
    with pool_job("stuck-worker", tmp_path, environment=environment) as job:
        job.wait_until_still()
        live = capture.report(job.pid, "--save", saved)
    assert verdict(live) == (*STUCK[:2], 3, STUCK[3])
    assert json.loads(tracesift.render(tracesift.analyze(saved), "json"))["diagnosis"] == live["diagnosis"]
    assert not any(word in saved.read_text() for word in ("hunter2", "API_KEY", 'locals":', "stuck-worker"))


def test_a_job_under_a_shell_is_found_and_a_bad_pid_loses_nothing(capture, tmp_path):
    with running(
        ["sh", "-c", '"$0" "$1" stuck-worker; true', sys.executable, PROGRAMS / "pool_job.py"], tmp_path
    ) as job:
        job.wait_until_still()
        assert verdict(capture.report(job.pid)) == STUCK
        status, output, errors = capture.run(gone := ended_pid(), job.pid, "--check")
    assert (status, errors) == (1, f"tracesift: there is no process {gone}\n")
    assert "HUNG" in output


def test_when_silent_waits_for_the_log_to_stop(capture, tmp_path):
    with pool_job("logs-then-hangs", tmp_path, ready=0) as job:
        job.wait_until(lambda: job.log.stat().st_size)
        report = capture.report(job.pid, "--when-silent", "3s", "--log", job.log)
    assert verdict(report) == STUCK
    progress = report["incidents"][0]["progress"]
    assert progress["last_step"] == "step 14" and progress["stall_seconds"] >= 3


def test_when_silent_ends_quietly_with_the_job(capture, tmp_path):
    saved, late = tmp_path / "hang.json", tmp_path / "late.log"
    with pool_job("stuck-worker", tmp_path) as job:
        capture.report(job.pid)
        watcher = capture.start(job.pid, "--when-silent", "1h", "--log", late, "--save", saved)
        assert "does not exist yet" in watcher.stderr.readline()
    with watcher:
        assert (watcher.communicate(), watcher.returncode, saved.exists()) == (("", ""), 0, False)


def test_a_pid_that_is_gone_or_not_python_gets_one_line(capture, tmp_path):
    gone = ended_pid()
    assert capture.run(gone) == (2, "", f"tracesift: there is no process {gone}\n")
    with running(["sleep", "600"], tmp_path, ready=0) as job:
        status, _, errors = capture.run(job.pid)
    assert (status, errors.count("\n")) == (2, 1)
    assert "is not Python" in errors or "not allowed" in errors


def test_a_refusal_gets_one_line_with_the_ways_out(capture, tmp_path):
    """Only a process with CAP_SYS_PTRACE may read one that has made itself undumpable."""
    script = "import ctypes, os, time; ctypes.CDLL(None).prctl(4, 0); print('ready', os.getpid(), flush=True); time.sleep(600)"

    def without_privilege():
        import ctypes

        for capability in (19, 21, 38):  # SYS_PTRACE, and SYS_ADMIN and PERFMON, which open /proc too
            ctypes.CDLL(None).prctl(24, capability)  # PR_CAPBSET_DROP; only root has any to drop

    with running([sys.executable, "-c", script], tmp_path) as job:
        for options in ((), ("--when-silent", "1h", "--log", job.log)):
            status, output, errors = capture.run(job.pid, *options, preexec_fn=without_privilege)
            assert (status, output, errors.count("\n")) == (2, "", 1)
            assert all(words in errors for words in (f"process {job.pid}", "sudo", "ptrace_scope", "SYS_PTRACE"))


def test_one_unreadable_process_does_not_lose_the_others(capture, tmp_path, monkeypatch):
    with pool_job("stuck-worker", tmp_path) as job:
        job.wait_until_still()
        capture.report(job.pid)
        idle = next(one.pid for one in job.tree()[1:] if one.pid not in job.ready())

        def refusing(py_spy, pid, running):
            if pid == idle:
                raise stacks.UnreadableError(stacks.REFUSED)
            return stacks.read_threads(py_spy, pid, running)

        monkeypatch.setattr(processes, "read_threads", refusing)
        warnings = []
        sampled = Sampler([job.pid], warnings.append).capture(0.1).samples[1].processes
    assert sorted(bool(one.threads) for one in sampled) == [False, True, True, True]
    assert len(warnings) == 1 and f"process {idle};" in warnings[0]


def test_a_platform_without_py_spy_gets_one_line(monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "files", missing)
    with pytest.raises(CaptureError, match="needs py-spy"):
        Sampler([os.getpid()], print)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--when-silent", "10m"], "needs --log"),
        (["--when-silent", "soon", "--log", "job.log"], "not a duration"),
        (["--log", "job.log", "--save", "job.log"], "would be overwritten"),
        (["--save", "a.json", "-o", "a.json"], "a file of its own"),
        (["--save", "missing/a.json"], "cannot write"),
        (["--log", "missing.log"], "is none"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sampled(capture, tmp_path, options, words):
    (tmp_path / "job.log").write_text("step 1\n")
    status, _, errors = capture.run(os.getpid(), *options, cwd=tmp_path)
    assert (status, words in errors, (tmp_path / "job.log").read_text()) == (2, True, "step 1\n")
