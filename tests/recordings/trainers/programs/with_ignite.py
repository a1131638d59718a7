"""Trains with PyTorch-Ignite."""

import torch
from common import FAULT, Net, loader
from ignite.engine import Events, create_supervised_evaluator, create_supervised_trainer
from ignite.handlers import ModelCheckpoint, TerminateOnNan
from ignite.metrics import Accuracy
from ignite.utils import setup_logger

net = Net()
trainer = create_supervised_trainer(net, torch.optim.SGD(net.parameters(), 0.1), torch.nn.CrossEntropyLoss())
trainer.logger = setup_logger("trainer")
trainer.add_event_handler(Events.ITERATION_COMPLETED, TerminateOnNan())
if FAULT == "folder":
    ModelCheckpoint("run", "net")(trainer, {"net": net})
trainer.add_event_handler(Events.EPOCH_COMPLETED, ModelCheckpoint("run", "net"), {"net": net})
trainer.run(loader(), max_epochs=6)
evaluator = create_supervised_evaluator(net, {"accuracy": Accuracy()})
print("accuracy:", evaluator.run([] if FAULT == "empty" else loader()).metrics["accuracy"])
