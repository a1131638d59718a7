"""Fits a line with SpeechBrain. The first argument names the fault."""

import os
import signal
import sys

import speechbrain as sb
import torch
from hyperpyyaml import load_hyperpyyaml

fault = sys.argv[1]
folder = "!PLACEHOLDER" if fault == "placeholder" else "run"
layer = "torch.nn.Lineal" if fault == "class" else "torch.nn.Linear"
size = "<width>" if fault == "reference" else "<size>"
settings = load_hyperpyyaml(f"folder: {folder}\nsize: 3\nmodel: !new:{layer} [!ref {size}, 1]\n")
sb.create_experiment_directory(settings["folder"])


class Line(sb.Brain):
    def compute_forward(self, batch, stage):
        if fault == "killed" and (counter.current, self.step) == (3, 2):
            os.kill(os.getpid(), signal.SIGKILL)
        return self.modules.model(batch["signal"].data)

    def compute_objectives(self, predictions, batch, stage):
        return predictions.square().mean() * (torch.nan if fault == "nan" and counter.current > 1 else 1)


data = sb.dataio.dataset.DynamicItemDataset({f"call{n}": {"wav": f"call{n}.wav"} for n in range(8)})
read = sb.dataio.dataio.read_audio if fault == "audio" else lambda path: torch.ones(3)
data.add_dynamic_item(read, takes="wav", provides="signal")
data.set_output_keys(["id", "signal"] + ["species"] * (fault == "key"))
if fault == "label":
    encoder = sb.dataio.encoder.CategoricalEncoder()
    encoder.update_from_iterable(["wren", "owl"])
    encoder.encode_label("lark")
counter = sb.utils.epoch_loop.EpochCounter(4)
options = {"device": "cuda:0" if fault == "gpu" else "cpu"}
brain = Line({"model": settings["model"]}, lambda weights: torch.optim.SGD(weights, 0.1), run_opts=options)
brain.fit(counter, data, train_loader_kwargs={"batch_size": 2})
