"""Trains a tiny GPT-2 with Transformers or Lightning. The argument names the function to run."""

import sys

import lightning
import torch
import transformers


def gpt():
    sizes = {"vocab_size": 50000, "n_positions": 256, "n_embd": 32, "n_layer": 1, "n_head": 2}
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))


def texts(rows=64, length=8, last=1):
    tokens = torch.ones(rows, length, dtype=torch.long)
    tokens[-1, -1] = last
    return [{"input_ids": row, "labels": row} for row in tokens]


def with_trainer(rows, batch=8, **options):
    settings = transformers.TrainingArguments(
        "run", per_device_train_batch_size=batch, num_train_epochs=1, logging_steps=2, report_to=[], **options
    )
    transformers.Trainer(gpt(), settings, train_dataset=rows).train()


def trainer_healthy():
    with_trainer(texts(), fp16=True)


def trainer_new_token():
    with_trainer(texts(last=50000))


def trainer_long_text():
    with_trainer(texts(length=257))


def trainer_batch():
    with_trainer(texts(4096, 256), 4096)


def trainer_finds_batch():
    with_trainer(texts(2048, 256), 1024, auto_find_batch_size=True)


def generates_nan():
    model = gpt().cuda().half()
    model.transformer.h[0].mlp.c_proj.weight.data.fill_(60000)
    model.transformer.h[0].mlp.c_fc.bias.data.fill_(10)
    model.generate(torch.ones(1, 4, dtype=torch.long, device="cuda"), do_sample=True, max_new_tokens=4)


class Language(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model = gpt()

    def training_step(self, batch):
        return self.model(**batch).loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


def with_lightning(rows, batch=8, **options):
    trainer = lightning.Trainer(accelerator="gpu", max_epochs=1, logger=False, **options)
    trainer.fit(Language(), torch.utils.data.DataLoader(rows, batch))


def lightning_healthy():
    with_lightning(texts(), precision="16-mixed")


def lightning_new_token():
    with_lightning(texts(last=50000))


def lightning_batch():
    with_lightning(texts(4096, 256), 4096)


def lightning_four_gpus():
    with_lightning(texts(), devices=4)


globals()[sys.argv[1]]()
