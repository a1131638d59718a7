"""Tunes a tiny Llama with LLaMA-Factory. The first argument names the fault."""

import json
import subprocess
import sys
from pathlib import Path

from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

fault = sys.argv[1]
sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
LlamaForCausalLM(LlamaConfig(vocab_size=50257, **sizes)).save_pretrained("base")
AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained("base")

turns = [{"role": "user", "content": "Add 2 and 3."}, {"role": "assistant", "content": "5"}]
row = {
    "column": {"question": "Add 2 and 3.", "output": "5"},
    "tags": {"conversations": turns},
    "format": {"conversations": turns},
    "number": {"instruction": "Add 2 and 3.", "input": "", "output": 5},
}.get(fault, {"instruction": "Add 2 and 3.", "input": "", "output": "5"})
entry = {"file_name": "sum.json" if fault == "file" else "sums.json"}
entry |= {"formatting": "sharegpt"} if fault == "tags" else {}
Path("data").mkdir()
Path("data/sums.json").write_text(json.dumps([row] * 16))
Path("data/dataset_info.json").write_text(json.dumps({"sums": entry}) + ("," if fault == "info" else ""))

settings = {"model_name_or_path": "base", "stage": "sft", "do_train": True, "finetuning_type": "lora"}
settings |= {"dataset": "sums", "template": "default", "output_dir": "run", "max_steps": 4, "logging_steps": 1}
settings |= {"use_cpu": True, "report_to": "none"}
settings |= {
    "name": {"dataset": "summs"},
    "folder": {"dataset_dir": "sets"},
    "template": {"template": "llama9"},
    "option": {"warmup": 10},
    "pairs": {"stage": "dpo"},
    "target": {"lora_target": "c_attn"},
    "adapter": {"adapter_name_or_path": "base"},
    "evaluation": {"do_eval": True},
    "deepspeed": {"deepspeed": "zero2.json"},
    "quantized": {"quantization_bit": 4, "finetuning_type": "full"},
    "rate": {"learning_rate": "fast"},
    "no_reward": {"stage": "ppo"},
    "images": {"template": "qwen2_vl"},
    "streaming": {"streaming": True, "max_steps": -1},
    "resume": {"resume_from_checkpoint": "run/checkpoint-9"},
}.get(fault, {})
Path("tune.yaml").write_text(json.dumps(settings))
sys.exit(subprocess.call(["llamafactory-cli", "train", "tune.yaml"]))
