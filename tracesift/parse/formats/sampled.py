"""Turns the processes of a capture or of py-spy's JSON into the stacks that a text dump would have given.

Such a file has no lines to quote, so lines are written for it here. They are numbered as written.
"""

from collections.abc import Iterable

from tracesift.model.dumps import Dump, SampledProcess
from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Stack
from tracesift.parse.formats.draft import StackDraft
from tracesift.parse.formats.py_spy import assign_roles, plain_frame


def parse(dumps: Iterable[Dump], first_position: int) -> tuple[list[Line], list[Stack]]:
    """The written lines, at positions from `first_position` on, and the stacks. Neither is for matching messages.

    A process that could not be read gives no stack.
    """
    lines: list[Line] = []
    drafts: list[StackDraft] = []
    for dump in dumps:
        start = len(lines)
        for process in dump.processes:

            def write(text: str, dump: Dump = dump, process: SampledProcess = process, start: int = start) -> Line:
                position = first_position + len(lines)
                lines.append(Line(dump.source, len(lines) - start + 1, text, position, process.writer))
                return lines[-1]

            heading = write(_heading(process))
            for thread in process.threads:
                draft = StackDraft(fate="snapshot", innermost_first=True)
                draft.frames = [plain_frame(frame) for frame in reversed(thread.frames)]
                state = {True: " (active)", False: " (idle)", None: ""}[thread.active]
                state += f" in {thread.kernel_function}" if thread.kernel_function else ""
                draft.lines = [write(f"Thread {thread.name or thread.id or ''}{state}")]
                draft.lines += map(write, map(_frame_text, draft.frames))
                draft.name, draft.process = thread.name, heading.position
                draft.sample = process.sample._replace(
                    thread=thread.id,
                    active=thread.active,
                    wakeups=thread.wakeups,
                    kernel_function=thread.kernel_function,
                )
                drafts.append(draft)
    assign_roles(drafts)
    return lines, [draft.finish() for draft in drafts]


def _heading(process: SampledProcess) -> str:
    sample = process.sample
    facts = (sample.state, sample.parent and f"parent {sample.parent}", f"sample {sample.number + 1}")
    return f"Process {process.writer.pid}: " + ", ".join(str(fact) for fact in facts if fact)


def _frame_text(frame: Frame) -> str:
    return f"    {frame.function} ({frame.file}{f':{frame.line}' if frame.line else ''})"
