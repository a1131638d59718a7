"""Simulates two clients with Flower. The first argument names the fault."""

import os
import signal
import sys

import numpy as np
from flwr.client import ClientApp, NumPyClient
from flwr.common import ndarrays_to_parameters
from flwr.server import ServerApp, ServerAppComponents, ServerConfig
from flwr.server.strategy import FedAvg
from flwr.simulation import run_simulation

fault = sys.argv[1]


class Clinic(NumPyClient):
    def __init__(self, number):
        self.number = number

    def fit(self, parameters, config):
        if fault == "raises" or (fault == "raises_once" and (config["round"], self.number) == (2, 1)):
            config["epochs"]
        if fault == "file":
            np.load(f"clinic{self.number}.npy")
        if fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        weights = [np.ones(3 + self.number * (fault == "shapes"))]
        if fault == "returns":
            return weights
        return weights, 8, {"loss": np.ones(2)} if fault == "metric" else {}

    def evaluate(self, parameters, config):
        return 0.5, 8, {}


def server(context):
    start = ndarrays_to_parameters([np.zeros(3)])
    strategy = FedAvg(initial_parameters=start, on_fit_config_fn=lambda number: {"round": number}, inplace=False)
    return ServerAppComponents(strategy=strategy, config=ServerConfig(num_rounds=3))


run_simulation(
    ServerApp(server_fn=server),
    ClientApp(client_fn=lambda context: Clinic(context.node_config["partition-id"]).to_client()),
    num_supernodes=2,
    backend_config={"client_resources": {"num_cpus": 1, "num_gpus": int(fault == "gpus")}},
)
