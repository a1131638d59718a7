import gc
import multiprocessing
import os
import re
import signal
import threading
import time
import weakref
from concurrent.futures import Future
from contextlib import closing
from functools import partial

import pytest

from tracesift.pool import Pool, WorkerDiedError

# Runs in C, holding the GIL, for longer than anyone will wait.
ENDLESS = partial(re.match, "(a+)+$", "a" * 80 + "b")


@pytest.fixture
def pool():
    with closing(Pool(1)) as pool:
        yield pool


def test_workers_are_other_processes_and_stay_warm(pool):
    assert pool.run(os.getpid) == pool.run(os.getpid) != os.getpid()


def test_the_time_limit_kills_the_work_and_the_pool_goes_on(pool):
    first = pool.run(os.getpid)
    with pytest.raises(TimeoutError):
        pool.run(ENDLESS, timeout=0.1)
    assert pool.run(os.getpid) != first
    with pytest.raises(ProcessLookupError):
        os.kill(first, 0)


def test_a_worker_that_dies_is_replaced(pool):
    with pytest.raises(WorkerDiedError, match="status 3"):
        pool.run(partial(exec, "import os, time; time.sleep(0.1); os._exit(3)", {}))
    assert pool.run(partial(abs, -1)) == 1


def test_so_is_one_that_is_killed_while_idle(pool):
    os.kill(pool.run(os.getpid), signal.SIGKILL)
    time.sleep(0.5)
    assert pool.run(partial(abs, -1)) == 1


def test_neither_task_nor_result_is_held(pool):
    task = partial(set, "private")
    held = [weakref.ref(task), weakref.ref(pool.run(task))]
    del task
    gc.collect()
    assert [reference() for reference in held] == [None, None]


def test_map_tries_twice_and_fails_only_the_item_that_kills(tmp_path):
    die = "(__import__('time').sleep(0.1), __import__('os')._exit(1))"
    mark = str(tmp_path / "died")
    once = f"2 if __import__('os').path.exists({mark!r}) else (open({mark!r}, 'w').close(), {die})"
    with closing(Pool(2)) as pool:
        done = dict(pool.map(eval, ["1", die, once, "3"]))
    assert isinstance(done.pop(die).exception(), WorkerDiedError)
    assert sorted(future.result() for future in done.values()) == [1, 2, 3]


def test_closing_ends_the_workers(pool):
    worker = pool.run(os.getpid)
    pool.close()
    assert worker not in [child.pid for child in multiprocessing.active_children()]
    with pytest.raises(WorkerDiedError):
        pool.run(os.getpid)


def test_a_ctrl_c_while_a_future_is_locked_leaves_it_unlocked(pool, monkeypatch):
    struck = []

    class Lock:
        def __init__(self):
            self.lock = threading.RLock()
            self.release, self._is_owned = self.lock.release, self.lock._is_owned

        def acquire(self, *arguments):
            taken = self.lock.acquire(*arguments)
            if threading.current_thread() is threading.main_thread() and not struck:
                struck.append(self.lock)
                signal.raise_signal(signal.SIGINT)
            return taken

        def __enter__(self):
            return self.acquire()

        def __exit__(self, *_):
            self.release()

    class Watched(Future):
        def __init__(self):
            super().__init__()
            self._condition = threading.Condition(Lock())

    monkeypatch.setattr("concurrent.futures._base.Future", Watched)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            list(pool.map(abs, range(3)))
    finally:
        signal.signal(signal.SIGINT, before)
    with pytest.raises(RuntimeError, match="un-acquired"):
        struck[0].release()
