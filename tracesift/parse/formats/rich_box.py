"""The boxes that rich draws around a traceback, also for Typer and accelerate."""

import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import (
    MAX_FRAME_CHARS,
    UNKNOWN_FILE,
    StackDraft,
    follows,
    lines_below,
    result,
    text_below,
)
from tracesift.parse.formats.python_error import ERROR, HEADER, Chain, error_type, inner_header, take_error

TOP = re.compile(r"[╭┌+][─-]{1,400} Traceback \(most recent call last\) [─-]")
BOTTOM = re.compile(r"[╰└]─|\+-{8,}\+$")
SYNTAX_TOP = re.compile(r"[╭┌]─+[╮┐]$|\+-{8,}\+$")
LOCATION = re.compile(r"(?P<file>.{1,600}?):(?P<line>\d{1,9}) ?in ?(?P<function>[\w<>.]{1,200}|<cell line: \d+>)$")
FILELESS = re.compile(r"in (?P<function>[\w<>.]{1,200}|<cell line: \d+>):(?P<line>\d{1,9})$")
SOURCE = re.compile(r"(?P<arrow>(?:❱|>|\\u2771) {0,9})?\d{1,9}(?: (?P<code>.*))?$")
SIDE_PANEL = re.compile(r"[│╭╰┌└]")
MAX_NESTING = 8


def parse(lines: Sequence[Line]) -> Parsed:
    rest: list[Line] = []
    drafts = _read(lines, rest, 0)
    return result(drafts, sorted(rest, key=lambda line: line.position))


def _read(lines: Sequence[Line], rest: list[Line], depth: int) -> list[StackDraft]:
    chain = Chain()
    index = 0
    while index < len(lines):
        line = lines[index]
        text = line.text.strip()
        top = TOP.search(text[:MAX_FRAME_CHARS]) if HEADER in text else None
        is_member = text.startswith(("╭", "┌")) and " Sub-exception #" in text and depth < MAX_NESTING
        if not (top or is_member or text.startswith(("│", "|"))):
            if not chain.takes(line):
                rest.append(line)
            index += 1
            continue
        rows, others, end = _box(lines, index + 1 if top or is_member else index)
        is_trace = bool(top) or (not is_member and _is_headless_trace(rows, text_below(lines, end - 1)))
        if is_member or (not is_trace and depth < MAX_NESTING and _holds_trace(rows)):
            content = [row._replace(text=_inside(row.text)) for row in rows if not BOTTOM.match(row.text.strip())]
            inner = _read(content, rest, depth + 1)
            if inner and chain.drafts:
                chain.add_members(inner)
            else:
                chain.drafts += inner
            rest += others
        elif is_trace:
            if top and top.start():
                rest.append(line._replace(text=text[: top.start()]))
            rest += others
            draft = chain.open()
            draft.lines = [line, *rows] if top else rows
            draft.frames = _frames(rows)
            end = _read_ending(draft, lines, end, rest, len(text) - (top.start() if top else 0))
            if top and draft.exception:
                draft.integrity = "whole"
        else:
            end = max(end, index + 1)
            rest += lines[index:end]
        index = end
    return chain.drafts


def _box(lines: Sequence[Line], start: int) -> tuple[list[Line], list[Line], int]:
    """The rows from `start` to the bottom edge, the lines that others wrote in between, and the index after."""
    rows: list[Line] = []
    others: list[Line] = []
    index = start
    while index < len(lines) and (index == start or follows(lines, index)):
        line = lines[index]
        text = line.text.strip()
        if BOTTOM.match(text):
            return [*rows, line], others, index + 1
        if HEADER in text and not text.startswith("│"):
            break
        if text.startswith(("│", "|")) or text.endswith("│"):
            rows.append(line)
        elif not any(below.startswith(("│", "╰", "|")) for _, below in lines_below(lines, index, 4)):
            if text and not (_is_trace_row(text) or SOURCE.match(text)):  # bars may have been taken for a table's
                break
            rows.append(line)
        elif text:
            others.append(line)
        index += 1
    return rows, others, index


def _inside(row: str) -> str:
    text = row.strip()[:MAX_FRAME_CHARS]
    return text.removeprefix(text[:1] if text[:1] in "│|" else "").removesuffix("│").removesuffix("|").strip()


def _is_trace_row(text: str) -> bool:
    return text.startswith(("❱", "\\u2771")) or (".py:" in text and bool(LOCATION.match(text)))


def _is_headless_trace(rows: list[Line], below: str) -> bool:
    """Tables are boxes too, but hold no frame and have no exception under them."""
    texts = [_inside(row.text) for row in rows]
    if any(_is_trace_row(text) for text in texts if not text.startswith("│")):
        return True
    return bool(
        rows and BOTTOM.match(rows[-1].text.strip()) and not set(rows[-1].text) & set("┴┻") and error_type(below)
    )


def _holds_trace(rows: list[Line]) -> bool:
    """A group's member, when its heading is cut off."""
    return any(_is_trace_row(row.text.strip()[:MAX_FRAME_CHARS].strip("│ ")) for row in rows)


def _frames(rows: list[Line]) -> list[Frame]:
    frames: list[Frame] = []
    pending = ""  # the start of a wrapped location
    for row in rows:
        text = _inside(row.text)
        if not text or text[0] in "│|╭╰┌└+":  # a panel of locals
            pending = ""
        elif not pending and (source := SOURCE.match(text)):
            if source["arrow"] and frames and frames[-1].code is None:
                code = SIDE_PANEL.split((source["code"] or "").lstrip("│ "))[0].strip()
                frames[-1] = frames[-1]._replace(code=code or None)
        elif match := FILELESS.match(text) or LOCATION.match(pending + text):
            function = "<module>" if match["function"].startswith("<cell") else match["function"]
            frames.append(Frame(match.groupdict().get("file", UNKNOWN_FILE), int(match["line"]), function))
            pending = ""
        elif len(pending) < 600:
            broke_at_space = row.text.rstrip()[:-1].endswith("  ")
            pending += text + " " * broke_at_space
    return frames


def _read_ending(draft: StackDraft, lines: Sequence[Line], start: int, rest: list[Line], width: int) -> int:
    """Reads the exception below a box, and before it the second box that a SyntaxError gets."""
    index, text = next(lines_below(lines, start - 1, 4), (start, ""))
    if SYNTAX_TOP.match(text):
        rows, others, start = _box(lines, index + 1)
        draft.lines += [lines[index], *rows]
        rest += others
        file, _, number = _inside(rows[0].text if rows else "").rpartition(":")
        if file and number.isdecimal() and len(number) < 10:
            draft.frames.append(Frame(file, int(number), "<module>"))
        index, text = next(lines_below(lines, start - 1, 4), (start, ""))
    closed = BOTTOM.match(draft.lines[-1].text.strip())
    named = ERROR.match(text) if closed and text[:1].isupper() else None
    exception = named[1] if named else error_type(text)
    if not exception:
        return start
    take_error(draft, lines, index, exception)
    rest += inner_header(draft)
    draft.message = _unwrap(draft.message, len(exception) + 2, width)
    return index + 1


def _unwrap(message: list[str], indent: int, width: int) -> list[str]:
    """Rejoins the lines that were broken only because their next word did not fit."""
    joined = message[:1]
    used = indent + len(message[0])
    for text in message[1:]:
        if used + 1 + len(text.partition(" ")[0]) < width:
            joined.append(text)
        else:
            cut_in_word = used == width and " " not in joined[-1][-width:]
            joined[-1] += text if cut_in_word else " " + text
        used = len(text)
    return joined
