"""faulthandler's dumps: after a fatal error, a timeout or a registered signal."""

import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed, Sample
from tracesift.parse.formats.draft import StackDraft, follows, python_role, result

FIRST = "(most recent call first):"
HEADER = re.compile(
    r"(?:(?:Current thread|Thread) (?P<id>0x[0-9a-fA-F]{1,16})(?: \[(?P<name>[^\]]{0,99})\])?|Stack) \($"
)
FRAME = re.compile(
    r'File "(?P<file>[^",]{1,600})", line (?P<line>\d{1,9}|\?\?\?) in ?(?P<function><[\w ]{1,40}>|\w{0,200})$'
)
C_HEADER = "Current thread's C stack trace (most recent call first):"
C_FRAME = re.compile(r'Binary file "(?P<file>[^"]{1,600})"(?:, at (?P<function>[^\s+]{0,300})[+-]0x\w+)? \[0x\w+\]$')
TORN = re.compile(r'File (?:"|,|$)|, line ')
ORDINARY = re.compile(r'", line \d{1,9}, in ')
FILLERS = (
    "<no Python frame>",
    "Garbage-collecting",
    "...",
    "Extension modules:",
    "<tstate is freed>",
    "<truncated rest",
)
OUTERMOST = ("<module>", "_run_module_as_main", "_bootstrap", "__bootstrap")
_LINES_OF_A_TEAR = 4


def parse(lines: Sequence[Line]) -> Parsed:
    if not any(FIRST in text or FRAME.match(text.strip()) for text in {line.text for line in lines}):
        return Parsed([], list(lines))  # "3 in " is no rare thing to print
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    unplaced: list[Line] = []
    writing: list[StackDraft] = []  # more than one when processes dump at the same moment
    dump: dict[str | None, StackDraft] = {}  # by thread id
    reach = -1  # up to this index, a broken frame is a piece of a dump, even if no header could be read
    for index, line in enumerate(lines):
        text = line.text.strip()
        reach = index + _LINES_OF_A_TEAR if FIRST in text else reach
        if (writing or dump) and not follows(lines, index):
            writing, dump = [], {}
        if text.endswith(C_HEADER):
            process = drafts[-1].first_position if dump else None
            writing, dump = [_open(line, drafts)], {}
            writing[0].language, writing[0].process = "native", process
        elif writing and writing[0].language == "native" and (match := C_FRAME.match(text)):
            _place(Frame(match["file"], None, match["function"] or "?"), line, writing)
        elif text.endswith(FIRST) and (header := HEADER.search(tail := text[-200 : 1 - len(FIRST)])):
            if before := text[: len(text) - len(FIRST) + 1 - len(tail) + header.start()].strip():
                rest.append(line._replace(text=before))
            draft = _open(line, drafts)
            draft.name = header["name"]
            draft.sample = Sample("faulthandler", thread=header["id"], current=header[0].startswith("Current"))
            touches_header = index > 0 and lines[index - 1].text.endswith(FIRST) and len(writing) < 64
            together = bool(writing) and touches_header and "Current" in text + lines[index - 1].text
            writing = [*writing, draft] if together else [draft]
            if together or header["id"] in dump or (dump and _is_last_thread(drafts[-2])):
                dump = {}
            if dump:
                draft.process = drafts[-2].first_position
            dump[header["id"]] = draft
        elif match := FRAME.match(text):
            number = int(match["line"]) if match["line"].isdigit() else None
            frame = Frame(match["file"], number, match["function"] or "<module>")  # Markdown eats "<module>"
            if not writing or writing[0].language == "native":
                writing = [_open(line, drafts)]
                writing[0].sample = Sample("faulthandler")
                writing[0].integrity = "cut-off"
            _place(frame, line, writing)
        elif writing and text.startswith(FILLERS):
            writing[-1].lines.append(line)
        elif (writing or index <= reach) and TORN.search(text) and not ORDINARY.search(text):
            unplaced.append(line)
            reach = index + _LINES_OF_A_TEAR
            for draft in writing:
                draft.integrity = "inferred"
        else:
            rest.append(line)
            if text:
                writing, dump = [], {}
    _settle([draft for draft in drafts if draft.language == "python"])
    return result(drafts, rest, unplaced)


def _open(line: Line, drafts: list[StackDraft]) -> StackDraft:
    draft = StackDraft(fate="snapshot", innermost_first=True)
    draft.lines.append(line)
    drafts.append(draft)
    return draft


def _place(frame: Frame, line: Line, writing: list[StackDraft]) -> None:
    """Processes that dump together mostly stand at the same place: a frame goes to the first that lacks it."""
    draft = writing[0]
    if len(writing) > 1:
        draft = next((draft for draft in writing if frame not in draft.frames[-100:]), draft)
        draft.integrity = "inferred"
    draft.frames.append(frame)
    if draft.lines[-1] is not line:
        draft.lines.append(line)


def _is_last_thread(draft: StackDraft) -> bool:
    """A dump ends with the process's first thread."""
    return bool(draft.frames) and (draft.frames[-1].function in OUTERMOST[:2] or python_role(draft.frames) == "worker")


def _settle(drafts: list[StackDraft]) -> None:
    last = {draft.first_position: draft for draft in drafts}
    for draft in drafts:
        draft.role = python_role(draft.frames)
        if last[draft.first_position] is not draft:
            draft.role = "thread"
        elif draft.frames and draft.frames[-1].function not in OUTERMOST and draft.integrity == "whole":
            draft.integrity = "cut-off"
