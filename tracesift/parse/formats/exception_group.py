"""ExceptionGroup's tree. A group only relays; its leaves are the errors."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import StackDraft, follows, lines_below, result
from tracesift.parse.formats.python_error import ERROR, HEADER, error_type, link_fate, take_error

DIVIDER = re.compile(r"(?:\+-)?\+-{16} (?:\d+|\.\.\.) -{16}$")
CLOSER = "+" + "-" * 36
FRAME = re.compile(r'File "(?P<file>[^"]{1,600})", line (?P<line>\d{1,9})(?:, in (?P<function>.{1,200}))?$')
REPEATED = re.compile(r"\[Previous line repeated (\d{1,9}) more")
GROUP = re.compile(r"\(\d+ sub-exceptions?\)$")


def parse(lines: Sequence[Line]) -> Parsed:
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    index = 0
    while index < len(lines):
        text = lines[index].text.strip()
        if not _starts_tree(lines, index):
            rest.append(lines[index])
            index += 1
            continue
        end = _tree_end(lines, index)
        tree = _read_tree([line._replace(text=_content(line.text)) for line in lines[index:end]], rest)
        if tree and HEADER not in text and not GROUP.search(text[-40:]) and not DIVIDER.match(text):
            tree[0].integrity = "cut-off"
        below, text = next(lines_below(lines, end - 1, 4), (end, ""))
        if tree and (fate := link_fate(text)):
            end = below + 1
            for draft in tree:
                draft.fate = fate if draft.fate == "final" else draft.fate
        drafts += tree
        index = end
    return result(drafts, rest)


def _starts_tree(lines: Sequence[Line], index: int) -> bool:
    text = lines[index].text.strip()
    return (
        text.lstrip("+|*- ").startswith("Exception Group " + HEADER)
        or bool(DIVIDER.match(text))
        or (text.startswith("|") and bool(FRAME.match(text[1:].strip()) or GROUP.search(text[-40:])))
    )


def _content(text: str) -> str:
    stripped = text.strip()
    return stripped[2:] if stripped.startswith(("| ", "+ ")) else "" if stripped == "|" else text


def _tree_end(lines: Sequence[Line], start: int) -> int:
    """Lines without the margin are inside if it comes back: some versions leave it off a message's later lines."""
    end = start + 1
    while follows(lines, end):
        closed = lines[end - 1].text.strip() == CLOSER
        for below, text in lines_below(lines, end - 1, 3 if closed else 12):
            if text.startswith(("+ Exception Group", HEADER)):
                return end
            if text == CLOSER or DIVIDER.match(text) or text[:2] in ("|", "| "):
                end = below + 1
                break
            if closed:
                return end
        else:
            break
    return end


def _read_tree(lines: list[Line], rest: list[Line]) -> list[StackDraft]:
    drafts: list[StackDraft] = []
    current: StackDraft | None = None  # still without its exception line
    error_due = False
    for index, line in enumerate(lines):
        text = line.text.strip()
        frame = FRAME.match(text)
        if not text:
            continue
        if text == CLOSER or DIVIDER.match(text):
            current, error_due = None, text != CLOSER
            continue
        if drafts and (fate := link_fate(text)):
            drafts[-1].fate, error_due = fate, True
            continue
        opens = text.endswith(HEADER + ":")
        exception = None if frame or opens else _exception(line, current, error_due)
        if opens or (current is None and (frame or exception)):
            current = StackDraft()
            current.integrity, current.process = "cut-off", lines[0].position
            drafts.append(current)
        if current is None:
            rest.append(line)
        elif exception:
            take_error(current, lines, index, exception)
            current.message = _before_divider(current.message)
            current.integrity, current, error_due = "whole", None, False
        else:
            current.lines.append(line)
            _note_frame(current, text, frame)
    # A group whose members are cut off is all that we know.
    for draft, following in pairwise(drafts):
        if following.exception and any(GROUP.search(text[-40:]) for text in draft.message):
            draft.fate = "relay"
    return drafts


def _exception(line: Line, current: StackDraft | None, error_due: bool) -> str | None:
    text = line.text.strip()
    match = ERROR.match(text)
    if not match or line.text.startswith("   "):
        return None
    if current is None:
        return match[1] if error_due or GROUP.search(text[-40:]) else None
    source_due = current.frames and current.frames[-1].code is None
    return error_type(text) if source_due else match[1]


def _before_divider(message: list[str]) -> list[str]:
    return message[: next((index for index, text in enumerate(message) if index and text[:2] == "+-"), None)]


def _note_frame(draft: StackDraft, text: str, frame: re.Match[str] | None) -> None:
    if frame:
        draft.frames.append(Frame(frame["file"], int(frame["line"]), frame["function"] or "<module>"))
    elif draft.frames and (repeated := REPEATED.match(text)):
        draft.frames[-1] = draft.frames[-1]._replace(repeated=int(repeated[1]))
    elif draft.frames and draft.frames[-1].code is None:
        draft.frames[-1] = draft.frames[-1]._replace(code=text)
