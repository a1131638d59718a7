"""A small task and the faults that every trainer meets. The first argument names the fault."""

import os
import signal
import sys

import torch
from torch import nn

FAULT = sys.argv[1]
torch.manual_seed(0)


class Points(torch.utils.data.Dataset):
    def __init__(self):
        self.inputs = torch.randn(64, 8)
        self.labels = (self.inputs[:, 0] > 0).long() * (5 if FAULT == "label" else 1)

    def __len__(self):
        return len(self.inputs)

    def __getitem__(self, index):
        if FAULT == "file" and index == 40:
            open("points/0040.npy").close()
        return self.inputs[index], self.labels[index]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.calls = nn.Linear(8, 2), 0

    def forward(self, inputs):
        self.calls += self.training
        if self.calls == 20 and FAULT == "raises":
            raise KeyError("plume")
        if self.calls == 20 and FAULT in ("killed", "interrupted"):
            os.kill(os.getpid(), signal.SIGKILL if FAULT == "killed" else signal.SIGINT)
        return self.layer(inputs) * (float("nan") if self.calls >= 20 and FAULT == "nan" else 1)


def loader():
    return torch.utils.data.DataLoader(Points(), batch_size=8, num_workers=2 * (FAULT == "file"))
