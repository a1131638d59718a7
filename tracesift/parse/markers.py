"""Finds the markers of the signature database in lines of text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache

from tracesift.model.log import Line
from tracesift.model.signature import Marker
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher
from tracesift.text.patterns import LazyPattern, with_zeros

_HEAD, _TAIL = 1700, 300  # of a long line; a launcher may print an exit status after the whole command
_ADDED_UP = ("collective", "size", "speaker")  # of any other kind, the first marker that fits is used
_SYNTAX, _DIGIT = LazyPattern(r"\{\d*,?\d*\}|\\x20"), LazyPattern(r"\d")
_NOT_OURS = ("announcement", "complaint", "context", "keep", "mention")

Marks = Mapping[str, Mapping[str, str]]  # by kind: the details, and under "phrase" the phrase that was found
NO_MARKS: Marks = {}
_Candidates = list[tuple[Marker, str]]  # in the database's order, each with its phrase


def indexes_marked(kind: str, lines: Sequence[Line], marks: Mapping[str, Marks]) -> list[int]:
    return [at for at, line in enumerate(lines) if line.text in marks and kind in marks[line.text]]


def find_marks(texts: Iterable[str], database: Database, searcher: Searcher) -> dict[str, Marks]:
    """For each text that has markers."""
    found: dict[str, Marks] = {}
    by_phrases: dict[tuple[str, ...], _Candidates] = {(): []}
    # Steps and ranks' messages differ only in digits, which few patterns look at.
    by_shape: dict[str, dict[str, Mapping[str, str] | None]] = defaultdict(dict)
    for whole in texts:
        text = whole if len(whole) <= _HEAD + _TAIL else f"{whole[: _HEAD - 1]} {whole[-_TAIL:]}"
        phrases = searcher.phrases(text)
        candidates = by_phrases.get(phrases)
        if candidates is None:
            candidates = by_phrases[phrases] = _candidates(phrases, database)
        # A terminal pads the lines that are copied from it.
        if candidates and (marks := _marks(text.rstrip(), candidates, by_shape[with_zeros(text)], searcher)):
            found[whole] = marks
    return found


@lru_cache(maxsize=8)
def _numbers_by_phrase(database: Database) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for number, marker in enumerate(database.line_markers):
        for phrase in () if marker.marks in _NOT_OURS else marker.text:
            numbers[phrase.lower()].append(number)
    return numbers


def _candidates(phrases: Iterable[str], database: Database) -> _Candidates:
    numbers = _numbers_by_phrase(database)
    last = {number: phrase for phrase in phrases for number in numbers.get(phrase, ())}
    return [(database.line_markers[number], last[number]) for number in sorted(last)]


def _marks(text: str, candidates: _Candidates, known: dict[str, Mapping[str, str] | None], searcher: Searcher) -> Marks:
    marks: dict[str, Mapping[str, str]] = {}
    for marker, phrase in candidates:
        kind = marker.marks
        if kind in marks and kind not in _ADDED_UP:
            continue
        captures = _captures(marker.pattern, text, known, searcher) if marker.pattern else {}
        if captures is not None and (not marker.unless or _captures(marker.unless, text, known, searcher) is None):
            marks[kind] = {"phrase": phrase, **marker.details, **captures, **marks.get(kind, {})}
    return marks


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
