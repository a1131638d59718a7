import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tracesift.pool import WorkerDiedError
from tracesift.web import workers as module
from tracesift.web.workers import BusyError, CrashError, WorkerPool


@pytest.fixture
def make_workers():
    made = []

    def make(size=1):
        made.append(WorkerPool(size, 60))
        return made[-1]

    yield make
    for workers in made:
        workers.close()


def python(expression):
    return partial(eval, expression, {})


def occupy(workers, threads, marker):
    """Starts an endless task, and returns once it runs."""
    task = threads.submit(
        workers.run, partial(exec, f"open({str(marker)!r}, 'w').close()\nimport time; time.sleep(99)", {})
    )
    while not marker.exists() and not task.done():
        time.sleep(0.01)
    return task


def test_a_process_serves_one_task_so_not_even_the_regex_cache_lasts(make_workers):
    workers = make_workers()
    cached = "'zebrafish' in str(__import__('re')._cache)"
    first, seen = workers.run(
        python(f"(__import__('re').compile('zebrafish') and __import__('os').getpid(), {cached})")
    )
    assert seen and not workers.run(python(cached))
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_a_new_worker_is_warm(make_workers):
    assert make_workers().run(python("'tracesift.report.html' in __import__('sys').modules"))


def test_a_slow_task_does_not_block_the_rest(make_workers, tmp_path):
    workers = make_workers(size=2)
    with ThreadPoolExecutor() as threads:
        slow = occupy(workers, threads, tmp_path / "running")
        assert [workers.run(partial(abs, -n)) for n in range(3)] == [0, 1, 2]
        assert not slow.done()
        workers.close()
        assert isinstance(slow.exception(), WorkerDiedError)


def test_a_full_queue_refuses(make_workers, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_WAITING", 0)
    workers = make_workers()
    with ThreadPoolExecutor() as threads:
        occupy(workers, threads, tmp_path / "running")
        with pytest.raises(BusyError):
            workers.run(os.getpid)
        workers.close()


def test_a_crash_names_its_type_and_not_its_input(make_workers):
    with pytest.raises(CrashError, match="ValueError") as caught:
        make_workers().run(partial(int, "private words"))
    assert "private" not in str(caught.value) and caught.value.__cause__ is None


def test_what_a_task_prints_goes_nowhere(make_workers):
    places = python("[__import__('os').fstat(stream).st_rdev for stream in (1, 2)]")
    assert make_workers().run(places) == [os.stat(os.devnull).st_rdev] * 2


def test_a_worker_outlives_a_service_managers_sigterm(make_workers):
    assert make_workers().run(partial(signal.raise_signal, signal.SIGTERM)) is None


def test_neither_the_hosts_script_nor_its_folder_is_run_in_a_worker(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "tokenize.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "app" / "sift.py").write_text(
        "from tracesift.web import create_app\n"
        "reply = create_app().test_client().post('/api/analyze', data='RuntimeError: CUDA out of memory.')\n"
        "print(reply.json['diagnosis']['id'])\n"
    )
    result = subprocess.run([sys.executable, "app/sift.py"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (result.stdout, result.stderr) == ("cuda-out-of-memory\n", "")
