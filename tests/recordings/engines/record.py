"""Records vLLM, offline and as a server. See ../README.md."""

from pathlib import Path

from support.recording import FINE, HEALTHY, HUNG, RECOVERED, at, fault_cases, hub_settings, label, record_cases

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
ON_CPUS = {
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS": "20",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": ".",
}

BOTH = {
    "healthy": label("Nothing is wrong.", **HEALTHY),
    "context": label("The context is longer than the model's.", "context-length-above-model"),
    "cache": label("The cache cannot hold one sequence.", "kv-cache-too-small"),
    "raises": label("The model raises.", bug=True, exception="KeyError", at=at("faults.py", "plume", PROGRAMS)),
    "memory": label("The worker asks for too much memory.", "host-out-of-memory"),
    "killed": label("The worker is killed.", "process-killed", accept=["engine-dead"]),
    "segfault": label("The worker crashes.", "segmentation-fault"),
    "stall": label("The worker stalls in a step.", "engine-step-timeout"),
}
BATCH = BOTH | {
    "long_prompt": label("The last prompt is too long.", "prompt-too-long"),
    "no_template": label("The tokenizer has no chat template.", "chat-template-missing"),
    "architecture": label("The config names an unknown class.", "model-architecture-unsupported"),
    "model_type": label("The config names an unknown type.", "version-clash"),
    "remote_code": label("The model's own code is not trusted.", "remote-code-not-trusted"),
    "width": label("The config is wider than the weights.", "engine-weights-mismatch"),
    "layers": label("The config has more layers than the weights.", "engine-weights-mismatch"),
    "vocabulary": label("The config has more tokens than the weights.", "engine-weights-mismatch"),
    "no_weights": label("The folder has no weights.", "model-folder-incomplete"),
    "cut_weights": label("The weights are cut short.", "corrupt-checkpoint"),
    "adapter_only": label("The folder has no config.json.", "model-folder-incomplete"),
    "path": label("There is no such folder.", "model-path-not-found"),
    "heads": label("Two ranks cannot share nine heads.", "model-not-divisible-by-parallel-size"),
    "budget": label("A batch cannot hold one sequence.", "token-budget-too-small"),
    "quantization": label("The model is not quantised as stated.", "engine-quantization-unsupported"),
    "keyword": label("An argument is misnamed.", bug=True, exception="TypeError"),
    "greedy": label("Greedy sampling is asked for two answers.", "sampling-request-invalid"),
    "token": label("A token is past the vocabulary.", "token-outside-vocabulary"),
    "no_adapter": label("The adapter is missing.", "model-path-not-found", accept=["missing-file"]),
    "lora_off": label("The engine was started without LoRA.", "request-not-served"),
    "pooling": label("An embedding engine is to generate.", "request-not-served"),
    "unguarded": label("The script has no main guard.", "spawn-main-guard-missing"),
    "script": label("The script raises.", bug=True, exception="AttributeError", at=at("batch.py", ".text)", PROGRAMS)),
}
SERVE = BOTH | {
    "engine_killed": label("The engine's process is killed.", "process-killed", accept=["engine-dead"]),
    "option": label("An option is misnamed.", "bad-arguments"),
    "json": label("An option's value is no JSON.", "bad-arguments"),
    "tool_parser": label("There is no such tool parser.", "request-not-served"),
    "no_parser": label("Tools are on, with no parser.", "request-not-served"),
    "template_file": label("The chat template's file is missing.", "missing-file"),
    "port": label("The port is taken.", "server-port-in-use"),
    "name": label("The last request names another model.", "request-not-served"),
    # It serves on after each of these, until it is shut down in order.
    "long_prompt": label("The last prompt is too long.", **RECOVERED),
    "no_template": label("The tokenizer has no chat template.", **RECOVERED),
    "tools": label("The last request needs tools, which are off.", **RECOVERED),
    "long_prompt_once": label("One request is refused.", **FINE),
    "stopped": label("SIGTERM reaches all its processes during a request.", **HEALTHY),
    "interrupted": label("Somebody presses Ctrl-C during a request.", outcomes=["interrupted", "no-failure-found"]),
}
SHARDED = {name: BOTH[name] | {"rank": 1} for name in ("raises", "memory", "killed")} | {
    name: BOTH[name] for name in ("healthy", "segfault", "stall")
}
DUMPED = "python sharded.py {} dump &> /dev/null; cat dump.txt"
STUCK = at("faults.py", "time.sleep", PROGRAMS)
SAMPLED = {
    "sharded-stall-dump.log": (
        DUMPED.format("stall"),
        label("A worker stalls.", "rank-stuck", rank=1, at=STUCK, **HUNG),
    ),
    "sharded-idle-dump.log": (DUMPED.format("idle"), label("The engine has nothing to do.", **HEALTHY)),
    "sharded-busy-dump.log": (DUMPED.format("busy"), label("The engine is at work.", **HEALTHY)),
    "sharded-busy-interrupt.log": (
        "python sharded.py busy interrupt; sleep 5",
        label("Somebody presses Ctrl-C.", outcomes=["interrupted"]),
    ),
}
CASES = fault_cases(batch=BATCH, serve=SERVE, sharded=SHARDED) | SAMPLED

if __name__ == "__main__":
    record_cases(HERE, CASES, **ON_CPUS, **hub_settings())
