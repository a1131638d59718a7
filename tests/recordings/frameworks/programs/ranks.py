"""Trains with DDP, under torchrun or mp.spawn. The argument picks what goes wrong in rank 1."""

import logging
import os
import signal
import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
from torch import nn

FAULT = sys.argv[1]


def inject(step):
    attempt = int(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"))
    if step == 6 and (FAULT == "killed" or (FAULT == "killed-then-bug" and attempt == 0)):
        os.kill(os.getpid(), signal.SIGKILL)
    if step == 2 and FAULT == "killed-then-bug" and attempt == 1:
        print("Resumed at step " + step)
    if step == 6 and FAULT == "flaky" and attempt == 0:
        raise OSError(5, "Input/output error", "/data/shard-03.tar")
    if step == 6 and FAULT == "value":
        float("1,5")
    if step == 6 and FAULT == "abort":
        os.abort()


def work(rank, address=None):
    logging.basicConfig(level=logging.INFO, format="[%(asctime)s][%(levelname)s] %(message)s")
    dist.init_process_group("gloo", address, timedelta(seconds=40), world_size=2, rank=rank)
    model = nn.parallel.DistributedDataParallel(nn.Linear(16, 4))
    steps = 900 if FAULT == "long" else 10
    for step in range(1, 6 if FAULT == "short" and rank == 1 else steps + 1):
        if rank == 1:
            inject(step)
        loss = model(torch.randn(4, 16)).pow(2).mean()
        loss.backward()
        if rank == 0:
            logging.info("Epoch [1][%d/%d] Loss %.4f", step, steps, loss.item())
        time.sleep(0.2)
    dist.destroy_process_group()


if __name__ == "__main__":
    if "RANK" in os.environ:
        work(int(os.environ["RANK"]))
    else:
        mp.spawn(work, ("tcp://127.0.0.1:29617",), nprocs=2)
