"""Runs kernels of its own, in Triton and as an extension. The argument names the function to run."""

import sys

import torch
import triton
import triton.language as tl
from torch.utils.cpp_extension import load_inline


@triton.jit
def fill(out, stride, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK).to(tl.int64) * stride, 1.0)


@triton.jit
def square(matrix, rounds, BLOCK: tl.constexpr):
    places = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for number in range(rounds):
        total += tl.dot(tl.load(matrix + places + number * 16), tl.load(matrix + places + number * 32))
    tl.store(matrix + places, total)


def healthy():
    fill[(1,)](out, 1, 16)


def stride():
    fill[(1,)](out, 2**36, 16)


def block():
    fill[(1,)](out, 1, 100)


def host_pointer():
    fill[(1,)](out.cpu(), 1, 16)


def grid():
    fill[(1, 70000)](out, 1, 16)


def shared_memory():
    square[(1,)](out.half(), 8, 128, num_stages=8, num_warps=8)


def extension():
    kernel = "__global__ void fill(float *out) { out[threadIdx.x] = scale; }"
    load_inline("fill", "", kernel, no_implicit_headers=True)


out = torch.zeros(2**16, device="cuda")
for number in range(1, 6):
    if number == 4:
        globals()[sys.argv[1]]()
    print(f"step {number}/5 loss {out.mean().item() + 1 / number:.4f}", flush=True)
print("training finished")
