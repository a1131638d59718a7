"""Waits until a job's log stops growing."""

import os
import time
from collections.abc import Callable

_LONGEST_POLL = 1.0


def wait_for_silence(log: os.PathLike[str], seconds: float, is_running: Callable[[], bool]) -> float | None:
    """How long the log has been silent, or None if the job ended first. A rotated or emptied log has changed too."""
    # The time is this machine's: a file server's clock, which stamps the file, may differ.
    state, since = _state(log), time.monotonic()
    while is_running():
        if (now := _state(log)) != state:
            state, since = now, time.monotonic()
        elif (silent := time.monotonic() - since) >= seconds:
            return silent
        time.sleep(min(seconds / 10, _LONGEST_POLL))
    return None


def _state(log: os.PathLike[str]) -> tuple[int, int] | None:
    try:
        # NFS answers a bare stat from its cache, and asks the server when a file is opened.
        with open(log, "rb") as file:
            status = os.fstat(file.fileno())
    except OSError:
        return None
    return status.st_ino, status.st_size
