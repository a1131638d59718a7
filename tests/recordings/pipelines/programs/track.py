"""Trains under SwanLab, offline. The first argument names the fault."""

import os
import signal
import sys

import swanlab
import torch

fault = sys.argv[1]


def step(model, number):
    if number == 3 and fault == "key":
        return {"rate": 1}["decay"]
    if number == 3 and fault == "file":
        torch.load("warm.pt")
    if number == 3 and fault == "interrupt":
        os.kill(os.getpid(), signal.SIGINT)
    return model(torch.rand(2, 5 if number == 3 and fault == "shape" else 4)).sum().item()


swanlab.init(project="birds", mode="offline")
model = torch.nn.Linear(4, 1)
for number in range(1, 6):
    loss = step(model, number)
    swanlab.log({"loss": loss})
    print(f"step {number}/5 loss {loss:.4f}", flush=True)
