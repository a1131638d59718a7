"""Trains under Horovod. The first argument names the fault."""

import os
import signal
import sys
import time

import horovod.torch as hvd
import torch

SLEEPERS = {"stuck": [1], "slow": [1], "two_stuck": [1, 2], "first": [0]}

fault = sys.argv[1]
if fault != "no_init":
    hvd.init()
rank = hvd.rank()
odd = rank == 1
model = torch.nn.Linear(4, 3 if odd and fault == "wider" else 2)
optimizer = hvd.DistributedOptimizer(torch.optim.SGD(model.parameters(), 0.01), model.named_parameters())
hvd.broadcast_parameters(model.state_dict(), root_rank=0)


def disturb():
    if rank in SLEEPERS.get(fault, ()):
        time.sleep(9 if fault == "slow" else 600)
    if odd and fault == "raises":
        print({"rate": 1}["decay"])
    if odd and fault.startswith("SIG"):
        os.kill(os.getpid(), getattr(signal, fault))
    if fault == "alone" and not rank:
        hvd.allreduce(torch.ones(1), name="accuracy")
    if fault == "shapes":
        hvd.allreduce(torch.ones(3 if odd else 2), name="accuracy")
    if fault == "twice":
        model(torch.rand(2, 4)).sum().backward()


for step in range(1, 7 if odd and fault == "fewer" else 21):
    optimizer.zero_grad()
    if step == 6:
        disturb()
    loss = model(torch.rand(2, 4)).pow(2).mean()
    loss.backward()
    optimizer.step()
    if not rank:
        print(f"step {step}/20 loss {loss:.4f}", flush=True)
