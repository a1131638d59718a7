"""Loaded into each worker. Once a file names a fault, the last rank meets it in its next forward pass."""

import ctypes
import os
import signal
import time
from pathlib import Path

import torch

TRIGGER = Path("fault.txt")


class Faults:
    pass


def before_forward(module, inputs):
    if not TRIGGER.exists() or torch.distributed.get_rank() != torch.distributed.get_world_size() - 1:
        return
    fault = TRIGGER.read_text()
    if fault == "raises":
        print({"text": 1}["plume"])
    if fault == "memory":
        torch.empty(1 << 42)
    if fault == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "engine_killed":
        os.kill(os.getppid(), signal.SIGKILL)
        TRIGGER.unlink()
    if fault == "segfault":
        ctypes.string_at(0)
    if fault == "stall":
        time.sleep(100)


torch.nn.modules.module.register_module_forward_pre_hook(before_forward)
