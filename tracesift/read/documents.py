"""Takes the printed text out of JSON documents: a notebook, torchrun's error.json, or a list of log records."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tracesift.errors import LimitError
from tracesift.read.record_lists import is_record_list, record_lines
from tracesift.read.state import ReadState, size_in_words
from tracesift.read.streams import ByteStream

_TOKEN = r'("(?:[^"\\\n]++|\\.)*+)("?)(\s*+:)?|[\[\]{}]|\d++'
_CELL_OR_ROW_END = r"<t[hd](?: [^<>]{0,200})?>([^<>]{0,200})<|</tr>"
_DEEPEST = 100


class DocumentLine(NamedTuple):
    number: int  # the line of the document that holds this text
    text: str
    is_prompt: bool = False


class _Value(NamedTuple):
    path: tuple[str | int, ...]  # keys, and a serial number for each container in a list
    text: str
    number: int


def document_kind(head: bytes) -> str | None:
    if not head.lstrip().startswith((b"{", b"[")):
        return None
    opens_like_a_notebook = re.match(rb'\s*\{\s*"(cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:', head)
    if opens_like_a_notebook and re.search(rb'"cells"\s*:\s*\[\s*[{\]]', head):
        return "notebook"
    if re.match(rb'\s*\{\s*"message"\s*:\s*\{', head) and b'"py_callstack"' in head and _is_json(head):
        return "error file"
    return "list of records" if is_record_list(head) else None


def read_document(name: str, text: ByteStream, kind: str, state: ReadState) -> tuple[list[DocumentLine], int]:
    """What was printed, and the number of lines of the document itself."""
    limit = state.limits.notebook_bytes
    document = b"".join(text.take(limit)).decode("utf-8-sig", "replace")
    if text.peek(1):
        raise LimitError(f"{state.show(name)} is a {kind} of more than {size_in_words(limit)}")
    line_count = document.count("\n") + (not document.endswith("\n"))
    if kind == "list of records":
        return [DocumentLine(*line) for line in record_lines(document)], line_count
    if not document.endswith(("\n}", "\n}\n", "\n}\r\n")) and not _is_json(document):
        state.damaged(name, "is cut off")
    printed = _notebook_lines(document) if kind == "notebook" else _error_file_lines(document)
    if kind == "notebook" and not printed:
        state.note("notebooks without outputs", name, "is a notebook without saved outputs")
    return printed, line_count


def _is_json(document: str | bytes) -> bool:
    import json

    try:
        json.loads(document)
    except (ValueError, RecursionError):
        return False
    return True


def _notebook_lines(document: str) -> list[DocumentLine]:
    """Reads as far as the document goes, so a cut-off notebook gives its first cells."""
    lines: list[DocumentLine] = []
    in_cells = (_from_cell(value) for value in _values(document) if "cells" in value.path[:3])
    for _, cell in groupby(in_cells, key=lambda value: value.path[:1]):
        values = list(cell)
        printed = list(_outputs([value for value in values if value.path[1:2] == ("outputs",)]))
        if printed:
            counts = (value.text for value in values if value.path[1:] in (("execution_count",), ("prompt_number",)))
            lines += [DocumentLine(printed[0].number, f"In [{next(counts, ' ')[:9]}]:", is_prompt=True), *printed]
    return lines


def _error_file_lines(document: str) -> list[DocumentLine]:
    fields = {value.path: value for value in _values(document) if value.text.strip()}
    value = fields.get(("message", "extraInfo", "py_callstack")) or fields.get(("message", "message"))
    return list(_whole_lines(value)) if value else []


def _from_cell(value: _Value) -> _Value:
    return value._replace(path=value.path[value.path.index("cells") + 1 :])


def _outputs(values: list[_Value]) -> Iterator[DocumentLine]:
    pieces: list[_Value] = []
    stream = None
    for _, output in groupby(values, key=lambda value: value.path[2:3]):
        fields: dict[tuple[str | int, ...], list[_Value]] = {}
        for value in output:
            fields.setdefault(value.path[3:], []).append(value)
        name = next((value.text for key in ("name", "stream") for value in fields.get((key,), ())), None)
        if name is None or name != stream:
            yield from _joined(pieces)
            pieces, stream = [], name
        if table := list(_loss_table(fields.get(("data", "text/html"), []))):
            yield from table
            continue
        pieces += fields.get(("text",)) or fields.get(("data", "text/plain")) or []
        for entry in fields.get(("traceback",)) or _bare_error(fields.get(("ename",)), fields.get(("evalue",))):
            yield from _whole_lines(entry, keep_last_blank=True)
    yield from _joined(pieces)


def _loss_table(html: list[_Value]) -> Iterator[DocumentLine]:
    """fastai and Hugging Face's Trainer show their losses only as HTML. A row stands at its first cell."""
    if not any("<th" in value.text and "loss" in value.text.lower() for value in html):
        return
    cells: list[str] = []
    number = 0
    for value in html:
        for match in re.finditer(_CELL_OR_ROW_END, value.text):
            if match[1] is not None:
                number = number if cells else value.number
                cells.append(match[1].strip())
            elif cells:
                yield DocumentLine(number, "  ".join(cells))
                cells = []


def _bare_error(name: list[_Value] | None, message: list[_Value] | None) -> list[_Value]:
    if not name:
        return []
    return [name[0]._replace(text=f"{name[0].text}: {message[0].text}" if message else name[0].text)]


def _whole_lines(value: _Value, *, keep_last_blank: bool = False) -> Iterator[DocumentLine]:
    text = value.text if keep_last_blank else value.text.removesuffix("\n")
    return (DocumentLine(value.number, line) for line in text.split("\n"))


def _joined(pieces: list[_Value]) -> Iterator[DocumentLine]:
    """A stream is stored in the pieces in which it was flushed. A line stands where its last redrawing starts."""
    parts: list[str] = []
    number = 0
    for piece in pieces:
        for index, part in enumerate(piece.text.split("\n")):
            if index:
                yield DocumentLine(number if parts else piece.number, "".join(parts))
                parts = []
            if part:
                if not parts or (part.strip() and (part.startswith("\r") or parts[-1].endswith("\r"))):
                    number = piece.number
                parts.append(part)
    if parts:
        yield DocumentLine(number, "".join(parts))


def _values(document: str) -> Iterator[_Value]:
    """Strings and whole numbers with their places. `json` gives no line numbers, and nothing of a cut-off document."""
    path: list[str | int] = []
    key: str | None = None
    number, counted = 1, 0
    for token in re.finditer(_TOKEN, document):
        first = document[token.start()]
        if first in "[{":
            if len(path) > _DEEPEST:
                return
            path.append(token.start() if key is None else key)
        elif first in "]}":
            del path[-1:]
        elif token[3]:
            key = token[1][1:]
            continue
        elif not str(key or (path and path[-1])).startswith(("image/", "video/", "audio/", "application/")):
            number += document.count("\n", counted, token.start())
            counted = token.start()
            text = _string(token[1]) if token[1] else token[0]
            yield _Value((*path[1:], key) if key is not None else tuple(path[1:]), text, number)
        key = None


def _string(unclosed: str) -> str:
    import json

    try:
        return str(json.loads(unclosed + '"', strict=False)) if "\\" in unclosed else unclosed[1:]
    except ValueError:
        return unclosed[1:]
