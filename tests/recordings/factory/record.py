"""Records LLaMA-Factory. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, fault_cases, hub_settings, label, record_cases

CONFLICT = "factory-settings-conflict"
TUNE = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "column": label("The prompt's column has another name.", "dataset-column-missing"),
    "format": label("Conversations are read as instructions.", "dataset-column-missing"),
    "tags": label(
        "The turns have other keys than the entry says.", "dataset-column-missing", accept=["no-valid-samples"]
    ),
    "number": label("An answer is a number.", "no-valid-samples"),
    "file": label("The entry's file is missing.", "missing-file", accept=["dataset-not-declared"]),
    "info": label("dataset_info.json is malformed.", "dataset-not-declared", accept=["json-file-malformed"]),
    "name": label("The dataset has no entry.", "dataset-not-declared"),
    "folder": label("The data's folder is missing.", "dataset-not-declared", accept=["missing-file"]),
    "template": label("There is no such template.", "model-type-not-registered"),
    "option": label("There is no such option.", "bad-arguments"),
    "pairs": label("DPO gets no pairs.", CONFLICT),
    "target": label("The model has no such module.", "lora-target-not-found"),
    "adapter": label("The folder holds no adapter.", "model-folder-incomplete"),
    "evaluation": label("There is nothing to evaluate on.", CONFLICT, accept=["trainer-evaluation-settings"]),
    "deepspeed": label("DeepSpeed's config is missing.", "missing-file", accept=["distributed-launch-required"]),
    "quantized": label("A quantized model is to be tuned whole.", CONFLICT, accept=["quantized-model-not-trainable"]),
    "rate": label("The learning rate is a word.", "hyperparameter-is-text"),
    "no_reward": label("PPO has no reward model.", CONFLICT),
    "images": label("A text model gets a vision template.", "processor-not-loaded"),
    "streaming": label("A stream has no length.", "max-steps-required"),
    "resume": label("There is no such checkpoint.", "no-checkpoint-to-resume"),
}


if __name__ == "__main__":
    record_cases(Path(__file__).parent, fault_cases(tune=TUNE), **hub_settings())
