"""Trains on one GPU. FAULT is bad-label, or long-batch under torchrun, where it strikes rank 2."""

import atexit
import os
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import nn

FAULT, RANK = os.environ["FAULT"], int(os.environ.get("RANK", "0"))


def batch(step):
    length = 2**16 if FAULT == "long-batch" and RANK == 2 and step == 45 else 16
    labels = torch.randint(10, (32,))
    if FAULT == "bad-label" and step == 45:
        labels[7] = 10
    return torch.randn(32, length, 64).cuda(), labels.cuda()


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.head = nn.Linear(64, 64), nn.Linear(64, 10)

    def forward(self, tokens):
        scores = self.query(tokens) @ tokens.transpose(1, 2)
        return self.head(scores.softmax(-1) @ tokens).mean(1)


def train(model):
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(1, 201):
        tokens, labels = batch(step)
        loss = nn.functional.cross_entropy(model(tokens), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        value = loss.item()
        if RANK == 0 and step % 10 == 0:
            print(f"step {step}/200 loss {value:.4f}")


model = Classifier().cuda()
if FAULT == "long-batch":
    os.environ["NCCL_HOSTID"] = f"host{RANK}"  # lets the ranks share a GPU
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("nccl", timeout=timedelta(seconds=30))
    model = nn.parallel.DistributedDataParallel(model)
    atexit.register(time.sleep, 300)  # lingers, as behind an uploader, so that its peers time out
train(model)
