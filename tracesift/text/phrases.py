"""Finds many fixed phrases in decoded text, ignoring case."""

from collections.abc import Iterable, Iterator


class PhraseFinder:
    def __init__(self, phrases: Iterable[str]) -> None:
        self.phrases = sorted({phrase.lower() for phrase in phrases})
        try:
            from ahocorasick_rs import AhoCorasick
        except ImportError:
            self._automaton = None
        else:
            self._automaton = AhoCorasick(self.phrases) if self.phrases else None

    def find(self, lowered: str) -> Iterator[tuple[str, int]]:
        """Every phrase in the lower-cased text with its offset, overlapping ones included, in no set order."""
        if self._automaton is not None:
            for index, start, _ in self._automaton.find_matches_as_indexes(lowered, overlapping=True):
                yield self.phrases[index], start
            return
        for phrase in self.phrases:
            start = lowered.find(phrase)
            while start >= 0:
                yield phrase, start
                start = lowered.find(phrase, start + 1)
