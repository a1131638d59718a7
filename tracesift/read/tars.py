"""The members of a tar archive, in one pass."""

import tarfile
from collections.abc import Iterator
from typing import IO, cast

from tracesift.read.state import ReadState
from tracesift.read.streams import ByteStream, DamageError

_LONGEST_HEADER = 32 << 10


class _Headers:
    """The file that tarfile sees. It reads only headers: the members' bytes are taken straight from the stream."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self.latest = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_HEADER:
            raise DamageError("is corrupt")
        self.latest = self._stream.read(size)
        if len(self.latest) < size:
            raise DamageError("is cut off")
        return self.latest

    def tell(self) -> int:
        return self._stream.position

    def seek(self, position: int) -> None:
        if position < self.tell():
            raise DamageError("is corrupt")
        for _ in self._stream.take(position - self.tell()):
            pass


def tar_members(name: str, stream: ByteStream, state: ReadState) -> Iterator[tuple[str, ByteStream]]:
    headers = _Headers(stream)
    try:
        with tarfile.TarFile(fileobj=cast(IO[bytes], headers), errors="replace") as archive:
            while member := archive.next():
                path = f"{name}/{member.name.removeprefix('./').lstrip('/')}"
                state.count_file(path)
                if member.isfile():
                    # A sparse file is stored without its holes, which are NULs and would be dropped anyway.
                    yield path, ByteStream(stream.take(min(member.size, archive.offset - member.offset_data)))
                elif not member.isdir():
                    state.skipped(path, "a link or a special file")
    except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError):
        raise DamageError("is corrupt") from None
    if headers.latest.strip(b"\x00"):  # tarfile takes a bad header for the end
        raise DamageError("is corrupt")
    stream.drain()  # up to the checksum of the compression around it
