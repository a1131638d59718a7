"""Starts vLLM's server on loopback and sends it requests. Only the server prints."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from folders import prepare

OPTIONS = {
    "option": "--max-length 256",
    "context": "--max-model-len 32768",
    "cache": "--max-model-len 8192",
    "tool_parser": "--enable-auto-tool-choice --tool-call-parser plume",
    "no_parser": "--enable-auto-tool-choice",
    "template_file": "--chat-template templates/plume.jinja",
    "json": "--limit-mm-per-prompt image=2",
}
TOOL = {"type": "function", "function": {"name": "look_up", "parameters": {}}}
REQUESTS = {
    "long_prompt": {"messages": [{"role": "user", "content": "Name a bird. " * 200}]},
    "name": {"model": "other"},
    "tools": {"tools": [TOOL], "tool_choice": "auto"},
}


def ask(port, **changes):
    body = {"model": "model", "messages": [{"role": "user", "content": "Name a bird."}], "max_tokens": 8} | changes
    connection = HTTPConnection("127.0.0.1", port, timeout=90)
    with suppress(OSError, HTTPException):
        connection.request("POST", "/v1/chat/completions", json.dumps(body), {"Content-Type": "application/json"})
        return connection.getresponse().read()


def talk(server, port, fault):
    while server.poll() is None and not ask(port):
        time.sleep(1)
    if server.poll() is not None:
        return
    ask(port)
    Path("fault.txt").write_text(fault)
    if fault in ("stopped", "interrupted"):
        ThreadPoolExecutor().submit(ask, port, max_tokens=200, ignore_eos=True)
        time.sleep(1)
        os.killpg(server.pid, signal.SIGTERM if fault == "stopped" else signal.SIGINT)
        return
    ask(port, **REQUESTS.get(fault.removesuffix("_once"), {}))
    if fault.endswith("_once"):
        ask(port)
        ask(port)
    with suppress(subprocess.TimeoutExpired):
        server.wait(12)
    server.terminate()


def main(fault):
    prepare(fault)
    taken = socket.create_server(("127.0.0.1", 0))
    port = taken.getsockname()[1]
    if fault != "port":
        taken.close()
    command = f"vllm serve model --host 127.0.0.1 --port {port} --enforce-eager --worker-extension-cls faults.Faults"
    words = f"{command} --kv-cache-memory-bytes 64M {OPTIONS.get(fault, '--max-model-len 256')}".split()
    server = subprocess.Popen(words, start_new_session=True)
    if fault != "port":
        talk(server, port, fault)
    with suppress(subprocess.TimeoutExpired):
        server.wait(60)
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGKILL)


main(sys.argv[1])
