"""Reads what kind of job a log comes from, so that advice can depend on it."""

from collections.abc import Mapping, Sequence

from tracesift.model.log import Line
from tracesift.signatures.database import Database
from tracesift.signatures.searcher import Searcher


def read_context(lines: Sequence[Line], database: Database, searcher: Searcher) -> Mapping[str, str]:
    """For each facet, the details of the first `context` marker that fits."""
    context: dict[str, str] = {}
    text = "\n".join({line.text.lower(): None for line in lines})
    for marker in database.markers:
        named = marker.marks == "context" and any(phrase.lower() in text for phrase in marker.text)
        if named and (not marker.pattern or searcher.finds(marker.pattern, text)):
            context = {**marker.details, **context}
    return context
