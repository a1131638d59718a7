"""Trains by epochs with a tqdm bar, alone or under torchrun. The argument picks what goes wrong."""

import atexit
import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

FAULT = sys.argv[1]
RANK = int(os.environ.get("RANK", "0"))


class Rows(Dataset):
    def __len__(self):
        return 24

    def __getitem__(self, index):
        if index == 17 and FAULT == "worker-bug" and RANK == 1:
            return {}["image"]
        return torch.randn(16)


def fetch_shard():
    threading.Event().wait()


def fitting_batch_size():
    for size in (2**46, 2**44, 4):
        try:
            return len(torch.empty(size, 16))
        except RuntimeError:
            traceback.print_exc()
            print(f"Batch size {size} does not fit, trying a smaller one", file=sys.stderr)


def save_and_leave(number, frame):
    print("Received SIGTERM, saving a checkpoint before exit", file=sys.stderr)
    sys.exit(128 + number)


def train(model):
    size = fitting_batch_size() if FAULT == "probe" else 4
    for epoch in range(900 if FAULT == "preempted" else 3):
        bar = tqdm(DataLoader(Rows(), size, num_workers=1), f"Epoch {epoch}", disable=RANK != 0)
        for step, batch in enumerate(bar):
            if (epoch, step, RANK) == (1, 3, 1):
                if FAULT == "stuck":
                    fetch_shard()
                if FAULT == "extra-barrier":
                    dist.barrier()
                if FAULT in ("swallowed", "finally"):
                    batch = batch[:, :15]
            loss = model(batch).pow(2).mean()
            loss.backward()
            bar.set_postfix(loss=loss.item())
            time.sleep(0.1)


if FAULT == "preempted":
    signal.signal(signal.SIGTERM, save_and_leave)
if FAULT == "at-exit":
    atexit.register(os.remove, "scratch.lock")
if FAULT == "stuck":
    faulthandler.register(signal.SIGTERM, chain=True)
model = nn.Linear(16, 4)
if "RANK" in os.environ:
    dist.init_process_group("gloo", timeout=timedelta(seconds=30))
    model = nn.parallel.DistributedDataParallel(model)
try:
    train(model)
except RuntimeError as error:
    if FAULT != "swallowed":
        raise
    print(f"Training failed on rank {RANK}: {error}", file=sys.stderr)
    sys.exit(1)
finally:
    if FAULT == "finally":
        torch.save(model.state_dict(), "emergency/last.pt")
print("Training complete.")
