"""Trains with MMEngine."""

import torch
from common import FAULT, Net, loader
from mmengine.model import BaseModel
from mmengine.runner import Runner


class Model(BaseModel):
    def __init__(self):
        super().__init__()
        self.net = Net()

    def forward(self, inputs, labels, mode):
        loss = torch.nn.functional.cross_entropy(self.net(inputs), labels)
        return {"error" if FAULT == "no_loss" else "loss": loss}


Runner(
    {"type": "Plume"} if FAULT == "registry" else Model(),
    work_dir="run",
    train_dataloader=loader(),
    val_dataloader=loader() if FAULT == "validation" else None,
    optim_wrapper={"optimizer": {"type": "SGD", "lr": 0.1}},
    train_cfg={"by_epoch": True, "max_epochs": 6},
    default_hooks={"logger": {"type": "LoggerHook", "interval": 2}},
    load_from="best.pth" if FAULT == "checkpoint" else None,
).train()
