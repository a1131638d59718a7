"""Names places in the log and in code. Text from a log stands between backticks."""

import os.path
import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.model.report import Finding, Incident, Report
from tracesift.model.stacks import Frame, Stack
from tracesift.text.english import plural, shortened

_LONGEST_PATH = 60
_LONGEST_QUOTE = 300
_JUST_ABOVE = 3  # lines, some of which may be blank
_INSTALLED = re.compile(r"(?:site|dist)-packages[/\\]")


def quoted(text: str, width: int = _LONGEST_QUOTE) -> str:
    return "`" + shortened(" ".join(text.split()), width).replace("`", "'") + "`"


def short_path(path: str) -> str:
    if len(path) <= _LONGEST_PATH:
        return path
    tail = path[-_LONGEST_PATH:]
    cut = min((index for index in (tail.find("/"), tail.find("\\")) if index >= 0), default=0)
    return "..." + tail[cut:]


def frame_path(frame: Frame) -> str:
    """A library's file is named from its package on."""
    return short_path(frame.file if frame.user else _INSTALLED.split(frame.file)[-1])


def place(frame: Frame) -> str:
    return (
        frame_path(frame)
        + (f":{frame.line}" if frame.line else "")
        + (f" in {frame.function}" if frame.function else "")
    )


def key_line(incident: Incident) -> Line | None:
    """Where to look first: the evidence, or else a stack, or else the run's last line."""
    cited = (line for finding in incident.findings for line in finding.evidence)
    traced = (line for stack in incident.stacks for line in stack.lines)
    return next(cited, None) or next(traced, None) or next(reversed(incident.lines), None)


def last_words(finding: Finding) -> Line | None:
    """The evidence that stands just above an end that gave no reason."""
    if finding.exception or finding.kind == "hang" or not finding.evidence:
        return None
    end, *rest = finding.evidence
    above = [line for line in rest if line.source == end.source and 0 < end.position - line.position <= _JUST_ABOVE]
    return max(above, key=lambda line: line.position, default=None)


class Locator:
    """Names lines, with their file when the input has several."""

    def __init__(self, report: Report) -> None:
        self.several = len(report.sources) > 1
        shared = os.path.commonprefix([source.name for source in report.sources])  # noqa: RUF071 - cut at a slash below
        self._folder = shared[: max(shared.rfind("/"), shared.rfind("\\")) + 1]

    def file(self, line: Line) -> str:
        return short_path(line.source.removeprefix(self._folder))

    def line(self, line: Line) -> str:
        return self._in_file(line, f"line {line.number}")

    def span(self, stacks: Sequence[Stack]) -> str:
        lines = [line for stack in stacks for line in (*stack.lines[:1], *stack.lines[-1:])]
        files = {line.source for stack in stacks for line in stack.lines}
        if len(files) != 1:
            return plural(len(files), "file") if files else "the dumps"
        first, last = min(line.number for line in lines), max(line.number for line in lines)
        return self._in_file(lines[0], f"line {first}" if first == last else f"lines {first}-{last}")

    def _in_file(self, line: Line, numbers: str) -> str:
        return f"{quoted(self.file(line))} {numbers}" if self.several else numbers
