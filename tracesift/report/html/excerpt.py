"""The regions of the log that a page shows, each line with the stacks that it was assigned to."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from tracesift.model.log import Line, Writer
from tracesift.model.report import Incident
from tracesift.report.html.stacks import Lettered

_CONTEXT = 2
_TAIL = 6
_MAX_UNPLACED = 20
_SMALL_GAP = 6  # cheaper to show than to announce


class ExcerptLine(NamedTuple):
    line: Line
    letters: str  # several for a line that was torn between writers
    writer: str
    evidence: bool
    unplaced: bool
    skipped: int  # lines of the original between the row above and this one
    continued: bool  # the row above came from the same line of the original


class Passage(NamedTuple):
    rows: list[ExcerptLine]
    folded: bool
    new_source: bool


class Excerpt(NamedTuple):
    passages: list[Passage]
    stack_lines_left_out: int
    has_writers: bool


def excerpt(
    incident: Incident,
    stacks: Sequence[Lettered],
    evidence: Sequence[Line],
    marks: Sequence[Line],
    *,
    budget: int,
    folded_budget: int,
) -> Excerpt:
    """Every line of `evidence` and `marks` is shown, because the page links to it. Stacks share the budget."""
    shown = _shown(incident, stacks, evidence, marks, budget)
    lines = shown | {line.position: line for line in _share(_gaps(incident.lines, shown), folded_budget)}

    letters: dict[int, str] = defaultdict(str)
    left_out = 0
    for letter, stack in stacks:
        positions = {line.position for line in stack.lines}
        left_out += len(positions - lines.keys())
        for position in positions & lines.keys():
            letters[position] += letter

    cited = {line.position for line in evidence}
    strays = {line.position for line in incident.unplaced}
    rows: list[ExcerptLine] = []
    for position, line in sorted(lines.items()):
        above = rows[-1].line if rows and rows[-1].line.source == line.source else None
        rows.append(
            ExcerptLine(
                line,
                letters[position],
                _writer_label(line.writer),
                evidence=position in cited,
                unplaced=position in strays,
                skipped=max(line.number - above.number - 1, 0) if above else 0,
                continued=above is not None and above.number == line.number,
            )
        )
    passages = [
        Passage(list(passage), folded, new_source=not number)
        for _, own in groupby(rows, key=lambda row: row.line.source)
        for number, (folded, passage) in enumerate(groupby(own, key=lambda row: row.line.position not in shown))
    ]
    return Excerpt(passages, left_out, any(row.writer for row in rows))


def _shown(
    incident: Incident, stacks: Sequence[Lettered], evidence: Sequence[Line], marks: Sequence[Line], budget: int
) -> dict[int, Line]:
    traced = _share(_stack_lines(incident, stacks, budget), budget)
    chosen = {line.position: line for line in (*incident.unplaced[:_MAX_UNPLACED], *marks, *evidence, *traced)}
    kept = incident.lines
    indexes = set(range(max(len(kept) - _TAIL, 0), len(kept)))
    indexes.update(index for position in chosen if (index := _index_of(kept, position)) is not None)
    for line in evidence:
        indexes.update(_around(kept, line))
    for before, after in pairwise(sorted(indexes)):
        if after - before <= _SMALL_GAP + 1 and len(indexes) < 2 * budget and _near(kept[before], kept[after]):
            indexes.update(range(before, after))
    # The incident holds the whole line, where a stack or a finding may hold only its own piece.
    return chosen | {kept[index].position: kept[index] for index in indexes}


def _stack_lines(incident: Incident, stacks: Sequence[Lettered], budget: int) -> list[Sequence[Line]]:
    groups: list[Sequence[Line]] = [entry.stack.lines for entry in stacks if entry.stack.lines]
    if incident.untangled or sum(map(len, groups)) <= budget // 4:
        return groups
    # Where prefixes tell the copies of a stack apart, one copy says it all.
    return [[line for line in lines if line.writer.key == lines[0].writer.key] for lines in groups]


def _gaps(kept: Sequence[Line], shown: Mapping[int, Line]) -> list[Sequence[Line]]:
    """The stretches around what is shown, in the files that it comes from."""
    sources = {line.source for line in shown.values()}
    stretches = groupby(kept, key=lambda line: (line.source, line.position in shown))
    return [list(lines) for (source, visible), lines in stretches if source in sources and not visible]


def _share(groups: Sequence[Sequence[Line]], budget: int) -> Iterator[Line]:
    """Small groups whole, and both ends of the large ones."""
    for done, lines in enumerate(sorted(groups, key=len)):
        share = min(len(lines), budget // (len(groups) - done))
        budget -= share
        yield from lines[: share // 2]
        yield from lines[len(lines) - (share - share // 2) :]


def _index_of(lines: Sequence[Line], position: int) -> int | None:
    index = bisect_left(lines, position, key=lambda line: line.position)
    return index if index < len(lines) and lines[index].position == position else None


def _around(lines: Sequence[Line], line: Line) -> list[int]:
    index = _index_of(lines, line.position)
    if index is None:
        return []
    window = range(max(index - _CONTEXT, 0), min(index + _CONTEXT + 1, len(lines)))
    return [other for other in window if _near(lines[other], line)]


def _near(one: Line, other: Line) -> bool:
    return one.source == other.source and abs(one.number - other.number) <= _SMALL_GAP + 1


def _writer_label(writer: Writer) -> str:
    if writer.rank is not None:
        return f"rank {writer.rank}"
    if writer.local_rank is not None:
        return f"local {writer.local_rank}"
    if writer.task is not None:
        return f"task {writer.task}"
    return writer.name or ""
