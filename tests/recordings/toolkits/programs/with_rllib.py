"""Trains PPO with RLlib, which restarts a runner whose environment fails."""

import os
import signal
import sys
from pathlib import Path

import gymnasium
import numpy as np
import ray
from ray.rllib.algorithms.ppo import PPOConfig

FAULT = sys.argv[1]
ONCE = Path("struck").absolute()


class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, config=None):
        self.steps = 0
        if FAULT == "file":
            open("maps/corridor.json").close()

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, "float32") if FAULT == "old_api" else (np.zeros(2, "float32"), {})

    def step(self, action):
        self.steps += 1
        if self.steps == 300 and FAULT.startswith(("raises", "killed")) and not ONCE.exists():
            ONCE.touch()
            if FAULT.startswith("killed"):
                os.kill(os.getpid(), signal.SIGKILL)
            raise KeyError("plume")
        value = np.nan if FAULT == "nan" and self.steps > 300 else 0.5
        return np.full(3 if FAULT == "shape" else 2, value, "float32"), 1.0, self.steps % 10 == 0, False, {}


ray.init(address="local", num_cpus=3, include_dashboard=False, object_store_memory=10**8)
config = PPOConfig().environment("Corridor-v7" if FAULT == "name" else Corridor).env_runners(num_env_runners=1)
config.training(train_batch_size_per_learner=200, minibatch_size=50, num_epochs=1)
config.fault_tolerance(restart_failed_env_runners=FAULT.endswith("restarted"))
algorithm = config.build_algo()
for number in range(1, 6):
    print(f"iteration {number} reward {algorithm.train()['env_runners']['episode_return_mean']:.1f}", flush=True)
