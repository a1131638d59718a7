"""Makes Ray wait, for good or for a while. The argument picks for what."""

import os
import sys
import time

import ray
from ray import train, tune
from ray.train.torch import TorchTrainer

FAULT = sys.argv[1]
STORAGE = os.path.abspath("results")


def train_loop():
    for epoch in range(1, 5):
        if epoch == 3 and train.get_context().get_world_rank() == 1:
            time.sleep(20 if FAULT == "late" else 900)
        print(f"epoch {epoch}/4 loss {1 / epoch:.3f}")
        train.report({"loss": 1 / epoch})


ray.init(address="local", num_cpus=3, include_dashboard=False, object_store_memory=10**8)
if FAULT == "task":
    ray.get(ray.remote(lambda: 1).options(num_gpus=1).remote())
elif FAULT == "trial":
    tune.Tuner(
        tune.with_resources(lambda config: None, {"cpu": 8}), run_config=tune.RunConfig(storage_path=STORAGE)
    ).fit()
else:
    scaling = train.ScalingConfig(num_workers=8 if FAULT == "workers" else 2)
    TorchTrainer(train_loop, scaling_config=scaling, run_config=train.RunConfig(storage_path=STORAGE)).fit()
