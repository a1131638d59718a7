"""Tells from the words before a stack whether it is a traceback of its own, a quoted one or a snapshot."""

from tracesift.tracebacks.traces import Opening

QUOTES = ('"""', "'''")
SPAWN_PHRASE = "terminated with the following error:"
_SNAPSHOT_PHRASES = (
    "most recent call last)",  # logging's stack_info, tracemalloc, asyncio, TensorFlow's "Detected at node"
    "traceback of forward call",
    "stack trace",
    "stacktrace",
    "call stack",
    "stack:",
    "defined at",
    "created at",
    "in user code:",
    "in converted code:",
    "from user code:",
    "user code traceback:",
    "following call raised this error:",
    "warning:",
)
_PREAMBLES = (
    "Exception encountered when calling ",
    "Py4JJavaError: ",
    "failed in the TorchScript interpreter",
    " validation error for ",
    " validation errors for ",
)
_NOT_SNAPSHOT_WORDS = ("here", "the ", "my ", "full ", "error", "this ", "below")


def announces_more(said: str) -> bool:
    """Whether this line of a message only leads up to the next one."""
    return said.endswith(":") or any(phrase in said for phrase in _PREAMBLES)


def is_quoting(lead: str, line_before: str) -> bool:
    """Whether a header with this text before it, on its line and above, is inside a message."""
    return (
        lead in ("Original", "traceback :")
        or line_before in QUOTES
        or line_before.endswith((SPAWN_PHRASE, 'RemoteTraceback: """'))
    )


def opening_after(line_before: str) -> Opening:
    """How frames without a header are introduced."""
    if "ray::" in line_before and "pid=" in line_before:
        return "quoted"
    lowered = line_before.lower()
    if "traceback of torchscript" in lowered:
        return "script"
    if lowered.endswith(":") and any(phrase in lowered for phrase in _SNAPSHOT_PHRASES):
        # People introduce a paste with "Here is the stack trace:".
        spoken = lowered.startswith(_NOT_SNAPSHOT_WORDS) or lowered in ("stack trace:", "stacktrace:")
        return "missing" if spoken else "snapshot"
    return "missing"
