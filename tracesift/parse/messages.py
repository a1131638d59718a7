"""Gathers what signatures are matched against: each exception with its later lines, and each other line."""

from bisect import bisect_right
from collections.abc import Container, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from tracesift.model.log import QUIET_LEVELS, Line, group_by_writer
from tracesift.model.observations import NATIVE_THROWS
from tracesift.model.stacks import Stack
from tracesift.text.patterns import LazyPattern

_TROUBLE = (
    *("Error", "Fail", "Timeout", "NotFound", "Expired", "Invalid", "Missing", "Denied", "Refused", "Abort"),
    *("Unsupported", "Unavailable", "Broken", "Exceed", "Bad", "Mismatch", "Empty"),
)
# Every line that names an exception or a Lua error holds one of these.
SIGNS = (
    *(*_TROUBLE, "Exception", "exc.", "KeyboardInterrupt", "SystemExit", "StopIteration"),
    *(*NATIVE_THROWS, "lua", "PANIC"),
)

_LONGEST_BARE_MESSAGE = 8  # lines
_COMPARED = 200  # characters of a message's line; a very long message is cut short
_BARE_EXCEPTION = LazyPattern(
    r"\s{0,8}(?:\^C)*(?:E {3}|raise |[`\"'“>]{1,3} ?|\*\*|.{0,300}(?:it/s|s/it|B/s)[^\]]{0,200}\] ?)?"
    r"(?:(?P<type>(?:\w{1,60}\.){0,12}"
    r"(?:_?[A-Z]\w{0,60}Error|(?:[A-Z]\w{0,60})?Exception|KeyboardInterrupt|SystemExit|StopIteration))(?::\s|:?\s*$)"
    # In a module for exceptions, any name will do; in another, one that tells of trouble.
    r"|(?P<dotted>(?:[a-z_][a-z_\d]{1,40}\.){0,12}(?:\w{0,20}(?:errors?|exceptions?)|exc)\.[A-Z]\w{1,60}(?<!Warning)"
    rf"|(?:[a-z_][a-z_\d]{{1,40}}\.){{1,12}}"
    rf"(?:error|\w{{0,40}}(?:{'|'.join(_TROUBLE)})\w{{0,40}}(?<!Warning))): [^\s\d])"
    r"|(?:terminate called after throwing an instance of '"
    r"|libc\+\+abi(?:\.dylib)?: terminating .{4,6} uncaught exception of type )"
    r"(?P<native>(?:[^':]|::){1,200})(?:'|: |$)"
)
_DOTTED_NAME = LazyPattern(r"\.(?:_?[A-Z][A-Za-z]+|error): ")
_LUA_ERROR = LazyPattern(r"(?:\^C)?\S{0,200}\b(?:luajit|q?lua[\d.]*): \S|(?:FATAL THREAD )?PANIC: ")
_PROMPT = LazyPattern(
    r"(?:\([\w.-]+\) ?)?(?:\[?[\w.-]+@[\w.-]+[^$#%]{0,200}[$#%] ?|[$❯] |(?:PS )?[A-Z]:\\[^>]{0,200}> ?)"
)


class Printed(NamedTuple):
    line: Line
    text: str  # on one line; an exception is written `Type: text`
    raised: bool = False  # an exception or a Lua error, with or without a stack
    exception: str | None = None
    stack: Stack | None = None
    later_lines: tuple[Line, ...] = ()


class Roles(NamedTuple):
    """Lines, by position, that bear on where a message ends."""

    starts: Container[int]  # may start a run
    apart: Container[int]  # continue no bare error
    leads_on: Container[int]  # start a longer message


def find_messages(
    stacks: Sequence[Stack], rest: Sequence[Line], notable: Container[int], roles: Roles
) -> tuple[list[Printed], list[Line]]:
    """Each stack, and each of the lines at `notable` positions. Also returns the lines that are part of neither."""
    by_writer = group_by_writer(rest)
    messages = [_of_stack(stack, by_writer, roles.starts) for stack in stacks]
    # By `id`: hashing a line hashes all its copies.
    taken = {id(line) for printed in messages for line in printed.later_lines}
    for own in by_writer.values():
        for index in [index for index, line in enumerate(own) if line.position in notable]:
            line = own[index]
            if id(line) in taken or not (text := line.text.strip()):
                continue
            bare = _bare_error(line)
            printed = bare or Printed(line, text)
            if bare or line.position in roles.leads_on:
                later = _continuation(own[index + 1 : index + _LONGEST_BARE_MESSAGE], roles.apart)
                taken.update(map(id, later))
                text = _one_line(printed.text, *(part.text for part in later))
                printed = printed._replace(text=text, later_lines=later)
            messages.append(printed)
    plain = [line for line in rest if line.position not in notable and line.text.strip() and id(line) not in taken]
    return messages, plain


def may_raise(text: str) -> bool:
    """A closer look than the SIGNS give, and still far quicker than the patterns."""
    named = "Error" in text or "Ex" in text or "Interrupt" in text or "StopIt" in text or "terminat" in text
    return named or "lua" in text or "PANIC" in text or (": " in text and _DOTTED_NAME.search(text) is not None)


def _one_line(*texts: str) -> str:
    return " ".join(part.strip() for text in texts for part in text.split("\n") if part.strip())


def _of_stack(stack: Stack, by_writer: Mapping[str, Sequence[Line]], starts: Container[int]) -> Printed:
    # A traceback that is cut off may end with a row of carets.
    line = stack.message_line or next((one for one in reversed(stack.lines) if one.text.strip("^~ ")), stack.lines[-1])
    text = _one_line(": ".join(filter(None, (stack.exception, stack.message))))
    later: list[Line] = []
    if "\n" in stack.message or stack.message not in line.text:
        parts = [part.strip() for part in stack.message.split("\n")]
        wanted = {part[:_COMPARED] for part in parts}
        own = by_writer.get(line.writer.key, [])
        start = bisect_right(own, line.position, key=lambda other: other.position)
        later = [other for other in own[start : start + len(parts) + 2] if other.text.strip()[:_COMPARED] in wanted]
        later = list(takewhile(lambda other: other.position not in starts, later))
    return Printed(line, text, bool(text), stack.exception, stack, tuple(later))


def _bare_error(line: Line) -> Printed | None:
    text = line.text
    if line.level in QUIET_LEVELS or not may_raise(text):
        return None
    if match := _BARE_EXCEPTION.match(text):
        start = 0 if match["native"] else match.start(match.lastgroup or 0)
        return Printed(line, text[start:], True, match["type"] or match["dotted"] or match["native"])
    if _LUA_ERROR.match(text):
        return Printed(line, text, True)
    return None


def _continuation(following: Sequence[Line], apart: Container[int]) -> tuple[Line, ...]:
    later: list[Line] = []
    for line in following:
        foreign = line.after_gap or line.level or line.position in apart or _bare_error(line)
        starts_anew = _PROMPT.match(line.text[:300]) or line.text.lstrip().startswith('File "')
        if foreign or starts_anew or not line.text.strip():
            break
        later.append(line)
    return tuple(later)
