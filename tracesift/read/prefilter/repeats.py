"""Joins the lines that hold a phrase into messages, and counts those that say the same thing again.

A message is one line, or a stack trace as far as the phrases show it. It is kept whole or left out whole.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from tracesift.read.labels import LabelReader
from tracesift.read.prefilter.kinds import Kind

WITH_CONTEXT, WITHOUT_CONTEXT = 16, 200  # so many of one wording are kept; later ones are counted
WRITERS_WITH_CONTEXT = 32
LINES_BETWEEN_FRAMES = 6
_LINES_AFTER_FRAMES = 3  # an exception and the first lines of its message
_MOST_WRITERS = 16_384  # of one wording; past this, a number was mistaken for a name, and only labels count
_VARIANTS_WITH_CONTEXT = 32
_MOST_TALLIES = 200_000
_MOST_SAMPLES, _MOST_SAMPLED_FRAMES = 20_000, 200_000  # of one wording
_FEWEST_INTERLEAVED = 16


class Wording:
    """Messages whose lines are of the same kinds."""

    __slots__ = ("allowance", "count", "is_bare_header", "is_loose", "is_stack", "is_variant", "writers")

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self.is_stack = kinds[0].in_stack
        self.is_bare_header = len(kinds) == 1 and kinds[0].is_header
        self.is_loose = any(kind.is_loose for kind in kinds)
        # Frames hold the same phrases whatever they say, so only the line after them tells.
        self.is_variant = kinds[-1].variant >= WITH_CONTEXT and not (len(kinds) > 1 and kinds[-1].in_stack)
        # A trace without a header is a sample of a live process, and its owner may be named on a line with no phrase.
        is_sample = self.is_stack and not any(kind.has_header for kind in kinds)
        # A message that names a file or a class comes in many wordings, and the later ones tell little.
        least = WITH_CONTEXT if self.is_variant else WITHOUT_CONTEXT
        self.allowance = max(least, min(_MOST_SAMPLES, _MOST_SAMPLED_FRAMES // len(kinds)) * is_sample)
        self.is_loose |= is_sample
        self.count = self.writers = 0


class Tally:
    """Messages of one wording that agree in their details too."""

    __slots__ = ("count", "kept", "kept_lines", "last", "pauses", "place", "wording")

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.place = wording.writers  # among the wording's tallies
        wording.writers += 1
        self.count = self.kept = 0
        self.last = 0  # the number of the latest one's first line
        self.kept_lines = range(0)  # of the latest one that was kept
        self.pauses = 0  # how often a long while passed without one


class Messages(NamedTuple):
    """Those of one block, in order."""

    hits: Sequence[int]  # the numbers of the lines with a phrase
    starts: Sequence[int]  # for each message, the index of its first hit; then the number of hits
    tallies: list[Tally]

    def lines(self, index: int) -> Sequence[int]:
        return self.hits[self.starts[index] : self.starts[index + 1]]

    def are_interleaved(self) -> bool:
        """Where traces are printed into one another, many a header is followed by another header."""
        pieces = sum(count for tally, count in Counter(self.tallies).items() if tally.wording.is_bare_header)
        return pieces >= _FEWEST_INTERLEAVED


NO_MESSAGES = Messages((), (0,), [])


class RepeatCounter:
    def __init__(self, labels: LabelReader) -> None:
        self._label = labels.label
        self._wordings: dict[object, Wording] = {}
        self._tallies: dict[object, Tally] = {}
        self._variants = 0

    def messages(
        self, hits: Sequence[int], lines: Sequence[bytes], kinds: Sequence[Kind], details: list[object]
    ) -> Messages:
        starts: Sequence[int] = range(len(hits) + 1)
        keys: list[tuple[object, object]]
        if any(map(attrgetter("in_stack"), set(kinds))):
            starts = _starts(hits, kinds)
            keys = [
                (kinds[start:end], tuple(details[start:end])) if end - start > 1 else (kinds[start], details[start])
                for start, end in pairwise(starts)
            ]
        else:
            keys = list(zip(kinds, details, strict=True))
        known, add = self._tallies.get, self._add
        return Messages(
            hits, starts, [known(key) or add(key, lines[at]) for key, at in zip(keys, starts, strict=False)]
        )

    def count(self, messages: Messages, keep: Callable[[Sequence[int], bool, bool], None]) -> None:
        """Calls `keep` with each message that is news: its lines, whether it gets context, and whether it is pinned."""
        counts = Counter(messages.tallies)
        early = {tally for tally in counts if not tally.count or tally.wording.count < tally.wording.allowance}
        for tally in counts.keys() - early:
            tally.count += counts[tally]
        for index, tally in enumerate(messages.tallies) if early else ():
            if tally in early:
                wording = tally.wording
                tally.count += 1
                wording.count += 1
                if tally.count == 1:
                    with_context = wording.is_stack or tally.place < WRITERS_WITH_CONTEXT
                elif wording.count <= wording.allowance:
                    with_context = wording.count <= WITH_CONTEXT or wording.allowance > WITHOUT_CONTEXT
                else:
                    continue
                self._variants += wording.is_variant
                with_context &= not wording.is_variant or self._variants <= _VARIANTS_WITH_CONTEXT
                keep(messages.lines(index), with_context, wording.count == 1 and not wording.is_variant)
        for tally, start in dict(zip(messages.tallies, messages.starts, strict=False)).items():
            tally.last = messages.hits[start]

    def repeats(self) -> Iterator[tuple[int, int]]:
        """The lines of the last message kept of each tally, with the count that makes up for those left out."""
        for tally in self._tallies.values():
            if tally.count > tally.kept:
                yield from ((number, tally.count - tally.kept + 1) for number in tally.kept_lines)

    def unread(self) -> int:
        """How many of the messages that were left out differed from the kept ones in more than numbers."""
        return sum(tally.count - tally.kept for tally in self._tallies.values() if tally.wording.is_loose)

    def _add(self, key: tuple[object, object], line: bytes) -> Tally:
        kinds = key[0]
        wording = self._wordings.get(kinds)
        if wording is None:
            wording = Wording(kinds if isinstance(kinds, tuple) else [kinds])  # type: ignore[list-item]
        elif wording.writers >= _MOST_WRITERS:
            key = kinds, (None, self._label(line))
        tally = self._tallies.get(key) or Tally(wording)
        if len(self._tallies) < _MOST_TALLIES:  # or else every new one is kept
            self._wordings[kinds], self._tallies[key] = wording, tally
        return tally


def _starts(hits: Sequence[int], kinds: Sequence[Kind]) -> list[int]:
    """A stack trace runs from its header, or the line that announces it, to a few lines after its last frame."""
    starts = []
    previous, leads_on = -LINES_BETWEEN_FRAMES - 2, False
    room = 0  # for lines that are no frames, in the open trace
    for index, (number, kind) in enumerate(zip(hits, kinds, strict=True)):
        distance = number - previous
        if kind.in_stack:
            if not room or distance > LINES_BETWEEN_FRAMES or (kind.is_header and not (leads_on and distance <= 2)):
                starts.append(index)
            room = _LINES_AFTER_FRAMES + 1
        elif room > 1 and distance <= (LINES_BETWEEN_FRAMES if room > _LINES_AFTER_FRAMES else 1):
            room -= 1
        else:
            starts.append(index)
            room = 0
        previous, leads_on = number, kind.leads_on
    starts.append(len(hits))
    return starts
