"""Finds the markers of the signature database in lines of text."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import accumulate

from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher
from tracesift.text.patterns import LazyPattern, with_zeros
from tracesift.text.phrases import PhraseFinder

_LONGEST_SEARCHED = 2000
_ADDED_UP = ("collective", "size", "speaker")  # of any other kind, the first marker that fits is used
_SYNTAX, _DIGIT = LazyPattern(r"\{\d*,?\d*\}|\\x20"), LazyPattern(r"\d")
_NOT_OURS = ("context", "keep")

Marks = Mapping[str, Mapping[str, str]]  # by kind: the details, and under "phrase" the phrase that was found
NO_MARKS: Marks = {}


@lru_cache(maxsize=8)
def _index(database: Database) -> tuple[PhraseFinder, dict[str, list[int]]]:
    numbers = defaultdict(list)
    for number, marker in enumerate(database.markers):
        for phrase in () if marker.marks in _NOT_OURS else marker.text:
            numbers[phrase.lower()].append(number)
    return PhraseFinder(numbers), numbers


def find_marks(texts: Iterable[str], database: Database, searcher: Searcher) -> dict[str, Marks]:
    """For each text that has markers."""
    finder, numbers = _index(database)
    distinct = list(dict.fromkeys(texts))
    lowered = [text[:_LONGEST_SEARCHED].lower() for text in distinct]
    ends = list(accumulate(len(text) + 1 for text in lowered))
    candidates: dict[int, dict[int, str]] = defaultdict(dict)
    for phrase, offset in finder.find("\n".join(lowered)):
        own = candidates[bisect_right(ends, offset)]
        for number in numbers[phrase]:
            own[number] = phrase
    found: dict[str, Marks] = {}
    # Steps and ranks' messages differ only in digits, which few patterns look at.
    by_shape: dict[str, dict[str, Mapping[str, str] | None]] = defaultdict(dict)
    for index, phrases in candidates.items():
        text = distinct[index][:_LONGEST_SEARCHED]
        known = by_shape[with_zeros(text)]
        marks: dict[str, Mapping[str, str]] = {}
        for number in sorted(phrases):
            marker = database.markers[number]
            if marker.marks in marks and marker.marks not in _ADDED_UP:
                continue
            captures = _captures(marker.pattern, text, known, searcher) if marker.pattern else {}
            if captures is not None and (not marker.unless or _captures(marker.unless, text, known, searcher) is None):
                marks[marker.marks] = {
                    "phrase": phrases[number],
                    **marker.details,
                    **captures,
                    **marks.get(marker.marks, {}),
                }
        if marks:
            found[distinct[index]] = marks
    return found


def _captures(
    pattern: str, text: str, known: dict[str, Mapping[str, str] | None], searcher: Searcher
) -> Mapping[str, str] | None:
    """`known` holds what patterns gave for other texts with the same shape."""
    if pattern in known:
        return known[pattern]
    captures = searcher.captures(pattern, text)
    if not captures and not _names_a_digit(pattern):
        known[pattern] = captures
    return captures


@cache
def _names_a_digit(pattern: str) -> bool:
    return _DIGIT.search(_SYNTAX.compiled.sub("", pattern)) is not None
