"""Evidence that is not lines of text: flight-recorder dumps, py-spy's JSON and saved captures."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from tracesift.errors import InputError, LimitError
from tracesift.model.dumps import Dump

Kind = Literal["recorder pickle", "recorder JSON", "py-spy JSON", "capture"]

MOST_BYTES = 64 << 20

_RECORDER_KEYS = rb"version|entries|comm_lib_version|nccl_version|nccl_comm_state|pg_config|pg_status"


def dump_kind(head: bytes) -> Kind | None:
    """Tells a dump by its first 16 KB. Any other pickle, such as a checkpoint, is none."""
    if head.startswith(b"\x80"):
        is_dict = re.match(rb"(?s)\x80[\x02-\x05](?:\x95.{8})?\}", head)
        return "recorder pickle" if is_dict and (b"pg_config" in head or b"profiling_name" in head) else None
    start = head[:200].removeprefix(b"\xef\xbb\xbf").lstrip()
    if start.startswith(b"["):
        is_spy = re.match(rb'\[\s*\{\s*"\w+"\s*:', start) and b'"frames"' in head
        return "py-spy JSON" if is_spy and (b'"owns_gil"' in head or b'"short_filename"' in head) else None
    if not start.startswith(b"{"):
        return None
    if re.match(rb'\{\s*"tracesift_capture"\s*:', start):
        return "capture"
    is_recorder = re.match(rb'\{\s*"(?:%b)"\s*:' % _RECORDER_KEYS, start)
    return "recorder JSON" if is_recorder and (b'"pg_config"' in head or b'"profiling_name"' in head) else None


def read_dump(name: str, kind: Kind, chunks: Iterable[bytes], show: Callable[[str], str]) -> Dump:
    """`show` makes text safe to print and masks its secrets; every string of the result has been through it.

    Raises InputError for a file that only looks like a dump, and LimitError for one past the limits.
    """
    from tracesift.read.dumps.errors import NotADumpError, TooBigError

    data = bytearray()
    try:
        for chunk in chunks:
            data += chunk
            if len(data) > MOST_BYTES:
                raise TooBigError(f"{MOST_BYTES >> 20} MB")
        if kind in ("recorder pickle", "recorder JSON"):
            from tracesift.read.dumps.recorder import read_recorder

            return read_recorder(show(name), bytes(data), show)
        from tracesift.read.dumps.samples import read_capture, read_py_spy

        return (read_capture if kind == "capture" else read_py_spy)(show(name), bytes(data), show)
    except TooBigError as error:
        raise LimitError(f"{show(name)} is a dump past the limit of {error}") from None
    except NotADumpError as error:
        raise InputError(f"{show(name)} {show(str(error))}") from None
