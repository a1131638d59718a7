"""Trains a graph network with PyTorch Geometric, and scores it with TorchMetrics. The argument names the fault."""

import sys

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader, NeighborLoader
from torch_geometric.nn import GCNConv, SAGEConv
from torchmetrics.classification import BinaryAccuracy, MulticlassAccuracy

fault = sys.argv[1]
edges = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 9 if fault.endswith("node") else 0]])
edges = {"float_edges": edges.float(), "transposed": edges.T}.get(fault, edges)
graphs = [Data(torch.randn(4, 8), edges, y=torch.tensor([0, 1, 2, 1])) for _ in range(4)]
if fault == "attribute":
    graphs[0].weight = torch.ones(4)
loader = {
    "sampler": lambda: NeighborLoader(graphs[0], [2]),
    "plain_loader": lambda: torch.utils.data.DataLoader(graphs, 2),
}.get(fault, lambda: DataLoader(graphs, 2))()
net = (GCNConv if fault == "gcn_node" else SAGEConv)(8, 3)
optimizer = torch.optim.Adam(net.parameters())
metric = BinaryAccuracy() if fault == "binary" else MulticlassAccuracy(2 if fault == "classes" else 3)
for epoch in range(1, 4):
    for batch in loader:
        scores = net(batch.x, batch.edge_index)
        loss = torch.nn.functional.cross_entropy(scores, batch.y)
        loss.backward()
        optimizer.step()
        metric.update(scores.argmax(1) if fault == "binary" else scores, batch.y)
    print(f"epoch {epoch}/3 loss {loss.item():.4f} accuracy {metric.compute():.2f}")
