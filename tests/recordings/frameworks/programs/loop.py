"""A training loop on Accelerate. The argument picks what goes wrong."""

import sys
import time

import torch
from accelerate import Accelerator
from torch import nn
from tqdm import tqdm

FAULT = sys.argv[1]
accelerator = Accelerator(cpu=True)
model = nn.Linear(16, 4)
model, optimizer = accelerator.prepare(model, torch.optim.AdamW(model.parameters()))
for step in tqdm(range(12), disable=not accelerator.is_main_process):
    features = torch.randn(4, 16)
    if step == 7 and FAULT == "double" and accelerator.process_index == 1:
        features = features.double()
    if step == 7 and FAULT == "memory":
        features = torch.empty(2**24, 2**24)
    accelerator.backward(model(features).pow(2).mean())
    optimizer.step()
    optimizer.zero_grad()
    time.sleep(0.1)
accelerator.end_training()
