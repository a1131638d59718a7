"""The members of a zip archive, in one pass.

zipfile starts from the directory at the end, which a cut-off archive lacks and a pipe cannot reach, and stream-unzip
gives up at the first encrypted or damaged member. So this follows the header in front of each member, and leaves the
unpacking to the readers of the other formats.
"""

import struct
from collections.abc import Iterator
from itertools import chain

from tracesift.read.compression import decompress
from tracesift.read.state import ReadState
from tracesift.read.streams import CHUNK, ByteStream, DamageError

_MEMBER, _TRAILER = b"PK\x03\x04", b"PK\x07\x08"
_DIRECTORY = (b"PK\x01\x02", b"PK\x05\x06", b"PK\x06\x06")
_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_METHODS = {0: "stored", 8: "deflate", 12: "bz2", 14: "lzma", 93: "zstd", 95: "xz"}
_ENCRYPTED, _SIZE_FOLLOWS = 0x1, 0x8
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)


class _Member:
    def __init__(self, stream: ByteStream) -> None:
        magic, flags, method, self._checksum, packed_size, self._size, name_length, extra_length = _HEADER.unpack(
            _read_exactly(stream, _HEADER.size)
        )
        if magic != _MEMBER:
            raise DamageError("is corrupt")
        self.name = _read_exactly(stream, name_length).decode(errors="replace").replace("\\", "/").lstrip("/")
        extra = _read_exactly(stream, extra_length)
        while packed_size == 0xFFFFFFFF and extra:
            if extra.startswith(b"\x01\x00"):  # zip64
                self._size, packed_size = int.from_bytes(extra[4:12], "little"), int.from_bytes(extra[12:20], "little")
            extra = extra[4 + int.from_bytes(extra[2:4], "little") :]
        self.method, self.encrypted = _METHODS.get(method), bool(flags & _ENCRYPTED)
        self._packed_size = packed_size
        self.packed = ByteStream(self._up_to_trailer(stream) if flags & _SIZE_FOLLOWS else stream.take(packed_size))

    def content(self) -> Iterator[bytes]:
        if self.method == "stored" or not self.packed.peek(1):
            return iter(self.packed)
        if self.method == "deflate":
            return decompress(ByteStream(self._as_gzip()), "gzip")
        if self.method == "lzma":  # as a .lzma file of unknown size
            return decompress(ByteStream(chain([self.packed.read(9)[4:] + b"\xff" * 8], self.packed)), "lzma")
        return decompress(self.packed, str(self.method))

    def _as_gzip(self) -> Iterator[bytes]:
        yield _GZIP_HEADER
        yield from self.packed
        if self.packed.position == self._packed_size:
            yield struct.pack("<II", self._checksum, self._size & 0xFFFFFFFF)

    def _up_to_trailer(self, stream: ByteStream) -> Iterator[bytes]:
        """A member of unstated size ends at the trailer that states the distance from its start."""
        start = stream.position
        while window := stream.peek(CHUNK // 8 + 32):
            found = window.find(_TRAILER)
            while 0 <= found < CHUNK // 8:
                distance = stream.position + found - start
                if window[found + 8 : found + 12] == (distance & 0xFFFFFFFF).to_bytes(4, "little"):
                    yield stream.read(found)
                    is_narrow = stream.peek(20)[16:].startswith((_MEMBER, *_DIRECTORY))
                    trailer = stream.read(16 if is_narrow else 24).ljust(24, b"\x00")
                    self._checksum, self._size = struct.unpack_from("<4xI4xI" if is_narrow else "<4xI8xI", trailer)
                    self._packed_size = distance
                    return
                found = window.find(_TRAILER, found + 1)
            yield stream.read(CHUNK // 8)


def zip_members(name: str, stream: ByteStream, state: ReadState) -> Iterator[tuple[str, ByteStream]]:
    while not stream.peek(4).startswith(_DIRECTORY):
        member = _Member(stream)
        path = f"{name}/{member.name}"
        state.count_file(path)
        if member.encrypted:
            state.skipped(path, "encrypted")
        elif member.method is None:
            state.skipped(path, "packed by a rare zip method (unpack it first)")
        elif not member.name.endswith("/"):
            yield path, ByteStream(state.unpacking(path, member.content()))
        member.packed.drain()
    stream.drain()


def _read_exactly(stream: ByteStream, size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise DamageError("is cut off")
    return data
