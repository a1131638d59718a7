"""A job without PyTorch that hangs, or works on, in the way that its first argument names."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

INDEX_LOCK = threading.Lock()


def ready():
    os.write(1, f"ready {os.getpid()}\n".encode())


def look_up(number):
    with INDEX_LOCK:
        if number == 2:
            ready()
            INDEX_LOCK.acquire()  # stuck worker
    return number


def crash(number):
    if number == 2:
        ready()
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def freeze(number):
    if number == 2:
        ready()
        os.kill(os.getpid(), signal.SIGSTOP)  # frozen worker
    return number


def compute(number):
    if number == 2:
        ready()
    return sum(step * step for step in range(300_000))


def download(number):
    if number == 2:
        ready()
    time.sleep(0.02)


def run_pool(task, count, start="fork", workers=3):
    with multiprocessing.get_context(start).Pool(workers) as pool:
        pool.map(task, range(count), chunksize=1)  # waits for the pool


def take_both(first, second, met):
    with first:
        met.wait()
        second.acquire()  # lock order


def deadlock_threads():
    one, other, met = threading.Lock(), threading.Lock(), threading.Barrier(2, ready)
    threading.Thread(target=take_both, args=(one, other, met), daemon=True).start()
    take_both(other, one, met)


def run_threads():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(look_up, 2).result()


def log_then_hang():
    for step in range(15):
        print(f"step {step} loss 0.5", flush=True)
        time.sleep(0.1)
    run_pool(look_up, 6)


JOBS = {
    "stuck-worker": lambda: run_pool(look_up, 6),
    "stuck-worker-forkserver": lambda: run_pool(look_up, 6, "forkserver"),
    "stuck-worker-spawn": lambda: run_pool(look_up, 6, "spawn"),
    "stuck-worker-of-63": lambda: run_pool(look_up, 6, workers=63),
    "lost-task": lambda: run_pool(crash, 6),
    "frozen-worker": lambda: run_pool(freeze, 6),
    "frozen": lambda: freeze(2),
    "computing": lambda: run_pool(compute, 100_000),
    "downloading": lambda: run_pool(download, 100_000),
    "lock-order": deadlock_threads,
    "stuck-thread": run_threads,
    "logs-then-hangs": log_then_hang,
}

if __name__ == "__main__":
    JOBS[sys.argv[1]]()
