"""Tunes a tiny Llama with ms-swift. The first argument names the fault."""

import json
import subprocess
import sys
from pathlib import Path

from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

fault = sys.argv[1]
tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained("base")
tokenizer.save_pretrained("base")

question, answer = {"role": "user", "content": "Add 2 and 3."}, {"role": "assistant", "content": "5"}
row = {
    "column": {"sum": "Add 2 and 3.", "total": "5"},
    "role": {"messages": [question | {"role": "pupil"}, answer]},
    "null": {"messages": [question, answer | {"content": None}]},
}.get(fault, {"messages": [question, answer]})
rows = [row] * 16 + [{"messages": []}] * (fault == "one_bad_row")
Path("sums.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows) + "{,\n" * (fault == "malformed"))
Path("plugin.py").write_text(
    "from swift.rewards import ORM, orms\n\n\nclass Right(ORM):\n"
    "    def __call__(self, completions, solution, **_):\n        return [1.0] * len(completions)\n\n\n"
    "orms['right'] = Right\n"
)

settings = {"model": "base", "model_type": "llama", "template": "default", "dataset": "sums.jsonl", "use_hf": "true"}
settings |= {"max_steps": 4, "logging_steps": 1, "use_cpu": "true", "torch_dtype": "float32", "report_to": "none"}
settings |= {"output_dir": "run", "gradient_accumulation_steps": 1, "dataloader_num_workers": 0}
grpo = {"rlhf_type": "grpo", "reward_funcs": "format", "num_generations": 2, "per_device_train_batch_size": 2}
grpo |= {"max_completion_length": 4}
settings |= {
    "type": {"model_type": None},
    "wrong_type": {"model_type": "llama9"},
    "no_template": {"template": None},
    "template": {"template": "llama9"},
    "option": {"warmup": 10},
    "file": {"dataset": "summs.jsonl"},
    "no_dataset": {"dataset": None},
    "too_long": {"max_length": 4},
    "too_long_lazy": {"max_length": 4, "lazy_tokenize": "true"},
    "target": {"target_modules": "c_attn"},
    "packing": {"packing": "true"},
    "streaming": {"streaming": "true", "max_steps": None},
    "resume": {"resume_from_checkpoint": "run/checkpoint-9"},
    "adapter": {"adapters": "base"},
    "deepspeed": {"deepspeed": "zero2"},
    "pairs": {"rlhf_type": "dpo"},
    "reward": grpo | {"reward_funcs": "right"},
    "solution": grpo | {"reward_funcs": "right", "external_plugins": "plugin.py"},
    "generations": grpo | {"num_generations": 3},
}.get(fault, {})
options = [str(word) for name, value in settings.items() if value is not None for word in (f"--{name}", value)]
command = ["swift", "rlhf" if "rlhf_type" in settings else "sft", *options]
sys.exit(subprocess.call(command))
