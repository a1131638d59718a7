"""Dagster prints an exception above its frames, and its cause below them."""

from collections.abc import Sequence
from itertools import takewhile

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import MAX_MESSAGE_LINES, StackDraft, follows, result
from tracesift.parse.formats.exception_group import FRAME
from tracesift.parse.formats.python_error import error_type, take_error

HEADING = "Stack Trace:"
CAUSE = "The above exception was caused by the following exception:"
ORIGIN = "a Dagster step"


def parse(lines: Sequence[Line]) -> Parsed:
    drafts: list[StackDraft] = []
    taken: set[int] = set()
    for heading in [index for index, line in enumerate(lines) if line.text.strip() == HEADING]:
        start = _error_above(lines, heading)
        below = takewhile(lambda at: follows(lines, at) and lines[at].text[:2] == "  ", range(heading + 1, len(lines)))
        body = list(below)
        frames = _frames([lines[at].text.strip() for at in body])
        if start is None or not any("dagster" in frame.file for frame in frames):
            continue
        draft = StackDraft()
        take_error(draft, lines, start, error_type(lines[start].text) or "")
        draft.frames, draft.origin = frames, ORIGIN
        draft.lines += [lines[at] for at in (heading, *body)]
        if drafts and lines[start - 1].text.strip() == CAUSE:
            drafts[-1].fate, draft.process = "relay", drafts[-1].first_position
        drafts.append(draft)
        taken.update((start, heading, *body))
    return result(drafts, [line for index, line in enumerate(lines) if index not in taken])


def _error_above(lines: Sequence[Line], heading: int) -> int | None:
    above = range(heading - 1, max(-1, heading - MAX_MESSAGE_LINES), -1)
    message = takewhile(lambda at: not FRAME.match(lines[at].text.strip()), above)
    return next((at for at in message if error_type(lines[at].text)), None)


def _frames(texts: Sequence[str]) -> list[Frame]:
    return [
        Frame(match["file"], int(match["line"]), match["function"] or "", None if FRAME.match(code) else code or None)
        for text, code in zip(texts, [*texts[1:], ""], strict=False)
        if (match := FRAME.match(text))
    ]
