"""Decompresses a stream piece by piece, so that damage costs only what follows it."""

from collections.abc import Iterator
from typing import Any

from tracesift.read.formats import container_format
from tracesift.read.streams import CHUNK, ByteStream, DamageError

_WINDOW = 1 << 30  # the most memory that an xz or zstd header may ask for
_PIECE = 16 << 10
_ZSTD_PIECE = 512  # zstd cannot bound its output, and a byte can give 32 KB


def decompress(stream: ByteStream, method: str) -> Iterator[bytes]:
    """A whole compressed file, which may be several joined by `cat`."""
    while True:
        yield from decompress_one(stream, method)
        while stream.peek(1) == b"\x00":  # padding
            stream.unread(len(stream.read_some().lstrip(b"\x00")))
        if not (following := stream.peek(16)):
            return
        if container_format(following) != method:
            if len(following) < 16:
                raise DamageError("is cut off")
            yield from stream  # a program appended plain text to its compressed log
            return


def decompress_one(stream: ByteStream, method: str) -> Iterator[bytes]:
    """One compressed stream; what follows it stays unread."""
    decoder, error = _decoder(method)
    try:
        while not decoder.eof:
            piece = stream.read_some(_ZSTD_PIECE if method == "zstd" else _PIECE)
            if not piece:
                raise DamageError("is cut off")
            if method in ("bz2", "xz"):
                yield decoder.decompress(piece, _PIECE)
                while not decoder.eof and (output := decoder.decompress(b"", _PIECE)):
                    yield output
            elif method == "zstd":
                yield decoder.decompress(piece)
            else:
                yield from _inflate(decoder, piece, error)
    except error:
        raise DamageError("is corrupt") from None
    stream.unread(len(decoder.unused_data))


def _inflate(decoder: Any, piece: bytes, error: type[Exception]) -> Iterator[bytes]:
    while not decoder.eof:
        before = decoder.copy()
        try:
            output = decoder.decompress(piece, CHUNK)
        except error:
            # zlib drops a failed call's output, and a small file is one call: go over it again in small steps.
            yield from (before.decompress(piece[start : start + 1]) for start in range(len(piece)))
            raise
        yield output
        piece = decoder.unconsumed_tail
        if not piece and len(output) < CHUNK:
            return


def _decoder(method: str) -> tuple[Any, type[Exception]]:
    if method == "bz2":
        import bz2

        return bz2.BZ2Decompressor(), OSError
    if method == "xz":
        import lzma

        return lzma.LZMADecompressor(memlimit=_WINDOW), lzma.LZMAError
    if method == "zstd":
        import zstandard

        return zstandard.ZstdDecompressor(max_window_size=_WINDOW).decompressobj(), zstandard.ZstdError
    import zlib

    return zlib.decompressobj(31 if method == "gzip" else -15), zlib.error
