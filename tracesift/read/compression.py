"""Decompresses a stream with the standard library's readers, and says what stopped them."""

import io
import sys
from collections.abc import Iterator
from typing import IO, cast

from tracesift.read.streams import CHUNK, ByteStream, DamageError, WindowError

_ZSTD_WINDOW_BITS = 30


class _Compressed:
    """The file that a reader sees. The bzip2 and xz readers stop at foreign bytes without a word, which this shows."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self._latest = b""

    def read(self, size: int) -> bytes:
        self._latest = self._stream.read(size)
        return self._latest

    def is_used_up(self) -> bool:
        """Nothing is left but the NULs with which some archivers pad their output."""
        return not self._latest[-4:].strip(b"\x00") and not any(chunk.strip(b"\x00") for chunk in self._stream)


def decompress(stream: ByteStream, method: str) -> Iterator[bytes]:
    """A whole compressed file, which may be several joined by `cat`."""
    compressed = _Compressed(stream)
    reader, errors = _open(cast(IO[bytes], compressed), method)
    try:
        yield from _in_chunks(reader)
    except EOFError:
        raise DamageError("is cut off") from None
    except errors as error:
        if "too much memory" in str(error):
            raise WindowError("needs a zstd window past the limit of 1 GB; unpack it with zstd -d --long=31") from None
        if "Unknown frame descriptor" not in str(error):
            raise DamageError("is corrupt") from None
    if not compressed.is_used_up():
        raise DamageError("has other data behind its end")


def _in_chunks(reader: io.BufferedIOBase) -> Iterator[bytes]:
    """A read that meets damage loses its output, so each is small. The scanner wants big chunks, so they are joined."""
    pieces: list[bytes] = []
    done = given = 0
    try:
        while piece := reader.read1(min(CHUNK, 256 + done // 16)):
            pieces.append(piece)
            done += len(piece)
            if done - given >= CHUNK:
                yield b"".join(pieces)
                pieces, given = [], done
    except Exception:
        yield b"".join(pieces)
        raise
    yield b"".join(pieces)


def _open(file: IO[bytes], method: str) -> tuple[io.BufferedIOBase, tuple[type[Exception], ...]]:
    """The reader, and what it raises for corrupt data."""
    if method == "gzip":
        import gzip
        import zlib

        return gzip.GzipFile(fileobj=file, mode="rb"), (gzip.BadGzipFile, zlib.error)
    if method == "bz2":
        import bz2

        return bz2.BZ2File(file), (OSError,)
    if method in ("xz", "lzma"):
        import lzma

        return lzma.LZMAFile(file, format=lzma.FORMAT_XZ if method == "xz" else lzma.FORMAT_ALONE), (lzma.LZMAError,)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS}
    return zstd.ZstdFile(file, options=options), (zstd.ZstdError,)
