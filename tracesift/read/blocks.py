"""Regroups a stream into numbered blocks of whole lines, none of them overlong."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from tracesift.read.clipping import Clipper
from tracesift.read.streams import CHUNK
from tracesift.text.phrases import PhraseFinder


def count_lines(data: bytes) -> int:
    if data.count(b"\n", 0, 512) > 16:
        return data.count(b"\n")
    # `replace` finds newlines with memchr, and is about three times as fast as `count` unless lines are short.
    return len(data) - len(data.replace(b"\n", b""))


class Block:
    def __init__(self, data: bytes, first: int) -> None:
        self.data = data  # ends with a newline
        self.first = first

    @cached_property
    def end(self) -> int:
        """The number of the line after it."""
        return self.first + count_lines(self.data)

    @cached_property
    def lines(self) -> list[bytes]:
        return self.data.split(b"\n")[:-1]


class Splitter:
    """Splits one source, and counts what it had to mend."""

    def __init__(self, finder: PhraseFinder, line_length: int) -> None:
        self._finder = finder
        self._line_length = line_length
        self.line_count = 0
        self.nul_count = 0
        self.clipped_count = 0
        self.first_clipped = 0

    def blocks(self, chunks: Iterable[bytes]) -> Iterator[Block]:
        unfinished = b""
        clipper: Clipper | None = None
        for chunk in self._without_nuls(chunks):
            pieces: list[bytes | memoryview] = []
            start = 0
            while start < len(chunk):
                if clipper:
                    end = chunk.find(b"\n", start)
                    clipper.feed(chunk[start:] if end < 0 else chunk[start:end])
                    if end < 0:
                        break
                    pieces += (self._finish(clipper, pieces), b"\n")
                    clipper, start = None, end + 1
                elif (end := self._end_of_short_lines(chunk, start, len(unfinished))) > start:
                    pieces += (unfinished, memoryview(chunk)[start:end])
                    unfinished, start = b"", end
                elif len(unfinished) + len(chunk) - start > self._line_length:
                    clipper = Clipper(self._finder, self._line_length)
                    clipper.feed(unfinished)
                    unfinished = b""
                else:
                    unfinished += chunk[start:]
                    break
            if pieces:
                yield from self._numbered(b"".join(pieces))
        if clipper or unfinished:
            yield from self._numbered((self._finish(clipper, []) if clipper else unfinished) + b"\n")

    def _without_nuls(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Also joins small chunks, such as a decompressor gives."""
        pieces, size = [], 0
        for chunk in chunks:
            if b"\x00" in chunk:
                self.nul_count += len(chunk)
                chunk = b"" if chunk == bytes(len(chunk)) else chunk.translate(None, b"\x00")
                self.nul_count -= len(chunk)
            if chunk:
                pieces.append(chunk)
                size += len(chunk)
            if size >= CHUNK // 2:
                yield b"".join(pieces)
                pieces, size = [], 0
        yield b"".join(pieces)

    def _end_of_short_lines(self, data: bytes, start: int, begun: int) -> int:
        """`begun`: the bytes of the first line that came in earlier chunks."""
        while (newline := data.rfind(b"\n", start, start + self._line_length + 1 - begun)) >= 0:
            start, begun = newline + 1, 0
        return start

    def _finish(self, clipper: Clipper, earlier: list[bytes | memoryview]) -> bytes:
        if clipper.lost_text:
            self.clipped_count += 1
            self.first_clipped = self.first_clipped or self.line_count + b"".join(earlier).count(b"\n") + 1
        return clipper.finish()

    def _numbered(self, data: bytes) -> Iterator[Block]:
        block = Block(data, self.line_count + 1)
        yield block
        self.line_count = block.end - 1
