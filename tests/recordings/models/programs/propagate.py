"""Trains a graph convolution with DGL. The first argument names the fault."""

import sys

import dgl
import torch

fault = sys.argv[1]
graph = dgl.graph(([0, 1, 2], [1, 2, 3]), num_nodes=3 if fault == "node" else 4)
if fault != "isolated":
    graph = dgl.add_self_loop(graph)
graph.ndata["feat"] = torch.rand(5 if fault == "features" else 4, 8)
if fault == "device":
    graph = graph.to("cuda")
if fault == "schema":
    dgl.batch([graph, dgl.graph(([0], [1]))])
if fault == "file":
    dgl.load_graphs("birds.bin")
layer = dgl.nn.GraphConv(8, 2)
for step in range(1, 4):
    print(f"step {step}/3 loss {layer(graph, graph.ndata['feat']).pow(2).mean():.4f}")
