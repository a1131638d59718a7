"""The prefilter: picks the lines of a big source that are worth parsing. Python never sees the others."""

from collections.abc import Iterable, Iterator
from itertools import compress
from operator import not_

from tracesift.read.blocks import Block, count_lines
from tracesift.read.clipping import Clipper
from tracesift.read.divergence import Onsets
from tracesift.read.floods import LONGEST_FOLDED, Floods, Interest
from tracesift.read.kept import Kept
from tracesift.text.phrases import PhraseFinder

HEAD, TAIL = 200, 500
BEFORE, AFTER = 30, 60
NARROW_BEFORE, NARROW_AFTER = 1, 3
_LINES_PER_FRAME = 4
_DENSE = 8  # a block is full of tracebacks when one line in so many is a frame
_RECENT_BYTES = 4 << 20
# Samples of the chatter show progress between failures. They thin out with the distance from the latest one.
_SAMPLE, _FIRST_STRIDE, _STRIDE_GROWTH = 2, 24, 1.2


class Sieve:
    def __init__(self, finder: PhraseFinder, kept: Kept, *, crowded: bool = False) -> None:
        """`crowded`: this is one of very many sources, and gets a shorter head and tail."""
        self._finder = finder
        self._kept = kept
        self._tail = TAIL // 8 if crowded else TAIL
        self._floods = Floods(finder.encoded)
        self._onsets = Onsets()
        self._recent: list[Block] = []
        self._in_flood = self._in_tracebacks = False
        # The open region: lines from `_start` up to `_reach` are wanted, and not yet stored.
        self._start, self._reach = 1, 1 + (HEAD // 8 if crowded else HEAD)
        self._floor = 1  # where the open region began
        self._stride: float = _FIRST_STRIDE
        self._next_sample = self._reach + _FIRST_STRIDE
        self._pins: list[int] = []
        self._last_frame = self._frames_in_a_row = 0

    def sift(self, blocks: Iterable[Block]) -> tuple[dict[int, bytes], dict[int, int]]:
        """The kept lines by number, and the repeats of those that stand for a flood."""
        # Freeing one big buffer raises glibc's trim threshold. Otherwise blocks go back to the kernel as they are
        # dropped, and faulting their pages in again takes a quarter of the time.
        bytes(2 * _RECENT_BYTES)
        for block in blocks:
            self._remember(block)
            self._scan(block)
            self._onsets.watch(self._recent)
        if not self._recent:
            return {}, {}
        end = self._recent[-1].end
        self._onsets.watch(self._recent, tested=128 << 10)
        for number, around in self._onsets.found():
            self._store(number - BEFORE, number + AFTER, around, pinned=True)
        self._store(end - self._tail, end, self._recent)
        lines, repeats = self._kept.lines(), {}
        for number, text, count in list(self._floods.stand_ins(lines)):
            lines[number], repeats[number] = text, count
        return lines, repeats

    @property
    def one_offs_left_out(self) -> int:
        return self._floods.left_out

    def _remember(self, block: Block) -> None:
        recent = self._recent
        recent.append(block)
        while len(recent) > 3 and (
            block.end - recent[1].first >= TAIL or sum(len(old.data) for old in recent) > _RECENT_BYTES
        ):
            del recent[0]

    def _scan(self, block: Block) -> None:
        """After a block full of repeats or of tracebacks, the next is first thinned in bulk."""
        folded = frames = 0
        size = block.end - block.first
        if self._in_tracebacks and (flags := self._floods.stack_lines(block.data)).count(1) * _DENSE > size:
            frames = flags.count(1)
            self._want_whole(block, flags)
            hits = self._hits_among(block, list(compress(range(size), map(not_, flags))))
        elif self._in_flood:
            others = self._floods.absorb(block.data, block.lines, block.first)
            folded = size - len(others)
            hits = self._hits_among(block, others)
        else:
            hits = self._hit_lines(block.data)
        for index, line in hits:
            if interest := self._floods.weigh(block.first + index, line):
                self._want(block.first + index, interest)
                frames += interest is Interest.STACK
            else:
                folded += 1
        self._in_flood, self._in_tracebacks = folded * 3 > size, frames * _DENSE > size
        self._sample_up_to(block.end)
        self._store(self._start, min(self._reach, block.end), self._recent)
        self._start = max(self._start, min(self._reach, block.end))
        for number in self._pins if self._kept.is_filling_up else ():
            self._store(max(number - BEFORE, 1), number + AFTER, self._recent, pinned=True)
        self._pins = [number for number in self._pins if number + AFTER > block.end]

    def _hit_lines(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        index, done = -1, 0
        for end in self._finder.ends(data):
            if end > done:
                start = data.rfind(b"\n", 0, end - 1) + 1
                index += 1 + (data.count(b"\n", done, start) if start - done < 4096 else count_lines(data[done:start]))
                done = data.index(b"\n", end - 1) + 1
                yield index, data[start : done - 1]

    def _hits_among(self, block: Block, indexes: list[int]) -> Iterator[tuple[int, bytes]]:
        data = b"\n".join([*map(block.lines.__getitem__, indexes), b""])
        return ((indexes[index], line) for index, line in self._hit_lines(data))

    def _want_whole(self, block: Block, frame_flags: bytes) -> None:
        carried = self._frames_in_a_row if self._last_frame == block.first - 1 else 0
        in_a_row = carried + max(map(len, frame_flags.split(b"\x00")))
        self._extend(block.first - BEFORE, block.end + AFTER + _LINES_PER_FRAME * in_a_row)
        self._stride, self._next_sample = _FIRST_STRIDE, self._reach + _FIRST_STRIDE
        trailing = len(frame_flags) - len(frame_flags.rstrip(b"\x01"))
        self._frames_in_a_row = trailing + (carried if trailing == len(frame_flags) else 0)
        self._last_frame = block.end - 1

    def _want(self, number: int, interest: Interest) -> None:
        if self._next_sample < number:
            self._sample_up_to(number)
        if interest is Interest.NARROW:
            self._extend(number - NARROW_BEFORE, number + 1 + NARROW_AFTER)
            return
        if interest is Interest.NOVEL:
            self._pins.append(number)
        # Ranks in lockstep all print a frame, and then all print its source line, which hits nothing.
        if number > self._last_frame:
            self._frames_in_a_row = self._frames_in_a_row + 1 if number == self._last_frame + 1 else 0
            self._last_frame = number
        self._extend(number - BEFORE, number + 1 + AFTER + _LINES_PER_FRAME * self._frames_in_a_row)
        self._stride, self._next_sample = _FIRST_STRIDE, self._reach + _FIRST_STRIDE

    def _sample_up_to(self, end: int) -> None:
        while self._next_sample < end:
            self._extend(self._next_sample, self._next_sample + _SAMPLE)
            self._stride *= _STRIDE_GROWTH
            self._next_sample += int(self._stride)

    def _extend(self, start: int, end: int) -> None:
        if start > self._reach:
            self._store(self._start, self._reach, self._recent)
            self._start = self._floor = start
        elif start < self._floor:  # reaches back past the start of a sample or a narrow region
            self._store(start, self._floor, self._recent)
            self._floor = start
        if end > self._reach:
            self._reach = end

    def _store(self, start: int, end: int, blocks: list[Block], *, pinned: bool = False) -> None:
        for block in blocks:
            first, stop = max(start, block.first), min(end, block.end)
            if first < stop:
                lines = block.lines[first - block.first : stop - block.first]
                if max(map(len, lines)) > 4 * LONGEST_FOLDED:
                    lines = list(map(self._without_old_bars, lines))
                self._kept.add(first, lines, pinned=pinned)

    def _without_old_bars(self, line: bytes) -> bytes:
        if len(line) <= 4 * LONGEST_FOLDED or b"\r" not in line[:-1]:
            return line
        clipper = Clipper(self._finder, 2 * len(line))
        clipper.feed(line)
        return line if clipper.lost_text else clipper.finish()
