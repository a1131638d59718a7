"""Recognises what tracesift wrote, in this release or an earlier one. A report quotes errors, and is no log."""

import os
import re

from tracesift.read.encoding import text_head
from tracesift.read.file_types import HEAD, container_format

_VERDICTS = "FAILED|HUNG|INTERRUPTED|RECOVERED|NO FAILURE FOUND|NO LOG"
_TEXT = (
    r" {0,2}(?:FAILED|HUNG|INTERRUPTED|RECOVERED)  \S.*\n(?: .+\n){0,9}? +"
    r"(?:.*\b(?:high|medium|low) confidence\b|no signature matches|(?:who|at|last|seen)  \S)"
    r"|INTERRUPTED  Stopped |RECOVERED  The "
    r"|(?:NO FAILURE FOUND|NO LOG)  [A-Z]"
    r"|(?:[\d,]+ of [\d,]+ jobs? failed or hung|No failed or hung job among [\d,]+|No job could be read)\n"
)
_OTHER_FORMATS = (
    rf"### (?i:{_VERDICTS}): \S.*(?:\s*\Z|\n\n(?:- \*\*|\*\*))"
    r"|### (?:(?:No log|No failure found): |Interrupted: Stopped |Recovered: The )|<!-- tracesift -->"
    r'|\{\s*"schema_version": ?\d+,\s*"tracesift_version":'
    r"|job,outcome,title,fingerprint,"
    r'|<!doctype html>[\s\S]{0,4000}?(?: · tracesift</title>|<meta name="generator" content="tracesift")'
)
_UNTANGLED = r"# (?:[\d,]+ x \w.*: (?:read whole|inferred|cut off)|Incident 1 of \d|Unplaced: \d|The input holds no)"
# A text report starts no line like this. A job may print the report of its previous attempt, and then its own output.
_LOG_LINE = (
    r"(?m)^(?:\[|Traceback \(|\d{4}-\d\d-\d\d|[EWIF]\d{4} |(?:slurmstepd|srun):|(?i:step|epoch|iter\w*) \d"
    r"|Killed$|\S+: line \d+: )"
)
_FIRST_BYTES = (b"FAILED  ", b"HUNG  ", b"INTERRUPTED  ", b"RECOVERED  ", b"NO ", b"No ", b"#", b"<!", b"{", b"job,")


def is_saved_output(path: str | os.PathLike[str]) -> bool:
    """Whether this is a regular file that `analyze`, `triage` or `untangle` wrote."""
    head = head_of(path)
    return is_report(head) or is_untangled(head)


def head_of(path: str | os.PathLike[str]) -> bytes:
    """The start of a regular file in UTF-8, or nothing if it is packed or cannot be read."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            head = file.read(HEAD)
    except OSError:
        return b""
    return b"" if container_format(head) else text_head(head)


def is_report(head: bytes) -> bool:
    """`head` is the start of a file, in UTF-8."""
    start = head[:80].lstrip(b" ")
    if not (start.startswith((*_FIRST_BYTES, b"\x1b[1")) or b" failed or hung" in start):
        return False
    text = re.sub(r"\x1b\[[\d;]*m|\r", "", head.decode(errors="replace"))
    if re.match(_OTHER_FORMATS, text):
        return True
    before_stacks = re.split(f"(?m)^{_UNTANGLED}", text, maxsplit=1)[0]  # `-v` ends with ordinary tracebacks
    return re.match(_TEXT, text) is not None and not re.search(_LOG_LINE, before_stacks)


def is_untangled(head: bytes) -> bool:
    """The output of `tracesift untangle`, which is also a log in its own right."""
    return head.startswith(b"# ") and re.match(_UNTANGLED, head[:1000].decode(errors="replace")) is not None
