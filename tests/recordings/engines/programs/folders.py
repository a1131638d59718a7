"""Makes the folder of a small model, sound or with a fault."""

import json
import shutil
from pathlib import Path

from huggingface_hub import snapshot_download

MODEL = Path("model")
CONFIGS = {
    "architecture": {"architectures": ["PlumeForCausalLM"]},
    "model_type": {"architectures": ["PlumeForCausalLM"], "model_type": "plume"},
    "width": {"intermediate_size": 2048},
    "layers": {"num_hidden_layers": 32},
    "vocabulary": {"vocab_size": 49160},
    "remote_code": {"model_type": "plume", "auto_map": {"AutoConfig": "plume.PlumeConfig"}},
}


def edit(name, **changes):
    path = MODEL / name
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def prepare(fault):
    files = ["*.json", "*.safetensors", "*.txt"]
    shutil.copytree(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files), MODEL)
    edit("config.json", **CONFIGS.get(fault, {}))
    weights = MODEL / "model.safetensors"
    if fault == "no_weights":
        weights.unlink()
    if fault == "cut_weights":
        weights.write_bytes(weights.read_bytes()[:100_000_000])
    if fault == "adapter_only":
        (MODEL / "config.json").rename(MODEL / "adapter_config.json")
    if fault == "no_template":
        edit("tokenizer_config.json", chat_template=None)
