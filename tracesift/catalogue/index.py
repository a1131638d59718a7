"""Ranks signatures by the words of a query."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from tracesift.catalogue.passages import SearchText, passages_of
from tracesift.catalogue.words import term_of, words_in
from tracesift.model.signature import Signature

_MOST_TERMS = 60  # of a query: its last ones, since a traceback ends in its error
_NEAR = 0.8  # what a corrected or completed word counts for
_UNKNOWN_RARITY = 3.0  # of a word that no signature has: it may be only a name from the log
_LEAST_COVERAGE = 0.4


class WordMatch(NamedTuple):
    id: str
    score: float
    passage: SearchText  # the one that fits best
    terms: frozenset[str]  # of the index, that stand for the query's words


class Ranking(NamedTuple):
    matches: list[WordMatch]  # the best first
    corrections: Mapping[str, str]  # a word of the query, and what it was taken for


class _Indexed(NamedTuple):
    id: str
    passage: SearchText
    terms: tuple[str, ...]


class WordIndex:
    def __init__(self, signatures: Iterable[Signature]) -> None:
        self._entries: list[_Indexed] = []
        self._entries_with: dict[str, list[int]] = defaultdict(list)
        self._spellings: dict[str, str] = {}  # each word as it is written, and its term
        self._size = 0
        for signature in signatures:
            self._size += 1
            for passage in passages_of(signature):
                self._add(signature.id, passage)

    def _add(self, signature_id: str, passage: SearchText) -> None:
        words = list(words_in(passage.text))
        self._spellings.update((passage.text[start:end].lower(), term) for term, start, end in words)
        terms = tuple(word.term for word in words)
        # "dataloader" and "data loader" are one thing.
        for term in {*terms, *map("".join, pairwise(terms))}:
            self._entries_with[term].append(len(self._entries))
        self._entries.append(_Indexed(signature_id, passage, terms))

    def rank(self, query: str) -> Ranking:
        written = {term: query[start:end].lower() for term, start, end in words_in(query)}
        written = dict(list(written.items())[-_MOST_TERMS:])
        corrections = {}
        readings = []  # for each of the query's words, the terms that it may be, and what each counts for
        for term, word in written.items():
            near = [] if term in self._entries_with else self._near(word, query.lower().endswith(word))
            if near:
                corrections[word] = near[0]
            readings.append({self._spellings[other]: _NEAR for other in near} or {term: 1.0})
        return Ranking(sorted(self._matches(readings), key=lambda match: (-match.score, match.id)), corrections)

    def _near(self, word: str, is_last: bool) -> list[str]:
        """The known words that an unknown one is a misspelling of, or if last the start of, the commonest first."""
        if len(word) < 3 or not word.isalpha():
            return []
        edits = 0 if len(word) < 4 else 1 if len(word) < 8 else 2
        found = process.extract(word, list(self._spellings), scorer=OSA.distance, score_cutoff=edits, limit=None)
        near = [other for other, distance, _ in found if distance == found[0][1]]
        near += [other for other in self._spellings if is_last and other.startswith(word)]
        return sorted(set(near), key=lambda other: (-len(self._entries_with[term_of(other)]), other))[:5]

    def _matches(self, readings: list[dict[str, float]]) -> Iterable[WordMatch]:
        """A signature scores for the rare words that it has anywhere, and again for having them in one passage."""
        in_entry: dict[int, float] = defaultdict(float)
        in_signature: dict[str, float] = defaultdict(float)
        covered: dict[str, float] = defaultdict(float)
        total = 0.0
        for reading in readings:
            found = {number: worth for term, worth in reading.items() for number in self._entries_with.get(term, ())}
            weights: dict[str, float] = defaultdict(float)
            for number, worth in found.items():
                entry = self._entries[number]
                weights[entry.id] = max(weights[entry.id], worth * entry.passage.weight)
            rarity = math.log(1 + self._size / len(weights)) if weights else _UNKNOWN_RARITY
            total += rarity
            for number, worth in found.items():
                in_entry[number] += worth * rarity
            for signature_id, weight in weights.items():
                in_signature[signature_id] += weight * rarity
                covered[signature_id] += rarity
        terms = frozenset(term for reading in readings for term in reading)
        pairs = {(a, b) for first, second in pairwise(readings) for a in first for b in second}
        best: dict[str, tuple[float, SearchText]] = {}
        for number, found_worth in sorted(in_entry.items()):
            signature_id, passage, own = self._entries[number]
            in_order = len(pairs.intersection(pairwise(own))) / max(len(readings) - 1, 1)
            filled = sum(term in terms for term in own) / len(own)
            fit = (found_worth / total) ** 2 * (1 + in_order / 2 + filled / 2) * (1 + passage.weight) / 2
            if signature_id not in best or fit > best[signature_id][0]:
                best[signature_id] = fit, passage
        for signature_id, (fit, passage) in best.items():
            if covered[signature_id] >= _LEAST_COVERAGE * total:
                yield WordMatch(signature_id, fit + in_signature[signature_id] / total, passage, terms)
