"""Tells a credential from the words, paths and placeholders that stand in the same places."""

import re
from collections.abc import Iterator

from tracesift.clean.rows import compiled

MASK = "[redacted]"

Span = tuple[int, int]

_PLACEHOLDERS = frozenset(
    {"none", "null", "nil", "true", "false", "required", "optional", "str", "missing", "unset", "not", "n/a"}
)
_REFERENCE = r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d)(?![\w!@#$%^&*])|\$[{(]|\{[\w.\[\]{ !:'\"]*(?:\}|$)|%(?:\(|s$)|--"
_FILLER = r"<[\w .-]*(?:>|$)|\*+$|\*\*|\*args|\.{3}|\[redacted|[(\[]"
_WORD = r"[A-Z][a-z]{2,20}+(?![a-z])|(?<![A-Za-z])[a-z]{3,20}+(?![a-z])"
_NO_WORD = r"^[^aeiouy]+$|[^aeiouy]{5}|q[^u]|[jvwxz][^aeiouyptcnhsrl]|[^aeiouynbd]j"
_PATH = r"(?:[~.]{0,2}/|[A-Za-z]:\\)?(?:[\w.@=+-]*[/\\])*?\.?[a-z][a-z_-]{2,}\d{0,2}[/\\]|.*[/\\].*\.[a-z]\w{0,11}$"
_TOKEN = r"[A-Za-z0-9][\w+/~.-]{15,}+=*"
_HASH_LABEL = (
    r"(?i)(?:commit|sha-?\d*|hash|digest|md5(?:sum)?|revision|rev|checksum|etag|fingerprint|uuid|gpu|version|snapshot"
    r"|(?:request|req|trace|run|job|task|actor|node|worker|container|object|user|org)[ _-]?(?:id)?)\W{0,5}$"
)
_HASH_PREFIX = r"(?i)(?:sha\d+|md5|gpu|mig|req|msg|chatcmpl|cmpl|resp|run|job|task|call|toolu|file|org|proj|batch)[_-]"


def is_placeholder(value: str) -> bool:
    """A variable, a template or a mask, where a value would stand."""
    return not value or value.lower() in _PLACEHOLDERS or bool(compiled(f"{_REFERENCE}|{_FILLER}").match(value))


def is_path(value: str) -> bool:
    if "/" not in value and "\\" not in value:
        return False
    is_base64 = compiled(r"[A-Za-z0-9+/]{40,}=*").fullmatch(value) and _is_scrambled(value)
    return not is_base64 and compiled(_PATH).match(value[:500]) is not None


def looks_random(value: str, shortest: int = 12) -> bool:
    """Whether a run of at least `shortest` letters and digits in it is no word, no number and no CamelCase name."""
    value = value[:500]
    if compiled(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-").search(value):
        return True
    if len(value) >= 20 and _is_scrambled(value):
        return True
    return any(len(run) >= shortest and _is_random_run(run) for run in compiled(r"[A-Za-z0-9]+").findall(value))


def random_tokens(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The long random-looking values that are neither in a path nor labelled as a hash or an id."""
    for token in compiled(_TOKEN).finditer(text, start, len(text) if end is None else end):
        value, first = token[0].rstrip("."), token.start()
        before = text[max(0, first - 30) : first]
        if (
            looks_random(value)
            and not is_path(before[-1:] + value if before.endswith(("/", "\\")) else value)
            and not compiled(_HASH_LABEL).search(before)
            and not compiled(_HASH_PREFIX).match(value)
            and not (before.endswith("_") and value.startswith("Z"))  # a mangled C++ name
            and not compiled(r"0x[0-9a-fA-F]{1,16}$|\d{4}-?\d\d-?\d\d[T_-]\d").match(value)
        ):
            yield first, first + len(value)


def _is_random_run(run: str) -> bool:
    if run.isdigit() or compiled(r"[a-z]*\d+(?:x\d+)+").fullmatch(run):
        return False
    if run.isalpha():
        if compiled(r"[a-z]*+(?:[A-Z]{1,6}+[a-z]{4,}+)+").fullmatch(run) and len(re.findall("[A-Z]", run)) * 3 < len(
            run
        ):
            return False
        return len(run) >= (24 if run.islower() or run.isupper() else 16) and _share_of_words(run) < 0.7
    return _share_of_words(run) < 0.62 or len(re.findall(r"\d+", run)) >= 3


def _is_scrambled(value: str) -> bool:
    """Random base 64 has few words, and changes between capitals and small letters all the time."""
    changes = len(re.findall(r"[a-z]\d*[A-Z]", value))
    return changes >= max(2, len(value) // 16) and _share_of_words(value) < 0.5


def _share_of_words(value: str) -> float:
    words = (word for word in compiled(_WORD).findall(value) if not compiled(_NO_WORD).search(word.lower()))
    return sum(map(len, words)) / max(1, sum(map(str.isalnum, value)))
