"""Prints stacks as the clean traces that their processes would have written alone."""

from collections.abc import Iterator

from tracesift.model.report import Incident, Report
from tracesift.model.stacks import Frame, Stack
from tracesift.report.wording import FATES, INTEGRITY, owners
from tracesift.text.english import plural


def render_tracebacks(report: Report) -> str:
    incidents = [incident for incident in report.incidents if incident.stacks or incident.unplaced]
    blocks = []
    for number, incident in enumerate(incidents, 1):
        if len(incidents) > 1:
            start = min(
                (line for stack in incident.stacks for line in stack.lines[:1]),
                default=incident.lines[0],
                key=lambda line: line.position,
            )
            blocks.append(f"# Incident {number} of {len(incidents)}, from {start.source} line {start.number}")
        blocks += incident_blocks(incident)
    blocks += [f"# {note}" for note in report.notes]
    return "\n\n".join(blocks if incidents else ["# The input holds no stack trace.", *blocks]) + "\n"


def incident_blocks(incident: Incident) -> Iterator[str]:
    for stack in incident.stacks:
        yield "\n".join((f"# {caption(stack)}", *trace_lines(stack)))
    seen = sum(stack.count for stack in incident.stacks if stack.role == "worker")
    if len(incident.announced) > seen:
        yield f"# {plural(len(incident.announced), 'worker')} announced, and {seen or 'none'} seen with a stack"
    if incident.unplaced:
        heading = f"# Unplaced: {plural(len(incident.unplaced), 'frame')} that fit no stack"
        yield "\n".join((heading, *(f"#   line {line.number}: {line.text.strip()}" for line in incident.unplaced)))


def caption(stack: Stack) -> str:
    who = owners(stack)
    about = (
        INTEGRITY[stack.integrity],
        FATES.get(stack.fate),
        f"raised in {stack.origin}" if stack.origin and stack.language != "native" else None,
        stack.activity,
        f"the first of {stack.messages:,} different messages" if stack.messages > 1 else None,
    )
    return f"{stack.count:,} x {stack.role}" + (f" ({who})" if who else "") + ": " + "; ".join(filter(None, about))


def trace_lines(stack: Stack) -> Iterator[str]:
    message = ": ".join(filter(None, (stack.exception, stack.message)))
    if stack.language == "python":
        yield "Stack (most recent call last):" if stack.fate == "snapshot" else "Traceback (most recent call last):"
        for frame in stack.frames:
            yield from _python_frame(frame)
        yield from message.rstrip().splitlines()
        return
    yield from message.rstrip().splitlines()
    if stack.language == "lua":
        yield "stack traceback:"
    for number, frame in enumerate(reversed(stack.frames)):
        where = frame.file + (f":{frame.line}" if frame.line else "")
        yield (
            f"\t{where}: {_lua_function(frame.function)}"
            if stack.language == "lua"
            else f"#{number} {frame.function} in {where}"
        )


def _python_frame(frame: Frame) -> Iterator[str]:
    line = f", line {frame.line}" if frame.line is not None else ""
    yield f'  File "{frame.file}"{line}' + (f", in {frame.function}" if frame.function else "")
    if frame.code:
        yield from (f"    {part}" for part in frame.code.splitlines())
    if frame.repeated:
        yield f"  [Previous line repeated {frame.repeated} more time{'s' * (frame.repeated > 1)}]"


def _lua_function(name: str) -> str:
    if name.startswith("<"):
        return f"in function {name}"
    return f"in function '{name}'" if name and " " not in name and name != "?" else f"in {name or '?'}"
