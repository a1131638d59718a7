"""Holds the lines kept of one source: folds their ranks, and cuts them down to the limits."""

from bisect import bisect_right
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, chain, compress, pairwise, repeat, starmap
from operator import ne, sub
from typing import TYPE_CHECKING

from tracesift.model.limits import Limits
from tracesift.model.log import RawLine
from tracesift.read.encoding import decode_lines

if TYPE_CHECKING:
    from tracesift.read.folding import Folds, RankFolder

_BATCH_BYTES = 24 << 20  # ranks are folded so much at a time
_LAST_LINES = 3  # of each writer, which no cut takes


class KeptLines:
    def __init__(self, limits: Limits, folding: "tuple[RankFolder, Folds] | None" = None) -> None:
        self.repeats: dict[int, int] = {}
        self.pinned: list[range] = []  # the first of each kind of error
        self.left_out: tuple[int, int] | None = None  # the first and the last line cut
        self._limits = limits
        self._folding = folding
        self._lines: dict[int, bytes] = {}
        self._size = 0
        self._after_gap: set[int] = set()
        self._last = 0
        self._late: dict[int, bytes] = {}
        self._batch_numbers: list[int] = []
        self._batch: list[bytes] = []
        self._batch_size = 0

    def add(self, numbers: Sequence[int], lines: list[bytes]) -> None:
        """Lines that come after all earlier ones."""
        if numbers[-1] - self._last != len(numbers):
            steps = map(sub, numbers, chain([self._last], numbers))
            self._after_gap.update(compress(numbers, map(ne, steps, repeat(1))))
        self._last = numbers[-1]
        self._batch_numbers += numbers
        self._batch += lines
        self._batch_size += sum(map(len, lines)) + 100 * len(lines)
        if self._batch_size > _BATCH_BYTES:
            self._store_batch(unfinished=len(self._batch) // 8)

    def add_late(self, lines: Iterable[tuple[int, bytes]]) -> None:
        """Lines that turned out to matter after later ones were added."""
        self._late.update(lines)

    def finish(self, rank: int | None = None) -> list[RawLine]:
        """`rank`: the one that the source's path names."""
        self._store_batch(unfinished=0, fold=rank is None)
        for number, line in self._late.items():
            if number not in self._lines:
                self._lines[number] = line
                self._size += len(line)
                self._after_gap.add(number)
        self._cut(slack=1)
        lines = dict(sorted(self._lines.items())) if self._late or self._folding else self._lines
        if self._folding and rank is not None and lines and not self.repeats:
            folder, folds = self._folding
            if not (folds.originals or folds.first_lines) and folder.fold_file(lines, rank, folds):
                return []
        gaps: Iterable[bool] = repeat(False)
        if self._after_gap:  # the line after a gap may have been folded away
            starts = sorted(number for number in self._after_gap if number - 1 not in lines)
            gaps = starmap(ne, pairwise(map(bisect_right, repeat(starts), chain([0], lines))))
        repeats = map(self.repeats.get, lines, repeat(1))
        rows = zip(lines, decode_lines(list(lines.values())), gaps, repeats, strict=False)
        return list(map(tuple.__new__, repeat(RawLine), rows))

    def _store_batch(self, unfinished: int, fold: bool = True) -> None:
        numbers, lines = self._batch_numbers, self._batch
        waiting: list[int] = []
        if self._folding and fold and lines:
            folder, folds = self._folding
            left, waiting = folder.fold(numbers, lines, folds, unfinished)
            if 2 * len(waiting) > len(lines):  # the same ranks print all along
                left.update((numbers[index], lines[index]) for index in waiting)
                waiting = []
        else:
            left = dict(zip(numbers, lines, strict=True))
        self._lines.update(left)
        self._size += sum(map(len, left.values()))
        self._batch_numbers, self._batch = [numbers[index] for index in waiting], [lines[index] for index in waiting]
        self._batch_size = sum(map(len, self._batch)) + 100 * len(waiting)
        self._cut(slack=1.25)

    def _cut(self, slack: float) -> None:
        share = max(len(self._lines) / self._limits.kept_lines, self._size / self._limits.kept_bytes)
        if share <= slack:
            return
        numbers = sorted(self._lines)
        folded = {*self._folding[1].originals, *self._folding[1].first_lines} if self._folding else ()
        kept = choose_lines(numbers, [self._lines[number] for number in numbers], 1 / share, folded, self.pinned)
        if cut := [number for number in numbers if number not in kept]:
            low, high = self.left_out or (cut[0], cut[-1])
            self.left_out = min(low, cut[0]), max(high, cut[-1])
        self._after_gap.update(after for before, after in pairwise(numbers) if before not in kept and after in kept)
        self._lines = {number: self._lines[number] for number in numbers if number in kept}
        self._size = sum(map(len, self._lines.values()))


def choose_lines(
    numbers: Sequence[int], lines: Sequence[bytes], share: float, folded: Collection[int], pinned: Iterable[range] = ()
) -> set[int]:
    """That share of the lines, by count and by size, mostly from both ends. Failures come last, so the end gets more.

    Whatever the share, every rank keeps its last lines: a rank that is cut out would be blamed for its silence.
    """
    from tracesift.read.labels import LabelReader

    labels = LabelReader().labels(lines)
    # A launcher's prefix names a process, unless it is new on most lines: then it is a step's number.
    has_prefixes = 2 * len({prefix for prefix, _ in labels}) <= len(labels)
    last_lines: dict[object, deque[int]] = {}
    for number, label in zip(numbers, labels, strict=True):
        if label[1] or (label[0] and has_prefixes):
            last_lines.setdefault(label, deque(maxlen=_LAST_LINES)).append(number)
    kept = {*folded, *chain.from_iterable(last_lines.values()), *numbers[-_LAST_LINES:]}
    total = sum(map(len, lines)) or 1
    weights = {number: max(1 / len(lines), len(line) / total) for number, line in zip(numbers, lines, strict=True)}
    room = share - sum(weights.get(number, 0) for number in kept)
    for candidates, part in ((chain.from_iterable(pinned), 0.1), (numbers, 0.4), (reversed(numbers), 1.0)):
        fresh = [number for number in dict.fromkeys(candidates) if number in weights and number not in kept]
        spent = 0.0
        for number, sum_so_far in zip(fresh, accumulate(map(weights.__getitem__, fresh)), strict=True):
            if sum_so_far > room * part + 1e-9:
                break
            kept.add(number)
            spent = sum_so_far
        room -= spent
    return kept
