"""Validates the TOML of signature files and `shapes.toml`. Every complaint names the file and the key."""

import difflib
import math
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

import regex

from tracesift.errors import SignatureError
from tracesift.model.signature import Confidence, Fault, Kind, Retry

FORMAT = 1
ANALYSES = ("gpu-memory", "collectives", "workers", "non-finite-loss")
SHORTEST_PHRASE = 5
_LARGEST_FILE = 1 << 20
_LARGEST_REPEAT_PRODUCT = 100_000  # `regex` unrolls a repeat's minimum count as it compiles

Table = dict[str, Any]
Check = Callable[[Any, str], Any]  # returns the value to keep


class _Pattern(str):
    """Marks a value that must compile."""


class _Invalid(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _Invalid(key, "must be a string that is not empty")
    return value


def _sentence(value: Any, key: str) -> str:
    text = " ".join(_text(value, key).split())
    if not text.isprintable():
        raise _Invalid(key, "must not hold control characters")
    return text


def _flag(value: Any, key: str) -> bool:
    if not isinstance(value, bool):
        raise _Invalid(key, "must be true or false")
    return value


def _signal(value: Any, key: str) -> int:
    if type(value) is not int or not 0 < value < 65:
        raise _Invalid(key, "must be a signal number, from 1 to 64")
    return value


def _format(value: Any, key: str) -> int:
    if type(value) is not int or value != FORMAT:
        raise _Invalid(key, f"is {value!r}, and this release reads format {FORMAT}")
    return value


def _name(value: Any, key: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", _text(value, key)):
        raise _Invalid(key, f"{value!r} must be lower-case words joined by '-'")
    return str(value)


def _phrase(value: Any, key: str) -> str:
    if len(_text(value, key)) < SHORTEST_PHRASE or not value.isprintable():
        raise _Invalid(key, f"{value!r} must be one line of at least {SHORTEST_PHRASE} characters")
    return str(value)


def _pattern(value: Any, key: str) -> str:
    return _Pattern(_text(value, key))


def _compile_patterns(value: Any, key: str) -> None:
    if isinstance(value, dict):
        for name, inner in value.items():
            _compile_patterns(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for number, inner in enumerate(value, 1):
            _compile_patterns(inner, f"{key}[{number}]")
    elif isinstance(value, _Pattern):
        _compile(value, key)


def _compile(pattern: str, key: str) -> None:
    unrolled = math.prod(max(int(count), 1) for count in re.findall(r"\{(\d{1,20})", pattern))
    if unrolled > _LARGEST_REPEAT_PRODUCT and re.search(r"\{\d{5}|[})]\)*\{\d", pattern):
        raise _Invalid(key, "repeats too many times; use + or *")
    try:
        regex.compile(pattern, cache_pattern=False)
    except Exception as error:  # `regex` raises several types besides its own for malformed patterns
        raise _Invalid(key, f"is not a regular expression: {error}") from None


def _one_of(*choices: str) -> Check:
    def check(value: Any, key: str) -> Any:
        if value not in choices:
            raise _Invalid(key, f"is {value!r}, and must be one of {', '.join(choices)}")
        return value

    return check


def _list_of(item: Check) -> Check:
    return lambda value, key: [item(one, key) for one in (value if isinstance(value, list) else [value])]


def _map_of(item: Check) -> Check:
    def check(value: Any, key: str) -> Table:
        if not isinstance(value, dict):
            raise _Invalid(key, 'must be a table, such as { name = "value" }')
        return {name: item(one, f"{key}.{name}") for name, one in value.items()}

    return check


def _checked(table: Table, keys: Mapping[str, Check], required: tuple[str, ...], where: str) -> Table:
    for name in table.keys() - keys.keys():
        close = difflib.get_close_matches(name, keys, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"
        raise _Invalid(where + ascii(name)[1:-1], f"unknown key; {hint}")
    for name in required:
        if table.get(name) in (None, []):
            raise _Invalid(where + name, "is required")
    return {name: keys[name](value, where + name) for name, value in table.items()}


def _tables(keys: Mapping[str, Check], *required: str) -> Check:
    def check(value: Any, key: str) -> list[Table]:
        if not isinstance(value, list) or not all(isinstance(one, dict) for one in value):
            raise _Invalid(key, f"must be written [[{key}]]")
        return [_checked(one, keys, required, f"{key}[{number}].") for number, one in enumerate(value, 1)]

    return check


_CONFIDENCE = _one_of(*get_args(Confidence))
_MESSAGE: Mapping[str, Check] = {
    "text": _list_of(_phrase),
    **dict.fromkeys(("pattern", "unless", "frame", "unless_frame", "nearby", "unless_nearby"), _pattern),
    "confidence": _CONFIDENCE,
    "warning": _flag,
    "words": _flag,
    "last_resort": _flag,
    "details": _map_of(_sentence),
}
_STACKS: Mapping[str, Check] = {
    **dict.fromkeys(("main", "every_worker", "some_worker"), _list_of(_name)),
    **dict.fromkeys(("no_worker", "stalled", "suspected"), _flag),
    "at": _one_of("main", "worker"),
    "confidence": _CONFIDENCE,
}
_ADVICE: Mapping[str, Check] = {
    "kind": _one_of("fix", "check"),
    "text": _sentence,
    "when": _map_of(lambda value, key: value if value == "" else _pattern(value, key)),
}
_SIGNATURE: Mapping[str, Check] = {
    "format": _format,
    "id": _name,
    "title": _sentence,
    "explanation": _sentence,
    "kind": _one_of(*get_args(Kind)),
    "fault": _one_of(*get_args(Fault)),
    "retry": _one_of(*get_args(Retry)),
    "explains": _list_of(_name),
    "stops": _flag,
    "bystander": _flag,
    "analysis": _one_of(*ANALYSES),
    "sources": _list_of(_sentence),
    "message": _tables(_MESSAGE, "text"),
    "exit": _tables({"signal": _signal, "confidence": _CONFIDENCE}),
    "stacks": _tables(_STACKS, "main"),
    "advice": _tables(_ADVICE, "kind", "text"),
    "example": _tables({"log": _text}, "log"),
    "near_miss": _tables({"log": _text}, "log"),
}
_SHAPE: Mapping[str, Check] = {
    "name": _name,
    "says": _sentence,
    "roles": _list_of(_one_of("main", "rank", "worker", "thread")),
    "through": _list_of(_pattern),
    **dict.fromkeys(("innermost", "unless", "thread"), _pattern),
    **dict.fromkeys(("library_only", "cut_off"), _flag),
}
_SHAPES: Mapping[str, Check] = {
    "format": _format,
    "libraries": _list_of(_pattern),
    "shape": _tables(_SHAPE, "name", "says"),
}
_MARKER: Mapping[str, Check] = {
    "marks": _name,
    "text": _list_of(_text),
    **dict.fromkeys(("pattern", "unless"), _pattern),
    "details": _map_of(_sentence),
    "common": _flag,
    "examples": _list_of(_text),
}


def read_markers(path: Path, compile_patterns: bool) -> Table:
    keys = {"format": _format, "marker": _tables(_MARKER, "marks", "text")}
    return _read(path, keys, ("format",), compile_patterns)


def read_signature(path: Path, compile_patterns: bool) -> Table:
    table = _read(path, _SIGNATURE, ("format", "id", "title", "explanation"), compile_patterns)
    if table["id"] != path.stem:
        raise SignatureError(f"{path}: id: is {table['id']!r}, so the file must be named {table['id']}.toml")
    if not any(table.get(key) for key in ("message", "exit", "stacks", "analysis")):
        raise SignatureError(f"{path}: message: needs at least one [[message]], [[exit]] or [[stacks]]")
    return table


def read_shapes(path: Path, compile_patterns: bool) -> Table:
    return _read(path, _SHAPES, ("format",), compile_patterns)


def _read(path: Path, keys: Mapping[str, Check], required: tuple[str, ...], compile_patterns: bool) -> Table:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise SignatureError(f"{path}: is larger than 1 MB")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        # A later format may have other keys, so say that first.
        _format(table.get("format", FORMAT), "format")
        table = _checked(table, keys, required, "")
        if compile_patterns:
            _compile_patterns(table, "")
        return table
    except OSError as error:
        raise SignatureError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SignatureError(f"{path}: is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise SignatureError(f"{path}: is not valid TOML: {error}") from None
    except _Invalid as error:
        raise SignatureError(f"{path}: {error}") from None
