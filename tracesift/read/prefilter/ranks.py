"""Finds each rank's first line, however routine it is. A rank that was never heard cannot be named as the silent one.

Reading every line's tag would take longer than the scan for phrases. So that scan also watches for the start of any
number that has not been heard, and only the blocks in which it finds one are read.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracesift.read.blocks import Block
from tracesift.read.labels import RANK_TAG

_MOST_WATCHED = 128  # ranks; with more, their tags are read in every block
_FIRST_TAG = 16  # bytes


class _Tag(NamedTuple):
    pattern: re.Pattern[bytes]  # its group is the number
    openings: tuple[str, ...]  # what may stand just before the number


_OWN = _Tag(RANK_TAG, ("[rank", "Rank ", '"rank": ', '"rank":'))
# A launcher puts its tag on every line, so these count only in a log that is full of one.
_OF_LAUNCHERS = (
    _Tag(  # torchrun
        re.compile(rb"\[(?:default|trainer|worker)_?(\d{1,6})\]:"),
        tuple(f"[{role}{joint}" for role in ("default", "trainer", "worker") for joint in ("", "_")),
    ),
    _Tag(re.compile(rb"1,(?<=[\[@]1,)(\d{1,6})\]<std"), ("[1,", "@1,")),  # mpirun
    _Tag(re.compile(rb"\n {0,6}(\d{1,6}): "), tuple("\n" + " " * width for width in range(7))),  # srun -l
)


class RankListener:
    def __init__(self) -> None:
        self._heard: dict[_Tag, set[bytes]] = {_OWN: set()}

    def first_lines(self, block: Block, *, is_suspect: bool) -> Iterator[int]:
        """Of the ranks that are new in it. `is_suspect` is False if it holds none of the `unheard` phrases."""
        # Those phrases cannot show a tag at the very start, where no newline comes before it.
        data = b"\n" + (block.data if is_suspect else block.data[:_FIRST_TAG])
        for tag in (_OWN, *_OF_LAUNCHERS) if is_suspect else self._heard:
            numbers = tag.pattern.findall(data)
            if tag not in self._heard and not 0 < 2 * len(set(numbers)) <= len(numbers) >= len(block.lines) // 2:
                continue
            heard = self._heard.setdefault(tag, set())
            new = set(numbers) - heard
            heard |= new
            number, done = block.first - 1, 0
            for match in tag.pattern.finditer(data) if new else ():
                if match[1] in new:
                    new.remove(match[1])
                    number, done = number + data.count(b"\n", done, match.end()), match.end()
                    yield number

    def unheard(self) -> frozenset[str] | None:
        """Phrases, one of which is in the tag of any other rank. None if there would be too many."""
        if any(len(heard) > _MOST_WATCHED for heard in self._heard.values()):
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
