"""Samples the lines that hold no phrase: steps, metrics and other routine output.

Between two errors, the first and the last line of each template and of each writer are kept, and so are lines that
are rare or stand around a long pause. That shows who went on, where each one stopped, and where the output changed,
as it does at a NaN loss.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from itertools import compress
from operator import itemgetter, ne
from typing import TypeVar

from tracesift.read.labels import NO_LABEL, RANK_TAG, Label, LabelReader
from tracesift.read.prefilter.kinds import NUMERALS

RARE = 8  # lines of a template in one block
MOST_RARE, MOST_RARE_IN_ALL = 256, 4096  # lines kept of one block, and of one source but for its end
_FREQUENT = 32
_MOST_CHANGES, _MOST_PAUSES = 8, 4  # in one block
_MINUTE = re.compile(rb"\d\d:\d\d:")
_DAY = 24 * 60
_WRITERS_BY_TEMPLATE = 64  # with more, each writer's lines are not told apart
_MOST_FOLLOWED = 200_000
_TEMPLATE_START = 24
_END_BYTES = 4 << 10
_Key = TypeVar("_Key")


class BlockEnd:
    """The templates and ranks at the end of a block. While these stay the same, so does the routine."""

    __slots__ = ("seen", "usual")

    def __init__(self, data: bytes) -> None:
        end = data[-_END_BYTES:]
        templates = end.translate(None, NUMERALS).split(b"\n")[1:-1]
        self.seen = Counter(templates + RANK_TAG.findall(end))
        least = max(3, len(templates) // 12)
        self.usual = {key for key, count in self.seen.items() if count >= least}

    def differs(self, other: "BlockEnd") -> bool:
        return not (self.usual <= other.seen.keys() and other.usual <= self.seen.keys())


class RoutineSampler:
    def __init__(self, labels: LabelReader, keep: Callable[[int], None], keep_around: Callable[[int], None]) -> None:
        self._labels = labels
        self._keep, self._keep_around = keep, keep_around
        self._last: dict[object, tuple[int, bytes]] = {}  # since the latest error, by template and writer
        self._last_by_writer: dict[Label, tuple[int, bytes]] = {}
        self._frequent: set[bytes] = set()
        self._rare_left = MOST_RARE_IN_ALL

    def read(self, numbers: Sequence[int], lines: Sequence[bytes], *, near_end: bool) -> None:
        """Takes routine lines that no error stands between."""
        if not lines:
            return
        templates = b"\n".join(lines).translate(None, NUMERALS).split(b"\n")
        counts = Counter(templates)
        self._keep_rare(numbers, templates, counts, near_end)
        self._keep_changes(numbers, templates, counts)
        self._keep_pauses(numbers, lines, templates, counts)
        lasts = _last_places(templates)
        # A label shows in the template, so one line of each tells whether there are any.
        if all(self._labels.label(lines[index]) == NO_LABEL for index in lasts.values()):
            firsts = _first_places(templates)
            for template, index in lasts.items():
                if counts[template] > RARE:
                    self._follow((template, NO_LABEL), numbers[index], lines[index], numbers[firsts[template]])
            if len(lines) > 1:
                self._last_by_writer[NO_LABEL] = numbers[-1], lines[-1]
            return
        labels = self._labels.labels(lines)
        # A label that has no rank and comes only once is more likely a counter.
        writers = {label for label, count in Counter(labels).items() if label[1] or count > 1}
        by_writer = len(writers) <= _WRITERS_BY_TEMPLATE and writers.issuperset(labels)
        keys: Sequence[object] = list(zip(templates, labels, strict=True)) if by_writer else templates
        first = _first_places(keys)
        for key, index in _last_places(keys).items():
            if counts[templates[index]] > RARE:
                self._follow(key, numbers[index], lines[index], numbers[first[key]])
        for label, index in _last_places(labels).items():
            if label in writers and (label in self._last_by_writer or len(self._last_by_writer) < _MOST_FOLLOWED):
                self._last_by_writer[label] = numbers[index], lines[index]

    def _follow(self, key: object, number: int, line: bytes, first: int) -> None:
        if len(self._last) < _MOST_FOLLOWED:
            if key not in self._last:
                self._keep(first)
            self._last[key] = number, line

    def last_lines(self, *, at_end: bool) -> Iterator[tuple[int, bytes]]:
        """Ends a stretch of routine. Of many writers, only the very last lines are worth their cost."""
        yield from self._last.values()
        self._last.clear()
        if at_end or len(self._last_by_writer) <= _WRITERS_BY_TEMPLATE:
            yield from self._last_by_writer.values()
            self._last_by_writer.clear()

    def _keep_rare(
        self, numbers: Sequence[int], templates: list[bytes], counts: Counter[bytes], near_end: bool
    ) -> None:
        rare = {template for template, count in counts.items() if count <= RARE}
        if len(rare) > MOST_RARE // 4:  # free text, after the same few openings
            openings = Counter(template[:_TEMPLATE_START] for template in rare)
            rare = {template for template in rare if openings[template[:_TEMPLATE_START]] <= MOST_RARE // 4}
        room = MOST_RARE if near_end else min(MOST_RARE, self._rare_left)
        for number in list(compress(numbers, map(rare.__contains__, templates)))[::-1][:room]:
            self._keep(number)
            self._rare_left = max(0, self._rare_left - 1)

    def _keep_changes(self, numbers: Sequence[int], templates: list[bytes], counts: Counter[bytes]) -> None:
        frequent = [template for template, count in counts.most_common(_MOST_CHANGES) if count >= _FREQUENT]
        for template in frequent:
            first, after = templates.index(template), templates[::-1].index(template)
            if template not in self._frequent:
                self._keep_around(numbers[first])
            if after * counts[template] > _FREQUENT * (len(templates) - after - first):  # far past its usual spacing
                self._keep_around(numbers[-1 - after])
        self._frequent = set(frequent) or self._frequent

    def _keep_pauses(
        self, numbers: Sequence[int], lines: Sequence[bytes], templates: list[bytes], counts: Counter[bytes]
    ) -> None:
        """A silence at the end is a stall only if it is far longer than these, so the lines around them are kept."""
        for template, count in counts.most_common(2):
            clock = _MINUTE.search(lines[templates.index(template)])
            if count < _FREQUENT or clock is None:
                continue
            indexes = list(compress(range(len(lines)), map(template.__eq__, templates)))
            stamps = list(map(itemgetter(slice(*clock.span())), map(lines.__getitem__, indexes)))
            pauses = [
                ((_minutes(stamps[at + 1]) - _minutes(stamps[at])) % _DAY, indexes[at], indexes[at + 1])
                for at in compress(range(count), map(ne, stamps, stamps[1:]))
                if _MINUTE.match(stamps[at]) and _MINUTE.match(stamps[at + 1])
            ]
            for _, before, after in nlargest(_MOST_PAUSES, (one for one in pauses if 1 < one[0] < _DAY // 2)):
                for index in {*range(before, after + 1)[:RARE], after}:
                    self._keep(numbers[index])


def _minutes(stamp: bytes) -> int:
    return 60 * int(stamp[:2]) + int(stamp[3:5])


def _last_places(keys: Sequence[_Key]) -> dict[_Key, int]:
    return dict(zip(keys, range(len(keys)), strict=True))


def _first_places(keys: Sequence[object]) -> dict[object, int]:
    return dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
