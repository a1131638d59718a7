"""Gives traces their role, and the name of their process where the log proves it."""

from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.stacks import Announcement, Role
from tracesift.tracebacks.tokens import ANNOUNCEMENT
from tracesift.tracebacks.traces import Draft, Mark, Trace, role_of, starts_process

_ROLES: tuple[Role, ...] = ("worker", "thread")


def name_processes(draft: Draft, processes: list[list[Trace]], lines: Sequence[Line]) -> tuple[Announcement, ...]:
    """Each process is given as its traces in printed order."""
    marks = [mark for mark in draft.marks if mark.token.kind == ANNOUNCEMENT]
    above = {mark.at + 1: mark for mark in marks}
    roles = [_role(traces, above.get(traces[0].first)) for traces in processes]
    for traces, role in zip(processes, roles, strict=True):
        for trace in traces:
            trace.role = role
    if not marks:
        return ()
    marks = _believable(draft, marks, lines, "worker" in roles)
    for role in _ROLES:
        own = [traces for traces, its_role in zip(processes, roles, strict=True) if its_role == role]
        _hand_out([mark for mark in marks if mark.token.detail == role], own)
    return tuple(Announcement(token.text, _announced_role(token.detail), lines[at]) for at, token in marks)


def _announced_role(detail: str) -> Role:
    return "thread" if detail == "thread" else "worker"


def _role(traces: list[Trace], mark: Mark | None) -> Role:
    for trace in traces:
        if not trace.origin and trace.fate != "snapshot" and (role := role_of(trace.frames)) != "main":
            return role
    if mark and not traces[0].inferred and not any(starts_process(trace.frames[0]) for trace in traces):
        return _announced_role(mark.token.detail)
    return "main"


def _believable(draft: Draft, marks: list[Mark], lines: Sequence[Line], has_workers: bool) -> list[Mark]:
    """`Process list:` in chatter announces nothing. It goes back among the unused lines."""
    kept = []
    for mark in marks:
        if has_workers or mark.token.detail == "thread" or mark.token.text.rpartition("-")[2][:1].isdecimal():
            kept.append(mark)
        elif not mark.token.lead:
            draft.rest.append((mark.at, lines[mark.at]))
        else:
            draft.rest.append((mark.at, lines[mark.at]._replace(text=f"Process {mark.token.text}:")))
    return kept


def _hand_out(marks: list[Mark], processes: list[list[Trace]]) -> None:
    """A name is proven when it was the only one still waiting for a traceback."""
    unproven: list[list[Trace]] = []
    proven: set[int] = set()
    seen = waiting = 0
    sure = True
    for traces in sorted(processes, key=lambda traces: traces[0].body):
        while seen < len(marks) and marks[seen].at < traces[0].body:
            sure = not waiting
            seen, waiting = seen + 1, waiting + 1
        alone = len(marks) == len(processes) == 1
        if waiting == 1 and sure and (alone or not any(trace.inferred for trace in traces)):
            proven.add(seen - 1)
            for trace in traces:
                trace.names, trace.names_proven = (marks[seen - 1].token.text,), True
        elif seen:
            unproven.append(traces)
        waiting = max(0, waiting - 1)
    candidates = tuple(dict.fromkeys(mark.token.text for number, mark in enumerate(marks) if number not in proven))
    for traces in unproven:
        for trace in traces:
            trace.names = candidates
