"""What was read: lines that know where they stood and who wrote them."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tracesift.model.dumps import Dump

QUIET_LEVELS = ("debug", "info", "warning")  # at which a logger states no failure
ERROR_LEVELS = ("error", "fatal")


class RawLine(NamedTuple):
    """One decoded line of one source, without its line ending. Prefixes, colour codes and inner CRs are still there."""

    number: int  # in the original, from 1, as `less -N` counts
    text: str
    after_gap: bool = False  # lines before this one were passed over
    repeats: int = 1  # this line stands for so many like it


class Writer(NamedTuple):
    """The process behind a line, as far as a prefix or a file's path tells."""

    key: str = ""  # equal for lines of one output stream, and free of timestamps; empty when nothing tells
    rank: int | None = None  # global
    local_rank: int | None = None
    task: int | None = None  # `srun -l`: a rank, or a whole launcher
    host: str | None = None
    pid: int | None = None
    name: str | None = None  # a Ray actor, a container, a pod


ANONYMOUS = Writer()


class Line(NamedTuple):
    """Clean text without prefixes. A line of the original may give several, which share its number."""

    source: str
    number: int
    text: str
    position: int = 0  # place among all lines of the analysis
    writer: Writer = ANONYMOUS
    time: str | None = None  # as the prefix printed it
    level: str | None = None  # a logging prefix's severity: debug, info, warning, error or fatal
    fenced: bool = False  # inside a Markdown code fence
    after_gap: bool = False
    repeats: int = 1
    copies: "tuple[Copy, ...]" = ()  # shared by all lines of a block that other processes printed too


def group_by_writer(lines: Sequence[Line]) -> Mapping[str, Sequence[Line]]:
    """By the writer's key, in the order in which they first speak."""
    groups: dict[str, list[Line]] = {}
    for key, run in groupby(lines, attrgetter("writer.key")):
        groups.setdefault(key, []).extend(run)
    return groups


class Copy(NamedTuple):
    """What is kept of a block of lines that says the same as an earlier one, but for who printed it and when."""

    source: str
    number: int  # of its first line
    writer: Writer
    time: str | None = None


class Source(NamedTuple):
    """One text stream of the input: a file, an archive's member, a paste."""

    name: str
    line_count: int
    size: int  # bytes, unpacked
    attempt: int | None = None  # a launcher's restart count, from the path


class Reading(NamedTuple):
    lines: list[Line]  # source after source, so that lines[i].position == i
    sources: list[Source]
    notes: list[str]  # whatever was skipped, clipped or damaged; each names its file
    dumps: "tuple[Dump, ...]" = ()  # the files that are not lines of text; they are not among the sources
