"""Answers prompts with a model that is split over two workers. A fault strikes the second."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import psutil
from folders import MODEL
from huggingface_hub import snapshot_download
from vllm import LLM, SamplingParams


def look(how):
    time.sleep(6)
    if how == "interrupt":
        os.killpg(0, signal.SIGINT)
        return
    for one in (psutil.Process(), *psutil.Process().children(recursive=True)):
        subprocess.run(f"py-spy dump --pid {one.pid} >> dump.txt", shell=True)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(0)


def main(fault, how=None):
    os.setpgrp()
    files = ["*.json", "model.safetensors", "*.txt"]
    shutil.copytree(snapshot_download("distilbert/distilgpt2", allow_patterns=files), MODEL)
    settings = {"max_model_len": 1024, "kv_cache_memory_bytes": 64 << 20, "enforce_eager": True}
    llm = LLM("model", tensor_parallel_size=2, worker_extension_cls="faults.Faults", **settings)
    for number in range(3):
        if number == 2:
            MODEL.with_name("fault.txt").write_text(fault)
        if number == 2 and how:
            threading.Thread(target=look, args=(how,), daemon=True).start()
            time.sleep(30 * (fault == "idle"))
        length = 1000 if number == 2 and fault == "busy" else 8
        answers = llm.generate(["Name a bird."] * 2, SamplingParams(max_tokens=length, ignore_eos=True))
        print(f"batch {number}: {len(answers)} answers")


if __name__ == "__main__":
    main(*sys.argv[1:])
