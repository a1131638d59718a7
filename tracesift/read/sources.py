"""Reads one text file: a plain log, or a document that holds one."""

import codecs
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tracesift.model.log import RawLine
from tracesift.read.documents import document_kind, read_document
from tracesift.read.encoding import as_utf8, ends_lines_with_cr
from tracesift.read.lines import WHOLE, LineReader, Selection
from tracesift.read.state import ReadState
from tracesift.read.streams import ByteStream

if TYPE_CHECKING:
    from tracesift.read.folding import Folds


class RawSource(NamedTuple):
    name: str
    lines: list[RawLine]
    line_count: int
    size: int
    folds: "Folds | None"


class SourceReader:
    def __init__(self, lines: LineReader, state: ReadState) -> None:
        self._lines = lines
        self._state = state

    def read(self, name: str, stream: ByteStream) -> RawSource:
        text = ByteStream(as_utf8(self._state.reading(name, stream), stream.peek(4)))
        head = text.peek(WHOLE + len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        if kind := document_kind(head):
            lines, line_count, folds = self._read_document(name, text, kind)
        else:
            chunks = _cr_to_lf(text) if ends_lines_with_cr(head) else iter(text)
            lines, line_count, folds = self._lines.read(name, chunks, len(head))
        return RawSource(name, lines, line_count, stream.position, folds)

    def _read_document(self, name: str, text: ByteStream, kind: str) -> Selection:
        printed, line_count = read_document(name, text, kind, self._state)
        chunks = [f"{line.text}\n".encode(errors="replace") for line in printed]
        kept = self._lines.read(name, chunks, sum(map(len, chunks)), lambda place: printed[place - 1].number).lines
        by_place = {place: RawLine(place, line.text, True) for place, line in enumerate(printed, 1) if line.is_prompt}
        by_place.update((line.number, line) for line in kept)
        lines = [line._replace(number=printed[place - 1].number) for place, line in sorted(by_place.items())]
        return Selection(lines, line_count, None)


def _cr_to_lf(chunks: Iterable[bytes]) -> Iterator[bytes]:
    return (chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for chunk in chunks)
