"""One of three JAX processes that train a linear model together. Process 1 has the fault."""

import os
import signal
import sys
import time

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

rank, fault = int(sys.argv[1]), sys.argv[2]
faulty = fault if rank == 1 else None
if faulty == "absent":
    sys.exit()
jax.distributed.initialize(
    f"127.0.0.1:{os.environ['PORT']}",
    3,
    2 if faulty == "index" else rank,
    initialization_timeout=15,
    heartbeat_timeout_seconds=10,
    shutdown_timeout_seconds=15,
    coordinator_bind_address=f"127.0.0.1:{os.environ['PORT']}",
)
mesh = Mesh(jax.devices(), "data")
split, copied = NamedSharding(mesh, PartitionSpec("data")), NamedSharding(mesh, PartitionSpec())


@jax.jit
def update(weights, batch):
    loss, gradient = jax.value_and_grad(lambda w: ((batch @ w - 1) ** 2).mean())(weights)
    return weights - 0.01 * gradient, loss


def save(weights):
    import orbax.checkpoint as ocp

    with ocp.StandardCheckpointer() as saver:
        saver.save(os.path.abspath("checkpoint"), {"weights": weights})


def strike(weights):
    if faulty == "raises":
        print({"loss": 1}["accuracy"])
    elif faulty in ("SIGKILL", "SIGSEGV", "SIGSTOP"):
        os.kill(os.getpid(), getattr(signal, faulty))
    elif faulty == "leaves":
        sys.exit()
    elif faulty == "memory":
        jax.numpy.ones(2**42).block_until_ready()
    elif fault == "barrier_names":
        multihost_utils.sync_global_devices(f"saved {rank}")
    elif fault == "saves":
        save(weights)


weights = jax.device_put(np.full(4, rank if fault == "seeds" else 0, np.float32), copied)
for step in range(12):
    if step == 6:
        strike(weights)
    batch = jax.make_array_from_process_local_data(split, np.ones((8, 4), np.float32))
    if fault == "fetches" and step == 6:
        np.asarray(batch)
    weights, loss = update(weights, batch)
    print(f"step {step} loss {float(loss):.4f}", flush=True)
    time.sleep(0.1)
print("Training complete")
