"""Records fastai, Ignite, MMEngine, Sacred, skorch and lm-evaluation-harness. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, at, fault_cases, hub_settings, label, record_cases

HERE = Path(__file__).parent
WELL = label("Nothing is wrong.", **HEALTHY)

FROM_ARRAYS = {
    "healthy": WELL,
    "raises": label(
        "The model raises.", bug=True, exception="KeyError", at=at("common.py", "plume", HERE / "programs")
    ),
    "label": label("A label is past the last class.", "tensor-index-out-of-range", accept=["class-count-mismatch"]),
    "nan": label("The loss turns NaN.", "non-finite-loss"),
    "killed": label("The process is killed.", "process-killed"),
    "interrupted": label("Somebody presses Ctrl-C.", outcomes=["interrupted"]),
}
FROM_A_LOADER = FROM_ARRAYS | {"file": label("A loader's worker lacks a file.", "missing-file")}
FASTAI = FROM_A_LOADER | {
    "metric": label("A metric for several labels gets one.", "shape-mismatch", accept=["metric-input-wrong-kind"]),
    "monitor": label("The monitored metric is not computed.", "monitored-metric-missing"),
    "no_images": label("The folder holds no images.", "empty-dataset"),
    "no_export": label("The exported learner is missing.", "missing-file"),
}
IGNITE = FROM_A_LOADER | {
    "folder": label("The folder holds an earlier run's checkpoint.", "output-folder-exists"),
    "empty": label("There is nothing to evaluate.", "empty-dataset"),
}
MMENGINE = FROM_A_LOADER | {
    "registry": label("No such model is registered.", "registry-name-unknown"),
    "validation": label("There is a validation loader and no evaluator.", "runner-settings-incomplete"),
    "checkpoint": label("The checkpoint is missing.", "missing-file"),
    "no_loss": label("No key of the result holds `loss`.", "trainer-no-loss", accept=["loss-without-gradient"]),
}
SACRED = FROM_A_LOADER | {
    "option": label("The command line sets an unknown option.", "bad-arguments"),
    "named": label("There is no such named config.", "bad-arguments"),
}
SKORCH = FROM_ARRAYS | {"double": label("The inputs are float64.", "dtype-mismatch")}
del SKORCH["interrupted"]  # it swallows the Ctrl-C without a word
HARNESS = {
    "healthy": WELL,
    "task": label("The task's name is misspelt.", "evaluation-task-unknown"),
    "backend": label("The backend's name is misspelt.", "registry-name-unknown", accept=["bad-arguments"]),
    "split": label("The task names a split that is not there.", "dataset-split-unknown"),
    "field": label("The task's template names a column that is not there.", "dataset-column-missing"),
    "length": label("The answer may be longer than the model.", "generation-length-exceeded"),
    "unsafe": label("The task runs code, which was not allowed.", "evaluation-runs-code"),
    "template": label("The tokenizer has no chat template.", "chat-template-missing"),
    "samples": label("Samples are to be logged, with no output path.", "bad-arguments"),
}
CASES = fault_cases(
    with_fastai=FASTAI,
    with_ignite=IGNITE,
    with_mmengine=MMENGINE,
    with_sacred=SACRED,
    with_skorch=SKORCH,
    evaluate_model=HARNESS,
)


if __name__ == "__main__":
    record_cases(HERE, CASES, **hub_settings())
