"""Trains a small classifier with Composer, alone or under its launcher. There a fault strikes the rank that is named."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import torch
from composer import Trainer
from composer.callbacks import NaNMonitor
from composer.models import ComposerClassifier
from composer.utils import dist

FAULT, _, RANK = sys.argv[1].partition("_on_")
SETTINGS = {
    "duration": {"max_duration": "3 epochs"},
    "folder": {"save_folder": "saved"},
    "resume": {"autoresume": True, "save_folder": "saved"},
    "microbatch": {"device_train_microbatch_size": "auto"},
    "checkpoint": {"load_path": "saved/last.pt"},
    "precision": {"precision": "amp_fp16"},
    "gpu": {"device": "gpu"},
}


class Net(torch.nn.Linear):
    calls = 0

    def forward(self, inputs):
        self.calls += 1
        fault = FAULT if self.calls >= 12 and os.environ.get("RANK", "") == RANK else None
        if fault == "raises":
            raise KeyError("plume")
        if fault in ("killed", "interrupted"):
            os.kill(os.getpid(), signal.SIGKILL if fault == "killed" else signal.SIGINT)
        if fault == "segfault":
            ctypes.string_at(0)
        if fault == "memory":
            torch.empty(1 << 42)
        if fault == "stall":
            time.sleep(60)
        return super().forward(inputs) * (float("nan") if fault == "nan" else 1)


if FAULT == "folder":
    Path("saved").mkdir()
    Path("saved/ep1-ba8-rank0.pt").touch()
data = torch.utils.data.TensorDataset(torch.randn(128, 8), torch.randint(2, (128,)))
loader = torch.utils.data.DataLoader(data, batch_size=8, sampler=None if FAULT == "sampler" else dist.get_sampler(data))
usual = {"max_duration": "3ep", "device": "cpu", "callbacks": NaNMonitor(), "dist_timeout": 15}
Trainer(model=ComposerClassifier(Net(8, 2), 2), train_dataloader=loader, **usual | SETTINGS.get(FAULT, {})).fit()
