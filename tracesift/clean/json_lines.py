"""Unpacks logs that hold one JSON record a line: Docker's, journald's and structured loggers'."""

from collections.abc import Iterator
from typing import Any

from tracesift.clean.fragments import join_container_fragments
from tracesift.clean.records import LEVELS
from tracesift.clean.rows import HEADER, LUA_HEADER, Row
from tracesift.clean.terminal import one_line
from tracesift.model.stacks import CHAIN_SENTENCES

_MESSAGES = ("log", "message", "msg", "event", "textpayload", "text", "body", "line")
_ERRORS = frozenset({"exc_info", "exc_text", "exception", "stack_trace", "stacktrace", "traceback", "error", "err"})
_TIMES = ("time", "timestamp", "@timestamp", "asctime", "ts")
_LEVELS = ("level", "levelname", "severity", "log.level")
_NUMBERS = {
    "rank": ("rank", "global_rank", "world_rank"),
    "local_rank": ("local_rank",),
    "pid": ("pid", "process", "_pid"),
}
_NAMES = {"host": ("host", "hostname", "_hostname", "node"), "name": ("pod_name", "pod", "container_name")}
_PROGRESS = ("loss", "step", "epoch", "iter", "grad_norm")
_DEEPEST = 4


def unpack_records(rows: list[Row]) -> dict[Row, list[Row]]:
    """The rows that stand for each record with a message or a trace. Other JSON is left as it is."""
    import json

    replacements: dict[Row, list[Row]] = {}
    fragments: dict[Row, tuple[str, bool]] = {}
    for row in rows:
        try:
            record = json.loads(row.text.rstrip().removesuffix(","), strict=False)
        except (ValueError, RecursionError):
            continue
        fields: dict[str, Any] = {}
        for name, value in _leaves(record, _DEEPEST):
            fields.setdefault(name, value)
        texts = _texts(record, fields)
        if texts is None:
            continue
        _describe(row, fields)
        if isinstance(record.get("log"), str) and "stream" in record:
            row.text = record["log"].removesuffix("\n")
            fragments[row] = (str(record["stream"]), not record["log"].endswith("\n"))
        else:
            replacements[row] = row.split(line for text in texts for line in text.removesuffix("\n").split("\n"))
    if all(continues for _, continues in fragments.values()):
        # A collector took the newlines off, so their absence marks no partial line.
        fragments = dict.fromkeys(fragments, ("", False))
    return replacements | join_container_fragments(fragments)


def _leaves(record: dict[str, Any], depth: int) -> Iterator[tuple[str, Any]]:
    """Every value by its own lower-cased name, the outer ones first."""
    for name, value in record.items():
        if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
            yield name.lower(), "".join(item if item.endswith("\n") else item + "\n" for item in value)
        elif not isinstance(value, dict):
            yield name.lower(), value
    for value in record.values():
        if isinstance(value, dict) and depth:
            yield from _leaves(value, depth - 1)


def _texts(record: dict[str, Any], fields: dict[str, Any]) -> list[str] | None:
    message = next((fields[name] for name in _MESSAGES if isinstance(fields.get(name), str)), None)
    errors: list[str] = []
    for name, value in _leaves(record, _DEEPEST):
        value = _structlog_traceback(value) if name == "exception" and isinstance(value, list) else value
        if isinstance(value, str) and value.strip() and value.strip() not in (message or ""):
            is_trace = HEADER in value or LUA_HEADER in value or '  File "' in value
            if is_trace or (name in _ERRORS and message is not None and value != "NoneType: None"):
                errors.append(value)
    errors = [error for error in dict.fromkeys(errors) if not any(error in other != error for other in errors[:20])]
    if message is None:
        return errors or None
    if errors and message.strip() and errors[-1].rstrip().endswith("\n" + message.strip()):
        return errors  # the message is the trace's own last line
    if not errors and "\n" not in message and not message.startswith(" "):
        for name, value in fields.items():
            if any(word in name for word in _PROGRESS) and isinstance(value, int | float | str):
                message += f" {name}={value}"
    return [message, *errors]


def _structlog_traceback(chain: list[Any]) -> str | None:
    """From `dict_tracebacks`, which lists the newest exception first. The frames' locals are left out."""
    try:
        links = [
            [
                HEADER,
                *(f'  File "{one["filename"]}", line {one["lineno"]}, in {one["name"]}' for one in link["frames"]),
                f"{link['exc_type']}: {link['exc_value']}",
                f"\n{CHAIN_SENTENCES['cause' if link.get('is_cause') else 'handled']}:\n",
            ]
            for link in reversed(chain)
        ]
    except (KeyError, TypeError):
        return None
    return "\n".join([line for link in links for line in link][:-1])


def _describe(row: Row, fields: dict[str, Any]) -> None:
    def first(names: tuple[str, ...]) -> str | None:
        values = (fields.get(name) for name in names)
        return next((one_line(str(value))[:200] for value in values if type(value) in (str, int, float)), None)

    writer: dict[str, Any] = {}
    for field, names in _NUMBERS.items():
        if (value := first(names)) and value.isdecimal() and len(value) < 10:
            writer[field] = int(value)
    for field, names in _NAMES.items():
        if value := first(names):
            writer[field] = value
    if writer:
        row.stream = row.stream.nested("json", " ".join(f"{name}={value}" for name, value in writer.items()), writer)
    row.time = first(_TIMES) or row.time
    row.level = LEVELS.get((first(_LEVELS) or "").upper(), row.level)
