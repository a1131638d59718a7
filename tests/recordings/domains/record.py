"""Records Flower, spaCy, SpeechBrain, TorchRL and timm. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, RECOVERED, fault_cases, label, record_cases

WELL = label("Nothing is wrong.", **HEALTHY)
FEDERATE = {
    "healthy": WELL,
    "raises": label("Every client raises in every round.", bug=True, exception="KeyError"),
    "raises_once": label("One client raises in one round.", **RECOVERED),
    "file": label("No client finds its data.", "missing-file"),
    "killed": label("Every client is killed.", "ray-worker-died"),
    "shapes": label("The clients' weights differ in shape.", "shape-mismatch"),
    "returns": label("`fit` returns only the weights.", bug=True),
    "metric": label("A metric is an array.", bug=True),
    "gpus": label("The clients ask for a GPU that is not there.", "ray-resources-unavailable"),
}
TAG = {
    "healthy": WELL,
    "model": label("The pipeline is not installed.", "language-data-missing"),
    "overlap": label("Two entities overlap.", bug=True, exception="ValueError"),
    "empty": label("The corpus is empty.", "empty-dataset"),
    "long": label("A text is over the limit.", bug=True, exception="ValueError"),
    "component": label("The component's package is not installed.", "registry-name-unknown"),
    "sentences": label("Nothing splits sentences.", bug=True, exception="ValueError"),
    "untrained": label("A component is not initialized.", bug=True),
    "input": label("A text is NaN.", "tokenizer-input-not-text"),
    "file": label("The corpus is missing.", "missing-file"),
    "value": label("The dropout is a word.", "config-rejected-by-schema", accept=["config-value-wrong-type"]),
    "gpu": label("CuPy is not installed.", "missing-module", accept=["cuda-no-device"]),
}
LISTEN = {
    "healthy": WELL,
    "placeholder": label("A placeholder is not filled in.", "config-value-unresolved"),
    "class": label("The config names no class.", "registry-name-unknown"),
    "reference": label("The config refers to no key.", "config-value-unresolved"),
    "killed": label("It is killed.", "process-killed"),
    "nan": label("The loss turns NaN.", "non-finite-loss"),
    "audio": label("The recordings are missing.", "missing-file"),
    "key": label("The data has no such field.", "dataset-column-missing"),
    "label": label("A label was not in the training set.", bug=True, exception="KeyError"),
    "gpu": label("There is no GPU.", "cuda-no-device"),
}
EXPLORE = {
    "healthy": WELL,
    "spec": label(
        "The observation is not of its stated shape.", "observation-outside-space", accept=["shape-mismatch"]
    ),
    "raises": label("The environment raises in a worker.", bug=True, exception="IndexError"),
    "killed": label("The workers are killed.", "process-killed"),
    "segfault": label("The workers crash.", "segmentation-fault"),
    "batch": label("A tensor does not fit the batch size.", "shape-mismatch"),
    "buffer": label("An empty buffer is sampled.", "sample-larger-than-population"),
    "width": label("The policy is too wide for the observation.", "shape-mismatch"),
    "key": label("The policy reads a key that is not there.", bug=True, exception="KeyError"),
}
SEE = {
    "healthy": WELL,
    "size": label("The images are smaller than the model's.", "image-unfit-for-processor"),
    "window": label("The images are smaller than Swin's.", "image-unfit-for-processor"),
    "tag": label("There are no such weights.", "timm-model-unknown"),
    "argument": label("A ResNet takes no image size.", bug=True, exception="TypeError"),
    "checkpoint": label("The checkpoint is missing.", "missing-file"),
    "optimizer": label("There is no such optimizer.", "registry-name-unknown"),
    "mixup": label("Mixup gets an odd batch.", bug=True, exception="AssertionError"),
}


if __name__ == "__main__":
    cases = fault_cases(federate=FEDERATE, tag=TAG, listen=LISTEN, explore=EXPLORE, see=SEE)
    # These do not exit after their error.
    for name in ("federate-gpus.log", "explore-width.log", "explore-key.log"):
        cases[name] = f"timeout 60 {cases[name][0]}", cases[name][1]
    record_cases(Path(__file__).parent, cases, FLWR_TELEMETRY_ENABLED="0", RAY_USAGE_STATS_ENABLED="0")
