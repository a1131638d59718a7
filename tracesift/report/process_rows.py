"""The merged tree of stacks as rows of text."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tracesift.model.report import Incident
from tracesift.model.stacks import Frame, Stack
from tracesift.report.places import Locator
from tracesift.report.tree import Node, merge_stacks
from tracesift.text.english import agreeing, plural, ranks_phrase, shortened

_WIDEST_NOTE = 44
_NARROWEST_PATH = 24
_DEEPEST_INDENT = 8


class _Row(NamedTuple):
    lead: str
    frames: Sequence[Frame]
    note: str


def shown_stacks(incident: Incident) -> list[Stack]:
    """Without what says nothing of the ending: a launcher's traceback, a dump's side threads, survived errors."""
    telling = [stack for stack in incident.stacks if stack.role != "launcher" and stack.origin != "c10"]
    raised = {stack.process for stack in telling if stack.fate == "final"} - {-1}
    telling = [stack for stack in telling if stack.fate != "snapshot" or stack.process not in raised]  # only quoted
    if any(stack.role != "thread" and stack.fate == "snapshot" for stack in telling):
        telling = [stack for stack in telling if stack.role != "thread" or stack.activity or stack.fate != "snapshot"]
    if incident.outcome == "failed":
        survived = {one.id for one in incident.findings if one.standing == "survived"}
        survived -= {None, *(one.id for one in incident.findings if one.standing != "survived")}
        telling = [stack for stack in telling if stack.finding not in survived]
    placed = {stack.process for stack in telling if stack.activity and stack.fate == "handled"}
    last_words = [stack for stack in telling if stack.fate in ("final", "snapshot") and stack.process not in placed]
    chosen = set(map(id, last_words))
    return [stack for stack in telling if stack.activity or id(stack) in chosen] or telling


def worth_showing(incident: Incident) -> bool:
    """A single stack adds nothing to a failure's place or to a wait chain."""
    told = 1 if incident.waits or (incident.outcome == "failed" and not incident.untangled) else 0
    return len(shown_stacks(incident)) > told and (
        bool(incident.cause or incident.remarks) or incident.outcome == "interrupted"
    )


def heading(incident: Incident, where: Locator) -> str:
    stacks = shown_stacks(incident)
    count = sum(stack.count for stack in stacks)
    unplaced = f"; {plural(len(incident.unplaced), 'frame')} unplaced" if incident.unplaced else ""
    return (
        f"{plural(count, 'stack')}, {'untangled' if incident.untangled else 'read'} from {where.span(stacks)}{unplaced}"
    )


def process_rows(incident: Incident, width: int, most: int | None) -> list[str]:
    stacks = shown_stacks(incident)
    kept = stacks[:most]
    roles = {role: number for number, role in enumerate(dict.fromkeys(stack.role for stack in kept))}
    rows = [
        row
        for role, own in groupby(sorted(kept, key=lambda stack: roles[stack.role]), key=lambda stack: stack.role)
        for node in merge_stacks(list(own))
        for row in _rows(node, f"{node.count:,} x {role}", "")
    ]
    lead_width = max(len(row.lead) for row in rows)
    note_width = max(len(row.note) for row in rows)
    room = max(width - lead_width - note_width - 4, _NARROWEST_PATH)
    paths = [call_path(row.frames, room) for row in rows]
    path_width = max(map(len, paths))
    lines = [
        f"{row.lead:<{lead_width}}  {path:<{path_width}}  {row.note}".rstrip()
        for row, path in zip(rows, paths, strict=True)
    ]
    if len(stacks) > len(kept):
        rest = stacks[len(kept) :]
        lines.append(f"and {sum(stack.count for stack in rest):,} more, in {plural(len(rest), 'other place')}")
    return [shortened(line, width) for line in lines]


def _rows(node: Node, lead: str, indent: str) -> Iterator[_Row]:
    if len(node.ends) == 1 and not node.children:
        yield _Row(lead, node.frames, _note(node.ends[0]))
        return
    yield _Row(lead, node.frames, "")
    branches = [*node.children, *(Node((), stack.count, (stack,), ()) for stack in node.ends)]
    for number, branch in enumerate(branches, 1):
        last = number == len(branches)
        deeper = (indent + ("  " if last else "│ "))[:_DEEPEST_INDENT]
        yield from _rows(branch, f"{indent}{'└' if last else '├'} {branch.count:,} x", deeper)


def _note(stack: Stack) -> str:
    what = (
        (stack.activity and agreeing(stack.activity, len(stack.ranks) or 1))
        or stack.finding
        or (stack.exception or "").rpartition(".")[2]
        or stack.message.partition("\n")[0]
    )
    who = f"{ranks_phrase(stack.ranks)}: " if stack.ranks and what else ranks_phrase(stack.ranks) if stack.ranks else ""
    cut = " (cut off)" if stack.integrity == "cut-off" else ""
    return (shortened(who + what, _WIDEST_NOTE) + cut).strip()


def call_path(frames: Sequence[Frame], width: int) -> str:
    """Function names, outermost first. When they do not fit, the user's and the innermost are kept."""
    if not frames:
        return "ends here"
    names = [shortened(frame.function or "?", 40) for frame in frames]
    users = [index for index, frame in enumerate(frames) if frame.user]
    inner = users[-1] if users else 0
    by_interest = [
        *users[-1:],
        len(frames) - 1,
        *range(inner + 1, min(inner + 2, len(frames))),
        *users[::-1],
        *(index for index in range(len(frames))[::-1] if names[index] != "?"),
    ]
    kept: set[int] = set()
    for index in list(dict.fromkeys(by_interest))[:width]:
        if not kept or len(_joined(names, kept | {index})) <= width:
            kept.add(index)
    return shortened(_joined(names, kept), width)


def _joined(names: Sequence[str], kept: set[int]) -> str:
    parts = []
    previous = min(kept) - 1
    for index in sorted(kept):
        parts += [".."] * (index > previous + 1) + [names[index]]
        previous = index
    return " > ".join(parts + [".."] * (previous < len(names) - 1))
