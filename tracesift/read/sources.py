"""Reads one text file into the raw lines that are worth parsing."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

from tracesift.model.log import RawLine
from tracesift.read.blocks import Splitter
from tracesift.read.documents import document_kind, read_document
from tracesift.read.encoding import as_utf8, decode_lines, ends_lines_with_cr
from tracesift.read.kept import Kept
from tracesift.read.state import ReadState, size_in_words
from tracesift.read.streams import ByteStream
from tracesift.text.phrases import PhraseFinder

WHOLE = 256 << 10  # a source up to this size is not worth filtering
WHOLE_IN_A_CROWD = 8 << 10
_NULS_WORTH_A_NOTE = 64


class RawSource(NamedTuple):
    name: str
    lines: list[RawLine]
    line_count: int
    size: int


class SourceReader:
    def __init__(self, finder: PhraseFinder, state: ReadState, *, keep_all: bool) -> None:
        self._finder = finder
        self._state = state
        self._keep_all = keep_all

    def read(self, name: str, stream: ByteStream, *, crowded: bool) -> RawSource:
        """`crowded`: so much is kept already that even small sources are filtered."""
        text = ByteStream(as_utf8(self._state.reading(name, stream), stream.peek(4)))
        head = text.peek(WHOLE + 1).removeprefix(codecs.BOM_UTF8)
        if kind := document_kind(head):
            lines, line_count = self._read_document(name, text, kind, crowded)
        else:
            chunks = _cr_to_lf(text) if ends_lines_with_cr(head) else iter(text)
            lines, line_count = self._read_lines(name, chunks, len(head), crowded)
        return RawSource(name, lines, line_count, stream.position)

    def _read_lines(
        self, name: str, chunks: Iterable[bytes], least_size: int, crowded: bool, renumber: Callable[[int], int] = int
    ) -> tuple[list[RawLine], int]:
        limits = self._state.limits
        splitter, kept = Splitter(self._finder, limits.line_length), Kept(limits)
        if self._keep_all or least_size < (WHOLE_IN_A_CROWD if crowded else WHOLE - len(codecs.BOM_UTF8)):
            for block in splitter.blocks(chunks):
                kept.add(block.first, block.lines)
            lines, repeats = kept.lines(), dict[int, int]()
        else:
            from tracesift.read.sieve import Sieve

            sieve = Sieve(self._finder, kept, crowded=crowded)
            lines, repeats = sieve.sift(splitter.blocks(chunks))
            if count := sieve.one_offs_left_out:
                predicate = f"has too many different messages: up to {count:,} of them were left out"
                self._state.note("read in part", name, predicate)
        self._note_losses(name, splitter, kept, renumber)
        numbers = sorted(lines)
        texts = decode_lines([lines.pop(number) for number in numbers])
        gaps = [number > previous + 1 for previous, number in pairwise([0, *numbers])]
        return list(map(RawLine, numbers, texts, gaps, map(repeats.get, numbers, repeat(1)))), splitter.line_count

    def _read_document(self, name: str, text: ByteStream, kind: str, crowded: bool) -> tuple[list[RawLine], int]:
        printed, line_count = read_document(name, text, kind, self._state)
        chunks = [f"{line.text}\n".encode(errors="replace") for line in printed]
        kept, _ = self._read_lines(
            name, chunks, sum(map(len, chunks)), crowded, lambda place: printed[place - 1].number
        )
        by_place = {place: RawLine(place, line.text, True) for place, line in enumerate(printed, 1) if line.is_prompt}
        by_place.update((line.number, line) for line in kept)
        lines = [line._replace(number=printed[place - 1].number) for place, line in sorted(by_place.items())]
        return lines, line_count

    def _note_losses(self, name: str, splitter: Splitter, kept: Kept, renumber: Callable[[int], int]) -> None:
        state, limits = self._state, self._state.limits
        if splitter.clipped_count:
            which = f"line {renumber(splitter.first_clipped):,}"
            which += f" and {splitter.clipped_count - 1:,} more" if splitter.clipped_count > 1 else ""
            size = size_in_words(limits.line_length)
            state.note(
                "clipped", name, f"had {which} clipped: a line is read up to {size}, around what looks like an error"
            )
        if splitter.nul_count >= _NULS_WORTH_A_NOTE:
            state.note(
                "holding NUL bytes", name, f"holds {splitter.nul_count:,} NUL bytes, where output may have been lost"
            )
        if kept.left_out:
            first, last = map(renumber, kept.left_out)
            state.note(
                "read in part",
                name,
                f"is past {kept_limit_in_words(state)}: most of lines {first:,}-{last:,} was left out",
            )


def kept_limit_in_words(state: ReadState) -> str:
    return f"the limit of {state.limits.kept_lines:,} lines or {size_in_words(state.limits.kept_bytes)} to parse"


def _cr_to_lf(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return (chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for chunk in chunks)
