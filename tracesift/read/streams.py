"""Bytes that flow one way, so that a file, a pipe and an archive's member are all read alike."""

from collections.abc import Iterable, Iterator

CHUNK = 512 << 10  # small enough to stay in the processor's cache while it is scanned


class DamageError(Exception):
    """An archive cannot be read past this point. The message finishes the sentence "NAME ..."."""


class WindowError(Exception):
    """A valid stream asks for more memory than is allowed. The message finishes the same sentence."""


class ByteStream:
    """Unlike io.BufferedReader, it peeks as far as it is asked to, and passes chunks on without copying them."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._buffer = b""
        self._start = 0
        self.position = 0

    def peek(self, size: int) -> bytes:
        """The next bytes, left in place; fewer only at the end."""
        held = len(self._buffer) - self._start
        if held < size:
            pieces = [self._buffer[self._start :]] if held else []
            while held < size and (chunk := next(self._chunks, b"")):
                pieces.append(chunk)
                held += len(chunk)
            self._buffer, self._start = b"".join(pieces), 0
        return self._buffer[self._start : self._start + size]

    def read(self, size: int) -> bytes:
        data = self.peek(size)
        self._start += len(data)
        self.position += len(data)
        return data

    def read_some(self, most: int = CHUNK) -> bytes:
        """What is at hand, without joining chunks; empty only at the end."""
        self.peek(1)
        return self.read(min(most, len(self._buffer) - self._start))

    def take(self, size: int) -> Iterator[bytes]:
        while size > 0 and (chunk := self.read_some(min(size, CHUNK))):
            size -= len(chunk)
            yield chunk

    def drain(self) -> None:
        for _ in self:
            pass

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.read_some, b"")
