"""Trains with skorch."""

import torch
from common import FAULT, Net, Points
from skorch import NeuralNetClassifier

points = Points()
inputs = points.inputs.double() if FAULT == "double" else points.inputs
net = NeuralNetClassifier(Net, criterion=torch.nn.CrossEntropyLoss, max_epochs=6, batch_size=8)
net.fit(inputs.numpy(), points.labels.numpy())
