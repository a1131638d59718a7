"""compute-sanitizer's reports of a bad access: the kernel that made it, and where.

The host's frames are passed over. They give files without folders, so a library's cannot be told from the user's.
"""

import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, UNKNOWN_FILE, StackDraft, follows, result

MARGIN = "========="
_SOURCE = r"(?P<file>[^\s:]{1,600}):(?P<line>\d{1,9})"
FRAMES = (
    re.compile(rf"at 0x[0-9a-f]{{1,16}} in (?:{_SOURCE}:)?(?P<function>.+)"),  # in older releases
    re.compile(rf"(?:at|Device Frame:) ?(?P<function>.+)\+0x[0-9a-f]{{1,16}}(?: in {_SOURCE})?"),
)
_ARGUMENTS = re.compile(r"(?<=\w)[(<].*")


def parse(lines: Sequence[Line]) -> Parsed:
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    current: StackDraft | None = None
    for index, line in enumerate(lines):
        margin, _, body = line.text.strip()[:MAX_FRAME_CHARS].partition(" ")
        body = body.strip()
        if not follows(lines, index) or (margin == MARGIN and body.startswith(("Program hit", "ERROR SUMMARY"))):
            current = None
        if margin == MARGIN and body.startswith("Invalid __"):
            current = StackDraft("native", innermost_first=True)
            current.message, current.message_line = [body], line
            drafts.append(current)
        elif not (current and margin == MARGIN and body):
            rest.append(line)
            current = None if margin == MARGIN else current  # the job's own output may come between
            continue
        elif frame := _frame(body):
            if not current.frames:
                source = f" at {frame.file}:{frame.line}" if frame.line else ""
                current.message[0] += f" in {frame.function}{source}"
            current.frames.append(frame)
        elif body.startswith(("Address ", "Access ")):
            current.message.append(body)
        current.lines.append(line)
    for draft in drafts:
        # Triton's kernels are Python.
        if any(frame.file.endswith(".py") for frame in draft.frames):
            draft.language, draft.frames = "python", [frame for frame in draft.frames if frame.line]
    return result(drafts, rest)


def _frame(text: str) -> Frame | None:
    match = next(filter(None, (pattern.match(text) for pattern in FRAMES)), None)
    if match is None:
        return None
    function = _ARGUMENTS.sub("", match["function"].removeprefix("void "))
    return Frame(match["file"] or UNKNOWN_FILE, int(match["line"]) if match["line"] else None, function)
