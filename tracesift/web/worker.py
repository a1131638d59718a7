"""The loop of one worker process: a pickled job in, its pickled result or error out."""

import math
import os
import pickle
import signal
import sys
from typing import BinaryIO

from tracesift.errors import TracesiftError
from tracesift.text.caches import forget_text
from tracesift.web.pool import WorkerError, describe_crash


def _set_alarm(seconds: int) -> None:
    if sys.platform != "win32":
        signal.alarm(seconds)


def _answer_one(requests: BinaryIO) -> bytes:
    job, seconds = pickle.load(requests)
    # The server kills a late job. Should the server itself be killed first, the alarm ends this process.
    _set_alarm(math.ceil(seconds) + 5)
    try:
        return pickle.dumps((job(), None), pickle.HIGHEST_PROTOCOL)
    except TracesiftError as error:
        return pickle.dumps((None, error))
    except Exception as error:
        return pickle.dumps((None, WorkerError(describe_crash(error))))
    finally:
        _set_alarm(0)
        forget_text()


def main() -> None:
    # A service manager signals every process at once, and the server still needs its workers to drain its queue.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the log
    replies = os.fdopen(os.dup(1), "wb")
    # Whatever a job prints could quote the log, or corrupt the replies.
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    try:
        while True:
            replies.write(_answer_one(sys.stdin.buffer))
            replies.flush()
    except (EOFError, BrokenPipeError):
        return  # the server is gone


if __name__ == "__main__":
    main()
