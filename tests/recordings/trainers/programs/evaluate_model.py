"""Scores a small language model with lm-evaluation-harness. The first argument names the fault."""

import json
import subprocess
import sys
from pathlib import Path

from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

fault = sys.argv[1]
GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=2, n_embd=16, n_positions=64)).save_pretrained("base")
AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained("base")
Path("sums.jsonl").write_text((json.dumps({"question": "2 + 3 =", "answer": " 5"}) + "\n") * 8)
task = {
    "task": "sums",
    "dataset_path": "json",
    "dataset_kwargs": {"data_files": {"test": "sums.jsonl"}},
    "test_split": "validation" if fault == "split" else "test",
    "output_type": "generate_until",
    "doc_to_text": "{{prompt}}" if fault == "field" else "{{question}}",
    "doc_to_target": "{{answer}}",
    "generation_kwargs": {"until": ["."], "max_gen_toks": 256 if fault == "length" else 4},
    "metric_list": [{"metric": "exact_match"}],
    "unsafe_code": fault == "unsafe",
}
Path("tasks").mkdir()
Path("tasks/sums.yaml").write_text(json.dumps(task))
command = ["lm_eval", "--include_path", "tasks", "--device", "cpu", "--tasks", "summs" if fault == "task" else "sums"]
command += ["--model", "huggingfaces" if fault == "backend" else "hf", "--model_args", "pretrained=base"]
command += {"template": ["--apply_chat_template"], "samples": ["--log_samples"]}.get(fault, [])
sys.exit(subprocess.call(command))
