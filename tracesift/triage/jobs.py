"""Decides what a job is: a log, a folder, or the standard output and error of one stem."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracesift.errors import InputError
from tracesift.read.data_files import data_kind
from tracesift.read.paths import clutter
from tracesift.read.saved_reports import head_of, is_report, is_untangled
from tracesift.triage.model import Job

# Slurm's NAME.out and NAME.err, or PBS's and Grid Engine's NAME.o123 and NAME.e123, perhaps compressed.
_STREAM = re.compile(r"\.(?:(?:std)?(?P<out>out)|(?:std)?err|(?:(?P<o>o)|e)(?P<id>\d+))(?:\.(?:gz|bz2|xz|zst))?\Z")


class Skipped(NamedTuple):
    path: str
    reason: str


class _Entry(NamedTuple):
    path: str
    real: str
    is_link: bool
    is_folder: bool = False
    problem: str | None = None


def find_jobs(paths: Sequence[str], depth: int = 1, output: str | None = None) -> tuple[list[Job], list[Skipped]]:
    """A job is whatever stands `depth` levels below a folder, or a file above that level. `output` is never one."""
    finder = _Finder(output)
    entries = [entry for path in dict.fromkeys(paths) for entry in finder.under_argument(path, depth)]
    return _paired(finder.distinct(entries)), sorted(finder.skipped)


class _Finder:
    def __init__(self, output: str | None) -> None:
        self._output = output and os.path.realpath(output)
        self.skipped: list[Skipped] = []

    def under_argument(self, path: str, depth: int) -> Iterator[_Entry]:
        entry = _inspect(path, os.path.realpath(path), os.path.islink(path))
        if not os.path.lexists(path):
            raise InputError(f"cannot read {path}: {entry.problem}")
        if entry.real == self._output:
            raise InputError(f"{path} is an input, and the report would overwrite it")
        return self._under(entry, depth, ())

    def _under(self, entry: _Entry, depth: int, above: tuple[str, ...]) -> Iterator[_Entry]:
        if entry.real in above:
            self.skipped.append(Skipped(entry.path, "a link to a folder above it"))
        elif not (entry.is_folder and depth):
            yield entry
        else:
            try:
                with os.scandir(entry.path) as listing:
                    children = sorted((child.name, child.is_symlink()) for child in listing)
            except OSError as error:
                yield entry._replace(problem=_reason(error))
                return
            for name, is_link in children:
                path = name if entry.path == os.curdir else os.path.join(entry.path, name)
                real = os.path.realpath(path) if is_link else os.path.join(entry.real, name)
                if what := "this report" if real == self._output else clutter(name) or _no_job(path):
                    self.skipped.append(Skipped(path, what))
                else:
                    child = _inspect(path, real, is_link or entry.is_link)
                    yield from self._under(child, depth - 1, (*above, entry.real))

    def distinct(self, entries: list[_Entry]) -> list[_Entry]:
        """A link such as `latest` must not count its job twice, and the job goes by its own name."""
        first: dict[str, _Entry] = {}
        for entry in sorted(entries, key=lambda entry: entry.is_link):
            if (kept := first.setdefault(entry.real, entry)).path != entry.path:
                self.skipped.append(Skipped(entry.path, f"the same job as {kept.path}"))
        return list(first.values())


def _no_job(path: str) -> str | None:
    head = head_of(path)
    if is_report(head) or is_untangled(head):
        return "an earlier report"
    return data_kind(os.path.basename(path), head) if head else None


def _inspect(path: str, real: str, is_link: bool) -> _Entry:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        return _Entry(path, real, is_link, problem=_reason(error))
    readable = stat.S_ISDIR(mode) or stat.S_ISREG(mode)
    return _Entry(path, real, is_link, stat.S_ISDIR(mode), None if readable else "it is a pipe, a socket or a device")


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def _paired(entries: list[_Entry]) -> list[Job]:
    jobs = []
    streams: dict[tuple[str, str | None], list[tuple[bool, str]]] = {}
    for entry in entries:
        if not (entry.is_folder or entry.problem) and (match := _STREAM.search(entry.path)):
            is_error = not (match["out"] or match["o"])
            streams.setdefault((entry.path[: match.start()], match["id"]), []).append((is_error, entry.path))
        else:
            jobs.append(Job(entry.path, (entry.path,), entry.problem))
    for (stem, _), members in streams.items():
        paths = tuple(path for _, path in sorted(members))
        endings = ",".join(path[len(stem) + 1 :] for path in paths)
        jobs.append(Job(f"{stem}.{{{endings}}}" if len(paths) > 1 else paths[0], paths))
    return sorted(jobs, key=lambda job: job.name)
