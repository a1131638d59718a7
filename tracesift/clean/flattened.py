"""Splits a trace whose line breaks became spaces back into its lines."""

import builtins
from keyword import iskeyword
from re import Match

from tracesift.clean.rows import HEADER, LUA_HEADER, Row, compiled
from tracesift.model.stacks import CHAIN_SENTENCES

# Every line that may be flattened holds one of these.
SIGNS = ('", line ', LUA_HEADER, "raise ", "frame #")

_FRAME = r'File "[^"]{1,500}", line \d{1,9}'
_LINE_START = (
    rf"(?P<frame>{_FRAME})"
    r"|(?:Original )?Traceback \(most recent call last\):"
    rf"|(?:{'|'.join(CHAIN_SENTENCES.values())}):"
    r"|(?P<repeat>\[Previous line repeated \d+ more times?\])"
)
_NAME = r"(?:[A-Za-z_]\w{0,60}\.){0,9}"
_NOT_IN_CODE = r"(?:^|(?<=[\s)\]^]))(?<!raise )(?<!except )"
_EXCEPTION = (
    rf"{_NOT_IN_CODE}{_NAME}\w{{0,60}}(?:Error|Exception|Interrupt|Exit|Warning|Iteration)(?:\(\w+\))?(?=:|\s*$)"
)
_BUILT_IN = "|".join(name for name in vars(builtins) if name.endswith("Error"))
_GLUED_EXCEPTION = rf"(?:(?<=[a-z\d_\\,:}}])|(?<=\w['\"]))(?:{_BUILT_IN})(?=: )"
_ANY_EXCEPTION = rf"{_NOT_IN_CODE}(?!None|True|False){_NAME}[A-Z][a-z]\w{{1,60}}(?=: |\s*$)"
_FUNCTION = r"(,? in) *(<[\w .]{1,60}>|(?:\*\*)?[\w.]{1,200}(?:\*\*)?(?= |$)(?! (?:[-+*/|]?=) ))?"
_LUA_FRAME = (
    r'(?<=\s)(?:(?:\[C\]|\[string "[^\n]{0,80}?"\]:\d+|[^\s<]{1,300}:\d+|\(tail call\)): (?:in |at 0x|\?)'
    r"|\(\.\.\.tail calls\.\.\.\)|stack traceback:)"
)
_RAISE_AND_RESULT = r"(raise (\w{1,60})\(.{0,300}?\)(?: from \w+)?) ((?:\w+\.){0,9}\2: .*)"


def may_be_flattened(text: str) -> bool:
    start = text.find('", line ')
    if start >= 0:
        # An intact frame line ends with ", line N, in NAME".
        return text.count(" ", start) > 4 or HEADER in text
    if LUA_HEADER in text:
        return not text.rstrip().endswith(LUA_HEADER)
    return text.startswith("raise ") or text.count("frame #") > 1


def split_flattened(text: str) -> list[str] | None:
    if '", line ' in text:
        lines = _split_python(text)
    elif LUA_HEADER in text:
        lines = _split_lua(text)
    elif text.startswith("raise "):
        match = compiled(_RAISE_AND_RESULT).match(text)
        lines = [f"    {match[1]}", match[3]] if match else []
    else:
        lines = [line.rstrip() for line in compiled(r"(?<= )(?=frame #\d+: )").split(text) if line.strip()]
    return lines if len(lines) > 1 else None


def as_rows(row: Row, lines: list[str]) -> list[Row]:
    """A trace that is glued to the end of a logger's record was the next line, and is no part of that record."""
    pieces = row.split(lines)
    if lines[1] == HEADER and compiled(r"[^\s:'\"]Traceback").match(row.text, len(lines[0]) - 1):
        for piece in pieces[1:]:
            piece.level = None
    return pieces


def _split_python(text: str) -> list[str]:
    starts = list(compiled(_LINE_START).finditer(text))
    if not starts or "\\n  File" in text:
        return []
    if len(starts) == 1 and not compiled(f"{_EXCEPTION}|{_GLUED_EXCEPTION}").search(text[starts[0].end() :]):
        return []
    before = text[: starts[0].start()].rstrip()
    lines = [before] if before else []
    for start, following in zip(starts, [*starts[1:], None], strict=True):
        rest = text[start.end() : following.start() if following else len(text)].rstrip()
        ends_trace = following is None or not (following["frame"] or following["repeat"])
        if start["frame"]:
            function, rest = _take_function(rest)
            lines.append(f"  {start[0]}{function}")
            lines += _code_and_exception(rest.strip(), ends_trace)
        elif start["repeat"]:
            lines += [f"  {start[0]}", *filter(None, [rest.strip()])]
        elif start[0].endswith(HEADER):
            lead = lines.pop() + " " if lines and lines[-1].endswith("Error:") else ""
            lines += [lead + start[0], *filter(None, [rest.strip()])]
        else:
            lines += ["", start[0], "", *filter(None, [rest.strip()])]
    return lines


def _take_function(rest: str) -> tuple[str, str]:
    match = compiled(_FUNCTION).match(rest)
    if match is None:
        return "", rest
    name = match[2]
    if name is None or iskeyword(name) or (rest.startswith("  ", match.end(1)) and name[0] != "<"):
        # A browser took "<module>" for a tag, and the source line follows at once.
        return f"{match[1]} <module>", rest[match.end(1) :]
    return f"{match[1]} {name}", rest[match.end() :]


def _find_exception(text: str) -> Match[str] | None:
    """Where line breaks were dropped outright, the exception's name is glued to the last word or sign of the code."""
    apart, glued = compiled(_EXCEPTION).search(text), compiled(_GLUED_EXCEPTION).search(text)
    if glued and (not apart or glued.start() < apart.start()):
        return glued
    if glued and apart and glued.end() == apart.end() and apart[0].rpartition(".")[2][0].islower():
        return glued
    return apart or compiled(_ANY_EXCEPTION).search(text)


def _code_and_exception(text: str, ends_trace: bool) -> list[str]:
    exception = None
    if ends_trace:
        exception = _find_exception(text)
    code = (text[: exception.start()] if exception else text).rstrip()
    statement = code.rstrip("~^")
    carets = code[len(statement) :]
    if "^" not in carets or statement[-1:] not in " ":
        statement, carets = code, ""
    lines = [f"    {part.strip()}" for part in (statement, carets) if part.strip()]
    return [*lines, text[exception.start() :]] if exception else lines


def _split_lua(text: str) -> list[str]:
    header = text.find(LUA_HEADER)
    starts = [frame.start() for frame in compiled(_LUA_FRAME).finditer(text, header + 1)]
    if not starts:
        return []
    lines = [text[:header].rstrip()] if text[:header].strip() else []
    for start, end in zip([header, *starts], [*starts, len(text)], strict=True):
        line = text[start:end].rstrip()
        lines.append(line if line.startswith(LUA_HEADER) else f"\t{line}")
    return lines
