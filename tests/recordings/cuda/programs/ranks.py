"""Trains with DDP over NCCL. The argument names the function that rank 1 runs at step 5, or at each if EACH is set."""

import contextlib
import faulthandler
import logging
import os
import signal
import sys
import threading
import time
from datetime import timedelta

RANK, FAULT = int(os.environ["RANK"]), sys.argv[1]
EACH = os.environ.get("EACH")
STEPS = 100_000 if EACH else 10
if FAULT != "shares_gpu":
    # NCCL lets ranks share a GPU only if it takes them for different hosts. They then talk over sockets.
    os.environ["NCCL_HOSTID"] = f"host{RANK}"

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
import torch.nn.functional as F  # noqa: E402
from torch import nn  # noqa: E402

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
log = logging.getLogger()
faulthandler.register(signal.SIGUSR1)


def step(rows=32, labels=10, scale=1.0):
    inputs, targets = torch.randn(rows, 64, device="cuda"), torch.randint(labels, (rows,), device="cuda")
    torch.cuda._sleep(int(float(os.environ.get("GPU_SECONDS", "0")) * 2e9))
    loss = F.cross_entropy(model(inputs), targets) * scale
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


def healthy():
    pass


def batch_too_large():
    step(rows=2**25)


def lingers():
    threading.Timer(240, print).start()
    step(rows=2**25)


def skips_batch():
    try:
        step(rows=2**25)
    except torch.OutOfMemoryError:
        log.warning("rank %d ran out of memory, skipping the batch", RANK)
    return "skip"


def label():
    step(labels=12)


def stride():
    import cupy

    cupy.RawKernel('extern "C" __global__ void fill(float *cells) { cells[1L << 36] = 1; }', "fill")(
        (1,), (1,), (cupy.zeros(4, "float32"),)
    )


def diverges():
    step(scale=float("nan"))


def raises():
    return {"train": 1}["valid"]


def blocks():
    threading.Event().wait(240)


def sleeps():
    time.sleep(240)


def spins():
    while not os.path.exists("ready"):
        pass


def freezes():
    os.kill(os.getpid(), signal.SIGSTOP)


def loader_blocks():
    next(iter(torch.utils.data.DataLoader(range(8), num_workers=1, collate_fn=lambda rows: blocks())))


def long_kernel():
    torch.cuda._sleep(int(240 * 2e9))


def one_batch_less():
    return "skip"


def naps():
    time.sleep(1)


def saves():
    torch.save(torch.ones(2**27), "last.pt")


def loads_slowly():
    next(iter(torch.utils.data.DataLoader(range(8), num_workers=1, collate_fn=lambda rows: naps())))


def killed():
    os.kill(os.getpid(), signal.SIGKILL)


def leaves():
    sys.exit(0)


def extra_barrier():
    dist.barrier()


def extra_broadcast():
    dist.broadcast(torch.ones(4, device="cuda"), 0)


def reduces_on_cpu():
    dist.all_reduce(torch.ones(4))


def gathers_alone():
    dist.all_gather_object([None] * dist.get_world_size(), {"accuracy": 0.5})


torch.cuda.set_device(RANK if FAULT == "own_gpu" else 0)
dist.init_process_group("nccl", timeout=timedelta(seconds=int(os.environ.get("TIMEOUT", "40"))))
width = 2048 if FAULT == "narrower" and RANK == 1 else 4096
model = nn.Sequential(nn.Linear(64, width), nn.ReLU(), nn.Linear(width, 10)).cuda()
if FAULT == "no_layers" and RANK == 1:
    model = model[:1]
if os.environ.get("SHARD"):
    from torch.distributed.fsdp import fully_shard

    fully_shard(model)
else:
    model = nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.Adam(model.parameters())
with contextlib.ExitStack() as cleanup:
    if os.environ.get("FINALLY"):
        cleanup.callback(dist.destroy_process_group)
    for number in range(1, STEPS + 1):
        if (number == 5 or EACH) and RANK == 1 and globals().get(FAULT, healthy)() == "skip":
            continue
        loss = step()
        if RANK == 0 and (number <= 20 or number % 100 == 0):
            log.info("step %d/%d loss %.4f", number, STEPS, loss)
    dist.barrier()
    if RANK == 0:
        log.info("training finished")
