"""The picture of the processes: lettered stacks in a merged tree, with library frames folded."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from string import ascii_uppercase
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.model.stacks import Frame, Stack
from tracesift.report.tree import Node, merge_stacks

_OUTER_FRAMES = 12
_INNER_FRAMES = 36


class Lettered(NamedTuple):
    letter: str
    stack: Stack


class FrameRun(NamedTuple):
    frames: Sequence[Frame] = ()
    folded: bool = False
    left_out: int = 0  # set on a run that stands for frames which are not on the page


class Branch(NamedTuple):
    total: int
    runs: list[FrameRun]
    end: Lettered | None  # on a leaf only
    children: list["Branch"]


class StackPicture(NamedTuple):
    stacks: list[Lettered]
    roots: list[Branch]
    left_out: int  # distinct stacks


def stack_picture(stacks: Sequence[Stack], evidence: Sequence[Line], limit: int) -> StackPicture:
    lettered = [Lettered(*pair) for pair in zip(ascii_uppercase, _choose(stacks, evidence, limit), strict=False)]
    by_identity = {id(entry.stack): entry for entry in lettered}
    roots = [_branch(node, by_identity) for node in merge_stacks([entry.stack for entry in lettered])]
    return StackPicture(lettered, roots, len(stacks) - len(lettered))


def _choose(stacks: Sequence[Stack], evidence: Sequence[Line], limit: int) -> Sequence[Stack]:
    """Keeps the report's order. When some must go: the evidence, the first few, and then the largest crowds."""
    if len(stacks) <= limit:
        return stacks
    cited = {line.position for line in evidence}

    def priority(index: int) -> tuple[bool, bool, int]:
        stack = stacks[index]
        return cited.isdisjoint(line.position for line in stack.lines), index >= limit // 2, -stack.count

    return [stacks[index] for index in sorted(sorted(range(len(stacks)), key=priority)[:limit])]


def _branch(node: Node, lettered: Mapping[int, Lettered]) -> Branch:
    runs = _runs(node.frames, innermost=bool(node.ends))
    if len(node.ends) == 1 and not node.children:
        return Branch(node.count, runs, lettered[id(node.ends[0])], [])
    leaves = [Branch(stack.count, [], lettered[id(stack)], []) for stack in node.ends]
    return Branch(node.count, runs, None, leaves + [_branch(child, lettered) for child in node.children])


def _runs(frames: Sequence[Frame], *, innermost: bool) -> list[FrameRun]:
    excess = len(frames) - _OUTER_FRAMES - _INNER_FRAMES
    if excess > 1:
        outer = _runs(frames[:_OUTER_FRAMES], innermost=False)
        return [*outer, FrameRun(left_out=excess), *_runs(frames[-_INNER_FRAMES:], innermost=innermost)]
    # Where a process stood is never folded, whoever's code it is.
    body, last = (frames[:-1], frames[-1:]) if innermost else (frames, ())
    groups = [tuple(group) for _, group in groupby(body, key=lambda frame: frame.user)]
    runs = [FrameRun(group, folded=len(group) > 1 and not group[0].user) for group in groups]
    return [*runs, FrameRun(last)] if last else runs
