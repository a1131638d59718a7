"""A training loop that needs only Python. Arguments: the steps, then perhaps a fault and the Slurm task that has it."""

import ctypes
import logging
import os
import signal
import sys
import time

STEPS, FAULT, TASK = (*sys.argv[1:], None, None)[:3]
if TASK not in (None, os.environ.get("SLURM_PROCID")):
    FAULT = None
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
cache = []


def load_batch(step):
    if FAULT == "memory" and step > 2:
        cache.append(b"x" * 60_000_000)
    if step != 5:
        return [1.0]
    if FAULT == "stuck":
        time.sleep(3600)
    if FAULT == "exit":
        sys.exit(3)
    if FAULT == "segfault":
        ctypes.string_at(0)
    if FAULT == "killed" or (FAULT == "killed-once" and "SLURM_RESTART_COUNT" not in os.environ):
        os.kill(os.getpid(), signal.SIGKILL)
    return [] if FAULT == "empty" else [1.0]


for step in range(1, int(STEPS) + 1):
    batch = load_batch(step)
    mean = sum(batch) / len(batch)
    logging.info("step %d/%s loss %.4f", step, STEPS, mean / step)
    time.sleep(0.5)
logging.info("Training finished")
