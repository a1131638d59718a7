"""PyTorch's "Stack trace of the failed collective": where a rank had called the one that its watchdog gave up."""

import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import FAILED_COLLECTIVE, Frame, Parsed
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, StackDraft, follows, result

FRAME = re.compile(r"#(?P<depth>\d{1,4}) (?P<function>\S{1,200}) from (?P<file>.{1,600}):(?P<line>\d{1,9})$")
MOST_WRITING = 64


def parse(lines: Sequence[Line]) -> Parsed:
    """Only the heading has its rank's prefix, so the frames may stand in another writer's lines than it does."""
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    writing: list[StackDraft] = []
    for index, line in enumerate(lines):
        if not follows(lines, index):
            writing = []
        text = line.text.strip()[:MAX_FRAME_CHARS]
        match = FRAME.match(text) if text.startswith("#") else None
        depth = int(match["depth"]) if match else None
        draft = next((draft for draft in reversed(writing) if len(draft.frames) == depth), None)
        if match and not draft and depth == 0 and match["file"].endswith(".py"):
            draft = StackDraft(fate="snapshot", innermost_first=True)
            draft.origin = FAILED_COLLECTIVE
            drafts.append(draft)
            writing = [*writing[-MOST_WRITING:], draft]
        if match and draft and match["file"].endswith((".py", ">")):
            draft.frames.append(Frame(match["file"], int(match["line"]), match["function"]))
            draft.lines.append(line)
        else:
            rest.append(line)
    return result(drafts, rest)
