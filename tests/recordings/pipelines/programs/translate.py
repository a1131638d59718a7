"""Converts DistilGPT2 for CTranslate2, and runs it. The first argument names the fault."""

import os
import sys

import ctranslate2

fault = sys.argv[1]
ctranslate2.converters.TransformersConverter("distilbert/distilgpt2").convert("converted")
if fault == "cut":
    os.truncate("converted/model.bin", 9000)
generator = ctranslate2.Generator(
    "." if fault == "unconverted" else "converted",
    device="cuda" if fault == "device" else "cpu",
    compute_type="float16" if fault == "half" else "default",
)
print(generator.generate_batch([["The"] * (1100 if fault == "long" else 1)], max_length=1104 if fault == "long" else 4))
