"""Trains as an experiment of Sacred's."""

import torch
from common import FAULT, Net, loader
from sacred import Experiment

experiment = Experiment("points", save_git_info=False)
experiment.add_config(rate=0.1)


@experiment.main
def fit(rate, _log):
    net = Net()
    optimizer = torch.optim.SGD(net.parameters(), rate)
    for epoch in range(6):
        for inputs, labels in loader():
            loss = torch.nn.functional.cross_entropy(net(inputs), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        _log.info("epoch %d loss %.4f", epoch, loss.item())


experiment.run_commandline(["fit.py", *{"option": ["with", "speed=3"], "named": ["with", "large"]}.get(FAULT, [])])
