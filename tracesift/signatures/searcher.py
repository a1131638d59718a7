"""Looks for the database's phrases and regular expressions in a log's text."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import count
from typing import Any

from tracesift.signatures.database import Database
from tracesift.text.phrases import PhraseFinder

TIMEOUT_SECONDS = 0.1
# No built-in pattern comes near the timeout on a text of this length; benchmarks/patterns.py checks that.
LONGEST_UNTIMED = 2000
_GROUP = re.compile(r"\(\?P<\w+")


@cache
def _timed(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)


@cache
def _untimed(pattern: str) -> re.Pattern[str] | None:
    """`re` compiles and searches about three times as fast. None if the pattern needs the syntax of `regex`."""
    numbers = count()  # `re` lets no two groups share a name
    try:
        return re.compile(_GROUP.sub(lambda group: f"{group[0]}__{next(numbers)}", pattern))
    except re.error:
        return None


def _groups(match: re.Match[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in match.groupdict().items() if value is not None]


@lru_cache(maxsize=8)
def _finder(database: Database, more: tuple[str, ...]) -> PhraseFinder:
    of_markers = (phrase for marker in database.line_markers for phrase in marker.text)
    return PhraseFinder([*database.rules_by_phrase, *of_markers, *more])


class PatternSearcher:
    """A pattern that runs out of time is not tried again, so that the cost stays bounded."""

    def __init__(self, *, only_built_in: bool = False) -> None:
        self.timed_out: dict[str, None] = {}
        self._longest_untimed = LONGEST_UNTIMED if only_built_in else -1

    def captures(self, pattern: str, text: str) -> Mapping[str, str] | None:
        """The named groups that took part, or None when there is no match."""
        if len(text) <= self._longest_untimed and (untimed := _untimed(pattern)):
            found = untimed.search(text)
            return found and {name.rpartition("__")[0]: value for name, value in _groups(found)}
        if pattern in self.timed_out:
            return None
        try:
            match = _timed(pattern).search(text, timeout=TIMEOUT_SECONDS)
        except (TimeoutError, MemoryError):
            self.timed_out[pattern] = None
            return None
        return match and dict(_groups(match))

    def finds(self, pattern: str, text: str) -> bool:
        return self.captures(pattern, text) is not None


class Searcher(PatternSearcher):
    """One for each analysis. It remembers each text's phrases, which markers, signatures and the context all need."""

    def __init__(self, database: Database, more_phrases: tuple[str, ...] = ()) -> None:
        super().__init__(only_built_in=database.is_built_in)
        self.phrases = cache(_finder(database, more_phrases).within)
