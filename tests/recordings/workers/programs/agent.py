"""Trains an agent on environments that run in worker processes. The second environment has the fault."""

import os
import signal
import sys
from functools import partial

import gymnasium as gym
import numpy as np


class Pole(gym.Wrapper):
    def __init__(self, fault):
        super().__init__(gym.make({"version": "CartPole-v9", "name": "Pole-v0"}.get(fault, "CartPole-v1")))
        self.fault, self.steps = fault, 0

    def step(self, action):
        seen, reward, *rest = super().step(action)
        self.steps += 1
        if self.steps == 200:
            if self.fault == "raises":
                reward = {"height": 1}["speed"]
            elif self.fault.startswith("SIG"):
                os.kill(os.getpid(), getattr(signal, self.fault))
            elif self.fault == "nan":
                reward = np.nan
            elif self.fault == "old_api":
                return seen, reward, False, {}
            elif self.fault == "shape":
                seen = seen[:3]
        return seen, reward, *rest


if __name__ == "__main__":
    library, fault = sys.argv[1:]
    makers = [partial(Pole, fault if index == 1 else "") for index in range(3)]
    if library == "sb3":
        from stable_baselines3 import PPO
        from stable_baselines3.common.vec_env import SubprocVecEnv

        PPO("MlpPolicy", SubprocVecEnv(makers), n_steps=64, n_epochs=1, verbose=1).learn(1200)
    else:
        environments = gym.vector.AsyncVectorEnv(makers)
        environments.reset()
        for step in range(400):
            rewards = environments.step(environments.action_space.sample())[1]
            if step % 50 == 0:
                print(f"step {step} reward {rewards.mean()}", flush=True)
        environments.close()
