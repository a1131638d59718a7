"""Opens compression and archives, nested in any order, and picks the logs from the files inside."""

import os
import re
from collections.abc import Iterator

from tracesift.errors import InputError, LimitError
from tracesift.read.data_files import data_kind
from tracesift.read.dumps import Kind, dump_kind, read_dump
from tracesift.read.encoding import as_utf8, text_head
from tracesift.read.file_types import HEAD, binary_kind, container_format, zipped_kind
from tracesift.read.hydra_result import LARGEST_RESULT, is_hydra_result, trial_error
from tracesift.read.paths import skip_reason
from tracesift.read.saved_reports import is_report, is_untangled
from tracesift.read.state import ReadState
from tracesift.read.streams import ByteStream, DamageError

_LONGEST_PASTE = 1 << 20


def text_files(
    name: str, stream: ByteStream, state: ReadState, *, chosen: bool, depth: int = 0
) -> Iterator[tuple[str, ByteStream]]:
    """Each log in the stream, to be read before the next is asked for. Dumps go to `state.dumps`.

    A file that the user chose must be text; one that came along in a folder or an archive may be anything.
    """
    head = stream.peek(HEAD)
    container = container_format(head)
    if is_hydra_result(head) and (error := trial_error(stream.peek(LARGEST_RESULT))):
        yield name, ByteStream([error.encode(errors="replace") + b"\n"])
    elif container is None:
        head = text_head(head)
        if kind := dump_kind(head):
            _keep_dump(name, kind, stream, state, chosen)
        elif _is_log(name, head, state, chosen):
            if b'"owns_gil"' in head or b'"pg_config"' in head or b'"tracesift_capture"' in head:
                _keep_pasted_dumps(name, text_head(stream.peek(_LONGEST_PASTE)), state)
            yield name, stream
    elif container == "zip" and (what := zipped_kind(head)):
        _reject(name, what, state, chosen)
    elif depth >= state.limits.nesting:
        raise LimitError(f"{state.show(name)} is packed more than {state.limits.nesting} layers deep")
    elif container in ("tar", "zip"):
        try:
            for path, member in _members(container, name, stream, state):
                if what := skip_reason(path.removeprefix(name)):
                    state.skipped(path, what)
                else:
                    yield from text_files(path, member, state, chosen=False, depth=depth + 1)
        except DamageError as damage:
            state.damaged(name, str(damage))
    else:
        from tracesift.read.compression import decompress

        content = ByteStream(state.unpacking(name, decompress(stream, container), chosen=chosen))
        yield from text_files(name, content, state, chosen=chosen, depth=depth + 1)


def _keep_dump(name: str, kind: Kind, stream: ByteStream, state: ReadState, chosen: bool) -> None:
    try:
        dump = read_dump(name, kind, as_utf8(state.reading(name, stream), stream.peek(4)), state.show)
    except InputError as error:
        if chosen or state.is_past_total:
            raise
        state.note("skipped", name, f"was skipped: it{str(error).removeprefix(state.show(name))}")
        return
    state.dumps.append(dump)
    for predicate in dump.notes:
        state.note("incomplete dumps", name, predicate)


def _keep_pasted_dumps(name: str, text: bytes, state: ReadState) -> None:
    """A dump among prose ends at a code fence or at the next prompt."""
    for piece in re.split(rb"(?m)^(?: {0,3}```|\S{0,80}[$#] ).*", text):
        start = re.search(rb'(?m)^(?:\[\s*)?\{\s*"', piece)
        if start and (kind := dump_kind(piece[start.start() :][:HEAD])):
            _keep_dump(name, kind, ByteStream([piece[start.start() :]]), state, chosen=False)


def _is_log(name: str, head: bytes, state: ReadState, chosen: bool) -> bool:
    # A shell's `run/*` names an earlier report and the job's data too.
    is_alone = chosen and state.has_one_input
    path = os.path.basename(name) if chosen else state.below_folder(name)
    if what := binary_kind(head):
        _reject(name, what, state, chosen)
    elif is_report(head) or (is_untangled(head) and not is_alone):
        state.note("skipped as reports", name, "was skipped: it is a report that tracesift wrote, not a log")
    elif not is_alone and (what := data_kind(path, head)) and (what == "data" or not chosen):
        state.note("skipped as data", name, f"was skipped: it is {what}, not a log; give it alone to have it read")
    else:
        return True
    return False


def _reject(name: str, what: str, state: ReadState, chosen: bool) -> None:
    if chosen:
        raise InputError(f"{state.show(name)} is {what}, not a log; give the text that the job printed")
    state.skipped(name, what)


def _members(container: str, name: str, stream: ByteStream, state: ReadState) -> Iterator[tuple[str, ByteStream]]:
    if container == "tar":
        from tracesift.read.tars import tar_members

        return tar_members(name, stream, state)
    from tracesift.read.zips import zip_members

    return zip_members(name, stream, state)
