"""Folds ranks that printed the same thing, so that it is cleaned, parsed and matched once.

What is compared is a rank's whole *output* in a stretch of the log: its labelled lines and the unlabelled ones that
follow them, or all of its own file. So a rank is folded only if nothing that it said there sets it apart.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from tracesift.model.log import Copy
from tracesift.read.labels import NO_LABEL, Label, LabelReader
from tracesift.read.outputs import OutputReader

FEWEST_RANKS = 64  # a smaller job is read as it is
UNFOLDED = 8  # of the ranks with one output; the last of them stands for the rest
_FEWEST_LINES_WITHOUT_RANK = 3  # fewer might be a numbered list
_STRETCH_BREAK = 200  # lines in a row without a rank; what follows may be another run
_FIRST_LINE = 256  # bytes kept of a folded output, for its prefix
_TABLE_BYTES = 32 << 20


class RankGroup:
    """The ranks with one output."""

    __slots__ = ("copies", "earliest", "size")

    def __init__(self) -> None:
        self.size = 0
        self.earliest = b""  # the seconds of the last timestamp
        self.copies: list[Copy] = []  # filled in as the sources are cleaned


class Folded(NamedTuple):
    """The folded outputs of one group under one launcher's prefix. Their writers differ only in the rank."""

    group: RankGroup
    outputs: list[tuple[int, bytes]]  # the number of each one's first line, and its rank


class Folds:
    """What folding did to one source."""

    __slots__ = ("attempt", "by_prefix", "first_lines", "originals", "stretch", "whole")

    def __init__(self, attempt: int | None) -> None:
        self.attempt = attempt
        self.stretch = 0  # the number of the latest one
        self.originals: dict[int, RankGroup] = {}  # the lines that stand for a group, by number
        self.first_lines: dict[int, Folded] = {}  # lines that are kept only for their prefix, by number
        self.by_prefix: dict[tuple[RankGroup, bytes], Folded] = {}
        self.whole: RankGroup | None = None  # that all of the source is folded into


class RankFolder:
    """One for a job, since its ranks may be spread over many files."""

    def __init__(self, labels: LabelReader) -> None:
        self._labels = labels
        self._reader = OutputReader()
        self._groups: dict[object, RankGroup] = {}
        self._table_bytes = self._outputs = 0

    def fold_file(self, lines: dict[int, bytes], rank: int, folds: Folds) -> bool:
        """Whether the lines of one rank's file are those of other ranks' files."""
        self._outputs += 1
        if self._outputs < FEWEST_RANKS:
            return False
        group, is_copy = self._group(lines.values(), (b"", b"%d" % rank), folds.attempt)
        if is_copy:
            folds.whole = group
        elif group.size == UNFOLDED:
            folds.originals.update(dict.fromkeys(lines, group))
        return is_copy

    def fold(
        self, numbers: list[int], lines: list[bytes], folds: Folds, unfinished: int = 0
    ) -> tuple[dict[int, bytes], list[int]]:
        """The lines that are left, and the indexes of those whose rank still prints within the last `unfinished`."""
        outputs = self._split(numbers, lines, folds)
        self._outputs += len(outputs) - 1
        left: dict[int, bytes] = {}
        waiting: list[int] = []
        for (label, stretch), indexes in outputs.items():
            if label != NO_LABEL and indexes[-1] >= len(lines) - unfinished:
                waiting += indexes
                continue
            own = list(map(lines.__getitem__, indexes))
            if self._outputs >= FEWEST_RANKS and (label[1] or (label[0] and len(own) >= _FEWEST_LINES_WITHOUT_RANK)):
                group, is_copy = self._group(own, label, (folds.attempt, stretch))
                if is_copy:
                    first, folded = numbers[indexes[0]], folds.by_prefix.get((group, label[0]))
                    if folded is None:
                        folded = folds.first_lines[first] = folds.by_prefix[group, label[0]] = Folded(group, [])
                        left[first] = own[0][:_FIRST_LINE]
                    folded.outputs.append((first, label[1]))
                    continue
                if group.size == UNFOLDED:
                    folds.originals.update(dict.fromkeys(map(numbers.__getitem__, indexes), group))
            left.update(zip(map(numbers.__getitem__, indexes), own, strict=True))
        return left, sorted(waiting)

    def _split(self, numbers: list[int], lines: list[bytes], folds: Folds) -> dict[tuple[Label, int], list[int]]:
        """The indexes of each output's lines, by its writer and the number of its stretch."""
        outputs: dict[tuple[Label, int], list[int]] = defaultdict(list)
        unlabelled = outputs[NO_LABEL, 0]
        speaking: dict[bytes, list[int]] = {}  # by launcher's prefix
        start = 0
        last_labelled = numbers[0]
        for label, run in groupby(self._labels.labels(lines)):
            end = start + len(list(run))
            if numbers[end - 1 if label == NO_LABEL else start] - last_labelled > _STRETCH_BREAK:
                folds.stretch += bool(speaking)
                speaking.clear()
            if label == NO_LABEL:
                own = speaking.get(b"", unlabelled)
            else:
                last_labelled = numbers[end - 1]
                if label[1] or label[0] not in speaking:
                    speaking[label[0]] = outputs[label, folds.stretch]
                own = speaking[label[0]]
            own += range(start, end)
            start = end
        return outputs

    def _group(self, lines: Iterable[bytes], label: Label, place: object) -> tuple[RankGroup, bool]:
        """Also tells whether this output may be left out. The first to fail is never only a copy."""
        prefix, rank = label
        text = b"\n".join(lines)
        output, seconds = self._reader.read(text.replace(prefix, b":") if prefix else text, rank)
        group = self._groups.get((place, output))
        if group is None:
            if self._table_bytes > _TABLE_BYTES:
                self._groups, self._table_bytes = {}, 0
            group = self._groups[place, output] = RankGroup()
            self._table_bytes += 2 * len(text) + 300
        group.size += 1
        is_earliest = group.size == 1 or seconds < group.earliest
        if is_earliest:
            group.earliest = seconds
        return group, group.size > UNFOLDED and not is_earliest
