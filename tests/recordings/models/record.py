"""Records TRL, Ultralytics, ONNX, PyTorch Geometric and DGL. See ../README.md."""

from pathlib import Path

from support.recording import FINE, HEALTHY, fault_cases, hub_settings, label, record_cases

HERE = Path(__file__).parent
WELL = label("Nothing is wrong.", **HEALTHY)

TUNE = {
    "healthy": WELL,
    "grpo_healthy": WELL,
    "dpo_healthy": WELL,
    "no_pad": label("The tokenizer cannot pad.", "tokenizer-pad-token-missing"),
    "column": label("The text's column has another name.", "dataset-column-missing"),
    "dpo_column": label("There is no `rejected` column.", "dataset-column-missing"),
    "grpo_column": label("There is no `prompt` column.", "dataset-column-missing"),
    "grpo_batch": label("Three generations do not divide the batch.", "grpo-batch-not-divisible"),
    "reward_count": label("A reward is missing.", "reward-function-result-invalid"),
    "reward_scalar": label("One reward stands for all.", "reward-function-result-invalid"),
    "no_template": label("The tokenizer has no chat template.", "chat-template-missing"),
    "assistant_only": label("The template does not mark the answers.", "no-tokens-to-train-on"),
    "roles": label("Two user turns follow each other.", "chat-template-rejected"),
    "too_long": label("A text outgrows the positions.", "sequence-longer-than-model"),
    "new_token": label("The embedding lacks an added token.", "tensor-index-out-of-range"),
    "none": label("A text is None.", "tokenizer-input-not-text"),
    "no_eval": label("There is nothing to evaluate on.", "trainer-evaluation-settings"),
    "best": label("The best model is wanted without evaluation.", "trainer-evaluation-settings"),
    "bf16": label("There is no GPU for bf16.", "half-precision-needs-gpu"),
    "old_name": label("An argument was renamed.", "version-clash"),
    "eos": label("The vocabulary lacks the end token.", "special-token-unknown"),
    "resume": label("There is no checkpoint.", "no-checkpoint-to-resume"),
    "adapter_base": label("The adapter is another model's.", "state-dict-mismatch", accept=["lora-file-incompatible"]),
    "adapter_path": label("The folder holds no adapter.", "model-folder-incomplete", accept=["model-path-not-found"]),
}
DETECT = {
    "healthy": WELL,
    "one_corrupt": label("One image is skipped.", **FINE),
    "no_labels": label("The labels' folder has another name.", "yolo-dataset-invalid"),
    "no_images": label("There are no images.", "yolo-dataset-invalid"),
    "class": label("A class is past the last.", "yolo-dataset-invalid"),
    "pixels": label("The boxes are in pixels.", "yolo-dataset-invalid"),
    "path": label("The validation folder is missing.", "yolo-dataset-invalid"),
    "names": label("The names do not match their count.", "yolo-dataset-invalid"),
    "key": label("The file lacks `val`.", "yolo-dataset-invalid"),
    "task": label("A segmentation model gets boxes.", "yolo-dataset-invalid"),
    "no_yaml": label("The file's name is misspelt.", "yolo-dataset-invalid", accept=["missing-file"]),
    "device": label("There is no GPU.", "cuda-no-device"),
    "argument": label("There is no such argument.", "bad-arguments"),
    "source": label("The image to predict on is missing.", "missing-file"),
}
EXPORT = {
    "healthy": WELL,
    "opset": label("The model keeps a newer opset.", **FINE),
    "provider": label("It falls back on the CPU.", **FINE),
    "branch": label("The code branches on a value.", "data-dependent-shape"),
    "operator": label("ONNX lacks the operator.", "onnx-operator-unsupported"),
    "old_operator": label("ONNX lacks the operator.", "onnx-operator-unsupported"),
    "reshape": label("The graph has the batch size built in.", "onnx-input-mismatch", accept=["shape-mismatch"]),
    "cut": label("The file is cut off.", "corrupt-checkpoint"),
    "newer": label("The file is too new.", "onnx-model-too-new"),
    "missing": label("The file is missing.", "missing-file"),
    **{
        name: label(f"The input's {name} is wrong.", "onnx-input-mismatch")
        for name in ("size", "rank", "dtype", "name")
    },
    "tensor": label("The input is a tensor.", "onnx-input-mismatch", accept=["array-and-tensor-confused"]),
}
GRAPH = {
    "healthy": WELL,
    "node": label("An edge names a node past the last.", "edge-index-invalid"),
    "gcn_node": label("An edge names a node past the last.", "edge-index-invalid"),
    "float_edges": label("The edges are floats.", "edge-index-invalid"),
    "transposed": label("The edges are transposed.", "edge-index-invalid"),
    "attribute": label("One graph has an attribute more.", "batch-not-collatable"),
    "sampler": label("The sampler's extension is not installed.", "missing-module"),
    "plain_loader": label("PyTorch's own loader gets graphs.", "batch-not-collatable"),
    "binary": label("A binary metric gets three classes.", "metric-input-wrong-kind", accept=["class-count-mismatch"]),
    "classes": label("The metric has a class too few.", "class-count-mismatch"),
}
PROPAGATE = {
    "healthy": WELL,
    "node": label("An edge names a node past the last.", bug=True, exception="DGLError"),
    "isolated": label("A node has no incoming edge.", "graph-node-without-edges"),
    "features": label("There is a row of features too many.", "shape-mismatch"),
    "device": label("These are CPU builds.", "torch-built-without-cuda"),
    "schema": label("One graph lacks the features.", "batch-not-collatable"),
    "file": label("The file is missing.", "missing-file"),
}
CASES = fault_cases(tune=TUNE, detect=DETECT, export=EXPORT, graph=GRAPH, propagate=PROPAGATE)


if __name__ == "__main__":
    record_cases(HERE, CASES, YOLO_OFFLINE="true", **hub_settings())
