"""Answers prompts with vLLM's offline engine."""

import sys

from folders import MODEL, prepare
from vllm import LLM, SamplingParams
from vllm.lora.request import LoRARequest

SETTINGS = {
    "context": {"max_model_len": 32768},
    "cache": {"max_model_len": 8192},
    "heads": {"tensor_parallel_size": 2},
    "budget": {"max_num_batched_tokens": 64, "enable_chunked_prefill": False},
    "quantization": {"quantization": "awq"},
    "keyword": {"max_length": 256},
    "path": {"model": "/data/runs/final"},
    "no_adapter": {"enable_lora": True},
    "pooling": {"runner": "pooling"},
    "architecture": {"model_impl": "vllm"},
}


def main(fault):
    prepare(fault)
    usual = {"model": "model", "max_model_len": 256, "kv_cache_memory_bytes": 64 << 20, "enforce_eager": True}
    llm = LLM(**usual | SETTINGS.get(fault, {}), worker_extension_cls="faults.Faults")
    sampling = SamplingParams(max_tokens=8, temperature=0, n=2 if fault == "greedy" else 1)
    adapter = LoRARequest("mine", 1, "/data/adapter") if fault in ("no_adapter", "lora_off") else None
    for number in range(3):
        prompt = "Name a bird. " * (200 if fault == "long_prompt" and number == 2 else 1)
        if number == 2:
            MODEL.with_name("fault.txt").write_text(fault)
        if fault == "no_template":
            answers = llm.chat([{"role": "user", "content": prompt}], sampling)
        else:
            given = {"prompt_token_ids": [5, 70000]} if fault == "token" else prompt
            answers = llm.generate([given] * 2, sampling, lora_request=adapter)
        print(f"batch {number}: {len(answers)} answers")
    if fault == "script":
        print(answers[0].text)


if __name__ == "__main__" or sys.argv[1] == "unguarded":
    main(sys.argv[1])
