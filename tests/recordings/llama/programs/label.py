"""Labels rows with a model that Ollama serves. The first argument names the fault."""

import sys

import ollama

fault = sys.argv[1]
for row in range(1, 4):
    options = {"num_predict": 1, "num_thread": 1}
    if fault == "chat":
        ollama.chat("tiny", [{"role": "user", "content": "hi"}], tools=[len], options=options)
    ollama.generate("tinny" if fault == "name" else "tiny", "hi", options=options)
    print(f"labelled row {row}", flush=True)
