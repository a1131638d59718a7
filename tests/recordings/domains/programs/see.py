"""Takes a few steps with a timm model. The first argument names the fault."""

import sys

import timm.data
import timm.optim
import torch

fault = sys.argv[1]
name = {"size": "vit_tiny_patch16_224", "window": "swin_tiny_patch4_window7_224", "tag": "resnet18.a9"}
options = {
    "argument": {"img_size": 64},
    "checkpoint": {"checkpoint_path": "best.pth"},
}.get(fault, {})
model = timm.create_model(name.get(fault, "test_resnet.r160_in1k" if fault == "checkpoint" else "resnet10t"), **options)
optimizer = timm.optim.create_optimizer_v2(model, "adamv" if fault == "optimizer" else "adamw")
images, labels = torch.rand(3, 3, 64, 64), torch.tensor([0, 1, 2])
for step in range(1, 5):
    batch, targets = timm.data.Mixup()(images, labels) if fault == "mixup" else (images, labels)
    loss = torch.nn.functional.cross_entropy(model(batch), targets)
    loss.backward()
    optimizer.step()
    print(f"step {step} loss {loss:.3f}", flush=True)
