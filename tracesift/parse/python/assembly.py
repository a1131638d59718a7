"""Turns traces into stacks: chains, relays, messages, roles and names."""

from collections.abc import Sequence
from operator import attrgetter, itemgetter

from tracesift.model.log import Line
from tracesift.model.stacks import Integrity, Parsed, Stack
from tracesift.parse.python.chains import join_chains, mark_ignored
from tracesift.parse.python.messages import extend_messages
from tracesift.parse.python.names import name_processes
from tracesift.parse.python.relays import find_relays
from tracesift.tracebacks.tokens import Token
from tracesift.tracebacks.traces import Draft, Trace

_PLACE = attrgetter("position", "number")
_REPEATS = attrgetter("repeats")
_STACK_PRINTERS = ("print_stack(", "format_stack(", "extract_stack(", "warn(")


def assemble(draft: Draft, lines: Sequence[Line], tokens: Sequence[Token]) -> Parsed:
    draft.traces[:] = sorted((trace for trace in draft.traces if trace.frames), key=attrgetter("first"))
    draft.marks.sort(key=itemgetter(0))
    for trace in draft.traces:
        if trace.opening == "missing" and not trace.exception and _printed_itself(trace):
            trace.opening = trace.fate = "snapshot"
    join_chains(draft, lines)
    mark_ignored(draft)
    find_relays(draft, lines)
    extend_messages(draft, lines, tokens)
    processes = _processes(draft.traces)
    announced = name_processes(draft, processes, lines)
    starts = {trace: lines[traces[0].first].position for traces in processes for trace in traces}
    draft.rest.sort(key=itemgetter(0))
    stacks = [_stack(trace, starts[trace]) for trace in draft.traces]
    return Parsed(stacks, [line for _, line in draft.rest], announced, tuple(draft.unplaced))


def _printed_itself(trace: Trace) -> bool:
    code = trace.frames[-1].code or ""
    return any(call in code for call in _STACK_PRINTERS)


def _processes(traces: list[Trace]) -> list[list[Trace]]:
    """Groups the traces that chains and relays connect."""
    leaders: dict[Trace, Trace] = {trace: trace for trace in traces}

    def leader(trace: Trace) -> Trace:
        while leaders[trace] is not trace:
            leaders[trace] = leaders[leaders[trace]]
            trace = leaders[trace]
        return trace

    for trace in traces:
        for other in (trace.previous, trace.carrier):
            if other:
                leaders[leader(trace)] = leader(other)
    groups: dict[Trace, list[Trace]] = {}
    for trace in traces:
        groups.setdefault(leader(trace), []).append(trace)
    return list(groups.values())


def _integrity(trace: Trace) -> Integrity:
    # A script that does not compile has no header.
    headless = trace.opening == "missing" and bool(trace.frames[0].function)
    if headless or trace.elided or (trace.exception is None and trace.fate != "snapshot"):
        return "cut-off"
    return "inferred" if trace.inferred else "whole"


def _stack(trace: Trace, process: int) -> Stack:
    lines = trace.lines
    if trace.previous or trace.inferred:
        lines.sort(key=_PLACE)
    return Stack(
        frames=tuple(trace.frames),
        lines=tuple(lines),
        exception=trace.exception,
        message=trace.message,
        message_line=trace.message_line,
        role=trace.role,
        fate=trace.fate,
        integrity=_integrity(trace),
        process=process,
        origin=trace.origin,
        names=trace.names,
        names_proven=trace.names_proven,
        writers=(trace.writer or lines[0].writer,),
        count=min(map(_REPEATS, lines)),
    )
