"""Finds what a scheduler adds to a job's output: the block that tells who ran it, and what it used."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from tracesift.model.log import Line
from tracesift.parse.markers import NO_MARKS, Marks, indexes_marked
from tracesift.parse.messages import may_raise
from tracesift.text.patterns import LazyPattern

_LINES_OF_A_BLOCK, _LINES_OF_A_REPORT = 60, 1000
_FIELD = LazyPattern(r"[\s#|*]{0,60}[A-Za-z][\w ./()%-]{0,40}?(?::(?:\s|$)|=\S)")
_RULE = LazyPattern(r"[\s=~#*+-]*$")


class Accounting(NamedTuple):
    """Positions of lines."""

    report: set[int]
    script: set[int]  # the job's, which LSF quotes in its report


def find_accounting(lines: Sequence[Line], marks: Mapping[str, Marks]) -> Accounting:
    found = Accounting(set(), set())
    for index in indexes_marked("accounting", lines, marks):
        if lines[index].position in found.report:
            continue
        part = _part(lines[index], marks)
        if part == "first":
            _add_report(found, lines[index : index + _LINES_OF_A_REPORT], marks)
            found.report.update(line.position for line in lines[max(0, index - 1) : index] if _RULE.match(line.text))
        elif part == "usage":
            found.report.update(line.position for line in _block(lines, index, marks))
    return found


def _part(line: Line, marks: Mapping[str, Marks]) -> str | None:
    return marks.get(line.text, NO_MARKS).get("accounting", {}).get("part")


def _add_report(found: Accounting, lines: Sequence[Line], marks: Mapping[str, Marks]) -> None:
    """Of one whose first and last lines are known."""
    parts = [_part(line, marks) for line in takewhile(lambda line: _part(line, marks) != "first", lines[1:])]
    if "last" not in parts:
        return
    own = lines[: parts.index("last") + 2]
    found.report.update(line.position for line in own)
    if "script" in parts[: len(own)]:
        script = own[parts.index("script") + 1 :]
        end = max((at for at, line in enumerate(script) if line.text.startswith("-----")), default=0)
        found.script.update(line.position for line in script[:end])


def _block(lines: Sequence[Line], index: int, marks: Mapping[str, Marks]) -> list[Line]:
    """Each site words its own, so this is the run of `name: value` lines around a figure, from the job's id on."""

    def belongs(line: Line) -> bool:
        kinds = marks.get(line.text, NO_MARKS)
        is_the_jobs = line.level or line.writer.key or "result" in kinds or may_raise(line.text.partition(":")[0])
        return "accounting" in kinds or bool((_FIELD.match(line.text) or _RULE.match(line.text)) and not is_the_jobs)

    above = list(takewhile(belongs, reversed(lines[max(0, index - _LINES_OF_A_BLOCK) : index])))
    top = max((at + 1 for at, line in enumerate(above) if _part(line, marks) == "head"), default=0)
    rules = takewhile(lambda line: _RULE.match(line.text), above[top:])
    return [*above[:top], *rules, *takewhile(belongs, lines[index : index + _LINES_OF_A_BLOCK])]
