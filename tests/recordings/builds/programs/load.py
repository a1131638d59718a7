"""Builds the extension on first use, and trains."""

import sys
import traceback

import kernel
from torch.utils.cpp_extension import load

fault, *options = sys.argv[1:]
sources, compiler_flags, linker_flags = kernel.write(fault)


def build():
    return load("doubled", sources, compiler_flags, extra_ldflags=linker_flags, verbose="verbose" in options)


if "optional" in options:
    try:
        build()
    except RuntimeError:
        traceback.print_exc()
        print("Using the reference implementation")
else:
    build()
for step in range(1, 6):
    print(f"step {step}/5 loss {1 / step:.3f}")
