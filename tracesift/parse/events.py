"""Turns stacks and leftover lines into the messages that signatures are matched against."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.run import Event, Step
from tracesift.model.stacks import Stack
from tracesift.parse.boundaries import is_prompt
from tracesift.parse.prose import is_prose
from tracesift.text.patterns import LazyPattern

LITERALS = (
    *(f"{name}Error" for name in ("Runtime", "Value", "Type", "Key", "Index", "Attribute", "Assertion", "Import")),
    "OSError",
    "FoundError",
    "terminate called",
    "luajit: ",
    "PANIC: ",
)

_LONGEST_BARE_MESSAGE = 8  # lines
_ERROR_WORDS = ("Error", "Exception", "Interrupt", "SystemExit", "terminate called", "lua", "PANIC")
_BARE_EXCEPTION = LazyPattern(
    r"\s{0,8}(?:\^C)*(?:E {3})?"
    r"(?P<type>(?:\w{1,60}\.){0,12}(?:_?[A-Z]\w{0,60}Error|(?:[A-Z]\w{0,60})?Exception|KeyboardInterrupt|SystemExit))"
    r"(?::\s|:?\s*$)"
    r"|terminate called after throwing an instance of '(?P<native>[^']{1,200})'"
)
_LUA_ERROR = LazyPattern(r"(?:\^C)?\S{0,200}\b(?:luajit|q?lua[\d.]*): \S|(?:FATAL THREAD )?PANIC: ")


def find_events(stacks: Sequence[Stack], rest: Sequence[Line], steps: Sequence[Step], has_fences: bool) -> list[Event]:
    by_writer: dict[str, list[Line]] = defaultdict(list)
    for line in rest:
        by_writer[line.writer.key].append(line)
    events = [_of_stack(stack, by_writer) for stack in stacks if stack.exception or stack.message]
    taken = {line for event in events for line in event.later_lines}
    progress = {step.line.position for step in steps}
    for own in by_writer.values():
        for index, line in enumerate(own):
            if line in taken or not line.text.strip():
                continue
            event = _bare_error(line)
            if event:
                later = _continuation(own[index + 1 : index + _LONGEST_BARE_MESSAGE], progress, has_fences)
                taken.update(later)
                events.append(
                    event._replace(text=_one_line(event.text, *(part.text for part in later)), later_lines=later)
                )
            else:
                events.append(
                    Event(line, line.text.strip(), "prose" if is_prose(line, has_fences=has_fences) else "output")
                )
    events.sort(key=lambda event: event.line.position)
    return events


def _one_line(*texts: str) -> str:
    return " ".join(part.strip() for text in texts for part in text.split("\n") if part.strip())


def _of_stack(stack: Stack, by_writer: dict[str, list[Line]]) -> Event:
    line = stack.message_line or stack.lines[-1]
    text = _one_line(": ".join(filter(None, (stack.exception, stack.message))))
    later: list[Line] = []
    if "\n" in stack.message:
        parts = [part.strip() for part in stack.message.split("\n")]
        wanted = set(parts)
        own = by_writer.get(line.writer.key, [])
        start = bisect_right(own, line.position, key=lambda other: other.position)
        later = [other for other in own[start : start + len(parts) + 2] if other.text.strip() in wanted]
    return Event(line, text, "error", stack.exception, stack, tuple(later))


def _bare_error(line: Line) -> Event | None:
    text = line.text
    if line.level in ("debug", "info", "warning"):
        return None
    if any(word in text for word in _ERROR_WORDS):
        if match := _BARE_EXCEPTION.match(text):
            return Event(line, text, "error", match["type"] or match["native"])
        if _LUA_ERROR.match(text):
            return Event(line, text, "error")
    return Event(line, text, "error") if line.level == "fatal" else None


def _continuation(following: Sequence[Line], progress: set[int], has_fences: bool) -> tuple[Line, ...]:
    later: list[Line] = []
    for line in following:
        foreign = line.after_gap or line.level or line.position in progress or _bare_error(line)
        starts_anew = is_prompt(line) or line.text.lstrip().startswith('File "')
        if foreign or starts_anew or not line.text.strip() or is_prose(line, has_fences=has_fences):
            break
        later.append(line)
    return tuple(later)
