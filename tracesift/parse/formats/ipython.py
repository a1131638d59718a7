"""IPython's tracebacks, as Jupyter, Colab, VS Code and Spyder show them."""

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
from tracesift.parse.formats.python_error import HEADER, Chain, error_type, inner_header, link_fate, take_error

TITLE = re.compile(
    r"(?:-{5,200} ?)?([\w.()]{1,120}?)"
    r"(?: {2,200}Traceback \(most recent call last\):| {0,200}Traceback \(most recent call last\))$"
)
_CALL = r"(?P<call><[\w :]{1,40}>|[\w.<>]{1,200})"
LOCATION = re.compile(
    r"(?:File (?P<path>[^\"\s].{0,400}?):(?P<line>\d{1,9})"
    r"|(?:In \[\d{1,9}\]: +)?(?P<cell>(?:Cell|Input) In ?\[\d{0,9}\])(?:, line (?P<cell_line>\d{1,9}))?"
    r"|(?P<notebook>.{1,400}?\.ipynb Cell \d{1,9})'?(?: line \d{1,9})?)"
    rf"(?:,? in(?: {_CALL}?(?:\(.*)?)?)?$"
)
OLD_LOCATION = re.compile(rf"(?:(?P<path>\S.{{0,400}}?) )?in(?: {_CALL}?(?:\(.*)?)?$")
LINK = re.compile(r"\[([^\[\]]{1,400})\]\([^()]{0,400}\)")  # Colab copies its paths as Markdown links
CONTEXT = re.compile(r"(?P<arrow>-{0,8}> ?)?(?:<a href=[^>]{0,400}>)?(?P<line>\d{1,9})(?:</a>)?(?:\s(?P<code>.*))?$")
FILLER = re.compile(r"\(\.\.\.\)|[\^~]+$|\[\.\.\. skipping|\.\.\. last \d+ frames repeated|\d+ frames?$|(?:\.\.\.|…)$")
SIMILAR = re.compile(r"skipping similar frames: [^,]{1,300} \((\d{1,9}) times\)\]")


def parse(lines: Sequence[Line]) -> Parsed:
    chain = Chain()
    rest: list[Line] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        title = _title(line.text.strip())
        if title and title.endswith("RemoteTraceback"):
            _claim_above(rest, line)  # a heading without frames, over a pool worker's ordinary traceback
        elif title or _starts_headless(lines, index):
            draft = chain.open()
            draft.lines = [*_claim_above(rest, line), line] if title else _claim_above(rest, line)
            if title:  # stands in for the exception line, should that be cut off
                draft.exception, draft.message_line = title, line
            index = _read_trace(draft, lines, index + bool(title), rest)
            continue
        elif not chain.takes(line):
            rest.append(line)
        index += 1
    return result(chain.drafts, rest)


def _title(text: str) -> str | None:
    match = TITLE.match(text) if HEADER in text else None
    if match and text.endswith(":") and not error_type(match[1]):
        return None  # an ordinary header, behind a word that was printed without a newline
    return match[1] if match and match[1] != "Original" and match[1][0] not in "0123456789(." else None


def _location(lines: Sequence[Line], index: int) -> Frame | None:
    text = LINK.sub(r"\1", lines[index].text.strip()[:MAX_FRAME_CHARS], count=1)
    if match := LOCATION.match(text):
        number = match["line"] or match["cell_line"]
        file = match["path"] or match["cell"] or match["notebook"]
        return Frame(file, int(number) if number else None, _function(match["call"]))
    if CONTEXT.match(text) or not (match := OLD_LOCATION.match(text)):
        return None
    # Prose has this shape too. Markdown may have eaten both "<ipython-input-...>" and "<module>".
    path = match["path"] or ""
    if path.endswith((".py", ".pyc", ".pyx", ".pxi", ".so", ">")) or CONTEXT.match(text_below(lines, index)):
        return Frame(path or UNKNOWN_FILE, None, _function(match["call"]))
    return None


def _function(call: str | None) -> str:
    return "<module>" if not call or call.startswith("<cell line") else call.rpartition(".")[2]


def _starts_headless(lines: Sequence[Line], index: int) -> bool:
    text = lines[index].text.strip()
    if text.startswith("-"):  # an arrow, if the numbering goes on around it
        arrow = CONTEXT.match(text)
        above = lines[max(index - 2, 0) : index]
        near = [text_below(lines, index), *(line.text.strip() for line in above)]
        numbers = {int(match["line"]) for match in map(CONTEXT.match, near) if match and not match["arrow"]}
        return arrow is not None and not numbers.isdisjoint((int(arrow["line"]) - 1, int(arrow["line"]) + 1))
    if not ("File " in text or "In" in text or " in " in text) or not _location(lines, index):
        return False
    below = [text for _, text in lines_below(lines, index, 16)]
    if any(text.startswith("-") and CONTEXT.match(text) for text in below):
        return True
    # A SyntaxError, and all that Spyder shows, comes with bare source lines.
    return bool(LOCATION.match(text[:MAX_FRAME_CHARS])) and any(
        error_type(text) or LOCATION.match(text[:MAX_FRAME_CHARS]) for text in below[1:3]
    )


def _claim_above(rest: list[Line], first: Line) -> list[Line]:
    """Takes back the rule or plain header above a trace, or the source lines of a frame whose start is cut off."""
    titled = _title(first.text.strip()) is not None
    arrow = CONTEXT.match(first.text.strip())
    wanted = int(arrow["line"]) - 1 if arrow else None
    start = len(rest)
    for index in range(len(rest) - 1, max(len(rest) - 40, -1), -1):
        raw = rest[index].text
        text = raw.strip()
        if not text:
            continue
        if (len(text) > 20 and not text.strip("-")) if titled else text == HEADER + ":":
            start = index
            break
        context = None if titled else CONTEXT.match(text)
        if not context:
            break
        indented = raw.startswith(" ") or (context["code"] or " ").startswith(" ") or context["arrow"]
        if not (indented if wanted is None else int(context["line"]) == wanted):
            break
        start, wanted = index, int(context["line"]) - 1
    claimed = [line for line in rest[start:] if line.text.strip()]
    del rest[start:]
    return claimed


def _read_trace(draft: StackDraft, lines: Sequence[Line], start: int, rest: list[Line]) -> int:
    """Reads from `start` to the exception line, or as far as the trace goes. Returns the index after that."""
    has_head = bool(draft.lines) and HEADER in draft.lines[-1].text
    bare_source_due = False
    for index in range(start, len(lines)):
        line = lines[index]
        text = line.text.strip()
        if (index > start or draft.exception) and (not follows(lines, index) or _title(text)):
            return index
        if not text:
            continue
        if exception := error_type(text, expected=draft.exception):
            take_error(draft, lines, index, exception)
            rest += inner_header(draft)
            if has_head or exception in ("SyntaxError", "IndentationError", "TabError"):
                draft.integrity = "whole"
            return index + 1
        if FILLER.match(text):
            if draft.frames and (similar := SIMILAR.search(text[:MAX_FRAME_CHARS])):
                draft.frames[-1] = draft.frames[-1]._replace(repeated=int(similar[1]))
        elif frame := _location(lines, index):
            draft.frames.append(frame)
            bare_source_due = frame.line is not None or text.startswith("Input")
        elif context := CONTEXT.match(text):
            bare_source_due = False
            _note_source(draft, context)
        elif bare_source_due:
            bare_source_due = False
            draft.frames[-1] = draft.frames[-1]._replace(code=text)
        elif index > start and not _resumes(draft, lines, index):
            return index
        elif not lines[index - 1].text.strip():
            rest.append(line)  # somebody else's; the tail of a wrapped line would touch its head
            continue
        draft.lines.append(line)
    return len(lines)


def _note_source(draft: StackDraft, context: re.Match[str]) -> None:
    if not draft.frames or draft.frames[-1].code is not None:
        return
    frame, number = draft.frames[-1], int(context["line"])
    if number == frame.line or (context["arrow"] and frame.line is None):
        code = (context["code"] or "").strip()
        draft.frames[-1] = frame._replace(line=number, code=None if "Could not get source" in code else code or None)


def _resumes(draft: StackDraft, lines: Sequence[Line], index: int) -> bool:
    if link_fate(lines[index].text.strip()) or HEADER in lines[index].text:
        return False
    for below, text in lines_below(lines, index, 5):
        if HEADER in text or text.startswith('File "'):
            return False
        if draft.exception and text.startswith(draft.exception + ":"):
            return True
        if _location(lines, below) or ((context := CONTEXT.match(text)) and _goes_on(draft, context)):
            return True
    return False


def _goes_on(draft: StackDraft, context: re.Match[str]) -> bool:
    last = next((match for line in draft.lines[:-6:-1] if (match := CONTEXT.match(line.text.strip()))), None)
    return bool(context["arrow"]) or (last is not None and int(context["line"]) == int(last["line"]) + 1)
