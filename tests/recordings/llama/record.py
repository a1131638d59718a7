"""Records llama.cpp's commands and its server on a tiny model. See ../README.md."""

from pathlib import Path

from support.recording import HEALTHY, label, record_cases

HERE = Path(__file__).parent
FINE = {"outcomes": ["recovered", "no-failure-found", "interrupted"]}
COMPLETE = "llama-completion -m model.gguf -no-cnv -n 4 --grammar 'root ::= [a-z]+' -p hello"
SERVE = "timeout -s INT 6 llama-server -m model.gguf --host 127.0.0.1 --port 18471 -c 256"
LONG = "word" * 200
CRAMPED = "ulimit -v 4000000;"
NO_ROOM = label("The cache needs 10 GB, and 4 are allowed.", "host-out-of-memory")


def asked(body, path="completion"):
    return f"{SERVE} & sleep 3; curl -so /dev/null 127.0.0.1:18471/{path} -d '{body}'; wait"


def model(fault="healthy"):
    return f"python make_model.py {fault}"


FILES = {
    "architecture": (model("architecture"), label("The build lacks the architecture.", "gguf-architecture-unknown")),
    "pre-tokenizer": (model("pre_tokenizer"), label("It lacks the pre-tokenizer.", "gguf-architecture-unknown")),
    "key": (model("key"), label("A setting is missing from the file.", "gguf-model-inconsistent")),
    "merges": (model("merges"), label("The tokenizer's merges are missing.", "gguf-model-inconsistent")),
    "vocabulary": (model("vocabulary"), label("The embedding has a row too many.", "gguf-model-inconsistent")),
    "tensor-missing": (model("tensor_missing"), label("A tensor is missing.", "gguf-model-inconsistent")),
    "tensor-extra": (model("tensor_extra"), label("A tensor is left over.", "gguf-model-inconsistent")),
    "cut": (f"{model()}; truncate -s -9000 model.gguf", label("The download was cut off.", "corrupt-checkpoint")),
    "page": ("echo '<!doctype html>' > model.gguf", label("A web page was saved as the model.", "corrupt-checkpoint")),
    "missing": ("true", label("There is no such file.", "missing-file", accept=["model-path-not-found"])),
}
CASES = {
    f"{program}-{name}.log": (f"{prepare}; {command}; exit", case)
    for program, command in (("complete", COMPLETE), ("server", SERVE))
    for name, (prepare, case) in FILES.items()
} | {
    f"{name}.log": (f"{model()}; {command}; exit", case)
    for name, (command, case) in {
        "complete-healthy": (COMPLETE, label("Nothing is wrong.", **HEALTHY)),
        "complete-prompt": (f"{COMPLETE}{LONG} -c 256", label("The prompt is too long.", "prompt-too-long")),
        "complete-memory": (f"{CRAMPED} {COMPLETE} -c 40000000", NO_ROOM),
        "complete-option": (f"{COMPLETE} --gpu-count 2", label("There is no such option.", "bad-arguments")),
        "complete-no-gpu": (f"{COMPLETE} -ngl 99", label("It falls back on the CPU.", **HEALTHY)),
        "server-healthy": (asked('{"prompt": "hi", "n_predict": 0}'), label("Nothing is wrong.", **FINE)),
        "server-prompt": (asked(f'{{"prompt": "{LONG}"}}'), label("One request is refused.", **FINE)),
        "server-json": (asked('{"prompt": '), label("One request is malformed.", **FINE)),
        "server-port": (f"{SERVE} &> first.log & sleep 3; {SERVE}; wait", label("It is taken.", "server-port-in-use")),
        "server-memory": (f"{CRAMPED} {SERVE} -c 40000000", NO_ROOM),
        "quantize-healthy": ("llama-quantize model.gguf small.gguf q8_0", label("Nothing is wrong.", **HEALTHY)),
        "quantize-twice": (
            "llama-quantize model.gguf a.gguf q8_0 &> first.log; llama-quantize a.gguf b.gguf q4_0",
            label("The model is quantized already.", "gguf-quantize-refused"),
        ),
        "quantize-nan": (
            f"{model('nan')}; llama-quantize model.gguf small.gguf q8_0",
            label("The weights are NaN.", "gguf-quantize-refused"),
        ),
    }.items()
}
OLLAMA = (
    "export OLLAMA_HOST=127.0.0.1:18473 OLLAMA_NO_CLOUD=1; ollama serve &> serve.log & sleep 3; "
    "echo FROM model.gguf > Modelfile; ollama create tiny &> create.log"
)
RENAME = "sed -E 's|[a-z.]+/library/|models.example/library/|'"
for fault, (made, before, case) in {
    "healthy": ("healthy", "true", label("Nothing is wrong.", **HEALTHY)),
    "name": ("healthy", "true", label("The model was never pulled.", "ollama-model-not-pulled")),
    "chat": ("healthy", "true", label("The model cannot call tools.", "ollama-model-lacks-ability")),
    "down": ("healthy", "kill $!; wait", label("The server is not running.", "local-server-unreachable")),
    "architecture": ("architecture", "true", label("Ollama lacks the architecture.", "ollama-runner-failed")),
    "tensor": ("tensor_missing", "true", label("A tensor is missing.", "gguf-model-inconsistent")),
}.items():
    script = f"{model(made)}; {OLLAMA}; {before}; python label.py {fault} 2>&1 | {RENAME}; kill $! 2> kill.log; wait"
    CASES[f"ollama-{fault}.log"] = script, case


if __name__ == "__main__":
    record_cases(HERE, CASES)
