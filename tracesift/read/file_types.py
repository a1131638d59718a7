"""Tells from a file's first bytes whether it is a container, text or something binary."""

import re
from functools import lru_cache

HEAD = 16 << 10  # bytes that are looked at

_CONTAINERS = (
    (b"\x1f\x8b\x08", "gzip"),
    (b"\xfd7zXZ\x00", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"\x50\x2a\x4d\x18", "zstd"),  # pzstd starts with a skippable frame
    (b"PK\x03\x04", "zip"),
    (b"PK\x05\x06", "zip"),
)
# What lies in a job's folder and puremagic does not know. Several hold text that would pass for a log.
_JOB_FILES = (
    (rb"\x80\x02\x8a\x0al\xfc\x9cF", "a PyTorch checkpoint"),
    (rb"\x80[\x02-\x05]", "a Python pickle, such as a checkpoint"),
    (rb'.{4}\x00{4}\{"', "a safetensors checkpoint"),
    (rb"GGUF[\x01-\x03]", "a GGUF model"),
    (rb"\x93NUMPY", "a NumPy array"),
    (rb"\x89HDF\r\n", "an HDF5 file"),
    (rb"PAR1\x15|ARROW1\x00", "a Parquet or Arrow table"),
    (rb".\x00{7}.{0,48}brain\.Event:", "a TensorBoard event file"),
    (rb":W&B\xe1\xbe", "a Weights & Biases run file"),
    (rb"LPKSHHRH", "a binary systemd journal (export it with journalctl)"),
)
_TEXT_PICTURE = rb"P[1-6]\n(?:#.*\n)?\d+ \d+\n|%!PS-Adobe|(?:<\?xml[^>]*>\s*)?(?:<!DOCTYPE svg|<svg )"
_TORCH_MEMBERS = (b"data.pkl", b".format_version", b"byteorder", b"constants.pkl", b".data/version", b"data/0")
_CONTROLS = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_OPENING = 32  # a binary format shows itself within so many bytes


def container_format(head: bytes) -> str | None:
    if head[257:263] in (b"ustar\x00", b"ustar ") and b"\x00" in head[:257]:
        return "tar"
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return "bz2"
    return next((name for magic, name in _CONTAINERS if head.startswith(magic)), None)


def zipped_kind(head: bytes) -> str | None:
    """What a file is that is only stored as a zip archive."""
    first_member = head[30 : 30 + int.from_bytes(head[26:28], "little")]
    is_stored = head[8:10] == b"\x00\x00"
    if first_member == b"archive/data.pkl" or (is_stored and first_member.partition(b"/")[2] in _TORCH_MEMBERS):
        return "a PyTorch checkpoint"
    if first_member.endswith(b".npy") and b"/" not in first_member:
        return "a NumPy archive"
    return "an Office document" if first_member == b"[Content_Types].xml" else None


def binary_kind(head: bytes) -> str | None:
    """What a file is that is not text. A log may hold NULs and a burst of garbage, but it also holds lines of text."""
    if head[:1] in b"P%<" and re.match(_TEXT_PICTURE, head):
        return "a picture"
    opening = head[:_OPENING]
    opens_as_text = opening.isascii() and not _count_controls(opening) and b"\x00" not in opening
    named, is_sure = None, False
    if not opens_as_text or head.startswith(b"%PDF-"):
        for pattern, kind in _JOB_FILES:
            if re.match(pattern, head, re.DOTALL):
                return kind
        named, is_sure = _common_format(head[:16])
    if is_sure:
        return named
    text = head.replace(b"\x00", b"")
    if _count_controls(text) <= (0 if b"\x00" in opening else 2 + len(text) // 50):
        return None
    in_lines = sum(map(len, re.findall(rb"(?m)[\t\x1b -~]{12,}+\r?\n", text)))
    return (named or "binary data") if in_lines < min(256, len(text) // 4) else None


def _count_controls(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROLS))


@lru_cache(maxsize=64)  # the pictures of a data set begin alike
def _common_format(opening: bytes) -> tuple[str | None, bool]:
    """The format's name, and whether its magic number is too long or too odd for a log to start with it by chance."""
    import puremagic

    try:
        match = next(match for match in puremagic.magic_string(opening) if match.offset >= 0)
    except (puremagic.PureError, StopIteration):
        return None, False
    family, _, subtype = match.mime_type.partition("/")
    label = (subtype if subtype.isalpha() else match.extension[1:]).upper()
    noun = "document" if subtype == "pdf" else {"image": "image", "video": "video", "audio": "recording"}.get(family)
    magic = match.byte_match.replace(b"\x00", b"")
    if not noun and (len(magic) < 4 or not (_count_controls(opening) or b"\x00" in opening)):
        return None, False
    is_sure = len(magic) >= 3 and not (magic.isalpha() and len(magic) < 5 and b"\x00" not in opening)
    if re.search(r"(?i)archive|compressed", match.name) and not noun:
        return f"an archive that must be unpacked first ({match.name})", is_sure
    article = "an" if label.startswith(tuple("AEIO")) else "a"
    return f"{article} {label} {noun}" if noun else f"binary data ({match.name})", is_sure
