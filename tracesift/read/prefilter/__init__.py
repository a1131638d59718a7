"""Picks the lines of a big source that are worth parsing. Python never sees most of the others.

A block is scanned for phrases when it arrives, and its lines are chosen a few blocks later, when it is known what
came after them.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import accumulate, compress, pairwise, repeat
from math import inf
from operator import add

from tracesift.read.blocks import Block, count_lines
from tracesift.read.clipping import Clipper
from tracesift.read.kept import KeptLines
from tracesift.read.labels import RANK_TAG, LabelReader
from tracesift.read.prefilter.kinds import KindReader
from tracesift.read.prefilter.ranks import RankListener
from tracesift.read.prefilter.repeats import LINES_BETWEEN_FRAMES, NO_MESSAGES, WITH_CONTEXT, Messages, RepeatCounter
from tracesift.read.prefilter.routine import BlockEnd, RoutineSampler
from tracesift.text.phrases import PhraseFinder

HEAD, TAIL = 200, 500
BEFORE, AFTER = 30, 60
NARROW_BEFORE, NARROW_AFTER = 2, 3
_LINES_PER_FRAME = 4
_WAITING_BYTES = 4 << 20
_MANY_HITS = 500  # in a block; it is then quicker to split all of it
_MANY_RANKS = 32
_LONG_LINE = 16 << 10
# Pairs of routine lines show the job's pace. They thin out with the distance from the latest error.
_FIRST_STRIDE, _STRIDE_GROWTH = 24, 1.2
# Sampling a block's routine costs ten times its scan. The first blocks and the last always get it; the others where
# something happens, as long as that is rare.
_FIRST_SAMPLED, _SAMPLINGS, _SAMPLINGS_PER_BLOCK = 8, 20, 1 / 128
_SAMPLINGS_FOR_CHANGES = 12  # errors may not use these up
_ERRORS_PER_BLOCK = 8
_PAUSES_WITH_CONTEXT = 4

_ROUTINE, _KEPT, _COUNTED = 0, 1, 2  # what becomes of a line
_IS_ROUTINE, _IS_KEPT = (bytes(value == fate for value in range(256)) for fate in (_ROUTINE, _KEPT))


class Scanned:
    __slots__ = ("block", "changed", "end", "errors", "messages")

    def __init__(self, block: Block) -> None:
        self.block = block
        self.end = BlockEnd(block.data)
        self.messages = NO_MESSAGES
        self.errors: list[int] = []  # the first lines of the messages that are kept with their context
        self.changed = False  # the routine changes in it, or next to it


class Prefilter:
    def __init__(
        self, finder: PhraseFinder, stack_phrases: Collection[str], labels: LabelReader, kept: KeptLines, *, brief: bool
    ) -> None:
        """`brief`: this is one of very many sources, and gets a shorter head and tail."""
        self._finder = finder
        self._kept = kept
        self._kinds = KindReader(finder, stack_phrases, labels)
        self._counter = RepeatCounter(labels)
        self._routine = RoutineSampler(labels, self._want_line, self._want_around)
        self._tail = TAIL // 8 if brief else TAIL
        self._waiting: deque[Scanned] = deque()
        self._wanted = [(1, 1 + (HEAD // 8 if brief else HEAD))]  # ranges of line numbers
        self._listener = RankListener(finder)
        self._ranks: set[bytes] = set()  # in blocks full of phrases
        self._is_dense = False
        self._last_hit = self._hits_in_a_row = self._blocks_done = 0
        self._samplings: float = _SAMPLINGS
        self._stride: float = _FIRST_STRIDE
        self._next_pair = HEAD + _FIRST_STRIDE

    def read(self, blocks: Iterable[Block]) -> None:
        _raise_trim_threshold()
        waiting = self._waiting
        for block in blocks:
            self._scan(block)
            while len(waiting) > 2 and (
                block.end - waiting[1].block.first >= TAIL
                or sum(len(scanned.block.data) for scanned in waiting) > _WAITING_BYTES
            ):
                self._choose(waiting.popleft(), near_end=False)
        if waiting:
            self._wanted.append((waiting[-1].block.end - self._tail, waiting[-1].block.end))
        while waiting:
            self._choose(waiting.popleft(), near_end=True)
        self._kept.add_late(self._routine.last_lines(at_end=True))
        self._kept.repeats.update(self._counter.repeats())

    @property
    def unread(self) -> int:
        return self._counter.unread()

    def _scan(self, block: Block) -> None:
        scanned = Scanned(block)
        if self._waiting and scanned.end.differs(self._waiting[-1].end):
            scanned.changed = self._waiting[-1].changed = True
        self._waiting.append(scanned)
        if self._is_dense and self._has_many_new_ranks(block):
            # Each rank's first messages are kept anyway, and folded later.
            self._wanted.append((block.first - BEFORE, block.end + AFTER))
            self._is_dense = len(self._finder.ends(block.data[-len(block.data) // 32 :])) * 32 > _MANY_HITS
            return
        ends, first_lines = self._listener.scan(block)
        for number in first_lines:
            self._want_line(number)
        hits, lines = _hits(block, ends)
        self._is_dense = len(hits) > _MANY_HITS
        if hits:
            scanned.messages = self._counter.messages(hits, lines, *self._kinds.read(lines))
            self._counter.count(scanned.messages, self._want_message)
            self._want_pieces(scanned)

    def _has_many_new_ranks(self, block: Block) -> bool:
        known = len(self._ranks)
        self._ranks.update(RANK_TAG.findall(block.data))
        return len(self._ranks) - known >= _MANY_RANKS

    def _want_message(self, lines: Sequence[int], with_context: bool, is_pinned: bool) -> None:
        start, end = lines[0] - NARROW_BEFORE, lines[-1] + 1 + NARROW_AFTER
        if with_context:
            start, end = lines[0] - BEFORE, lines[-1] + 1 + AFTER
            self._waiting[-1].errors.append(lines[0])
            # Ranks in lockstep all print a frame, and then all print its source line, which holds no phrase.
            for number in lines:
                self._hits_in_a_row = self._hits_in_a_row + 1 if number == self._last_hit + 1 else 0
                self._last_hit = number
                end = max(end, number + _LINES_PER_FRAME * self._hits_in_a_row)
        if is_pinned:
            self._kept.pinned.append(range(start, min(end, start + TAIL)))
        self._wanted.append((start, end))

    def _want_pieces(self, scanned: Scanned) -> None:
        """Keeps what looks like a repeated trace and is only a piece of one: at a block's edge, or interleaved."""
        block, messages = scanned.block, scanned.messages
        for index in (0, len(messages.tallies) - 1):
            lines = messages.lines(index)
            at_edge = lines[0] - block.first < LINES_BETWEEN_FRAMES or block.end - lines[-1] <= LINES_BETWEEN_FRAMES
            if at_edge and messages.tallies[index].wording.is_stack:
                self._wanted.append((lines[0] - LINES_BETWEEN_FRAMES, lines[-1] + 1 + LINES_BETWEEN_FRAMES))
        if messages.are_interleaved():
            self._want_message(messages.hits, True, False)

    def _want_line(self, number: int) -> None:
        self._wanted.append((number, number + 1))

    def _want_around(self, number: int) -> None:
        self._wanted.append((number - BEFORE, number + 1 + AFTER))

    def _choose(self, scanned: Scanned, *, near_end: bool) -> None:
        block, messages = scanned.block, scanned.messages
        has_news = bool(scanned.errors)
        self._want_last_messages(scanned, near_end)
        fates = bytearray(block.end - block.first)
        self._mark_wanted(block, fates)
        for index in _settle_messages(messages, block.first, fates):
            hits, tally = messages.lines(index), messages.tallies[index]
            tally.kept += 1
            tally.kept_lines = range(hits[0], hits[-1] + 1)
            if len(hits) > 1:  # the lines beside a trace tell whether it was caught
                self._wanted.append((hits[0] - NARROW_BEFORE, hits[-1] + 1 + NARROW_AFTER))
        self._want_pairs(scanned)
        self._blocks_done += 1
        self._samplings = min(_SAMPLINGS, self._samplings + _SAMPLINGS_PER_BLOCK)
        if near_end or self._blocks_done <= _FIRST_SAMPLED:
            self._sample_routine(scanned, fates, near_end)
        elif self._samplings >= (1 if scanned.changed else _SAMPLINGS_FOR_CHANGES if has_news else inf):
            self._samplings -= 1
            self._sample_routine(scanned, fates, near_end)
        self._mark_wanted(block, fates)
        if _KEPT in fates:
            flags = fates.translate(_IS_KEPT)
            lines = list(compress(block.lines, flags))
            if max(map(len, lines)) > _LONG_LINE:
                lines = list(map(self._without_old_bars, lines))
            self._kept.add(list(compress(range(block.first, block.end), flags)), lines)

    def _want_last_messages(self, scanned: Scanned, near_end: bool) -> None:
        """A message that has not come again since may be the one that ended its process."""
        messages = scanned.messages
        for tally, index in dict(zip(messages.tallies, range(len(messages.tallies)), strict=True)).items():
            if tally.count > 1 and tally.last < scanned.block.end:
                tally.pauses += 1
                lines = messages.lines(index)
                if (
                    near_end or tally.pauses <= (WITH_CONTEXT if tally.wording.is_stack else _PAUSES_WITH_CONTEXT)
                ) and tally.wording.writers <= _MANY_RANKS:
                    self._wanted.append((lines[0] - BEFORE, lines[-1] + 1 + AFTER))
                    scanned.errors.append(lines[0])
                else:
                    self._wanted.append((lines[0] - NARROW_BEFORE, lines[-1] + 1 + NARROW_AFTER))

    def _want_pairs(self, scanned: Scanned) -> None:
        for error in [*sorted(scanned.errors), None]:
            while self._next_pair < (error or scanned.block.end):
                self._wanted.append((self._next_pair, self._next_pair + 2))
                self._stride *= _STRIDE_GROWTH
                self._next_pair += int(self._stride)
            if error:
                self._stride, self._next_pair = _FIRST_STRIDE, error + AFTER + _FIRST_STRIDE

    def _mark_wanted(self, block: Block, fates: bytearray) -> None:
        """Marks the routine lines in the wanted ranges, and forgets what it has marked."""
        later = []
        done = 0
        for start, end in sorted(self._wanted):
            low, high = max(start - block.first, done), min(end, block.end) - block.first
            if low < high:
                fates[low:high] = fates[low:high].replace(b"\0", b"\1")
                done = high
            if end > block.end:
                later.append((max(start, block.end), end))
        self._wanted = later

    def _sample_routine(self, scanned: Scanned, fates: bytearray, near_end: bool) -> None:
        block, flags = scanned.block, fates.translate(_IS_ROUTINE)
        errors = sorted(number - block.first for number in scanned.errors)
        if len(errors) > _ERRORS_PER_BLOCK:
            errors = errors[: _ERRORS_PER_BLOCK // 2] + errors[-_ERRORS_PER_BLOCK // 2 :]
        for start, end in pairwise([0, *errors, len(fates)]):
            if start:
                self._kept.add_late(self._routine.last_lines(at_end=False))
            if any(flags[start:end]):
                numbers = list(compress(range(block.first + start, block.first + end), flags[start:end]))
                self._routine.read(numbers, list(compress(block.lines[start:end], flags[start:end])), near_end=near_end)

    def _without_old_bars(self, line: bytes) -> bytes:
        if len(line) <= _LONG_LINE or b"\r" not in line[:-1]:
            return line
        clipper = Clipper(self._finder, 2 * len(line))
        clipper.feed(line)
        return line if clipper.lost_text else clipper.finish()


@cache
def _raise_trim_threshold() -> None:
    """Freeing one big buffer raises glibc's for good.

    Otherwise blocks go back to the kernel as they are dropped, and faulting them in again takes a quarter of the time.
    """
    bytes(2 * _WAITING_BYTES)


def _hits(block: Block, ends: list[int]) -> tuple[list[int], list[bytes]]:
    """The lines that hold a phrase, with their numbers."""
    data = block.data
    if len(ends) > _MANY_HITS:
        line_ends = list(map(add, accumulate(map(len, block.lines)), range(1, len(block.lines) + 1)))
        indexes = dict.fromkeys(map(bisect_left, repeat(line_ends), ends))
        return list(map(block.first.__add__, indexes)), list(map(block.lines.__getitem__, indexes))
    numbers, lines = [], []
    number, done = block.first - 1, 0
    for end in ends:
        if end > done:
            start = data.rfind(b"\n", 0, end - 1) + 1
            number += 1 + (data.count(b"\n", done, start) if start - done < 4096 else count_lines(data[done:start]))
            done = data.index(b"\n", end - 1) + 1
            numbers.append(number)
            lines.append(data[start : done - 1])
    block.end = number + 1 + count_lines(data[done:])  # spares it counting them all again
    return numbers, lines


def _settle_messages(messages: Messages, first: int, fates: bytearray) -> list[int]:
    """Returns those with a wanted line, which are kept whole. No sample may take a piece of the others."""
    hits, starts = messages.hits, messages.starts
    if len(hits) == len(messages.tallies):
        places = list(map((-first).__add__, hits))
        kept = list(compress(range(len(hits)), map(fates.__getitem__, places)))
        deque(map(fates.__setitem__, places, repeat(_COUNTED)), maxlen=0)
        for index in kept:
            fates[places[index]] = _KEPT
    else:
        kept = []
        for index, (start, end) in enumerate(pairwise(starts)):
            low, high = hits[start] - first, hits[end - 1] - first + 1
            if fates.find(_KEPT, low, high) >= 0:
                kept.append(index)
                fates[low:high] = b"\1" * (high - low)
            else:
                fates[low:high] = b"\2" * (high - low)
    return kept
