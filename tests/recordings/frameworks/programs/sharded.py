"""Trains with FSDP and saves a distributed checkpoint, or resumes from it. The argument is the model's width."""

import os
import sys

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.fsdp import fully_shard

dist.init_process_group("gloo")
model = fully_shard(nn.Linear(16, int(sys.argv[1])), mesh=dist.init_device_mesh("cpu", (2,)))
if os.path.exists("checkpoint"):
    dcp.load(model.state_dict(), checkpoint_id="checkpoint")
for step in range(1, 5):
    loss = model(torch.randn(4, 16)).pow(2).mean()
    loss.backward()
    if dist.get_rank() == 0:
        print(f"step: {step}  loss: {loss.item():.4f}", flush=True)
dcp.save(model.state_dict(), checkpoint_id="checkpoint")
dist.destroy_process_group()
