"""Collects steps from two workers with TorchRL. The first argument names the fault."""

import os
import signal
import sys

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.data import Composite, LazyTensorStorage, ReplayBuffer, Unbounded
from torchrl.envs import EnvBase, ParallelEnv, check_env_specs

fault = sys.argv[1]


class Walk(EnvBase):
    def __init__(self):
        super().__init__()
        self.observation_spec = Composite(place=Unbounded(4 if fault == "spec" else 3))
        self.action_spec, self.reward_spec, self.steps = Unbounded(2), Unbounded(1), 0

    def _reset(self, tensordict):
        return TensorDict(place=torch.zeros(3))

    def _step(self, tensordict):
        self.steps += 1
        if self.steps == 20 and fault == "raises":
            tensordict["action"].tolist()[2]
        if self.steps == 20 and fault in ("killed", "segfault"):
            os.kill(os.getpid(), signal.SIGKILL if fault == "killed" else signal.SIGSEGV)
        return TensorDict(place=torch.ones(3), reward=torch.ones(1), done=torch.tensor([False]))

    def _set_seed(self, seed):
        pass


if __name__ == "__main__":
    check_env_specs(Walk())
    if fault == "batch":
        TensorDict({"place": torch.zeros(3)}, batch_size=[4])
    if fault == "buffer":
        ReplayBuffer(storage=LazyTensorStorage(8)).sample(2)
    layer = torch.nn.Linear(5 if fault == "width" else 3, 2)
    policy = TensorDictModule(layer, ["observation" if fault == "key" else "place"], ["action"])
    collector = Collector(ParallelEnv(2, Walk), policy, frames_per_batch=16, total_frames=64)
    for number, batch in enumerate(collector, 1):
        print(f"iteration {number} reward {batch['next', 'reward'].mean():.2f}", flush=True)
    collector.shutdown()
