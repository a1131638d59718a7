"""Trains a small network with DeepSpeed on CPUs. The first argument names the fault."""

import argparse
import os
import signal
import time
from datetime import timedelta

import deepspeed
import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("fault")
if "NO_LOCAL_RANK" not in os.environ:
    parser.add_argument("--local_rank", type=int)
fault = parser.parse_args().fault
rank = int(os.environ.get("RANK", 0))

ADAM = {"type": "Adam", "params": {"lr": 1e-3, "torch_adam": True}}
CHANGES = {
    "batch": {"train_batch_size": 30, "gradient_accumulation_steps": 2},
    "no_batch": {"train_micro_batch_size_per_gpu": None},
    "auto": {"train_micro_batch_size_per_gpu": "auto", "train_batch_size": "auto"},
    "key": {"zero_optimization": {"stage": 2, "offload_optimiser": {"device": "cpu"}}},
    "both": {"fp16": {"enabled": True}, "bf16": {"enabled": True}},
    "fp16": {"fp16": {"enabled": True}},
    "dtype": {"bf16": {"enabled": True}},
    "no_optimizer": {"optimizer": None},
    "own_optimizer": {"optimizer": None, "zero_optimization": {"stage": 2, "offload_optimizer": {"device": "cpu"}}},
    "untested": {"optimizer": None},
    "branch": {"zero_optimization": {"stage": 3}},
    "partitioned": {"zero_optimization": {"stage": 3, "stage3_param_persistence_threshold": 0}},
    "empty_weights": {"zero_optimization": {"stage": 3}},
}
config = {"train_micro_batch_size_per_gpu": 4, "optimizer": ADAM, "zero_optimization": {"stage": 2}}
config = {key: value for key, value in (config | CHANGES.get(fault, {})).items() if value is not None}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(16, 64 if fault == "wider" else 32)
        self.extra = nn.Linear(self.body.out_features, self.body.out_features)
        self.head = nn.Linear(self.body.out_features, 1)

    def forward(self, x, step):
        x = self.body(x).relu()
        if not (fault == "branch" and rank == 1 and step == 6):
            x = self.extra(x)
        return self.head(x)


deepspeed.init_distributed("gloo", timeout=timedelta(seconds=20))
model = Net().requires_grad_(fault != "frozen")
own = {"own_optimizer": torch.optim.AdamW, "untested": torch.optim.RMSprop}.get(fault)
engine, *_ = deepspeed.initialize(
    model=model,
    model_parameters=[p for p in model.parameters() if p.requires_grad],
    optimizer=own and own(model.parameters()),
    config="configs/zero2.json" if fault == "no_config" else config,
)
if fault in ("resume", "wider"):
    engine.load_checkpoint("checkpoints")
if fault == "partitioned":
    print(model.body.weight[3, 0])
if fault == "empty_weights":
    Net().load_state_dict(model.state_dict())
for step in range(1, 13):
    x = torch.randn(4, 16)
    if step == 6 and rank == 1:
        if fault == "raises":
            print({"x": x}["labels"])
        if fault.startswith("SIG"):
            os.kill(os.getpid(), getattr(signal, fault))
        if fault == "stuck":
            time.sleep(600)
    loss = engine(x, step).float().pow(2)
    engine.backward(loss if fault == "vector_loss" else loss.mean())
    engine.step()
    if rank == 0:
        print(f"step {step}/12 loss {loss.mean().item():.4f}", flush=True)
    if step == 8 and (fault != "saves_alone" or rank == 0):
        engine.save_checkpoint("checkpoints")
