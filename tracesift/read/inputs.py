"""Turns what the caller gave into named streams of bytes."""

import io
import os
import stat
from collections.abc import Collection, Iterator, Sequence
from typing import BinaryIO, NamedTuple

from tracesift.errors import InputError
from tracesift.read.paths import skip_reason
from tracesift.read.state import ReadState
from tracesift.read.streams import CHUNK


class NamedInput(NamedTuple):
    """Bytes or an open binary file, with the name that the report gives it."""

    name: str
    data: bytes | BinaryIO


Input = str | os.PathLike[str] | bytes | BinaryIO | NamedInput


class File(NamedTuple):
    name: str
    data: bytes | BinaryIO | None  # None: the name is a path to open
    size: int | None
    chosen: bool = True  # named by the user, not found in a folder


def list_files(item: Input, seen: set[tuple[int, int]], state: ReadState) -> list[File]:
    """The files of one input. `seen` holds the identities of those listed so far, so that none is read twice."""
    if not isinstance(item, str | os.PathLike):
        name, data = item if isinstance(item, NamedInput) else (name_of(item), item)
        if not (isinstance(data, bytes | bytearray) or hasattr(data, "read")):
            raise InputError(f"an input is a path, bytes or a binary file, not {type(data).__name__}{_hint(data)}")
        state.count_file(name)
        return [File(name, data, _size_of(data))]
    path = os.fspath(item)
    state.count_file(path)
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            state.folders.append(path)
            return list(_walk(path, seen, state))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {state.show(path[:300])}: {_reason(error)}{_hint(item)}") from None
    if not stat.S_ISREG(status.st_mode):
        return [File(path, None, None)]
    return [File(path, None, status.st_size)] if _is_new(status, seen) else []


def name_of(item: Input) -> str:
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    name = getattr(item, "name", None)
    return name if isinstance(name, str) else "<input>"


def note_missing_log(inputs: Sequence[Input], empty: Collection[str], state: ReadState) -> None:
    """Says of each input why nothing was read. `empty` names the files that were text, but had no line."""
    for name in map(name_of, inputs):
        state.note("without a log", name, "is empty" if name in empty else "holds no log")


def chunks_of(file: File, state: ReadState) -> Iterator[bytes]:
    try:
        if file.data is None:
            with open(file.name, "rb") as opened:
                yield from _read(opened, state)
        else:
            yield from _read(io.BytesIO(file.data) if isinstance(file.data, bytes | bytearray) else file.data, state)
    except OSError as error:
        if file.chosen:
            raise InputError(f"cannot read {state.show(file.name)}: {_reason(error)}") from None
        state.note("unreadable", file.name, f"could not be read: {_reason(error)}")


def _read(opened: BinaryIO, state: ReadState) -> Iterator[bytes]:
    while chunk := opened.read(CHUNK):
        if isinstance(chunk, str):
            raise InputError("an input file is open in text mode; open it with mode 'rb'")
        state.count_input(len(chunk))
        yield chunk


def _walk(root: str, seen: set[tuple[int, int]], state: ReadState) -> Iterator[File]:
    folders, links = [root], []
    while folders:
        folder = folders.pop()
        try:
            entries = _entries(folder, state)
        except OSError as error:
            if folder == root:
                raise
            state.note("unreadable", folder, f"could not be read: {_reason(error)}")
            continue
        for entry in entries:
            if what := skip_reason(entry.name):
                state.skipped(entry.path, what)
            elif entry.is_symlink():
                links.append(entry.path)
            elif entry.is_dir():
                folders.append(entry.path)
            else:
                yield from _found(entry.path, root, seen, state)
    for link in links:  # last, so that a file goes by its own name
        yield from _found(link, root, seen, state)


def _entries(folder: str, state: ReadState) -> list[os.DirEntry[str]]:
    entries = []
    with os.scandir(folder) as listing:
        for entry in listing:
            state.count_file(entry.path)
            entries.append(entry)
    return sorted(entries, key=lambda entry: entry.name)


def _found(path: str, root: str, seen: set[tuple[int, int]], state: ReadState) -> Iterator[File]:
    try:
        status = os.stat(path)
    except OSError as error:
        state.note("unreadable", path, f"could not be read: {_reason(error)}")
        return
    if stat.S_ISDIR(status.st_mode):  # a link: to the data set, as often as not
        if not (os.path.realpath(path) + os.sep).startswith(os.path.realpath(root) + os.sep):
            state.skipped(path, "a link to a folder elsewhere")
    elif not stat.S_ISREG(status.st_mode):
        state.skipped(path, "a pipe, a socket or a device")
    elif _is_new(status, seen):
        yield File(path, None, status.st_size, chosen=False)


def _is_new(status: os.stat_result, seen: set[tuple[int, int]]) -> bool:
    identity = (status.st_dev, status.st_ino)
    if status.st_ino and identity in seen:  # some file systems give every file the inode 0
        return False
    seen.add(identity)
    return True


def _size_of(data: bytes | BinaryIO) -> int | None:
    if isinstance(data, bytes | bytearray):
        return len(data)
    if not isinstance(data, io.BufferedReader | io.FileIO):  # a wrapper's descriptor may hold other bytes than it gives
        return None
    try:
        status = os.fstat(data.fileno())
        return status.st_size - data.tell() if stat.S_ISREG(status.st_mode) else None
    except (OSError, ValueError, AttributeError):
        return None


def _hint(item: object) -> str:
    if isinstance(item, str) and "\n" in item:
        return "; for a log's text, call analyze_text"
    return "; give several as analyze(*inputs)" if isinstance(item, list | tuple | set | Iterator) else ""


def _reason(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error)
    return reason[:1].lower() + reason[1:]
