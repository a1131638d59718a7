"""Opens compression and archives, nested in any order, down to the files inside."""

from collections.abc import Iterator

from tracesift.errors import InputError, LimitError
from tracesift.read.encoding import wide_encoding
from tracesift.read.formats import HEAD, container_format, is_binary, known_binary
from tracesift.read.paths import clutter
from tracesift.read.state import ReadState
from tracesift.read.streams import ByteStream, DamageError


def text_files(
    name: str, stream: ByteStream, state: ReadState, *, chosen: bool, depth: int = 0
) -> Iterator[tuple[str, ByteStream]]:
    """Each text file in the stream, to be read before the next is asked for.

    A file that the user chose must be a log; one that came along in a folder or an archive may be anything.
    """
    head = stream.peek(HEAD)
    what, container = known_binary(head), container_format(head)
    if not (what or container or wide_encoding(head)) and is_binary(head):
        what = "binary data"
    if what and chosen:
        raise InputError(f"{state.show(name)} is {what}, not a log; give the text that the job printed")
    if what:
        state.skipped(name, what)
    elif container is None:
        yield name, stream
    elif depth >= state.limits.nesting:
        raise LimitError(f"{state.show(name)} is packed more than {state.limits.nesting} layers deep")
    elif container in ("tar", "zip"):
        try:
            for path, member in _members(container, name, stream, state):
                if what := clutter(path.removeprefix(name)):
                    state.skipped(path, what)
                else:
                    yield from text_files(path, member, state, chosen=False, depth=depth + 1)
        except DamageError as damage:
            state.damaged(name, str(damage))
    else:
        from tracesift.read.compression import decompress

        content = ByteStream(state.unpacking(name, decompress(stream, container)))
        yield from text_files(name, content, state, chosen=chosen, depth=depth + 1)


def _members(container: str, name: str, stream: ByteStream, state: ReadState) -> Iterator[tuple[str, ByteStream]]:
    if container == "tar":
        from tracesift.read.tars import tar_members

        return tar_members(name, stream, state)
    from tracesift.read.zips import zip_members

    return zip_members(name, stream, state)
