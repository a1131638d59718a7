"""Finds every stack in a passage, and says whose each one is."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from tracesift.model.log import Line, group_by_writer
from tracesift.model.stacks import Announcement, Parsed, Stack
from tracesift.parse import formats, python
from tracesift.parse.markers import NO_MARKS, Marks
from tracesift.tracebacks.traces import SILENCE

STACK_LITERALS: tuple[str, ...] = (*python.LITERALS, *formats.LITERALS)
# Every stack has a line that holds one of these.
SIGNS = (*STACK_LITERALS, *formats.SIGNS, ", line ", "Process ")

_OUTER_LINES = 14
_LINES_TO_A_LABEL = 2
_LINES_ABOVE_A_STACK = 45
_LINES_PER_FRAME = 4


def find_stacks(lines: Sequence[Line], signs: Container[str], marks: Mapping[str, Marks]) -> Parsed:
    """`signs` are the texts that hold one of the SIGNS."""
    stacks: list[Stack] = []
    rest: list[Line] = []
    announced: list[Announcement] = []
    unplaced: list[Line] = []
    for own in group_by_writer(lines).values():
        near, far = _near_signs(own, signs)
        rest += far
        if not near:
            continue
        special = formats.parse(near)
        plain = python.parse(special.rest)
        rest += plain.rest
        stacks += formats.link(special.stacks, plain.stacks)
        for parsed in (special, plain):
            announced += parsed.announced
            unplaced += parsed.unplaced
    rest.sort(key=attrgetter("position"))
    unplaced.sort(key=attrgetter("position"))
    stacks.sort(key=lambda stack: stack.lines[0].position)
    labels = {line.position: marks[line.text] for line in lines if line.text in marks} if stacks else {}
    owned = [_with_owner(stack, labels) for stack in _without_carried(_without_printers(stacks, labels), labels)]
    return Parsed(owned, rest, tuple(announced), tuple(unplaced))


def _near_signs(lines: Sequence[Line], signs: Container[str]) -> tuple[list[Line], list[Line]]:
    """The lines that a stack's parser could reach, and the others."""
    near: list[Line] = []
    far: list[Line] = []
    start = end = count = 0
    for index in [index for index, line in enumerate(lines) if line.text in signs]:
        if index - _LINES_ABOVE_A_STACK > end:
            near += lines[start:end]
            start, count = index - _LINES_ABOVE_A_STACK, 0
            far += lines[end:start]
        count += 1
        # Ranks in lockstep all print a frame, and then all print its source line.
        end = index + 1 + SILENCE + _LINES_PER_FRAME * count
    return [*near, *lines[start:end]], [*far, *lines[end:]]


def _above(stack: Stack, labels: Mapping[int, Marks]) -> list[Marks]:
    first = stack.lines[0].position
    return [labels.get(position, NO_MARKS) for position in range(first, first - _LINES_TO_A_LABEL - 1, -1)]


def _starts_in(kind: str, stack: Stack, labels: Mapping[int, Marks]) -> bool:
    """Whether one of its outer frames has a marker of this kind."""
    return any(kind in labels.get(line.position, NO_MARKS) for line in stack.lines[:_OUTER_LINES])


def _without_printers(stacks: Sequence[Stack], labels: Mapping[int, Marks]) -> list[Stack]:
    """Leaves out the rest of a chain from where printing its error failed."""
    kept: list[Stack] = []
    broken = None
    for stack in stacks:
        chain = stack.lines[0].writer.key, stack.process
        if chain == broken:
            continue
        if kept and kept[-1].process == stack.process and _starts_in("printer-frame", stack, labels):
            kept[-1], broken = replace(kept[-1], fate="final"), chain
        else:
            kept.append(stack)
    return kept


def _without_carried(stacks: Sequence[Stack], labels: Mapping[int, Marks]) -> Iterator[Stack]:
    """Leaves out a compiler's notes, and chains under the label of a sample, such as a tool's answer to a model."""
    chains = set()
    for stack in stacks:
        above, chain = _above(stack, labels)[1:], (stack.lines[0].writer.key, stack.process)
        if any("carried-below" in marks for marks in above):
            chains.add(chain)
        elif not ((stack.process >= 0 and chain in chains) or any("user-code" in marks for marks in above)):
            yield stack


def _with_owner(stack: Stack, labels: Mapping[int, Marks]) -> Stack:
    launched = stack.language == "python" and _starts_in("launcher-frame", stack, labels)
    if launched or (stack.exception or "").endswith("ChildFailedError"):
        return replace(stack, role="launcher")
    if any("side-thread" in marks for marks in _above(stack, labels)):
        return replace(stack, role="thread")
    if raiser := next((marks["raiser"] for marks in _above(stack, labels) if "raiser" in marks), None):
        writer = stack.lines[0].writer._replace(rank=int(raiser["rank"]), local_rank=None, task=None, pid=None)
        return replace(stack, writers=(writer,), origin=stack.origin or f"rank {writer.rank}")
    if copies := stack.lines[0].copies:
        writers = (*stack.writers, *(copy.writer for copy in copies))
        return replace(stack, writers=writers, count=stack.count * (1 + len(copies)))
    return stack
