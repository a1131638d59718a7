"""Reads a pickle that holds only plain data. Nothing in it is ever imported or called.

Every opcode is checked before the first is loaded. Loading is then left to the standard library's C code, because a
loop in Python would take minutes for a thousand ranks.
"""

import io
import pickle
import re
from typing import Any, NoReturn

from tracesift.read.dumps.errors import CutOffError, NotADumpError, TooBigError

MOST_CONTAINERS = 2_000_000

# A run of the allowed opcodes whose length is fixed. A memo index stays under 2**21, since the loader allocates a table
# that long, and an integer within 8 bytes, so that keys cannot be chosen to collide.
_FIXED = re.compile(
    rb"(?:[hKq]."  # BINGET, BININT1, BINPUT
    rb"|[\]}()easuN\x88\x89\x94]"  # empty containers, MARK, APPEND(S), SETITEM(S), NONE, booleans, MEMOIZE
    rb"|M..|J....|G.{8}"  # BININT2, BININT, BINFLOAT
    rb"|[jr]..[\x00-\x1f]\x00"  # LONG_BINGET, LONG_BINPUT
    rb"|\x8a(?:\x08.{8}|\x07.{7}|\x06.{6}|\x05.{5}|\x04.{4}|\x03...|\x02..|\x01.|\x00)"  # LONG1
    rb")*+",
    re.DOTALL,
)
_LENGTH_BYTES = {pickle.BINUNICODE: 4, pickle.SHORT_BINUNICODE: 1}
_TUPLES = (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3)
_LONGEST_FIXED = 10


class _Loader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError("a global")  # a second lock: the check lets no such opcode through

    def persistent_load(self, items: Any) -> list[Any]:
        return list(items)


def load(data: bytes) -> Any:
    """Values may be shared, nested to any depth or circular: look at known places, and never walk or print them."""
    if data.count(b"]") + data.count(b"}") + data.count(b"(") > 2 * MOST_CONTAINERS:
        raise TooBigError(f"{MOST_CONTAINERS:,} lists and dictionaries")
    try:
        # Given a file without `peek`, the loader calls `read` for every opcode.
        return _Loader(io.BufferedReader(io.BytesIO(_checked(data)), 1 << 17)).load()
    except (pickle.UnpicklingError, ValueError, TypeError, IndexError, AttributeError, EOFError, OverflowError):
        raise NotADumpError("is a damaged pickle") from None


def _checked(data: bytes) -> bytearray:
    """The pickle without its framing, and each tuple made a list: hashing a deep tuple would overflow the stack."""
    checked = bytearray()
    start = at = 2
    for _ in range(MOST_CONTAINERS):
        run = _FIXED.match(data, at)
        at = run.end() if run else at
        opcode = data[at : at + 1]
        at += 1
        if opcode in _TUPLES:
            checked += data[start:at]
            checked += pickle.BINPERSID
            start = at
        elif width := _LENGTH_BYTES.get(opcode):
            at += width + int.from_bytes(data[at : at + width], "little")
        elif opcode == pickle.FRAME:
            checked += data[start : at - 1]
            start = at = at + 8
        elif opcode == pickle.STOP:
            return checked + data[start:at]
        elif not opcode or (opcode in b"hKqMJGjr\x8a" and len(data) - at < _LONGEST_FIXED):
            raise CutOffError
        else:
            raise NotADumpError("is a Python pickle, such as a checkpoint, that holds more than plain data; not a log")
    raise TooBigError(f"{MOST_CONTAINERS:,} strings and tuples")
