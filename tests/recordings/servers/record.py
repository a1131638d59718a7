"""Records the servers of this folder, on loopback. See ../README.md."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from support.recording import HEALTHY, RECOVERED, keep, label, options, write_cases

HERE = Path(__file__).parent
UVICORN = "uvicorn asgi:app --host 127.0.0.1 --port {port}"
WORKERS = f"{UVICORN} --workers 2"
FLASK = "flask --app wsgi run --host 127.0.0.1 --port {port}"
GUNICORN = "gunicorn wsgi:app --bind 127.0.0.1:{port} --timeout 3 --access-logfile -"
NO_WEIGHTS = "env FAULT=no-weights "
KEY_ERROR = {"bug": True, "exception": "KeyError"}
TERM, INT = signal.SIGTERM, signal.SIGINT

# The command, its requests, and the signal that ends it. Without one, the log is taken while it serves.
CASES = {
    "uvicorn-healthy.log": (UVICORN, "cat dog", TERM, label("Serves and is shut down.", **HEALTHY)),
    "uvicorn-last-request.log": (UVICORN, "cat dog emu", None, label("The latest request raises.", **KEY_ERROR)),
    "uvicorn-serves-on.log": (UVICORN, "cat emu dog", TERM, label("One request raises.", **RECOVERED)),
    "uvicorn-serves-on-get.log": (UVICORN, "GET:cat GET:emu GET:dog", None, label("One request raises.", **RECOVERED)),
    "uvicorn-every-request.log": (UVICORN, "emu " * 3, INT, label("Every request raises.", **KEY_ERROR)),
    "uvicorn-no-weights.log": (NO_WEIGHTS + UVICORN, "", None, label("Its start-up fails.", "missing-file")),
    "uvicorn-worker-killed.log": (WORKERS, "cat killed", None, label("A worker is killed.", "server-worker-died")),
    "uvicorn-worker-replaced.log": (WORKERS, "cat killed dog", TERM, label("Another serves on.", **RECOVERED)),
    "flask-last-request.log": (FLASK, "cat emu", None, label("The latest request raises.", **KEY_ERROR)),
    "flask-serves-on.log": (FLASK, "cat emu dog", None, label("One request raises.", **RECOVERED)),
    "gunicorn-healthy.log": (GUNICORN, "cat dog", TERM, label("Serves and is shut down.", **HEALTHY)),
    "gunicorn-no-weights.log": (NO_WEIGHTS + GUNICORN, "", None, label("Its worker cannot start.", "missing-file")),
    "gunicorn-timeout.log": (GUNICORN, "cat stall", None, label("A request stalls.", "server-worker-timeout")),
    "gunicorn-timeout-serves-on.log": (GUNICORN, "cat stall dog", TERM, label("Another serves on.", **RECOVERED)),
    "gunicorn-worker-killed.log": (GUNICORN, "cat killed", None, label("Its worker is killed.", "process-killed")),
    "gunicorn-worker-replaced.log": (GUNICORN, "cat killed dog", None, label("Another serves on.", **RECOVERED)),
}


def ask(port, request):
    method, _, text = request.rpartition(":")
    connection = HTTPConnection("127.0.0.1", port, timeout=20)
    with suppress(OSError, HTTPException):  # the worker may die first
        connection.request(method or "POST", f"/predict?text={text}")
        connection.getresponse().read()
    time.sleep(3 if text in ("killed", "stall") else 0.3)


def record(name, command, requests, ending, python):
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        folder = shutil.copytree(HERE / "programs", Path(scratch, "project"))
        env = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(folder)}
        with open(folder / "out", "wb") as out:
            words = command.format(port=port).split()
            server = subprocess.Popen(words, cwd=folder, env=env, stdout=out, stderr=out, start_new_session=True)
        time.sleep(4)
        for request in requests.split():
            ask(port, request)
        if ending:
            server.send_signal(ending)
            server.wait(30)
        keep(folder / "out", HERE / name, folder, python)
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


if __name__ == "__main__":
    given = options()
    write_cases(HERE, {name: case[-1] for name, case in CASES.items()})
    for name in given.names or CASES:
        record(name, *CASES[name][:-1], given.python)
