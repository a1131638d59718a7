"""Exports a network to ONNX, and runs it. The first argument names the fault."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

fault = sys.argv[1]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 4)

    def forward(self, x):
        if fault == "branch" and x.sum() > 0:
            x = -x
        if fault.endswith("operator"):
            x = torch.linalg.matrix_exp(x)
        if fault == "reshape":
            x = x.reshape(2, 8).relu().reshape(4, 4)
        return self.head(x)


options = {"dynamo": fault not in ("old_operator", "reshape"), "input_names": ["x"]}
if fault == "reshape":
    options["dynamic_axes"] = {"x": {0: "batch"}}
if fault == "opset":
    options["opset_version"] = 9
torch.onnx.export(Net().eval(), (torch.ones(4, 4),), "net.onnx", **options)
if fault == "cut":
    Path("net.onnx").write_bytes(Path("net.onnx").read_bytes()[:150])
if fault == "newer":
    model = onnx.load("net.onnx")
    model.ir_version = 99
    onnx.save(model, "net.onnx")
providers = ["CUDAExecutionProvider" if fault == "provider" else "CPUExecutionProvider"]
session = onnxruntime.InferenceSession("nett.onnx" if fault == "missing" else "net.onnx", providers=providers)
shape = {"size": (8, 4), "reshape": (8, 4), "rank": (4,)}.get(fault, (4, 4))
x = np.ones(shape, np.float64 if fault == "dtype" else np.float32)
print(session.run(None, {"input" if fault == "name" else "x": torch.ones(4, 4) if fault == "tensor" else x})[0].shape)
