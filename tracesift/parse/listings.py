"""Finds what tools print about the machine, as `nvidia-smi` and `pip list` do. None of it is output of the job's."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from tracesift.model.log import Line
from tracesift.parse.markers import NO_MARKS, Marks, indexes_marked
from tracesift.parse.messages import may_raise
from tracesift.text.patterns import LazyPattern

_FEWEST_ROWS, _FEWEST_SETTINGS = 2, 12  # a summary of results looks like a few settings
_TELLING = frozenset({"error", "exit", "finish", "launcher", "prompt", "result", "start"})
# By a marker's `rows`.
_ROWS = {
    "box": LazyPattern(r"[|+]|\s*$|[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d [\d:]{8} \d{4}\s*$"),
    "bullets": LazyPattern(r"\s*- |\s*$"),
    "columns": LazyPattern(r" {0,40}[^\s|]{1,80}(?: \S{1,40}){0,3} {2,}\S|[- ]{9}|[\w.-]{1,80} \d\S*$"),
    "fields": LazyPattern(
        r"(?!Traceback|\s*File )(?:\w[\w ./()'-]{0,60}?:(?:\s|$)|\w+=|\[(?:pip3?|conda)\] |[\s=/]|$|.*\t)"
    ),
    "files": LazyPattern(r"[-dl][-rwxsStT]{9}[.+@]? |total \d"),
    "requirements": LazyPattern(r"[\w.-]{1,80}(?:==| @ )\S+$|-e \S+$|# Editable "),
    "settings": LazyPattern(r"\s*(?:- )?[a-z_][\w.]{0,80}:(?: \S{1,300})?(?: +#.*)?$|\s*(?:- \S+|#.*)?$"),
    "variables": LazyPattern(r"[A-Za-z_]\w{0,80}="),
}
_ROWS_ABOVE = {"box": 2, "bullets": 0, "columns": 0, "fields": 0}  # the marker of the others may be on any row
_LAST_FIELDS = ("[pip", "[conda] ")  # much of a job's own output is in fields too


def find_listings(lines: Sequence[Line], marks: Mapping[str, Marks]) -> set[int]:
    """By position: the rows around each line that gives a listing away."""
    found: set[int] = set()
    stop = 0
    for index in indexes_marked("listing", lines, marks):
        kind = marks[lines[index].text]["listing"].get("rows", "")
        if index < stop or kind not in _ROWS or lines[index].level or lines[index].writer.key:
            continue
        above = range(index - 1, stop - 1, -1)[: _ROWS_ABOVE.get(kind)]
        start = index - _count_rows((lines[at] for at in above), kind, marks)
        stop = index + 1 + _count_rows((lines[at] for at in range(index + 1, len(lines))), kind, marks)
        if kind == "fields":
            stop = max((at + 1 for at in range(index, stop) if lines[at].text.startswith(_LAST_FIELDS)), default=stop)
        if stop - start >= (_FEWEST_SETTINGS if kind == "settings" else _FEWEST_ROWS):
            found.update(line.position for line in lines[start:stop])
    return found


def _count_rows(lines: Iterable[Line], kind: str, marks: Mapping[str, Marks]) -> int:
    telling = _TELLING - {"result"} if kind == "settings" else _TELLING

    def is_a_row(line: Line) -> bool:
        text = line.text[:300]
        is_the_jobs = line.level or line.writer.key or not telling.isdisjoint(marks.get(line.text, NO_MARKS))
        return not (is_the_jobs or may_raise(text.partition(":")[0])) and _ROWS[kind].match(text) is not None

    return sum(1 for _ in takewhile(is_a_row, lines))
