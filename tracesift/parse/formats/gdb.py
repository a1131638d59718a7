"""gdb's `bt`, `bt full`, `thread apply all bt`, `info threads` and `py-bt`, and so pstack too."""

import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, UNKNOWN_FILE, StackDraft, follows, python_role, result

_TARGET = r'(?:Thread 0x[0-9a-f]{1,16}(?: \(LWP \d{1,9}\))?|(?:process|LWP) \d{1,9})(?: "(?P<name>[^"]{0,99})")?'
THREAD = re.compile(rf"Thread (?:\d{{1,4}}\.)?(?P<id>\d{{1,9}}) \({_TARGET}\):$")
ROW = re.compile(rf"(?:[*•-] {{0,9}})?(?:\d{{1,4}}\.)?(?P<id>\d{{1,9}}) {{1,20}}{_TARGET} +(?P<call>\S.*)")
NUMBERED = re.compile(r"# ?(?P<depth>\d{1,9}) {1,9}(?P<call>\S.*)")
ADDRESS = re.compile(r"0x[0-9a-f]{1,16} in ")
PLACE = re.compile(r"\) (?:at (?P<file>\S{1,600}):(?P<line>\d{1,9})|from (?P<library>[/.\w]\S{0,600}))(?=\s|$)")
PYTHON_HEADER = "Traceback (most recent call first):"
PYTHON_FRAME = re.compile(
    r'(?:File "|#\d{1,9} Frame 0x[0-9a-f]{1,16}, for file )'
    r'(?P<file>[^",]{1,600})"?, line (?P<line>\d{1,9}), in (?P<function>\S+)'
)
FILLER = re.compile(
    r"[\w:]{1,200} = |No locals\.|No symbol table info|\(More stack frames|-+ ?Type <|<built-in |<method-wrapper "
    r"|Waiting for the GIL|Garbage-collecting|\(frame information optimized out\)|\(unable to read|\.\.\.$"
)
SOURCE = re.compile(r"\d{1,9}\t")
THREAD_STARTS = ("start_thread", "clone", "clone3", "__clone", "__clone3")


def parse(lines: Sequence[Line]) -> Parsed:
    reader = _Reader()
    index = 0
    while index < len(lines):
        if not follows(lines, index):
            reader.end_dump()
        text, end = _unwrapped(lines, index)
        if reader.takes(text, lines[index]):
            if reader.drafts:
                reader.drafts[-1].lines += lines[index + 1 : end]
            index = end
        else:
            reader.rest.append(lines[index])
            index += 1
    for draft in reader.drafts:
        if draft.language == "python":
            draft.role = python_role(draft.frames) if draft.role == "main" else draft.role
        elif draft.frames and draft.frames[-1].function in THREAD_STARTS:
            draft.role = "thread"
    return result(reader.drafts, reader.rest)


def _unwrapped(lines: Sequence[Line], index: int) -> tuple[str, int]:
    """gdb breaks a long frame before an argument, "at" or "from"."""
    text = lines[index].text.strip()[:MAX_FRAME_CHARS]
    end = index + 1
    if text.startswith("#") or "(LWP " in text:
        while follows(lines, end) and end < index + 20 and not PLACE.search(text):
            more = lines[end].text.strip()[:MAX_FRAME_CHARS]
            if more.startswith("#") or not (text.endswith(("(", ",")) or more.startswith(("at ", "from ", "()"))):
                break
            text, end = f"{text} {more}", end + 1
    return text, end


def _call(text: str, *, trusted: bool) -> Frame | None:
    """Reads "0x... in f (args) at file:line". Build tools number lines too, so a first frame needs proof."""
    if text.startswith("<signal handler called>"):
        return Frame(UNKNOWN_FILE, None, "<signal handler called>")
    address = ADDRESS.match(text)
    text = text[address.end() if address else 0 :]
    pieces = text.split(" (", 20)
    if len(pieces) == 1 or text[0] in "[0123456789":
        return None
    names = (" (".join(pieces[:count]) for count in range(1, len(pieces)))
    function = next((name for name in names if name.count("<") <= name.count(">")), pieces[0])
    place = next(reversed(list(PLACE.finditer(text))), None)
    if not address and not (place and place["line"]) and not (trusted and (place or text.endswith(")"))):
        return None
    if not place:
        return Frame(UNKNOWN_FILE, None, function)
    return Frame(place["file"] or place["library"], int(place["line"]) if place["line"] else None, function)


class _Reader:
    def __init__(self) -> None:
        self.drafts: list[StackDraft] = []
        self.rest: list[Line] = []
        self.current: StackDraft | None = None
        self.process: int | None = None
        self.depth = -1
        self.source_due = False

    def end_dump(self) -> None:
        self.current = self.process = None

    def takes(self, text: str, line: Line) -> bool:
        if not text:
            return False
        source_due, self.source_due = self.source_due, ") at " in text
        if match := THREAD.match(text):
            self._open(line, match)
        elif (match := ROW.match(text)) and (frame := _call(match["call"], trusted=True)):
            self._open(line, match).frames.append(frame)
            self.current = None
        elif text == PYTHON_HEADER:
            self._fresh(line).language = "python"
        elif (match := PYTHON_FRAME.match(text)) and (text[0] == "#" or self._in_python()):
            draft = self.current if self.current and self._in_python() else self._fresh(line)
            draft.language = "python"
            self._add(draft, line, Frame(match["file"], int(match["line"]), match["function"]))
            self.source_due = True
        elif (match := NUMBERED.match(text)) and (frame := _call(match["call"], trusted=self.current is not None)):
            depth = int(match["depth"])
            draft = self.current if self.current and self.current.frames and depth > self.depth else self._fresh(line)
            if depth and not draft.frames:
                draft.integrity = "cut-off"
            self.depth = depth
            self._add(draft, line, frame)
        elif self.current and FILLER.match(text) and not (source_due and self._in_python()):
            self.current.lines.append(line)
        elif self.current and source_due and self._in_python() and not text.startswith("(gdb)"):
            self.current.frames[-1] = self.current.frames[-1]._replace(code=text)
            self.current.lines.append(line)
        elif not (source_due and SOURCE.match(text)):
            self.end_dump()
            return False
        return True

    def _in_python(self) -> bool:
        return self.current is not None and self.current.language == "python"

    def _open(self, line: Line, thread: re.Match[str] | None = None) -> StackDraft:
        draft = self.current = StackDraft("native", "snapshot", innermost_first=True)
        draft.lines.append(line)
        draft.process = self.process if thread else None
        self.process = draft.first_position
        if thread:
            draft.name = thread["name"]
            draft.role = "main" if thread["id"] == "1" else "thread"
        self.drafts.append(draft)
        return draft

    def _fresh(self, line: Line) -> StackDraft:
        """The stack that a thread's heading has just opened, or else a new one."""
        if not self.current or self.current.frames:
            return self._open(line)
        self.current.lines.append(line)
        return self.current

    @staticmethod
    def _add(draft: StackDraft, line: Line, frame: Frame) -> None:
        draft.frames.append(frame)
        if draft.lines[-1] is not line:
            draft.lines.append(line)
