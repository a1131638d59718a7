"""The members of a zip archive, in one pass.

zipfile starts from the directory at the end, which a cut-off archive lacks and a pipe cannot reach. This follows the
header in front of each member.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from tracesift.read.compression import decompress_one
from tracesift.read.state import ReadState
from tracesift.read.streams import CHUNK, ByteStream, DamageError

_MEMBER, _TRAILER = b"PK\x03\x04", b"PK\x07\x08"
_DIRECTORY = (b"PK\x01\x02", b"PK\x05\x06", b"PK\x06\x06")
_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_METHODS = {0: "stored", 8: "deflate", 12: "bz2", 14: "lzma", 93: "zstd", 95: "xz"}
_ENCRYPTED, _SIZE_FOLLOWS = 0x1, 0x8


class _Header(NamedTuple):
    name: str
    method: str | None
    encrypted: bool
    size: int | None  # packed; None when a trailer gives it
    checksum: int


def zip_members(name: str, stream: ByteStream, state: ReadState) -> Iterator[tuple[str, ByteStream]]:
    while not stream.peek(4).startswith(_DIRECTORY):
        header = _read_header(stream)
        path = f"{name}/{header.name}"
        state.count_file(path)
        packed = ByteStream(_up_to_trailer(stream) if header.size is None else stream.take(header.size))
        if header.encrypted:
            state.skipped(path, "encrypted")
        elif header.method is None:
            state.skipped(path, "packed by a rare zip method (unpack it first)")
        elif not header.name.endswith("/"):
            yield path, ByteStream(state.unpacking(path, _content(packed, header)))
        packed.drain()
    stream.drain()


def _read_header(stream: ByteStream) -> _Header:
    fixed = stream.read(_HEADER.size)
    if len(fixed) < _HEADER.size:
        raise DamageError("is cut off")
    magic, flags, method, checksum, size, _, name_length, extra_length = _HEADER.unpack(fixed)
    if magic != _MEMBER:
        raise DamageError("is corrupt")
    raw_name, extra = stream.read(name_length), stream.read(extra_length)
    if len(raw_name) + len(extra) < name_length + extra_length:
        raise DamageError("is cut off")
    while size == 0xFFFFFFFF and extra:
        if extra.startswith(b"\x01\x00"):  # zip64
            size = int.from_bytes(extra[12:20], "little")
        extra = extra[4 + int.from_bytes(extra[2:4], "little") :]
    try:
        name = raw_name.decode()
    except UnicodeDecodeError:
        name = raw_name.decode("cp437")
    name = name.replace("\\", "/").lstrip("/")
    return _Header(
        name, _METHODS.get(method), bool(flags & _ENCRYPTED), None if flags & _SIZE_FOLLOWS else size, checksum
    )


def _up_to_trailer(stream: ByteStream) -> Iterator[bytes]:
    """A member of unstated size ends at the trailer that states the distance from its start."""
    start = stream.position
    while window := stream.peek(CHUNK // 8 + 32):
        found = window.find(_TRAILER)
        while 0 <= found < CHUNK // 8:
            size = stream.position + found - start
            if window[found + 8 : found + 12] == (size & 0xFFFFFFFF).to_bytes(4, "little"):
                yield stream.read(found)
                stream.read(16)
                if not stream.peek(4).startswith((_MEMBER, *_DIRECTORY)):
                    stream.read(8)  # zip64's sizes are twice as wide
                return
            found = window.find(_TRAILER, found + 1)
        yield stream.read(CHUNK // 8)


def _content(packed: ByteStream, header: _Header) -> Iterator[bytes]:
    if not packed.peek(1):
        return
    checksum = 0
    for chunk in _unpack(packed, header.method or "stored"):
        checksum = zlib.crc32(chunk, checksum)
        yield chunk
    if header.size is not None and checksum != header.checksum:
        raise DamageError("is cut off" if packed.position < header.size else "is corrupt")


def _unpack(packed: ByteStream, method: str) -> Iterator[bytes]:
    if method == "stored":
        return iter(packed)
    if method == "lzma":  # rewritten as a .lzma file of unknown size, which the xz decoder reads
        from itertools import chain

        return decompress_one(ByteStream(chain([packed.read(9)[4:] + b"\xff" * 8], packed)), "xz")
    return decompress_one(packed, method)
