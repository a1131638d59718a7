"""Folds equal stacks into counted groups, and puts the groups in reading order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from tracesift.model.stacks import Integrity, Stack
from tracesift.text.patterns import without_numbers

_ROLE_ORDER = {"main": 0, "rank": 0, "worker": 1, "thread": 2, "launcher": 3}
_MESSAGE_COMPARED = 200

Labels = Mapping[int, str]  # by `id(stack)`


def masked(text: str) -> str:
    return without_numbers(text[:_MESSAGE_COMPARED])


def fold(stacks: Sequence[Stack], activities: Labels, findings: Labels, cause: Stack | None) -> tuple[Stack, ...]:
    groups: dict[object, list[Stack]] = defaultdict(list)
    places: dict[int, int] = {}
    distinct: dict[object, int] = {}
    for stack in stacks:
        if id(stack.frames) not in places:
            frames = tuple((frame.file, frame.line, frame.function, frame.repeated) for frame in stack.frames)
            places[id(stack.frames)] = distinct.setdefault(frames, len(distinct))
        # Without a prefix, a shuffled message may have gone to the wrong one of two like stacks.
        certain = stack.language == "lua" or stack.lines[0].writer.key
        error = findings.get(id(stack)) or (masked(stack.message) if certain else "")
        origin = masked(stack.origin or "")
        groups[places[id(stack.frames)], stack.exception, stack.role, stack.fate, origin, error].append(stack)

    def reading_order(members: list[Stack]) -> tuple[object, ...]:
        first = members[0]
        leads = cause is not None and any(stack is cause for stack in members)
        # A dump also holds a launcher's and a cluster's own processes.
        aside = first.sample is not None and first.role == "main" and first.user_frame is None
        return not leads, aside, _ROLE_ORDER[first.role], first.language == "native", first.lacks_end, len(members)

    return tuple(_merge(members, activities, findings) for members in sorted(groups.values(), key=reading_order))


def _merge(members: list[Stack], activities: Labels, findings: Labels) -> Stack:
    first = members[0]
    activity = next((activities[id(stack)] for stack in members if id(stack) in activities), None)
    first = replace(first, activity=activity, finding=findings.get(id(first)))
    if len(members) == 1:
        return first
    fullest = max(members[:50], key=lambda stack: sum(frame.code is not None for frame in stack.frames))
    states = {stack.integrity for stack in members}
    integrity: Integrity = "cut-off" if "cut-off" in states else "inferred" if "inferred" in states else "whole"
    name_lists = {id(stack.names): stack.names for stack in members}
    origins = {stack.origin for stack in members}
    return replace(
        first,
        frames=fullest.frames,
        lines=tuple(sorted(chain.from_iterable(stack.lines for stack in members), key=lambda line: line.position)),
        count=sum(stack.count for stack in members),
        messages=len({stack.message for stack in members}),
        integrity=integrity,
        origin=first.origin if len(origins) == 1 else masked(first.origin or ""),
        names=tuple(dict.fromkeys(chain.from_iterable(name_lists.values()))),
        names_proven=all(stack.names_proven for stack in members),
        writers=tuple(dict.fromkeys(chain.from_iterable(stack.writers for stack in members))),
    )


def were_interleaved(stacks: Sequence[Stack]) -> bool:
    """Whether the traces of different processes overlap in one file."""
    reach, owner = -1, -1
    for stack in stacks:
        if stack.language == "python" and stack.lines[0].position < reach and stack.process != owner:
            return True
        if stack.lines[-1].position > reach:
            reach, owner = stack.lines[-1].position, stack.process
    return False
