"""Reads one process's Python stacks, with py-spy."""

import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import msgspec
import psutil

from tracesift.errors import CaptureError
from tracesift.model.capture_file import ENDED, NOT_PYTHON, SpyThread

REFUSED = "permission denied"

_TRIES = 3  # a stack that changes while it is read gives an error
_TIMEOUT = 10
_PROBLEMS = {
    "Permission Denied": REFUSED,
    "Permission denied": REFUSED,
    "Operation not permitted": REFUSED,
    "requires root": REFUSED,
    "Access is denied": REFUSED,
    "Failed to find python version": NOT_PYTHON,
    "Failed to get process executable name": ENDED,
    "No such process": ENDED,
}


class UnreadableError(Exception):
    """The message says why, in a few words."""


class _Thread(SpyThread):
    os_thread_id: int | None = None


def find_py_spy() -> str:
    """The program of the py-spy package beside this one, which need not be on PATH."""
    try:
        files = metadata.files("py-spy") or []
        return next(str(file.locate()) for file in files if file.name in ("py-spy", "py-spy.exe"))
    except (metadata.PackageNotFoundError, StopIteration):
        raise CaptureError(
            "capture needs py-spy, which is not installed; it runs on Linux, macOS and Windows (pip install py-spy)"
        ) from None


def read_threads(py_spy: str, pid: int, running: bool) -> list[SpyThread]:
    """`running` is the kernel's word on the main thread."""
    problem = ""
    for _ in range(_TRIES):
        done = _dump(py_spy, pid)
        if done.returncode == 0:
            try:
                return [_kept(thread, pid, running) for thread in msgspec.json.decode(done.stdout, type=list[_Thread])]
            except (msgspec.DecodeError, UnicodeDecodeError):
                problem = "py-spy's output is not a stack dump"
                continue
        error = done.stderr.decode(errors="replace").strip()
        if known := next((name for words, name in _PROBLEMS.items() if words in error), None):
            raise UnreadableError(known)
        problem = error.partition("\n")[0].removeprefix("Error: ")[:200] or f"py-spy exited with {done.returncode}"
    raise UnreadableError(problem)


def _dump(py_spy: str, pid: int) -> subprocess.CompletedProcess[bytes]:
    # Without --nonblocking, py-spy pauses the process, and fails on one that is stopped.
    command = [py_spy, "dump", "--pid", str(pid), "--json", "--nonblocking"]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT)
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"no answer in {_TIMEOUT} s") from None
    except OSError as error:
        raise CaptureError(f"cannot run {py_spy}: {error.strerror}") from None


def _kept(thread: _Thread, pid: int, running: bool) -> SpyThread:
    kept = SpyThread(thread.frames, thread_id=thread.thread_id, thread_name=thread.thread_name, active=thread.active)
    kernel_id = thread.os_thread_id
    if kernel_id is None:
        # Before Python 3.11, py-spy must pause a process to learn its threads' ids, and guesses their state without.
        kernel_id, kept.active = (pid, running) if thread.thread_name == "MainThread" else (None, None)
    if kernel_id and psutil.LINUX:
        with suppress(psutil.Error, OSError):
            kept.wakeups = psutil.Process(kernel_id).num_ctx_switches().voluntary
            name = Path(f"/proc/{pid}/task/{kernel_id}/wchan").read_text()
            kept.kernel_function = None if name in ("", "0") else name
    return kept
