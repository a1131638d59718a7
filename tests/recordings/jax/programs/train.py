"""Trains a small Flax model with Optax, fed by Grain and saved by Orbax."""

import os
import signal

import flax.linen as nn
import grain
import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
from absl import app, flags, logging
from flax import nnx, serialization
from jax.experimental import checkify

FAULT = flags.DEFINE_string("fault", None, "What goes wrong.", required=True)


class Model(nn.Module):
    width: int = 8
    extra: str = ""

    @nn.compact
    def __call__(self, x):
        x = nn.Dense(self.width)(x)
        if self.extra == "dropout":
            x = nn.Dropout(0.1, deterministic=False)(x)
        if self.extra in ("batch_stats", "immutable"):
            x = nn.BatchNorm(use_running_average=False)(x)
        if self.extra == "branch" and x.sum() > 0:
            x = -x
        if self.extra == "mask":
            x = x[x > 0]
        if self.extra == "numpy":
            x = np.tanh(x)
        if self.extra == "new_layer":
            x = nn.Dense(self.width)(x)
        return nn.Dense(1)(x)


class Rows:
    def __init__(self, fault):
        self.fault = fault

    def __len__(self):
        return 96

    def __getitem__(self, index):
        if index == 50 and self.fault == "worker_raises":
            return {"image": 1}["label"]
        if index == 50 and self.fault == "worker_killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if index == 50 and self.fault == "ragged":
            return np.ones(3, np.float32)
        return np.full(4, np.nan if index > 50 and "nan" in self.fault else 1, np.float32)


def callback(loss):
    raise FileNotFoundError(2, "No such file or directory", "metrics/loss.csv")


def main(_):
    fault = FAULT.value
    key, example = jax.random.key(0), jnp.ones((8, 4))
    model = Model(16 if fault == "width" else 8, fault)
    variables = Model(extra=fault if fault in ("immutable", "batch_stats") else "").init(key, example)
    if fault == "batch_stats":
        variables = {"params": variables["params"]}
    if fault == "nested":
        variables = {"params": variables}
    optimizer = optax.adamw(0.01)
    state = optimizer.init(variables)
    saver, path = ocp.StandardCheckpointer(), os.path.abspath("checkpoint")
    if fault == "restore_missing":
        saver.restore(path, variables)
    if fault.startswith("restore") or fault == "save_twice":
        saver.save(path, variables)
        saver.wait_until_finished()
    if fault == "restore_cut":
        os.system("find checkpoint -path '*/d/*' -type f -exec truncate -s 9 {} +")
    if fault.startswith("restore"):
        other = Model(16 if fault == "restore_shape" else 8, "new_layer" if fault == "restore_tree" else "")
        variables = saver.restore(path, other.init(key, example))
    if fault == "msgpack":
        serialization.from_bytes(Model(extra="new_layer").init(key, example), serialization.to_bytes(variables))
    if fault == "nnx_mutation":
        norm = nnx.BatchNorm(4, rngs=nnx.Rngs(0))
        jax.jit(lambda x: norm(x))(example)
    if fault == "nnx_optimizer":
        nnx.Optimizer(nnx.Linear(4, 1, rngs=nnx.Rngs(0)), optimizer)
    if fault == "pmap":
        jax.pmap(jnp.sum)(example)
    if fault == "mesh":
        jax.make_mesh((2, 4), ("data", "model"))
    if fault == "vmap":
        jax.vmap(jnp.dot)(example, example[:5])
    if fault == "static":
        jax.jit(jnp.zeros, static_argnums=0)([2, 3])
    if fault == "seed":
        jax.random.normal(0, (3,))
    if fault == "memory":
        jnp.ones(2**42).block_until_ready()

    def loss_of(variables, batch):
        errors = (model.apply(variables, batch) - 1) ** 2
        return errors if fault == "vector_loss" else errors.mean()

    @jax.jit
    def update(variables, state, batch):
        loss, gradients = jax.value_and_grad(loss_of)(variables, batch)
        if fault == "callback":
            jax.debug.callback(callback, loss)
        updates, state = optimizer.update(gradients, state, None if fault == "no_params" else variables)
        return optax.apply_updates(variables, updates), state, loss

    batches = grain.MapDataset.source(Rows(fault)).to_iter_dataset().batch(8)
    for step, batch in enumerate(batches.mp_prefetch(grain.MultiprocessingOptions(2))):
        if fault == "checked_nan":
            checkify.checkify(loss_of, checkify.float_checks)(variables, batch)[0].throw()
        variables, state, loss = update(variables, state, batch)
        logging.info("step %d loss %.4f", step, loss)
        if fault == "fatal" and step == 6:
            logging.fatal("The evaluation set is empty")
    saver.save(path, variables)
    saver.wait_until_finished()
    logging.info("Training complete")


if __name__ == "__main__":
    app.run(main)
