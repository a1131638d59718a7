"""pytest's tracebacks, in its long and short styles: frames above lines that start with "E"."""

import re
from collections.abc import Sequence
from itertools import takewhile

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, StackDraft, follows, lines_below, result
from tracesift.parse.formats.python_error import Chain, error_type, link_fate

ORIGIN = "a test"
_MOST_LINES = 2000  # of one traceback, with its functions' sources
_HEADING = re.compile(r"_+ [^_ ].* _+$|[=-]{3,} ")
_LOCATION = re.compile(r"(?P<file>\S{1,600}):(?P<line>\d{1,9}):(?: in (?P<function>\S+)| [A-Z_a-z]\w*)?$")
_DEFINITION = re.compile(r">? +(?:async )?def (\w+)")


def parse(lines: Sequence[Line]) -> Parsed:
    chain = Chain()
    rest: list[Line] = []
    done = 0
    for error in [index for index, line in enumerate(lines) if _is_an_error(line)]:
        if error < done or (start := _start(lines, done, error)) is None:
            continue
        end = _end(lines, error)
        # The long style names the last frame below its error.
        below = [at + 1 for at, text in lines_below(lines, end - 1, 4) if _ends_a_frame(text)]
        stop = max(below, default=end)
        if frames := _frames(lines[start:stop]):
            rest += [line for line in lines[done:start] if not chain.takes(line)]
            draft = chain.open()
            draft.frames, draft.lines, draft.origin = frames, list(lines[start:stop]), ORIGIN
            draft.integrity = "whole"
            _take_error(draft, list(filter(_is_an_error, lines[error:end])))
            done = stop
    return result(chain.drafts, [*rest, *lines[done:]])


def _is_an_error(line: Line) -> bool:
    return line.text.startswith("E  ") or line.text.rstrip() == "E"


def _ends_a_frame(text: str) -> bool:
    return (match := _LOCATION.match(text[:MAX_FRAME_CHARS])) is not None and not match["function"]


def _start(lines: Sequence[Line], done: int, error: int) -> int | None:
    """Of the frames above an error. A paste may lack the test's heading."""

    def is_inside(at: int) -> bool:
        text = lines[at].text.strip()[:MAX_FRAME_CHARS]
        return follows(lines, at + 1) and not (_HEADING.match(text) or link_fate(text) or _is_an_error(lines[at]))

    above = takewhile(is_inside, range(error - 1, max(done, error - _MOST_LINES) - 1, -1))
    return min((at for at in above if _is_part_of_a_frame(lines[at].text[:MAX_FRAME_CHARS].rstrip())), default=None)


def _end(lines: Sequence[Line], error: int) -> int:
    """Of an error's lines, which a paste may have double-spaced."""
    while (below := next(lines_below(lines, error, 2), None)) and _is_an_error(lines[below[0]]):
        error = below[0]
    return error + 1


def _is_part_of_a_frame(text: str) -> bool:
    return text.startswith(">  ") or bool(_LOCATION.match(text) or _DEFINITION.match(text))


def _frames(lines: Sequence[Line]) -> list[Frame]:
    frames: list[Frame] = []
    function, code, is_code_due = "", None, False
    for text in (line.text[:MAX_FRAME_CHARS].rstrip() for line in lines):
        if match := _LOCATION.match(text):
            is_code_due = bool(match["function"])
            frames.append(Frame(match["file"], int(match["line"]), match["function"] or function, code))
            function, code = "", None
        elif is_code_due:
            frames[-1], is_code_due = frames[-1]._replace(code=text.strip() if text.startswith(" ") else None), False
        else:
            code = text[1:].strip() if text.startswith(">  ") else code
            if not function and (definition := _DEFINITION.match(text)):
                function = definition[1]
    return frames


def _take_error(draft: StackDraft, lines: Sequence[Line]) -> None:
    """A syntax error's place stands first, a rewritten assertion has no type, and pytest's own is `Failed`."""
    texts = [line.text[1:].strip() for line in lines]
    first = 0 if texts[0].startswith("assert ") else next((at for at, text in enumerate(texts) if error_type(text)), 0)
    draft.message_line, draft.exception = lines[first], error_type(texts[first], expected="Failed")
    if draft.exception:
        texts[first] = texts[first].removeprefix(draft.exception).removeprefix(":").strip()
    elif texts[first].startswith("assert "):
        draft.exception = "AssertionError"
    draft.message = texts[first:]
