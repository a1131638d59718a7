"""Reads what kind of job a log comes from, so that advice can depend on it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import attrgetter

from tracesift.model.log import Line
from tracesift.model.signature import LISTED_FACETS, Marker
from tracesift.signatures.database import Database
from tracesift.signatures.searcher import PatternSearcher, Searcher

# What advice takes a job to be where its log does not tell.
ASSUMED = {
    "framework": "pytorch",
    "accelerator": "nvidia",
    "system": "linux",
    "workload": "training",
}

_FIRST_LINES, _LAST_LINES = 400, 1600  # a job introduces itself at its start, and its tracebacks stand at its end
_LONGEST_LINE = 400
_MOST_TRIES = 20  # lines, for each phrase


def read_context(lines: Sequence[Line], database: Database, searcher: Searcher) -> Mapping[str, str]:
    """For each facet that the log shows, the value of the first `context` marker that fits; of all, if it is a list."""
    if len(lines) > _FIRST_LINES + _LAST_LINES:
        lines = [*lines[:_FIRST_LINES], *lines[-_LAST_LINES:]]
    texts = [*dict.fromkeys(map(attrgetter("text"), lines))]
    texts += [f"({name})" for name in dict.fromkeys(map(attrgetter("writer.name"), lines)) if name]
    markers, wanted = _context_markers(database)
    holders: dict[str, list[str]] = defaultdict(list)  # by phrase
    for text in dict.fromkeys([text[:_LONGEST_LINE] for text in texts]):
        for phrase in wanted.intersection(searcher.phrases(text.replace("\\", "/"))):
            holders[phrase].append(text)
    shown = set(holders)
    found: dict[str, list[str]] = {}
    for marker, phrases in markers:
        if phrases.isdisjoint(shown):
            continue
        news = {
            facet: value
            for facet, value in marker.details.items()
            if facet not in found or (facet in LISTED_FACETS and value not in found[facet])
        }
        tried = (text for phrase in phrases for text in holders.get(phrase, ())[:_MOST_TRIES])
        if news and any(marker_fits(marker, text, searcher) for text in tried):
            for facet, value in news.items():
                found.setdefault(facet, []).append(value)
    return {facet: ", ".join(values) for facet, values in found.items()}


@lru_cache(maxsize=8)
def _context_markers(database: Database) -> tuple[list[tuple[Marker, frozenset[str]]], set[str]]:
    """Each with its phrases, and all of those."""
    markers = [(one, frozenset(map(str.lower, one.text))) for one in database.markers if one.marks == "context"]
    return markers, {phrase for _, phrases in markers for phrase in phrases}


def marker_fits(marker: Marker, text: str, searcher: PatternSearcher) -> bool:
    lowered = text.lower()
    if marker.marks == "context":
        lowered = lowered.replace("\\", "/")
        if not any(_starts_a_word(phrase.lower(), lowered) for phrase in marker.text):
            return False
    elif not any(phrase.lower() in lowered for phrase in marker.text):
        return False
    if marker.pattern and not searcher.finds(marker.pattern, text):
        return False
    return not (marker.unless and searcher.finds(marker.unless, text))


def _starts_a_word(phrase: str, lowered: str) -> bool:
    """LSF's "LSBATCH: " is no sign of Slurm's "sbatch: "."""
    return any(not (phrase[0].isalpha() and before[-1:].isalpha()) for before in lowered.split(phrase)[:-1])
