"""Joins the links of exception chains, and finds the tracebacks that Python printed and then ignored."""

from bisect import bisect_left
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.parse.python.openings import SPAWN_PHRASE
from tracesift.tracebacks.tokens import LINK
from tracesift.tracebacks.traces import Draft, Trace, starts_process

REACH = 64  # traces looked at on either side of a line, in a shuffle
_IGNORED = (
    *("Exception ignored ", "Error in atexit._run_exitfuncs", "Error in sys.exitfunc", "Error in sys.excepthook:"),
    "--- Logging error ---",
)


def join_chains(draft: Draft, lines: Sequence[Line]) -> None:
    links = [mark for mark in draft.marks if mark.token.kind == LINK]
    if not links:
        return
    traces = [trace for trace in draft.traces if trace.fate != "snapshot"]
    by_end = sorted(traces, key=lambda trace: trace.last)
    by_start = sorted(traces, key=lambda trace: trace.body)
    ends, starts = [trace.last for trace in by_end], [trace.body for trace in by_start]
    for at, token in links:
        ended, begun = bisect_left(ends, at), bisect_left(starts, at)
        earlier = _caught(by_end[max(0, ended - REACH) : ended][::-1], token.text)
        if earlier and _follows_frameless_link(earlier, lines[earlier.last : min(at, earlier.last + 4)]):
            continue
        following = by_start[begun : begun + REACH]
        if (earlier and earlier.inferred) or (following and following[0].inferred):
            # Equal first frames went to equal tracebacks in any order, so only their ends tell the time.
            following = [trace for trace in by_end[ended : ended + REACH] if trace.inferred or trace.body > at]
            later = _likeliest_handler(following, earlier)
        else:
            later = next((trace for trace in following if trace.previous is None), None)
        if earlier:
            earlier.fate = "handled" if token.text == "handled" else "cause"
        if earlier and later:
            earlier.next, later.previous = later, earlier
        if later:
            later.lines.append(lines[at])
        elif earlier:
            earlier.lines.append(lines[at])


def _follows_frameless_link(relay: Trace, between: Sequence[Line]) -> bool:
    """An error raised in C has no frames, so inside a relay's message its link seems to follow the relay."""
    return not relay.inferred and any(line.text.rstrip().endswith(SPAWN_PHRASE) for line in between)


def _caught(nearest_first: list[Trace], fate: str) -> Trace | None:
    """The trace that a link follows. One that was caught starts at the frame that caught it."""
    if not nearest_first:
        return None
    nearest = nearest_first[0]
    # Nothing catches a worker's last traceback, so a link after one is another writer's, and late.
    if not nearest.inferred and nearest.frames[0].function != "_bootstrap":
        return nearest if nearest.fate == "final" else None
    free = [trace for trace in nearest_first if trace.fate == "final" and trace.exception]
    fates = {(trace.frames[0], trace.exception): trace.fate for trace in nearest_first if trace.fate != "final"}
    return min(
        free,
        key=lambda trace: (
            trace.opening != "quoted" and starts_process(trace.frames[0]),
            fates.get((trace.frames[0], trace.exception), fate) != fate,
        ),
        default=None,
    )


def _likeliest_handler(nearest_first: list[Trace], caught: Trace | None) -> Trace | None:
    """The trace that a link leads to. It passes through the function that caught the one before."""
    free = [trace for trace in nearest_first if trace.previous is None]
    if not free or caught is None:
        return free[0] if free else None
    catcher = caught.frames[0]

    def misfit(trace: Trace) -> tuple[bool, bool]:
        inside = any(frame.function == catcher.function and frame.file == catcher.file for frame in trace.frames)
        return trace.frames == caught.frames, not inside

    return min(free, key=misfit)


def mark_ignored(draft: Draft) -> None:
    if not draft.traces:
        return
    rest = "\n".join([line.text for _, line in draft.rest])
    shown = [notice for notice in _IGNORED if notice in rest]
    notices = sorted({at for notice in shown for at, line in draft.rest if notice in line.text})
    if not notices:
        return
    traces = sorted((trace for trace in draft.traces if trace.fate != "snapshot"), key=lambda trace: trace.body)
    starts = [trace.body for trace in traces]
    for at in notices:
        begun = bisect_left(starts, at)
        free = [trace for trace in traces[begun : begun + REACH] if trace.fate != "ignored" and not trace.previous]
        link: Trace | None
        if free and free[0].inferred:
            link = min(free, key=lambda trace: (trace.frames[0].function != "__del__", starts_process(trace.frames[0])))
            link = None if starts_process(link.frames[0]) else link
        else:
            link = free[0] if free and free[0].first - at <= 4 else None
        while link:
            link.fate, link = "ignored", link.next
