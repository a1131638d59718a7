"""Trains a small classifier, alone or under torchrun. `--fault` picks what goes wrong, and `--rank` where."""

import argparse
import ctypes
import logging
import os
import signal
import sys
import threading
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, Dataset

parser = argparse.ArgumentParser()
parser.add_argument("--fault")
parser.add_argument("--rank", type=int, default=0)
parser.add_argument("--steps", type=int, default=12)
parser.add_argument("--pause", type=float, default=0.05)
parser.add_argument("--workers", type=int, default=0)
parser.add_argument("--timeout", type=int, default=300)
parser.add_argument("--classes", type=int, default=4)
parser.add_argument("--save", default="model.pt")
parser.add_argument("--resume")
args = parser.parse_args()

RANK = int(os.environ.get("RANK", "0"))
FAULT = args.fault if args.rank == RANK else None
FIRST_ATTEMPT = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0") == "0"
logging.basicConfig(level=logging.INFO, format=f"%(asctime)s %(levelname)s [rank {RANK}] %(message)s")
log = logging.getLogger()


class Clips(Dataset):
    def __len__(self):
        return 4 * args.steps

    def __getitem__(self, index):
        if index == 29 and FAULT == "missing-clip":
            open(f"clips/{index:05}.wav").close()
        if index == 29 and FAULT == "worker-killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if index == 29 and FAULT == "worker-stuck":
            threading.Event().wait()
        return torch.randn(15 if index == 29 and FAULT == "short-clip" else 16), index % 4


def loss_weight(step):
    schedule = {"warmup": 0.5, "main": 1.0}
    return schedule["decay" if step == 7 and FAULT == "key" else "main"]


def push_metrics(step):
    if step == 7 and FAULT == "stuck":
        time.sleep(3600)
    if step == 7 and FAULT == "side-thread":
        threading.Thread(target=lambda: int("n/a"), name="metrics").start()


def decode(step):
    if step in (3, 8) and FAULT == "skipped":
        b"\xff\xfe".decode()
    if step == 7 and (FAULT == "killed" or (FAULT == "killed-once" and FIRST_ATTEMPT)):
        os.kill(os.getpid(), signal.SIGKILL)
    if step == 7 and FAULT == "segfault":
        ctypes.string_at(0)
    if step == 7 and FAULT == "exit":
        sys.exit(3)


def train(model):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    loader = DataLoader(Clips(), batch_size=4, num_workers=args.workers, timeout=args.timeout if args.workers else 0)
    for step, (clips, labels) in enumerate(loader, 1):
        try:
            decode(step)
        except UnicodeDecodeError:
            log.exception("Skipping batch %d", step)
            continue
        if step == 7 and FAULT == "nan":
            clips = clips / 0
        loss = nn.functional.cross_entropy(model(clips), labels) * loss_weight(step)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        log.info("step %d/%d loss %.4f", step, args.steps, loss.item())
        push_metrics(step)
        time.sleep(args.pause)


def main():
    torch.manual_seed(RANK)
    model = nn.Linear(16, args.classes)
    if args.resume:
        model.load_state_dict(torch.load(args.resume))
    if "RANK" in os.environ:
        dist.init_process_group("gloo", timeout=timedelta(seconds=args.timeout))
        log.info("world size %d", dist.get_world_size())
    train(nn.parallel.DistributedDataParallel(model) if dist.is_initialized() else model)
    if RANK == 0:
        with open(args.save, "wb") as file:
            torch.save(model.state_dict(), file)
        log.info("Saved checkpoint to %s", args.save)
    if dist.is_initialized():
        dist.destroy_process_group()
    log.info("Training finished")


main()
