"""Backtraces that native code prints of itself: c10, MXNet, glog and Abseil, glibc, TensorRT-LLM, TVM, UCX and MPI."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, UNKNOWN_FILE, StackDraft, follows, result

_DEPTH = r"(?P<depth>\d{1,6})"
_HEX = r"0x[0-9a-fA-F]{1,16}"
# What starts a frame's line, and whether the rest must look like a symbol for the line to count.
STYLES = (
    ("c10", re.compile(rf"frame #{_DEPTH}: "), False),
    ("mxnet", re.compile(rf"\[bt\] \({_DEPTH}\) "), False),
    ("glog", re.compile(rf"@ {{1,20}}{_HEX}(?: {{1,20}}(?:\(unknown\)|\d{{1,10}})(?= ))?(?: +|$)"), False),
    ("captured", re.compile(rf"#{_DEPTH} (?=.* from \S{{0,300}}:\d+$)"), True),
    ("mpi", re.compile(rf"(?:\[[\w.-]{{1,99}}:\d{{1,9}}\] )?\[ ?{_DEPTH}\] "), True),
    ("tensorrt", re.compile(rf"{_DEPTH} {{3,9}}{_HEX} "), False),
    ("ucx", re.compile(rf"{_DEPTH} {{1,2}}(?=0x|/)"), True),
    ("glibc", re.compile(r"(?=[^\s(\[]{1,600}(?:\(.*\))? ?\[0x[0-9a-f]{6,16}\]$)(?=\S*[/(]|python)"), True),
)
SYMBOLS = (
    re.compile(rf"(?P<function>.+?) \+ {_HEX} \({_HEX} in (?P<file>[^()]{{1,600}})\)"),
    re.compile(rf"(?P<file>[^\s(\[]{{1,600}})(?:\((?P<function>.*?)(?:\+{_HEX})?\))? ?\[{_HEX}\]$"),
    re.compile(rf"{_HEX} (?P<function>.+?)\(\) {{1,2}}(?P<file>\S{{1,600}}):(?P<line>\d{{1,9}})$"),
    re.compile(rf"\d{{1,6}} +(?P<file>\S{{1,600}}) +{_HEX} (?P<function>.+?) \+ \d+$"),
    re.compile(r"(?P<function>.+?) from (?P<file>\S{0,300}):(?P<line>\d{1,9})$"),
)
# TVM's handler, which FlashInfer and XGrammar install, prints native frames in Python's layout, the innermost first.
TVM_HEADER = "! Segfault encountered !"
TVM_FRAME = re.compile(r'File "(?P<file>[^"]{1,600})", line (?P<line>\d{1,9}), in (?P<function>.+)')
FILLERS = ("<omitting python frames>", "<omitting Python frames>")


def parse(lines: Sequence[Line]) -> Parsed:
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    # Ranks abort together and mix their lines: a numbered frame goes to a trace that awaits its number.
    awaiting: defaultdict[tuple[str, int], deque[StackDraft]] = defaultdict(deque)
    current: StackDraft | None = None
    last_style, last_depth = "", -1
    for index, line in enumerate(lines):
        text = line.text.strip()[:MAX_FRAME_CHARS]
        if (current or awaiting) and not follows(lines, index):
            current = None
            awaiting.clear()
        found = _frame(text) if "0x" in text or text.startswith(("#", "frame #")) else None
        if text.startswith("File ") and (last_style == "tvm" if current else _is_below_tvm_header(lines, index)):
            found = _tvm_frame(text)
        if not found:
            if current and text in FILLERS:
                current.lines.append(line)
            else:
                rest.append(line)
                current = None if text else current
            continue
        style, depth, frame = found
        if style != last_style:
            current = None
        if depth is not None:
            waiting = awaiting[style, depth]
            if waiting:
                current = current if current and current in waiting else waiting[-1]
                waiting.remove(current)
            elif depth <= last_depth:
                current = None
        if current is None:
            current = StackDraft("native", "snapshot", innermost_first=True)
            current.origin = "c10" if style in ("c10", "captured") or _ends_mxnet_error(style, rest) else None
            current.integrity = "cut-off" if depth and style != "captured" else "whole"
            drafts.append(current)
        current.frames.append(frame)
        current.lines.append(line)
        last_style, last_depth = style, depth or 0
        if depth is not None:
            waiting = awaiting[style, depth + 1]
            waiting.append(current)
            if len(waiting) > 64:
                waiting.popleft()
    return result(drafts, rest)


def _frame(text: str) -> tuple[str, int | None, Frame] | None:
    for style, start, needs_symbol in STYLES:
        if not (match := start.match(text)):
            continue
        body = text[match.end() :]
        frame = _symbol(body)
        if frame or not needs_symbol:
            depth = match.groupdict().get("depth")
            return style, int(depth) if depth else None, frame or Frame(UNKNOWN_FILE, None, _name(body))
    return None


def _is_below_tvm_header(lines: Sequence[Line], index: int) -> bool:
    return follows(lines, index) and TVM_HEADER in lines[index - 1].text


def _tvm_frame(text: str) -> tuple[str, None, Frame] | None:
    match = TVM_FRAME.match(text)
    if match is None or match["file"].endswith(".py"):
        return None
    file = UNKNOWN_FILE if match["file"] == "<unknown>" else match["file"]
    function = "?" if match["function"].startswith("0x") else _name(match["function"])
    return "tvm", None, Frame(file, int(match["line"]) or None, function)


def _symbol(text: str) -> Frame | None:
    for pattern in SYMBOLS:
        if match := pattern.match(text):
            is_binary = ".so" in match["file"] or "/bin/" in match["file"]  # then the number is an offset
            number = 0 if is_binary else int(match.groupdict().get("line") or 0)
            file = match["file"] if match["file"].strip("?") else UNKNOWN_FILE
            return Frame(file, number or None, _name(match["function"] or ""))
    return None


def _name(symbol: str) -> str:
    """Without the parameter types, which can run to thousands of characters."""
    if symbol.startswith(("<unknown function>", "(unknown)", "??")):
        return "?"
    name = symbol.replace("(anonymous namespace)::", "").replace("operator()", "operator\0").partition("(")[0]
    return name.replace("\0", "()").strip()[:300] or "?"


def _ends_mxnet_error(style: str, above: list[Line]) -> bool:
    """MXNet prints the same lines under an exception and after a crash."""
    return style == "mxnet" and not any("Segmentation fault" in line.text for line in above[-6:])
