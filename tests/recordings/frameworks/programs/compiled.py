"""Trains under torch.compile. The argument picks what goes wrong."""

import sys

import torch
from torch import nn

FAULT = sys.argv[1]
layer = nn.Linear(16, 4)


def fusing_backend(graph, inputs):
    raise NotImplementedError("no fused kernel for linear")


def loss_of(batch):
    loss = layer(batch).pow(2).mean()
    if FAULT == "branch" and loss > 10:
        return loss / 10
    return loss


torch._dynamo.config.suppress_errors = FAULT == "fallback"
compiled = torch.compile(loss_of, fullgraph=FAULT == "branch", backend="eager" if FAULT == "branch" else fusing_backend)
for step in range(1, 7):
    loss = compiled(torch.randn(4, 16))
    loss.backward()
    print(f"iter {step}: loss {loss.item():.4f}")
