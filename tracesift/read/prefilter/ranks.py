"""Finds each rank's first line, however routine it is. A rank that was never heard cannot be named as the silent one.

Reading every line's tag would take longer than the scan for phrases. So that scan also watches for the start of any
number that has not been heard, and only the blocks in which it finds one are read.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracesift.clean.launchers import TEE_OPENING, TEE_OPENINGS
from tracesift.read.blocks import Block
from tracesift.read.labels import RANK_TAG
from tracesift.text.phrases import PhraseFinder

_MOST_WATCHED = 128  # ranks; with more, their tags are read in every block
_FIRST_TAG, _SAMPLE = 16, 16 << 10  # bytes
_BLOCKS_PER_WATCH = 15  # reading so many blocks' tags costs as much as compiling a watch for new ones


class _Tag(NamedTuple):
    pattern: re.Pattern[bytes]  # its group is the number
    openings: tuple[str, ...]  # what may stand just before the number; none if no fixed text does


_OWN = _Tag(RANK_TAG, ("[rank", "Rank ", '"rank": ', '"rank":'))
# A launcher puts its tag on every line, so these count only in a log that is full of one.
_OF_LAUNCHERS = (
    _Tag(re.compile(rf"{TEE_OPENING}(\d{{1,6}})\]:".encode()), TEE_OPENINGS),  # torchrun
    _Tag(re.compile(rb"1,(?<=[\[@]1,)(\d{1,6})\]<std"), ("[1,", "@1,")),  # mpirun
    _Tag(re.compile(rb"\n {0,6}(\d{1,6}): "), tuple("\n" + " " * width for width in range(7))),  # srun -l
    _Tag(re.compile(rb" (?:(?<=[Z\]] )|(?<=:\d\d )|(?<=[.,]\d{3} )) {0,6}(\d{1,6}): "), ()),  # and after a timestamp
)


class RankListener:
    def __init__(self, finder: PhraseFinder) -> None:
        self._finder = finder
        self._heard: dict[_Tag, set[bytes]] = {_OWN: set()}
        self._watched: frozenset[str] | None = None
        self._blocks_read = 0

    def scan(self, block: Block) -> tuple[list[int], list[int]]:
        """Where the finder's phrases end in it, and the first line of each rank that is new in it."""
        ends, has_unheard = self._finder.scan(block.data)
        if self._watched is not None and not has_unheard:
            # The watch cannot see a tag at the very start, where no newline comes before it.
            return ends, list(self._first_lines(block, block.data[:_FIRST_TAG]))
        self._find_launchers(block)
        first_lines = list(self._first_lines(block, block.data))
        self._blocks_read += 1
        if self._blocks_read % _BLOCKS_PER_WATCH == 0 and (watched := self._unheard()) != self._watched:
            self._watched, self._finder = watched, self._finder.watching(watched or ())
        return ends, first_lines

    def _find_launchers(self, block: Block) -> None:
        data = b"\n" + block.data
        for tag in _OF_LAUNCHERS:
            if tag not in self._heard and tag.pattern.search(data, 0, _SAMPLE):
                numbers = tag.pattern.findall(data)
                recur = 2 * len(set(numbers)) <= len(numbers)  # as a step's number does not
                if recur and len(numbers) >= len(block.lines) // 2:
                    self._heard[tag] = set()

    def _first_lines(self, block: Block, start: bytes) -> Iterator[int]:
        data = b"\n" + start
        for tag, heard in self._heard.items():
            new = set(tag.pattern.findall(data)) - heard
            heard |= new
            number, done = block.first - 1, 0
            for match in tag.pattern.finditer(data) if new else ():
                if match[1] in new:
                    new.remove(match[1])
                    number, done = number + data.count(b"\n", done, match.end()), match.end()
                    yield number

    def _unheard(self) -> frozenset[str] | None:
        """Phrases, one of which is in the tag of any other rank. None if there are none, or too many."""
        if any(len(heard) > _MOST_WATCHED or not tag.openings for tag, heard in self._heard.items()):
            return None
        return frozenset(
            opening + start
            for tag, heard in self._heard.items()
            for start in _starts_of_others({number.decode() for number in heard})
            for opening in tag.openings
        )


def _starts_of_others(numbers: set[str]) -> set[str]:
    """Beside 0 and 12: "2" to "9", "10", "11", "13" and so on, "120" to "129", and "1" where a tag closes."""
    starts = {"", *(number[:length] for number in numbers for length in range(1, len(number) + 1))}
    longer = {start + digit for start in starts - {"0"} for digit in "0123456789"} - starts
    return longer | {start + closing for start in starts - numbers - {""} for closing in "],}:"}
