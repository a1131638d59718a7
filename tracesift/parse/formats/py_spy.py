"""`py-spy dump`, also with --native, --locals and --subprocesses."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Parsed, Sample
from tracesift.parse.formats.draft import MAX_FRAME_CHARS, StackDraft, follows, python_role, result, text_below
from tracesift.text.titles import rank_in_title

PROCESS = re.compile(r"Process (\d{1,9}): ")
LOCAL_RANK = re.compile(r" --local[-_]rank[= ](\d{1,4})\b")
PARENT = re.compile(r"Parent Process (\d{1,9}):")
THREAD = re.compile(
    r"Thread (?P<id>\d{1,20}|0x[0-9A-Fa-f]{1,16})(?: \((?P<state>idle|active|gil)[+\w]{0,8}\))?"
    r'(?:: "(?P<name>.*)")?$'
)
FRAME = re.compile(r"(?P<function>\S.{0,1000}?) \((?P<file>[^()]{1,600}?)(?::(?P<line>\d{1,9}))?\)$")
VARIABLE = re.compile(r"(?:Arguments|Locals)::?$|[\w.]{1,200}: ")
_LONGEST_FRAME = 1000


def parse(lines: Sequence[Line]) -> Parsed:
    drafts: list[StackDraft] = []
    rest: list[Line] = []
    current: StackDraft | None = None
    pid: int | None = None
    rank: int | None = None
    process: int | None = None
    sample = Sample("py-spy")
    looks: Counter[int] = Counter()
    threads: set[str] = set()
    in_variables = False
    for index, line in enumerate(lines):
        text = line.text.strip()[:MAX_FRAME_CHARS]
        if not follows(lines, index):
            current = None
        if (match := PROCESS.match(text)) and text_below(lines, index).startswith("Python v"):
            current, pid, process, threads = None, int(match[1]), line.position, set()
            given, rank = LOCAL_RANK.search(text), rank_in_title(text[match.end() :])
            sample = Sample("py-spy", looks[pid], local_rank=int(given[1]) if given else None)
            looks[pid] += 1
        elif pid is not None and current is None and text.startswith(("Python v", "Parent Process ")):
            if match := PARENT.match(text):
                sample = sample._replace(parent=int(match[1]))
        elif (match := THREAD.match(text)) and _frame(text_below(lines, index)):
            if match["id"] in threads or (match["name"] == "MainThread" and "MainThread" in threads):
                pid = process = rank = None  # its heading was not pasted
                threads, sample = set(), Sample("py-spy")
            threads |= {match["id"], match["name"]}
            current, in_variables = StackDraft(fate="snapshot", innermost_first=True), False
            current.lines.append(line)
            if pid is None and match["name"] == "MainThread" and match["id"].isdigit():
                pid = int(match["id"])  # on Linux, the first thread's id is the pid
            current.name, current.pid, current.rank, current.process = match["name"], pid, rank, process
            active = match["state"] != "idle" if match["state"] else None
            current.sample = sample._replace(thread=match["id"], active=active)
            process = current.first_position
            drafts.append(current)
        elif current and VARIABLE.match(text) and (in_variables or text.startswith(("Arguments:", "Locals:"))):
            in_variables = True
            current.lines.append(line)
        elif current and (frame := _frame(text)):
            in_variables = False
            current.frames.append(frame)
            current.lines.append(line)
        else:
            rest.append(line)
            current = None if text else current
    assign_roles(drafts)
    return result(drafts, rest)


def assign_roles(drafts: Iterable[StackDraft]) -> None:
    """Each process's first thread must come first."""
    seen: set[int] = set()
    for draft in drafts:
        draft.role = python_role(draft.frames)
        is_other = draft.name != "MainThread" if draft.name else draft.first_position in seen
        starts_script = any(frame.function == "<module>" for frame in draft.frames)
        if draft.role == "main" and is_other and (draft.first_position in seen or not starts_script):
            draft.role = "thread"
        seen.add(draft.first_position)


def plain_frame(frame: Frame) -> Frame:
    """py-spy says `Pool.map` where a traceback says `map`. An address differs between processes at one place."""
    if frame.function.startswith("0x"):
        return frame._replace(function="?")
    return frame._replace(function=frame.function.rpartition(".")[2]) if frame.file.endswith((".py", ">")) else frame


def _frame(text: str) -> Frame | None:
    if len(text) > _LONGEST_FRAME:  # the arguments of a C++ template
        text = f"{text[:_LONGEST_FRAME].partition('<')[0]} ({text.rpartition(' (')[2][:_LONGEST_FRAME]}"
    match = FRAME.match(text) if text.endswith(")") else None
    if not match:
        return None
    file, function = match["file"], match["function"]
    if not (match["line"] or ".so" in file or function.startswith("0x") or " " not in file + function):
        return None  # a remark in brackets
    return plain_frame(Frame(file, int(match["line"]) if match["line"] else None, function))
