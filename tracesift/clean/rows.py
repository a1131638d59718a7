"""The mutable line that the repairs work on, and what they share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from tracesift.clean.streams import Stream

# Most logs need few of the repairs, so a pattern is compiled when it is first used.
compiled = cache(re.compile)

HEADER = "Traceback (most recent call last):"
LUA_HEADER = "stack traceback:"
# A line that only a stack trace holds.
TRACE_MARK = r'File "[^"]{1,500}", line \d|Traceback \(most recent|stack traceback:|: in (?:function|main chunk)'


class Row:
    __slots__ = ("after_gap", "fenced", "level", "number", "repeats", "stream", "text", "time")

    def __init__(self, number: int, text: str, after_gap: bool, repeats: int, stream: Stream) -> None:
        self.number = number
        self.text = text
        self.after_gap = after_gap
        self.repeats = repeats
        self.stream = stream
        self.time: str | None = None
        self.level: str | None = None
        self.fenced = False

    def split(self, texts: Iterable[str]) -> list["Row"]:
        """Rows that stand where this one did."""
        pieces: list[Row] = []
        for text in texts:
            piece = Row(self.number, text, self.after_gap and not pieces, self.repeats, self.stream)
            piece.time, piece.level, piece.fenced = self.time, self.level, self.fenced
            pieces.append(piece)
        return pieces


def joined(rows: Iterable[Row]) -> str:
    """The text in which a repair looks for a sign that it is needed. Every line follows a newline."""
    return "\n".join(["", *[row.text for row in rows], ""])


def spliced(rows: Sequence[Row], replacements: Mapping[Row, Sequence[Row]]) -> list[Row]:
    result: list[Row] = []
    for row in rows:
        if row in replacements:
            result += replacements[row]
        else:
            result.append(row)
    return result


def indent_of(text: str) -> int:
    return len(text) - len(text.lstrip(" \t"))
