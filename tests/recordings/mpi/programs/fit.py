"""Four ranks average a loss. The argument names a fault at step 4, mostly on rank 2 alone."""

import ctypes
import faulthandler
import os
import signal
import sys
import time

from mpi4py import MPI

FAULT = sys.argv[1]
world = MPI.COMM_WORLD


def give_up():
    print("the shard of this rank is empty", flush=True)
    world.Abort(-1)


FAULTS = {
    "raises": lambda: {}["label"],
    "aborts": give_up,
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "segfault": lambda: ctypes.string_at(0),
    "exits": lambda: os._exit(5),
    "leaves": lambda: os._exit(0),
    "sleeps": lambda: time.sleep(60),
}


def main():
    if os.environ.get("DUMP"):
        faulthandler.dump_traceback_later(2)
    for step in range(8):
        if step == 4 and FAULT == "truncates":
            world.Bcast(bytearray(64 if world.rank == 0 else 32))
        if step == 4 and FAULT in FAULTS and world.rank == 2:
            FAULTS[FAULT]()
        loss = world.allreduce(1 / (step + 1)) / world.size
        if world.rank == 0:
            print(f"step {step} loss {loss:.4f}", flush=True)
        time.sleep(0.05)
    if FAULT == "ends-by-abort":
        world.Abort(0)


main()
