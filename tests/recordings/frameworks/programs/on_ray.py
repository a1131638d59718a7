"""Runs Ray Tune or Ray Train. The argument picks which, and what goes wrong."""

import os
import signal
import sys
from pathlib import Path

import ray

FAULT = sys.argv[1]
STORAGE = os.path.abspath("results")
MARK = Path("failed-once").absolute()


def objective(config):
    for epoch in range(3):
        if epoch == 1 and FAULT == "tune-retry" and not MARK.exists():
            MARK.touch()
            raise OSError(116, "Stale file handle")
        ray.tune.report({"loss": 1 / (epoch + 1) + 1 / config["warmup"]})


def train_loop():
    for epoch in range(3):
        if epoch == 2 and ray.train.get_context().get_world_rank() == 1:
            if FAULT == "train-killed":
                os.kill(os.getpid(), signal.SIGKILL)
            Path("/data/shards/part-0005.bin").read_bytes()
        print(f"epoch {epoch} loss {1 / (epoch + 1):.3f}")
        ray.train.report({"loss": 1 / (epoch + 1)})


ray.init(address="local", num_cpus=3, include_dashboard=False, object_store_memory=10**8)
if FAULT.startswith("tune"):
    from ray import tune

    retries = tune.FailureConfig(max_failures=int(FAULT == "tune-retry"))
    tuner = tune.Tuner(
        objective,
        param_space={"warmup": tune.grid_search([10] if FAULT == "tune-retry" else [10, 0, 20])},
        tune_config=tune.TuneConfig(max_concurrent_trials=1),
        run_config=tune.RunConfig(storage_path=STORAGE, failure_config=retries),
    )
    print("Best config:", tuner.fit().get_best_result("loss", "min").config)
else:
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    TorchTrainer(
        train_loop, scaling_config=ScalingConfig(num_workers=2), run_config=RunConfig(storage_path=STORAGE)
    ).fit()
ray.shutdown()
