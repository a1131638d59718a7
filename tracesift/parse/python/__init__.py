"""Python's own traceback format, as printed by one writer or by many at once."""

from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Parsed
from tracesift.parse.python.assembly import assemble
from tracesift.parse.python.reader import Reader
from tracesift.tracebacks.tokens import classify

__all__ = ["LITERALS", "parse"]

LITERALS = (
    "most recent call last",
    "most recent calls without",
    'file "',
    "file “",
    "KeyboardInterrupt",
    "During handling of the above",
    "was the direct cause of",
    "[Previous line repeated",
    "Exception in thread",
    "Exception ignored",
    "Error in atexit",
    "--- Logging error",
    "RemoteTraceback",
    "Process Process-",
    "Process SpawnProcess-",
    "Process ForkProcess-",
    "PoolWorker-",
)


def parse(lines: Sequence[Line]) -> Parsed:
    """One stack for each traceback in one writer's lines, ordered by first line."""
    tokens = [classify(line.text) for line in lines]
    draft = Reader(lines, tokens).read()
    if any(trace.doubtful for trace in draft.traces):
        from tracesift.untangle import untangle

        untangle(draft, lines, tokens)
    return assemble(draft, lines, tokens)
