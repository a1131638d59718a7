"""The end of a Python trace in any dress: the exception line, its message, and the link to the next trace."""

import re
from collections.abc import Sequence
from typing import Literal

from tracesift.model.log import Line
from tracesift.model.stacks import Fate
from tracesift.parse.formats.draft import MAX_MESSAGE_LINES, StackDraft, follows, lines_below
from tracesift.parse.formats.linking import POOL_ORIGIN

HEADER = "Traceback (most recent call last)"
ERROR = re.compile(r"((?:[A-Za-z_<][\w<>]{0,80}\.){0,12}[A-Za-z_]\w{0,80}(?:\(\w{1,80}\))?)(?::(?: |$)|$)")
ERROR_NAME = re.compile(r"(?:Error|Exception|Interrupt|Exit|Warning|Group|Traceback|Iteration|Timeout|Empty)\)?$")
CARRIER = re.compile(
    r"Caught \w{1,80} in (?P<place>[\w ]{1,80})|-- Process (?P<process>\d{1,9}) terminated with"
    r"|^ray::(?P<task>[\w.]{1,99})"
)
MAX_INNER_LINES = 600


def error_type(text: str, *, expected: str | None = None) -> str | None:
    """The type, if this is an exception line: the one that the header promised, or one that is named like it."""
    match = ERROR.match(text)
    if match and (match[1] == expected or ERROR_NAME.search(match[1])):
        return match[1]
    return None


def link_fate(text: str) -> Fate | None:
    if text.startswith("During handling of the above exception"):
        return "handled"
    return "cause" if text.startswith("The above exception was the direct cause") else None


def take_error(draft: StackDraft, lines: Sequence[Line], index: int, exception: str) -> None:
    """Reads the exception line at `index`, and looks at the message's later lines without using them up."""
    first = lines[index]
    draft.exception, draft.message_line = exception, first
    draft.lines.append(first)
    draft.message = [first.text.strip()[len(exception) + 1 :].strip()]
    if exception == "KeyboardInterrupt":
        return
    for below in range(index + 1, index + MAX_MESSAGE_LINES):
        if HEADER in draft.message[0] or not follows(lines, below) or _ends_message(lines[below], first):
            break
        draft.message.append(lines[below].text.strip())
    _mark_relay(draft, lines, index)


def inner_header(draft: StackDraft) -> list[Line]:
    """Old loaders start the worker's traceback on the exception line. That piece belongs to the ordinary parser."""
    if draft.message_line and draft.message[0].endswith(HEADER + ":"):
        return [draft.message_line._replace(text=HEADER + ":")]
    return []


def _ends_message(line: Line, first: Line) -> bool:
    text = line.text.strip()
    return (
        not text
        or HEADER in text
        or text.startswith(("-----", "In [", "```", '"""', 'File "', "╭", "During handling of", "The above exception"))
        or (line.fenced, line.level) != (first.fenced, first.level)
    )


def _mark_relay(draft: StackDraft, lines: Sequence[Line], index: int) -> None:
    carrier = CARRIER.search(draft.message[0][:400])
    start = index if inner_header(draft) else None
    for below, text in lines_below(lines, index, 8):
        carrier = carrier or CARRIER.match(text)
        if start is None and carrier and (text.endswith(HEADER + ":") or text.startswith('File "')):
            start = below
    if start is None or not _reaches_error(lines, start, draft.exception):
        return
    draft.fate = "relay"
    if carrier and carrier["place"]:
        draft.origin = carrier["place"].replace("worker process", "worker").strip()
    elif carrier:
        draft.origin = carrier["task"] or f"process {carrier['process']}"


def _reaches_error(lines: Sequence[Line], start: int, outer: str | None) -> bool:
    """Whether the ordinary traceback at `start` is complete. If not, the outer trace is all we know of the error."""
    since_frame = 0
    for _, text in lines_below(lines, start, MAX_INNER_LINES):
        since_frame = 0 if text.startswith('File "') else since_frame + 1
        if error_type(text, expected=outer):
            return True
        if since_frame > 12 or HEADER in text:
            break
    return False


class Chain:
    """Links each trace of one format to the one before, when a "During handling" line or its kin stands between."""

    def __init__(self) -> None:
        self.drafts: list[StackDraft] = []
        self._last: StackDraft | None = None
        self._members: list[StackDraft] = []
        self._distance = 0
        self._process: int | None = None
        self._remote: Literal["begun", "ended", "linked"] | None = None  # a pool worker's traceback, quoted as a cause

    def open(self) -> StackDraft:
        draft = StackDraft()
        draft.integrity = "cut-off"
        draft.process, self._process = self._process, None
        if self._remote == "linked":
            draft.fate, draft.origin = "relay", POOL_ORIGIN
        self.drafts.append(draft)
        self._members = []
        self._last, self._distance, self._remote = draft, 0, None
        return draft

    def add_members(self, members: list[StackDraft]) -> None:
        """The last trace was a group, and these are its errors."""
        if self._last:
            self._last.fate = "relay"
            for member in members:
                member.process = self._last.first_position
        self._members += members
        self.drafts += members

    def takes(self, line: Line) -> bool:
        """To be shown every line between traces. True for the link, which is then used up."""
        text = line.text.strip()
        self._distance += bool(text)
        if line.after_gap or HEADER + ":" in text or self._distance > MAX_MESSAGE_LINES:
            self._last = self._process = None
        fate = link_fate(text)
        if text.endswith("RemoteTraceback:"):
            self._remote = "begun"
        elif self._remote == "begun" and error_type(text):
            self._remote = "ended"
        elif self._remote == "ended" and fate == "cause":
            self._remote = "linked"
        elif self._remote == "linked" and text:
            self._remote = "begun" if HEADER + ":" in text else None
        if not fate or not self._last:
            return False
        for draft in (self._last, *self._members):
            draft.fate = fate if draft.fate == "final" else draft.fate
        self._process, self._last = self._last.first_position, None
        return True
