"""Joins chains and relays whose links were printed in different formats, and so were read by different parsers."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.model.stacks import Stack

POOL_ORIGIN = "a pool worker"
NOTEBOOK_RUNNERS = ("CellExecutionError", "PapermillExecutionError")  # their message is the cell's traceback
_TRACED_CODE = ("in user code:", "in converted code:")  # TensorFlow's AutoGraph, above the frames that it traced


def link(special: Sequence[Stack], plain: Sequence[Stack]) -> list[Stack]:
    """All of one writer's stacks: those of `formats.parse`, and the ordinary ones that were read from its `rest`."""
    stacks = [*special, *plain]
    if not special or not plain:
        return stacks
    traces = [index for index, stack in enumerate(stacks) if stack.language == "python" and stack.fate != "snapshot"]
    traces.sort(key=lambda index: stacks[index].lines[0].position)
    # Process: its new number and origin from here on. Its parser, blind to our trace, may have tied it to one above.
    joined: dict[int, tuple[int, str | None]] = {}
    last_of: dict[int, int] = {}
    previous = None
    for index in traces:
        stack = stacks[index]
        own_process = stack.process
        if previous is not None and (previous < len(special)) != (index < len(special)):
            above = stacks[previous]
            if previous < len(special) and _carries_next(above):
                joined[own_process] = above.process, above.origin or "another process"
                if (earlier := last_of.get(own_process)) is not None and stacks[earlier].fate == "relay":
                    stacks[earlier] = replace(stacks[earlier], fate="final")
            elif above.fate == "final" and _quotes_next(above):
                stacks[previous] = replace(above, fate="relay")
                joined[own_process] = above.process, None
            elif above.fate in ("handled", "cause") or (stack.fate, stack.origin) == ("relay", POOL_ORIGIN):
                joined[own_process] = above.process, None
        if own_process in joined:
            process, origin = joined[own_process]
            fate = "final" if origin and stack.fate == "ignored" else stack.fate
            stacks[index] = replace(stack, process=process, origin=origin or stack.origin, fate=fate)
        previous = last_of[own_process] = index
    return stacks


def _carries_next(stack: Stack) -> bool:
    return stack.fate == "relay" and stack.origin != POOL_ORIGIN and "sub-exception" not in stack.message


def _quotes_next(stack: Stack) -> bool:
    return (stack.exception or "").endswith(NOTEBOOK_RUNNERS) or stack.message.rstrip().endswith(_TRACED_CODE)
