"""Tracebacks of Lua 5.1 to 5.4 and LuaJIT, with the relays of Torch7's threads and nn.Container."""

import re
from collections.abc import Iterator, Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, MAX_MESSAGE_LINES, StackDraft, follows, result

HEADER = "stack traceback:"
CONTAINER_WARNING = "WARNING: If you see a stack trace below"
_WHAT = (
    r"(?:in (?:function|field|method|upvalue|local|global|metamethod|for iterator|hook) ['`‘](?P<name>[^'’]{0,200})['’]"
    r"|in function ?(?P<defined><.{0,300}?>)|in (?P<main>main chunk)|at 0x[0-9a-fA-F]+|(?:in )?\?|in function(?=$| ))"
)
FRAME = re.compile(r"(?P<file>\[C\]|\[builtin#\d+\]|.{1,300}?(?=:-?\d))(?::(?P<line>-?\d{1,9}))?: " + _WHAT)
OMISSION = re.compile(
    r"\.\.\.(?:\s+\(skipping \d+ levels\))?(?!\S)|\(\.\.\.tail calls\.\.\.\)|\(tail call\): \?|…(?!\S)"
)
PROGRAM = re.compile(r"(?:^|[\s/\\\]-]|\^C)(?:q?lua(?:jit)?[\d.]{0,8}(?:-[\w.-]{1,20})?|th)(?:\.exe)?: ")
LOCATION = re.compile(r"(?:\.lua|\"\]|^stdin):\d+:(?: |$)")
PROMPT = re.compile(r"(?:th)?> |\S{0,100}[$#] ")
THREAD = re.compile(r"\[thread (\d+) callback\]")
CONTINUATIONS = ("no file ", "no field ", "no module ", "expected arguments:", "In ", "at /")


def parse(lines: Sequence[Line]) -> Parsed:
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    floor = 0  # the lines of `rest` from here on may be the next trace's message
    current: StackDraft | None = None  # takes the next frame
    previous: StackDraft | None = None  # ended with nothing but blanks since, so that a new trace only relays it
    for index, line in enumerate(lines):
        if not follows(lines, index):
            current, previous, floor = None, None, len(rest)
        before, header, text = line.text.strip().partition(HEADER)
        frames = _frames(text.strip() if header else before)
        if header and (frames is not None or not text):
            if before.strip():
                rest.append(line._replace(text=before.rstrip()))
                previous = previous if before.startswith(CONTAINER_WARNING) else None
            current = StackDraft("lua", innermost_first=True)
            if previous:
                _relay(current, previous)
            else:
                _take_message(current, rest, floor)
            drafts.append(current)
        elif frames and current is None and _is_surely_lua(frames):
            current = StackDraft("lua", innermost_first=True)
            current.integrity = "cut-off"
            drafts.append(current)
        elif frames is None or current is None:
            rest.append(line)
            if before or header:
                current = None
                previous = previous if before.startswith(CONTAINER_WARNING) else None
            continue
        current.frames += frames or ()
        if not current.lines or current.lines[-1].position != line.position:
            current.lines.append(line)
        previous, floor = current, len(rest)
    for draft in drafts:
        _settle(draft)
    return result(drafts, rest)


def _frames(text: str) -> list[Frame] | None:
    """The frames of one line, which holds several if the paste was flattened. None if it is no part of a trace."""
    if not text or len(text) > MAX_FRAME_CHARS * 4:
        return None
    frames = []
    while text:
        if match := OMISSION.match(text):
            pass
        elif (match := FRAME.match(text)) and ": " not in match["file"].partition('[string "')[0]:
            number = int(match["line"] or -1)
            name = match["name"] or match["defined"] or match["main"] or "?"
            frames.append(Frame(match["file"], number if number >= 0 else None, name))
        else:
            return None
        text = text[match.end() :].lstrip()
    return frames


def _is_surely_lua(frames: list[Frame]) -> bool:
    return frames[0].file == "[C]" or frames[0].file.endswith(".lua")


def _take_message(draft: StackDraft, rest: list[Line], floor: int) -> None:
    """Moves the error's first line out of `rest`; its later lines stay there too."""
    start = _message_start(rest, floor)
    if start is None:
        return
    draft.lines = [line for line in rest[start:] if line.text.strip()]
    draft.message_line = first = rest.pop(start)
    program = PROGRAM.search(first.text[:400])
    draft.message = [first.text[program.end() if program else 0 :].strip()]
    draft.message += [line.text.strip() for line in draft.lines[1:]]


def _message_start(rest: list[Line], floor: int) -> int | None:
    """The interpreter's name opens an error. A REPL prints none: there, go back over what continues one."""
    start = None
    continued = True
    for index, text in _lines_above(rest, floor):
        if PROGRAM.search(text[:400]):
            return index
        if PROMPT.match(text):
            break
        if continued:
            start = index
            continued = text.startswith(CONTINUATIONS)
        elif text.startswith("In ") and " module of " in text:
            start, continued = index, True
        elif start is not None and index == start - 1 and LOCATION.search(text[:400]):
            start = start if LOCATION.search(rest[start].text[:400]) else index
    return start


def _lines_above(rest: list[Line], floor: int) -> Iterator[tuple[int, str]]:
    for index in range(len(rest) - 1, max(floor, len(rest) - 2 * MAX_MESSAGE_LINES) - 1, -1):
        if text := rest[index].text.strip():
            yield index, text


def _relay(draft: StackDraft, original: StackDraft) -> None:
    """An error that is raised again carries its first traceback in its message, so the second follows at once."""
    draft.fate = "relay"
    draft.process = original.first_position
    draft.message = original.message
    draft.message_line = original.message_line


def _settle(draft: StackDraft) -> None:
    if thread := THREAD.search("\n".join(draft.message)):
        draft.origin = f"thread {thread[1]}"
        # The thread has a dojob of its own, in queue.lua.
        in_main = any(frame.function == "dojob" and frame.file.endswith("threads.lua") for frame in draft.frames)
        in_thread = any(frame.file.endswith("queue.lua") for frame in draft.frames)
        if not in_main and (in_thread or draft.fate == "final"):
            draft.role = "thread"
    if not draft.frames or draft.frames[-1].function not in ("?", "main chunk"):
        draft.integrity = "cut-off"
