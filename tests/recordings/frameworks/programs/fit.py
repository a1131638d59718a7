"""Fits a small model with Lightning. The arguments pick what goes wrong, and the number of processes."""

import os
import signal
import sys
import time

import lightning
import torch
from lightning.pytorch.callbacks import EarlyStopping
from torch import nn
from torch.utils.data import DataLoader

FAULT, DEVICES = sys.argv[1], int(sys.argv[2])


class Regressor(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Linear(16, 1)

    def training_step(self, batch, index):
        time.sleep(0.05)
        if self.global_step == 9 and self.global_rank == DEVICES - 1:
            if FAULT == "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            if FAULT == "assert":
                assert batch.min() >= 0, "features must be scaled to [0, 1]"
        loss = self.net(batch).pow(2).mean()
        if self.global_step >= 9 and FAULT == "nan":
            loss = (-loss).sqrt()
        self.log("train_loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch, index):
        self.log("val_error", 1.0, sync_dist=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


stopping = EarlyStopping("val_loss" if FAULT == "monitor" else "val_error", patience=2, verbose=True)
trainer = lightning.Trainer(accelerator="cpu", devices=DEVICES, max_epochs=9, callbacks=[stopping])
trainer.fit(Regressor(), DataLoader(torch.randn(24 * DEVICES, 16), 4), DataLoader(torch.randn(8, 16), 4))
