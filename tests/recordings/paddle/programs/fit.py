"""Trains a small classifier with PaddlePaddle, alone or under its launcher. The first argument names the fault."""

import ctypes
import os
import signal
import sys

import numpy as np
import paddle

FAULT = sys.argv[1]
RANK, SIZE = paddle.distributed.get_rank(), paddle.distributed.get_world_size()
IS_LAST = RANK == SIZE - 1


class Points(paddle.io.Dataset):
    def __len__(self):
        return 64

    def __getitem__(self, index):
        if index == 40 and FAULT in ("file", "file_in_worker"):
            open("points/0040.npy").close()
        if index == 40 and FAULT == "worker_killed":
            os.kill(os.getpid(), signal.SIGKILL)
        width = 9 if FAULT == "width" or (FAULT == "ragged" and index == 40) else 8
        inputs = np.random.randn(width).astype("float64" if FAULT == "double" else "float32")
        return inputs, np.int64(5 if FAULT == "label" else index % 2)


def misbehave():
    if FAULT == "raises":
        raise KeyError("plume")
    if FAULT in ("killed", "interrupted"):
        os.kill(os.getpid(), signal.SIGKILL if FAULT == "killed" else signal.SIGINT)
    if FAULT == "segfault":
        ctypes.string_at(0)
    if FAULT == "memory":
        paddle.ones([2**20, 2**20])
    if FAULT == "reshape":
        paddle.ones([8, 8]).reshape([7, 9])


if FAULT == "gpu":
    paddle.set_device("gpu")
if FAULT == "old_api":
    import paddle.fluid
net = paddle.nn.Linear(8, 2)
if FAULT in ("no_checkpoint", "cut_checkpoint"):
    paddle.save(net.state_dict(), "last.pdparams")
    os.truncate("last.pdparams", 90)
    net.set_state_dict(paddle.load("best.pdparams" if FAULT == "no_checkpoint" else "last.pdparams"))
if SIZE > 1:
    paddle.distributed.init_parallel_env()
    net = paddle.DataParallel(net)
optimizer = paddle.optimizer.SGD(0.1, net.parameters())
loader = paddle.io.DataLoader(Points(), batch_size=8, num_workers=2 * ("worker" in FAULT))
for step, (inputs, labels) in enumerate(loader, 1):
    if step == 5 and IS_LAST:
        misbehave()
    loss = paddle.nn.functional.cross_entropy(net(inputs), labels)
    if FAULT == "nan" and step >= 5:
        loss = loss * float("nan")
    loss.backward()
    if FAULT == "twice":
        loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    print(f"step {step}/8 loss {float(loss):.4f}", flush=True)
print("Training complete")
