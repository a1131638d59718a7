"""Trains and samples tiny diffusion models with random weights. The first argument names the fault."""

import os
import sys

import torch
from diffusers import (
    AutoencoderKL,
    DDIMScheduler,
    DDPMPipeline,
    DDPMScheduler,
    DiffusionPipeline,
    StableDiffusionPipeline,
    UNet2DConditionModel,
    UNet2DModel,
)

fault = sys.argv[1]
SMALL = {"sample_size": 16, "block_out_channels": (32, 32), "layers_per_block": 1}


def train():
    width = 24 if fault == "groups" else 32
    unet = UNet2DModel(
        **{**SMALL, "block_out_channels": (width, width)},
        down_block_types=["DownBlock2D"] * (3 if fault == "blocks" else 2),
        up_block_types=["UpBlock2D"] * (3 if fault == "blocks" else 2),
        num_class_embeds=4 if fault == "labels" else None,
    )
    scheduler = DDPMScheduler(100)
    for step in range(1, 4):
        images = torch.rand(2, 1 if fault == "grey" else 3, *[15 if fault == "odd" else 16] * 2)
        noise, times = torch.randn_like(images), torch.tensor([5, 100 if fault == "time" else 99])
        predicted = unet(scheduler.add_noise(images, noise, times), times)
        loss = torch.nn.functional.mse_loss(predicted if fault == "output" else predicted.sample, noise)
        loss.backward()
        print(f"step {step}/3 loss {loss:.4f}", flush=True)
    DDPMPipeline(unet, scheduler).save_pretrained("trained")


def load():
    if fault == "no_weights":
        os.remove("trained/unet/diffusion_pytorch_model.safetensors")
    if fault == "subfolder":
        UNet2DModel.from_pretrained("trained")
    if fault == "channels":
        UNet2DModel.from_pretrained("trained/unet", in_channels=6)
    if fault == "other_pipeline":
        StableDiffusionPipeline.from_pretrained("trained")
    folder = "trained/unet" if fault == "no_index" else "trained"
    pipeline = DiffusionPipeline.from_pretrained(folder, variant="fp16" if fault == "variant" else None)
    if fault == "xformers":
        pipeline.enable_xformers_memory_efficient_attention()
    if fault == "offload":
        pipeline.enable_model_cpu_offload()
    if fault == "no_steps":
        DDIMScheduler(100).step(torch.ones(1), 5, torch.ones(1))
    pipeline(num_inference_steps=200 if fault == "steps" else 2)


def prompt():
    blocks = {"down_block_types": ["CrossAttnDownBlock2D"] * 2, "up_block_types": ["CrossAttnUpBlock2D"] * 2}
    unet = UNet2DConditionModel(**SMALL, **blocks, cross_attention_dim=32)
    scheduler = DDIMScheduler(steps_offset=1, clip_sample=False)
    pipeline = StableDiffusionPipeline(AutoencoderKL(), None, None, unet, scheduler, None, None, None, False)
    text = torch.rand(1, 7, 48 if fault == "encoder" else 32)
    negative = torch.rand(1, 9, 32) if fault == "negative" else text
    if fault == "half":
        pipeline.unet.half()
        pipeline.vae.decode(torch.rand(1, 4, 8, 8).half())
    if fault == "adapter":
        pipeline.set_adapters(["wren"])
    if fault == "no_prompt":
        pipeline()
    size = 20 if fault == "size" else 16
    pipeline(prompt_embeds=text, negative_prompt_embeds=negative, height=size, width=size, num_inference_steps=2)


train()
load()
prompt()
