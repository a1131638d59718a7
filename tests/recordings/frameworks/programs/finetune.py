"""Fine-tunes a tiny language model with Trainer. The argument picks what goes wrong."""

import ctypes
import logging
import sys
import time

import torch
from datasets import Dataset
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

FAULT = sys.argv[1]


class Reporter(TrainerCallback):
    def on_step_end(self, args, state, control, **kwargs):
        time.sleep(0.1)
        if state.global_step == 7 and FAULT == "segfault" and args.process_index == 1:
            ctypes.string_at(0)

    def on_save(self, args, state, control, **kwargs):
        if FAULT == "upload":
            try:
                raise ConnectionResetError(104, "Connection reset by peer")
            except OSError:
                logging.exception("Could not mirror checkpoint-%d", state.global_step)


def compute_metrics(prediction):
    logits, labels = prediction
    return {"accuracy": (logits.argmax(1 if FAULT == "metric" else -1) == labels).mean()}


torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2))
if FAULT == "lora":
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(model, LoraConfig(target_modules=["q_proj", "v_proj"]))
rows = torch.randint(64, (32, 12)).tolist()
data = Dataset.from_dict({"input_ids": rows} if FAULT == "no-labels" else {"input_ids": rows, "labels": rows})
arguments = TrainingArguments(
    "runs",
    use_cpu=True,
    max_steps=12,
    per_device_train_batch_size=2,
    logging_steps=2,
    eval_strategy="steps",
    eval_steps=6,
    save_steps=6,
    report_to=[],
)
trainer = Trainer(
    model, arguments, train_dataset=data, eval_dataset=data, compute_metrics=compute_metrics, callbacks=[Reporter()]
)
trainer.train(resume_from_checkpoint=FAULT == "resume")
