"""Turns what is left of the folded ranks, once it is clean, into copies on the lines that stand for them."""

from collections import defaultdict
from collections.abc import Container
from typing import TYPE_CHECKING

from tracesift.model.log import Copy, Line, Writer

if TYPE_CHECKING:
    from tracesift.read.folding import Folds, RankGroup


class CopyCollector:
    def __init__(self) -> None:
        self._positions: dict[RankGroup, list[int]] = defaultdict(list)

    def take(self, lines: list[Line], folds: "Folds", source: str, writer: Writer) -> list[Line]:
        """One source's lines, without the first lines of folded ranks. Those only name the writers."""
        if folds.whole:
            folds.whole.copies.append(Copy(source, 1, writer))
        if folds.first_lines:
            _add_copies(lines, folds, source, writer)
            lines = _without(folds.first_lines, lines)
        for line in lines if folds.originals else ():
            if group := folds.originals.get(line.number):
                self._positions[group].append(line.position)
        return lines

    def attach(self, lines: list[Line]) -> None:
        for group, positions in self._positions.items():
            if copies := tuple(group.copies):
                for position in positions:
                    lines[position] = lines[position]._replace(copies=copies)


def _add_copies(lines: list[Line], folds: "Folds", source: str, writer: Writer) -> None:
    # A repair may have joined a first line to another; its ranks spoke all the same.
    cleaned = {line.number: line for line in reversed(lines) if line.number in folds.first_lines}
    for first, (group, outputs) in folds.first_lines.items():
        line = cleaned.get(first) or Line(source, first, "", writer=writer)
        group.copies += [
            Copy(source, number, _with_rank(line.writer, rank), line.time if number == first else None)
            for number, rank in outputs
        ]


def _without(numbers: Container[int], lines: list[Line]) -> list[Line]:
    left: list[Line] = []
    gap = False
    for line in lines:
        gap = gap or line.after_gap
        if line.number not in numbers:
            left.append(line._replace(position=lines[0].position + len(left), after_gap=gap))
            gap = False
    return left


def _with_rank(writer: Writer, digits: bytes) -> Writer:
    """Another process under the same prefix, or the same one if only its message names its rank."""
    if not digits.isdigit() or (rank := int(digits)) == writer.rank:
        return writer
    if writer.rank is None:
        return writer._replace(rank=rank)
    key = writer.key.replace(f"rank{writer.rank}", f"rank{rank}").replace(f"rank={writer.rank}", f"rank={rank}")
    return Writer(key, rank, None, writer.task, writer.host, None, writer.name)
