"""Finds many fixed phrases at once, ignoring case."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick

# Hyperscan scans ten times as fast as Aho-Corasick, but compiling for it costs as much as scanning this many bytes.
HYPERSCAN_AFTER = 8 << 20


class PhraseFinder:
    """Nothing is compiled before the first search. Threads may share a finder."""

    def __init__(self, phrases: Iterable[str], cased: Iterable[str] = (), watched: Iterable[str] = ()) -> None:
        """`ends` also finds the `cased` phrases, which count only as they are spelt. So do the `watched` ones."""
        self._given, self._cased, self._watched = tuple(phrases), tuple(cased), tuple(watched)
        self._bytes_scanned = 0

    def watching(self, watched: Iterable[str]) -> "PhraseFinder":
        """For the rest of a big input."""
        finder = PhraseFinder(self._given, self._cased, watched)
        finder._bytes_scanned = HYPERSCAN_AFTER
        return finder

    def find(self, lowered: str) -> Iterator[tuple[str, int]]:
        """Every phrase in the lower-cased text with its offset, overlapping ones included, by where they end."""
        for index, start, _ in self._for_text.find_matches_as_indexes(lowered, overlapping=True):
            yield self.phrases[index], start

    def within(self, text: str) -> tuple[str, ...]:
        """Every phrase in the text, in lower case, by where they end."""
        return tuple(self._for_text.find_matches_as_strings(text.lower(), True))

    def lines_with(self, whole: str) -> set[str]:
        """The lines of a text that hold a phrase."""
        data = whole.encode(errors="surrogatepass")
        return lines_at(data, self.ends(data))

    def phrases_in(self, line: bytes) -> frozenset[str]:
        phrases = self.phrases
        return frozenset([phrases[match[0]] for match in self._for_bytes.find_matches_as_indexes(line.lower(), True)])

    def ends(self, data: bytes) -> list[int]:
        """Where phrases end in UTF-8 of any ASCII case, ascending. One that holds another may be left out."""
        return self.scan(data)[0]

    def scan(self, data: bytes) -> tuple[list[int], bool]:
        """The `ends`, and whether a watched phrase occurs."""
        self._bytes_scanned += len(data)
        if self._bytes_scanned < HYPERSCAN_AFTER or self._hyperscan is None:
            matches = self._for_bytes.find_matches_as_indexes(data.lower(), overlapping=True)
            if self._cased:
                matches += self._for_cased.find_matches_as_indexes(data)
            is_found = bool(self._watched and self._for_watched.find_matches_as_indexes(data))
            return sorted([end for _, _, end in matches]), is_found
        found: list[tuple[int, int]] = []
        scratch = self._hyperscan.scratch.clone()  # a scratch space serves one scan at a time
        self._hyperscan.scan(data, lambda index, _start, end, *_: found.append((index, end)), scratch=scratch)
        first_watched = len(self._shortest) + len(self._cased)
        ends = sorted([end for index, end in found if index < first_watched])
        return ends, len(ends) < len(found)

    @cached_property
    def phrases(self) -> list[str]:
        return sorted({phrase.lower() for phrase in self._given if phrase})

    @cached_property
    def encoded(self) -> list[bytes]:
        return [phrase.encode() for phrase in self.phrases]

    @cached_property
    def _shortest(self) -> list[bytes]:
        """Those that hold no other phrase. They find the same lines, a tenth faster."""
        find = self._for_bytes.find_matches_as_indexes
        return [phrase for phrase in self.encoded if len(find(phrase, True)) == 1]

    @cached_property
    def _for_text(self) -> AhoCorasick:
        return AhoCorasick(self.phrases, store_patterns=True)

    @cached_property
    def _for_bytes(self) -> BytesAhoCorasick:
        return BytesAhoCorasick(self.encoded)

    @cached_property
    def _for_cased(self) -> BytesAhoCorasick:
        return BytesAhoCorasick([phrase.encode() for phrase in self._cased])

    @cached_property
    def _for_watched(self) -> BytesAhoCorasick:
        return BytesAhoCorasick([phrase.encode() for phrase in self._watched])

    @cached_property
    def _hyperscan(self) -> Any:
        """None on a platform that has no wheel of it, or a processor that lacks its instructions."""
        try:
            import hyperscan
        except ImportError:
            return None
        database = hyperscan.Database()
        exact = [phrase.encode() for phrase in (*self._cased, *self._watched)]
        flags = [hyperscan.HS_FLAG_CASELESS] * len(self._shortest) + [0] * len(exact)
        try:
            database.compile(self._shortest + exact, ids=list(range(len(flags))), flags=flags, literal=True)
        except hyperscan.error:
            return None
        return database


def lines_at(data: bytes, ends: Iterable[int]) -> set[str]:
    """The lines in which these ascending offsets lie."""
    lines, stop = set(), -1
    for end in ends:
        if end > stop:
            stop = data.find(b"\n", end) % (len(data) + 1)
            lines.add(data[data.rfind(b"\n", 0, end) + 1 : stop].decode(errors="surrogatepass"))
    return lines
