"""Takes off the file names and line numbers that `grep` puts before the lines that it picks from logs."""

from functools import lru_cache
from re import Match
from typing import Any

from tracesift.clean.file_names import writer_of
from tracesift.clean.rows import Row, compiled

# A colon marks a match, and a dash a line of its context. A number is none if it starts a clock or a date.
_PREFIX = (
    r"(?:(?P<file>[\w./+=@-]{0,200}?(?:\.(?:log|out|err|[oe]\d{1,9})|\bstd(?:out|err)))[:-])?"
    r"(?:(?P<number>[1-9]\d{0,8})(?::(?!\d\d(?::\d\d)?(?:[\s.,]|$))|-(?!\d\d-)))?"
)


def strip_grep_prefixes(rows: list[Row]) -> None:
    """If every line has one, and the numbers of each file rise."""
    prefixes: dict[Row, Match[str]] = {}
    lasts: dict[str | None, int] = {}
    for row in (row for row in rows if row.text not in ("", "--")):
        prefix = compiled(_PREFIX).match(row.text)
        if not (prefix and prefix[0]) or (prefix["number"] and int(prefix["number"]) <= lasts.get(prefix["file"], 0)):
            return
        prefixes[row], lasts[prefix["file"]] = prefix, int(prefix["number"] or 0)
    # `srun -l` and a program's own complaint about a file put a space after the colon.
    if not any(one[0].endswith(":") and not one.string.startswith(" ", one.end()) for one in prefixes.values()):
        return
    for row in rows:
        prefix = prefixes.get(row)
        row.text = row.text[prefix.end() :] if prefix else ""
        if prefix and prefix["file"]:
            row.stream = row.stream.nested("grep", prefix["file"], _fields_of(prefix["file"]))


@lru_cache(maxsize=64)
def _fields_of(path: str) -> dict[str, Any]:
    writer = writer_of(path)
    ranks = {"rank": writer.rank, "local_rank": writer.local_rank}
    return {"name": path, **{field: rank for field, rank in ranks.items() if rank is not None}}
