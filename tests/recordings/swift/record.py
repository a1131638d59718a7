"""Records ms-swift. See ../README.md."""

from pathlib import Path

from support.recording import FINE, HEALTHY, fault_cases, hub_settings, label, record_cases

NO_SAMPLES, NO_TYPE = "no-valid-samples", "model-type-not-registered"
TUNE = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "one_bad_row": label("One sample has no turns, and is left out.", **FINE),
    "column": label("The columns have other names.", "dataset-column-missing", accept=[NO_SAMPLES]),
    "role": label("The turns have an unknown role.", NO_SAMPLES),
    "null": label("The answers are null.", NO_SAMPLES),
    "malformed": label("A line is no JSON.", "json-file-malformed"),
    "type": label("The folder's name gives no model type.", NO_TYPE),
    "wrong_type": label("There is no such model type.", NO_TYPE),
    "no_template": label("The folder's name gives no template.", NO_TYPE),
    "template": label("There is no such template.", NO_TYPE),
    "option": label("There is no such option.", "bad-arguments"),
    "file": label("The data's file is missing.", "missing-file"),
    "no_dataset": label("No dataset is given.", "bad-arguments"),
    "too_long": label("Every sample is over the length limit.", NO_SAMPLES),
    "too_long_lazy": label("Every sample is over the length limit, when it is read.", NO_SAMPLES),
    "target": label("The model has no such module.", "lora-target-not-found"),
    "packing": label("Packing needs FlashAttention.", "attention-backend-unsupported"),
    "streaming": label("A stream has no length.", "max-steps-required"),
    "resume": label("There is no such checkpoint.", "no-checkpoint-to-resume", accept=["missing-file"]),
    "adapter": label("The folder holds no adapter.", "model-folder-incomplete"),
    "deepspeed": label("DeepSpeed is not installed.", "missing-module"),
    "pairs": label("DPO gets no rejected answers.", "dataset-column-missing", accept=[NO_SAMPLES]),
    "reward": label("The reward function is not registered.", "reward-function-missing"),
    "solution": label("The reward function needs a column that is not there.", "dataset-column-missing"),
    "generations": label("The batch is no multiple of the generations.", "grpo-batch-not-divisible"),
}


if __name__ == "__main__":
    record_cases(Path(__file__).parent, fault_cases(tune=TUNE), **hub_settings())
