"""Reads one TOML file against its declared type. Every complaint names the file and the key."""

import difflib
import math
import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
import msgspec.inspect

from tracesift.errors import SignatureError
from tracesift.model.signature import CLASS_PREFIX, FACETS, FORMAT, SHORTEST_PHRASE
from tracesift.signatures import schema

_LARGEST_FILE = 1 << 20
_LARGEST_REPEAT_PRODUCT = 100_000  # `regex` unrolls a repeat's minimum count as it compiles
_NAME = "[a-z0-9]+(-[a-z0-9]+)*"
_SPELLINGS = {
    schema.Name: (_NAME, "lower-case words joined by '-'"),
    schema.Explained: (f"({CLASS_PREFIX})?{_NAME}", f"an id, or '{CLASS_PREFIX}' and the name of a class"),
    schema.ExceptionName: (
        rf"\*|(\w+(\.|::))*\w{{{SHORTEST_PHRASE},}}",
        "the name of an exception type, such as 'KeyError'",
    ),
}


def read_table(path: Path, declared: type[schema.Table], compile_patterns: bool) -> dict[str, Any]:
    """The file's keys as plain values, with every list a list and every sentence on one line."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise SignatureError(f"{path}: is larger than 1 MB")
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SignatureError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SignatureError(f"{path}: is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise SignatureError(f"{path}: is not valid TOML: {error}") from None
    # A later format may have other keys, so say that first.
    if written.get("format", FORMAT) != FORMAT:
        raise SignatureError(f"{path}: format: is {written['format']!r}, and this release reads format {FORMAT}")
    try:
        checked = msgspec.convert(written, declared, dec_hook=partial(_convert, compile_patterns))
    except msgspec.ValidationError as error:
        raise SignatureError(f"{path}: {_complaint(str(error), declared)}") from None
    if isinstance(checked, schema.SignatureFile) and checked.id != path.stem:
        raise SignatureError(f"{path}: id: is {checked.id!r}, so the file must be named {checked.id}.toml")
    table: dict[str, Any] = msgspec.to_builtins(checked, enc_hook=str)
    return table


def _convert(compile_patterns: bool, kind: Any, value: Any) -> Any:
    if get_origin(kind) is schema.Several:
        hook = partial(_convert, compile_patterns)
        try:
            values = value if isinstance(value, list) else [value]
            return schema.Several(msgspec.convert(one, get_args(kind)[0], dec_hook=hook) for one in values)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None  # msgspec adds the key only to other errors than its own
    if not isinstance(value, str) or not (value.strip() or kind is schema.PatternOrEmpty):
        raise ValueError("must be a string that is not empty")
    if kind is schema.Sentence and not (value := " ".join(value.split())).isprintable():
        raise ValueError("must not hold control characters")
    if kind is schema.Phrase and (len(value) < SHORTEST_PHRASE or not value.isprintable()):
        raise ValueError(f"{value!r} must be one line of at least {SHORTEST_PHRASE} characters")
    if kind in _SPELLINGS and not re.fullmatch(_SPELLINGS[kind][0], value):
        raise ValueError(f"{value!r} must be {_SPELLINGS[kind][1]}")
    if kind in (schema.Pattern, schema.PatternOrEmpty) and compile_patterns:
        _compile(value)
    return kind(value)


def _compile(pattern: str) -> None:
    import regex

    unrolled = math.prod(max(int(count), 1) for count in re.findall(r"\{(\d{1,20})", pattern))
    if unrolled > _LARGEST_REPEAT_PRODUCT and re.search(r"\{\d{5}|[})]\)*\{\d", pattern):
        raise ValueError("repeats too many times; use + or *")
    try:
        regex.compile(pattern, cache_pattern=False)
    except Exception as error:  # `regex` raises several types besides its own for malformed patterns
        raise ValueError(f"is not a regular expression: {error}") from None


def _complaint(error: str, declared: type[schema.Table]) -> str:
    """msgspec's error in TOML's terms, with tables counted from 1 and the choices named."""
    parts = re.fullmatch(r"(?s)(.*?)(?: - at (`key` in )?`\$\.?([^`]*)`)?", error)
    assert parts
    problem, of_key, path = parts[1], parts[2], parts[3] or ""
    key = re.sub(r"\d+", lambda index: str(int(index[0]) + 1), path).removesuffix("[...]")
    choices = _choices(declared, path)
    if of_key:
        problem = f"the keys are {', '.join(FACETS)}"
    elif field := re.fullmatch(r"(?s)Object (contains unknown|missing required) field `(.*)`", problem):
        key = f"{key}.{ascii(field[2])[1:-1]}".lstrip(".")
        close = difflib.get_close_matches(field[2], choices, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(choices)}"
        problem = "is required" if field[1] == "missing required" else f"unknown key; {hint}"
    elif problem.startswith("Invalid enum value ") and choices:
        problem = f"is {problem.removeprefix('Invalid enum value ')}, and must be one of {', '.join(choices)}"
    elif problem.startswith("Expected `array`"):
        problem = f"must be written [[{key}]]"
    else:
        problem = problem.replace(" | null", "").replace("`object`", "a table").replace("Expected", "expected")
    return f"{key}: {problem}" if key else problem


def _choices(declared: type[schema.Table], path: str) -> list[str]:
    """The keys of the table at this path, or the values that the key there may have."""
    kind: Any = msgspec.inspect.type_info(declared)
    for name in re.findall("[a-z_]+", path):
        kind = next(field.type for field in kind.fields if field.name == name)
        kind = getattr(kind, "types", [kind])[0]
        kind = getattr(kind, "item_type", kind)
    return [field.name for field in getattr(kind, "fields", ())] or list(getattr(kind, "values", ()))
