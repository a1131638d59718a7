"""Finds the tracebacks that another exception only carries, and says where they were raised."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from tracesift.model.log import Line, Writer
from tracesift.model.stacks import CALLBACK
from tracesift.parse.python.openings import QUOTES, SPAWN_PHRASE
from tracesift.tracebacks.traces import Draft, Trace

REACH = 8  # lines between a relay's exception and the trace in its message
SUMMARY_ORIGIN = "torchrun summary"


def find_relays(draft: Draft, lines: Sequence[Line]) -> None:
    by_end = sorted((trace for trace in draft.traces if trace.exception), key=lambda trace: trace.last)
    ends = [trace.last for trace in by_end]
    wrappers: set[int] = set()
    carried: list[tuple[Trace, Trace]] = []
    for trace in draft.traces:
        if trace.previous:
            continue
        ended = bisect_right(ends, trace.first)
        before = by_end[ended - 1] if ended and by_end[ended - 1] is not trace else None
        if trace.fate == "snapshot":
            if before and trace.first - before.last <= REACH and _opens_message(before, trace):
                trace.carrier = before
            continue
        start = max(0, trace.first - REACH, before.last if before else 0)
        above = [line.text.strip() for line in lines[start : trace.first]]
        outer = before if before and trace.first - before.last <= REACH else None
        if trace.lead == "traceback :":
            _read_summary_entry(trace, lines[max(0, trace.first - 12) : trace.first])
        elif (wrapper := _remote_wrapper(above)) is not None:
            wrappers.update(range(start + wrapper, trace.first))
            if relay := _split_remote(trace, lines, wrappers):
                carried.append((relay, trace))
        elif _is_carried(trace, outer, above):
            _set_origin(trace, above, outer)
            if outer:
                carried.append((outer, trace))
            if trace.origin == CALLBACK:
                quoted = (at for at, text in enumerate(above, start) if _ends_with_error(text, trace))
                wrappers.update(at for at in quoted if at > ends[ended - 1])
    for outer, inner in carried:
        _relay(outer, inner)
    if wrappers:
        draft.rest[:] = [entry for entry in draft.rest if entry[0] not in wrappers]


def _opens_message(outer: Trace, snapshot: Trace) -> bool:
    return outer.exception != "KeyboardInterrupt" and not snapshot.inferred


def _is_carried(trace: Trace, outer: Trace | None, above: list[str]) -> bool:
    # The first link of a quoted chain has no frames when C code raised it, and then no header either.
    if trace.opening == "quoted" or (outer and any(text.endswith(SPAWN_PHRASE) for text in above)):
        return True
    if outer is None or trace.opening != "header" or outer.inferred or outer.fate != "final":
        return False
    said = [text for text in above if text.strip("-=")]
    if _is_a_callback(trace, outer, above):
        return True
    if outer.message.startswith("Caught ") and " in " in outer.message:
        return len(said) == 1
    # A message that announces more, and then a traceback: `RuntimeError: worker failed:`.
    return len(said) == 1 and said[0].endswith(":") and outer.exception != "KeyboardInterrupt" and bool(outer.message)


def _is_a_callback(trace: Trace, outer: Trace, above: list[str]) -> bool:
    """TensorFlow words the error of a Python function that it called, and then gives that function's traceback."""
    of_a_graph = outer.message.startswith(("{{function_node ", "Graph execution error"))
    return of_a_graph and any(_ends_with_error(text, trace) for text in above)


def _ends_with_error(text: str, trace: Trace) -> bool:
    last = _last_link(trace)
    return text.endswith(f"{last.exception}: {last.message}")


def _last_link(trace: Trace) -> Trace:
    while trace.next:
        trace = trace.next
    return trace


def _set_origin(trace: Trace, above: list[str], outer: Trace | None) -> None:
    origin, writer = _origin(" ".join(above)[-2000:], trace.lines[0].writer)
    origin = CALLBACK if outer and _is_a_callback(trace, outer, above) else origin
    writer = writer or (outer.writer if outer else None)
    link: Trace | None = trace
    while link:
        link.origin, link.writer, link = origin, writer, link.next


def _origin(said: str, writer: Writer) -> tuple[str, Writer | None]:
    if match := re.search(r"Process (\d{1,9}) terminated with the following error", said):
        return f"process {match[1]}", writer._replace(rank=int(match[1]))
    if match := re.search(r"in DataLoader worker process (\d+)", said):
        return f"DataLoader worker {match[1]}", None
    if match := re.search(r"Caught \S{1,200} (?:in|on) (.{1,80}?)\.(?: |$)", said):
        return match[1], None
    if match := re.search(r"(ray::[^\s(]{1,200})(?:\(\))?\S{0,9} \(pid=(\d+), ip=([\w.:]+)", said):
        return f"{match[1]} (pid={match[2]}, ip={match[3]})", None
    return "another process", None


def _relay(outer: Trace, inner: Trace) -> None:
    inner.carrier = outer
    # A link after a quoted trace may be the quoted chain's own or its carrier's; either way it has the last word.
    if _last_link(inner).exception and outer.fate in ("final", "handled", "cause"):
        outer.fate = "relay"
    elif outer.fate == "ignored":
        link: Trace | None = inner
        while link:
            link.fate, link = "ignored", link.next


def _remote_wrapper(above: list[str]) -> int | None:
    """Where `RemoteTraceback:` stands among the lines above a trace, if only its quotes follow."""
    for offset in range(len(above) - 1, -1, -1):
        if above[offset].rstrip(" \"'").endswith("RemoteTraceback:"):
            return offset
        if above[offset] and above[offset] not in QUOTES:
            break
    return None


def _split_remote(first: Trace, lines: Sequence[Line], wrappers: set[int]) -> Trace | None:
    """A pool prints its worker's chain in quotes, as the cause of its own re-raise. Returns that re-raise."""
    chain = [first]
    while chain[-1].next:
        chain.append(chain[-1].next)
    closing = None
    for link in chain:
        end = min(link.next.first if link.next else len(lines), link.last + 60)
        closing = next((at for at in range(link.last + 1, end) if lines[at].text.strip() in QUOTES), None)
        if closing is not None:
            wrappers.add(closing)
            break
    else:
        link = next((link for link in chain if link.fate == "cause"), chain[-1])
    for quoted in chain[: chain.index(link) + 1]:
        quoted.origin = "a pool worker"
    relay, link.next, link.fate = link.next, None, "final"
    if relay:
        relay.previous = None
    return relay


def _read_summary_entry(trace: Trace, above: Sequence[Line]) -> None:
    writer = Writer(key=trace.lines[0].writer.key)
    for line in reversed(above):
        name, _, value = (part.strip() for part in line.text.partition(":"))
        if name == "host":
            writer = writer._replace(host=value)
            break
        if name == "rank" and (match := re.match(r"(\d{1,9})(?: \(local_rank: (\d{1,9}))?", value)):
            writer = writer._replace(rank=int(match[1]), local_rank=int(match[2]) if match[2] else None)
        elif name == "exitcode" and (match := re.search(r"pid: (\d{1,12})", value)):
            writer = writer._replace(pid=int(match[1]))
    link: Trace | None = trace
    while link:
        link.origin, link.writer, link = SUMMARY_ORIGIN, writer, link.next
