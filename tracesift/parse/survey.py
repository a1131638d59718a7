"""Sorts a log's distinct lines by the phrases in them, so that each parser sees only those that could be its own."""

from collections import defaultdict
from collections.abc import Collection
from itertools import filterfalse

from tracesift.parse import messages, progress, prose, stacks
from tracesift.parse.markers import find_marks
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher

SIGNS: tuple[str, ...] = (*stacks.SIGNS, *progress.SIGNS, *prose.SIGNS, *messages.SIGNS)
_STACK, _STEP, _PROSE, _ERROR = (
    frozenset(map(str.lower, module.SIGNS)) for module in (stacks, progress, prose, messages)
)


class Survey:
    """`searcher` must know the SIGNS."""

    def __init__(self, texts: Collection[str], database: Database, searcher: Searcher) -> None:
        by_phrases: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for text in texts:
            by_phrases[searcher.phrases(text)].append(text)
        self.marks = find_marks(texts, database, searcher)
        self.of_stacks: set[str] = set()
        # These say what a text is not, since a stack's parser may cut new texts from a line.
        self.no_steps: set[str] = set()
        self.no_prose: set[str] = set()
        self.plain: set[str] = set()  # no marker, no signature and no exception can be in these
        known = database.rules_by_phrase.keys()
        for phrases, alike in by_phrases.items():
            if not _STACK.isdisjoint(phrases):
                self.of_stacks.update(alike)
            if _STEP.isdisjoint(phrases):
                self.no_steps.update(alike)
            if _PROSE.isdisjoint(phrases):
                self.no_prose.update(alike)
            if known.isdisjoint(phrases):
                self.plain.update(alike if _ERROR.isdisjoint(phrases) else filterfalse(messages.may_raise, alike))
        self.plain.difference_update(self.marks)
