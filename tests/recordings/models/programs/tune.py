"""Tunes a small language model with TRL. The first argument names the fault."""

import sys

from datasets import Dataset
from peft import LoraConfig, PeftModel
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

fault = sys.argv[1]
tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=2, n_embd=16, n_positions=64)).save_pretrained("base")
tokenizer.save_pretrained("base")
model = GPT2LMHeadModel.from_pretrained("base")
if fault == "no_pad":
    tokenizer(["one", "two words"], padding=True)
tokenizer.pad_token = tokenizer.eos_token
common = {"output_dir": "run", "max_steps": 4, "logging_steps": 1, "use_cpu": True, "bf16": False, "report_to": "none"}
turns = [{"role": "user", "content": "Add 2 and 3."}, {"role": "assistant", "content": "5"}]


def reward(completions, **_):
    scores = [float(len(text)) for text in completions]
    return {"reward_count": scores[:-1], "reward_scalar": sum(scores)}.get(fault, scores)


if fault.startswith(("grpo", "reward")):
    rows = [{"question" if fault == "grpo_column" else "prompt": "Add 2 and 3."}] * 16
    config = GRPOConfig(num_generations=3 if fault == "grpo_batch" else 4, max_completion_length=8, **common)
    trainer = GRPOTrainer(model, reward, config, Dataset.from_list(rows), processing_class=tokenizer)
elif fault.startswith("dpo"):
    rows = [{"prompt": "2 + 3 =", "chosen": " 5", "worse" if fault == "dpo_column" else "rejected": " 6"}] * 16
    trainer = DPOTrainer(
        model, None, DPOConfig(**common), train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )
else:
    row = {
        "column": {"body": "Two and three make five."},
        "no_template": {"messages": turns},
        "assistant_only": {"messages": turns},
        "roles": {"messages": turns[:1] * 2},
        "too_long": {"text": "Two and three make five. " * 40},
        "new_token": {"text": "<sum> Two and three make five."},
        "none": {"text": None},
    }.get(fault, {"text": "Two and three make five."})
    if fault == "new_token":
        tokenizer.add_tokens(["<sum>"])
    if fault in ("assistant_only", "roles"):
        tokenizer.chat_template = (
            "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
            "{{ raise_exception('Conversation roles must alternate user/assistant') }}"
            "{% endif %}{{ m.content }}{% endfor %}"
        )
    changes = {
        "assistant_only": {"assistant_only_loss": True},
        "no_eval": {"eval_strategy": "steps"},
        "best": {"load_best_model_at_end": True},
        "bf16": {"bf16": True, "use_cpu": False},
        "old_name": {"max_seq_length": 64},
        "eos": {"eos_token": "<|im_end|>"},
    }
    config = SFTConfig(**common | changes.get(fault, {}))
    lora = LoraConfig(task_type="CAUSAL_LM") if fault.startswith("adapter") else None
    rows = Dataset.from_list([row] * 16)
    trainer = SFTTrainer(model, config, train_dataset=rows, processing_class=tokenizer, peft_config=lora)
trainer.train(resume_from_checkpoint=fault == "resume" or None)
trainer.save_model("tuned")
if fault == "adapter_base":
    PeftModel.from_pretrained(GPT2LMHeadModel(GPT2Config(n_layer=1, n_head=2, n_embd=32)), "tuned")
if fault == "adapter_path":
    PeftModel.from_pretrained(model, "base")
