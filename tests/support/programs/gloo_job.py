"""Trains with DDP on Gloo. At step 6, the rank in the second argument has the fault in the first.

With a third argument, a folder, each rank dumps its flight recorder there once the file `dump` appears in it.
"""

import faulthandler
import os
import signal
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

FAULT, FAULTY_RANK = sys.argv[1], int(sys.argv[2])
FAULTY_STEP = 6
SHARD_LOCK = threading.Lock()


def has(fault):
    return fault == FAULT and int(os.environ["RANK"]) == FAULTY_RANK


class Shards(torch.utils.data.Dataset):
    def __len__(self):
        return 1_000_000

    def __getitem__(self, index):
        with SHARD_LOCK:
            if has("loader") and index == FAULTY_STEP:
                SHARD_LOCK.acquire()  # stuck loader
            return torch.full((8,), float(index % 7))


def send_report():
    os.read(os.pipe()[0], 1)  # straggler


def validate():
    dist.all_reduce(torch.ones(3))  # extra collective


def dump_recorder(folder):
    recorder, rank = torch._C._distributed_c10d, dist.get_rank()
    (folder / f"trace_{rank}").write_bytes(recorder._dump_fr_trace())
    (folder / f"trace_{rank}.json").write_bytes(recorder._dump_fr_trace_json())


def dump_on_request(folder):
    while not (folder / "dump").exists():
        time.sleep(0.05)
    dump_recorder(folder)


def train():
    rank, size = dist.get_rank(), dist.get_world_size()
    # With four ranks, rows {0, 1} and {2, 3} and columns {0, 2} and {1, 3}.
    groups = [dist.new_group(ranks) for ranks in ([0, 1], [2, 3], [0, 2], [1, 3])] if size == 4 else []
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    loader = torch.utils.data.DataLoader(Shards(), num_workers=2, multiprocessing_context="fork")
    for step, batch in enumerate(loader):
        faulty = step == FAULTY_STEP
        if rank == 0 and step <= FAULTY_STEP:
            os.write(
                1, f"step {step} loss {1 / (step + 1):.3f}\n".encode()
            )  # whole, so that no "ready" lands inside it
        if step == FAULTY_STEP - 1:
            os.write(1, f"ready {os.getpid()}\n".encode())
        if faulty and has("straggler"):
            send_report()
        if faulty and has("frozen"):
            os.kill(os.getpid(), signal.SIGSTOP)  # frozen rank
        if FAULT == "transfers" and rank < 2:
            (dist.send if rank == 0 else dist.recv)(torch.ones(2), 1 - rank)
        if groups:
            dist.all_reduce(torch.ones(2), group=groups[rank // 2])
            dist.all_reduce(torch.ones(4), group=groups[2 + rank % 2])
        model(batch).sum().backward()
        if faulty and has("mismatch"):
            validate()
        dist.barrier()
        if has("slow"):
            time.sleep(0.2)


if __name__ == "__main__":
    faulthandler.register(signal.SIGUSR1)
    faulthandler.register(signal.SIGTERM, chain=True)
    dist.init_process_group("gloo", timeout=timedelta(seconds=int(os.environ.get("GLOO_JOB_TIMEOUT", 600))))
    if sys.argv[3:]:
        threading.Thread(target=dump_on_request, args=(Path(sys.argv[3]),), daemon=True).start()
    try:
        train()
    except RuntimeError:
        if sys.argv[3:]:
            dump_recorder(Path(sys.argv[3]))
        raise
