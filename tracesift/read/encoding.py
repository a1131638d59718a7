"""From bytes to text: the byte order mark's encoding if there is one, and else UTF-8."""

import codecs
from collections.abc import Iterable, Sequence

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_DIGITS = b"0123456789"
_BAR_SIGNS = (b"%|", b"it/s", b"s/it", b"B/s", b"ETA", b"/step")


def as_utf8(chunks: Iterable[bytes], head: bytes) -> Iterable[bytes]:
    """The scanner looks for ASCII phrases in bytes, so UTF-16 and UTF-32 are recoded first."""
    encoding = _MARKS.get(head[:4]) or _MARKS.get(head[:2])
    return map(str.encode, codecs.iterdecode(chunks, encoding, "replace")) if encoding else chunks


def text_head(head: bytes) -> bytes:
    """A file's first bytes in UTF-8, without a byte order mark."""
    return b"".join(as_utf8([head], head)).removeprefix(codecs.BOM_UTF8)


def decode_lines(lines: Sequence[bytes]) -> list[str]:
    # A mark can start any line of files that were joined.
    return [line.decode(errors="replace").removesuffix("\r").removeprefix("\ufeff") for line in lines]


def ends_lines_with_cr(head: bytes) -> bool:
    """Whether CR is this file's line ending, and not a progress bar's way back to the margin."""
    if b"\r" not in head or b"\n" in head.rstrip(b"\n") or head.startswith(b"\r"):
        return False
    pieces = head.split(b"\r", 2000)[:2000]
    bars = sum(any(sign in piece for sign in _BAR_SIGNS) for piece in pieces)
    kinds = {piece.translate(None, _DIGITS + b" .-") for piece in pieces if piece}
    return bars * 2 < len(pieces) and len(kinds) >= min(3, len(pieces) - 1)
