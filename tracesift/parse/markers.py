"""Finds the markers of the signature database in lines of text."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import accumulate

from tracesift.model.signature import Marker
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
def _index(database: Database) -> tuple[PhraseFinder, dict[str, list[int]], set[int]]:
    """Also gives the markers that tell one digit from another."""
    numbers = defaultdict(list)
    for number, marker in enumerate(database.markers):
        for phrase in () if marker.marks in _NOT_OURS else marker.text:
            numbers[phrase.lower()].append(number)
    numbered = {
        number
        for number, marker in enumerate(database.markers)
        if _DIGIT.search(_SYNTAX.compiled.sub("", " ".join((*marker.text, marker.pattern or "", marker.unless or ""))))
    }
    return PhraseFinder(numbers), numbers, numbered


def find_marks(texts: Iterable[str], database: Database, searcher: Searcher) -> dict[str, Marks]:
    """For each text that has markers."""
    finder, numbers, numbered = _index(database)
    distinct = list(dict.fromkeys(texts))
    lowered = [text[:_LONGEST_SEARCHED].lower() for text in distinct]
    ends = list(accumulate(len(text) + 1 for text in lowered))
    candidates: dict[int, dict[int, str]] = defaultdict(dict)
    for phrase, offset in finder.find("\n".join(lowered)):
        own = candidates[bisect_right(ends, offset)]
        for number in numbers[phrase]:
            own[number] = phrase
    found: dict[str, Marks] = {}
    # Steps and ranks' messages differ only in digits, which few markers look at.
    by_shape: dict[str, dict[int, Mapping[str, str] | None]] = defaultdict(dict)
    for index, phrases in candidates.items():
        text = distinct[index][:_LONGEST_SEARCHED]
        known = by_shape[with_zeros(text)]
        marks: dict[str, Mapping[str, str]] = {}
        for number in sorted(phrases):
            marker = database.markers[number]
            if marker.marks in marks and marker.marks not in _ADDED_UP:
                continue
            if number in known:
                captures = known[number]
            else:
                captures = _captures(marker, text, searcher)
                if not captures and number not in numbered:
                    known[number] = captures
            if captures is not None:
                marks[marker.marks] = {
                    "phrase": phrases[number],
                    **marker.details,
                    **captures,
                    **marks.get(marker.marks, {}),
                }
        if marks:
            found[distinct[index]] = marks
    return found


def _captures(marker: Marker, text: str, searcher: Searcher) -> Mapping[str, str] | None:
    captures = searcher.captures(marker.pattern, text) if marker.pattern else {}
    return None if captures is None or (marker.unless and searcher.finds(marker.unless, text)) else captures
