"""`py-spy dump --json`, and what `tracesift capture` saves. Several may follow each other in one file."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, TypeVar

import msgspec

from tracesift.clean.file_names import writer_of
from tracesift.model.capture_file import ENDED, FORMAT, NOT_PYTHON, CaptureFile, SpyThread
from tracesift.model.dumps import Dump, SampledProcess, SampledThread
from tracesift.model.log import ANONYMOUS, Writer
from tracesift.model.stacks import Frame, Sample
from tracesift.read.dumps.errors import NotADumpError, TooBigError
from tracesift.read.dumps.plain_pickle import MOST_CONTAINERS
from tracesift.read.dumps.recorder import MOST_RANKS

T = TypeVar("T")

_KEPT_CHARS = 1000


def read_py_spy(name: str, data: bytes, show: Callable[[str], str]) -> Dump:
    writer, show = writer_of(name), cache(show)
    notes: list[str] = []
    looks: Counter[int | None] = Counter()
    processes = []
    for document in _documents(data, notes):
        for pid, threads in groupby(_convert(document, list[SpyThread]), key=lambda thread: thread.pid):
            sample = Sample("py-spy", looks[pid])
            processes.append(SampledProcess(writer._replace(pid=pid), sample, _threads(threads, show)))
            looks[pid] += 1
    return Dump(name, len(data), writer, processes=tuple(processes), notes=tuple(notes))


def read_capture(name: str, data: bytes, show: Callable[[str], str]) -> Dump:
    show = cache(show)
    notes: list[str] = []
    processes: list[SampledProcess] = []
    for document in _documents(data, notes):
        version = document.get("tracesift_capture") if isinstance(document, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise NotADumpError(f"is a capture in format {version}, which needs a newer tracesift")
        capture = _convert(document, CaptureFile)
        processes += _captured(capture, show)
        unread = {process.pid: process.problem for process in capture.samples[0].processes} if capture.samples else {}
        if pids := [pid for pid, problem in unread.items() if problem not in (None, NOT_PYTHON, ENDED)]:
            others = f" and {len(pids) - 1:,} more" if pids[1:] else ""
            notes.append(f"has no stack of pid {pids[0]} ({show(str(unread[pids[0]])[:_KEPT_CHARS])}){others}")
    return Dump(name, len(data), ANONYMOUS, processes=tuple(processes), notes=tuple(notes))


def _captured(capture: CaptureFile, show: Callable[[str], str]) -> Iterator[SampledProcess]:
    host = show(capture.host[:255])
    for number, look in enumerate(capture.samples):
        for process in look.processes:
            rank = _rank(process.rank)
            key = f"{host}:{process.pid}" if rank is None else f"rank{rank}"
            writer = Writer(key, rank, _rank(process.local_rank), host=host, pid=process.pid)
            sample = Sample(
                "capture",
                number,
                process.parent,
                state=process.state and show(process.state[:40]),
                cpu_seconds=process.cpu_seconds,
                taken=look.time,
                world_size=_rank(process.world_size),
                silent_seconds=capture.silent_seconds,
            )
            yield SampledProcess(writer, sample, _threads(process.threads, show), _rank(process.local_world_size))


def _rank(number: int | None) -> int | None:
    return number if number is not None and 0 <= number < MOST_RANKS else None


def _threads(threads: Iterable[SpyThread], show: Callable[[str], str]) -> tuple[SampledThread, ...]:
    """py-spy's JSON has the oldest thread last."""
    return tuple(
        SampledThread(
            thread.thread_name and show(thread.thread_name[:_KEPT_CHARS]),
            None if thread.thread_id is None else hex(thread.thread_id)[:20],
            thread.active,
            tuple(
                Frame(show(frame.filename[:_KEPT_CHARS]), max(frame.line, 0) or None, show(frame.name[:_KEPT_CHARS]))
                for frame in reversed(thread.frames)
            ),
            thread.wakeups,
            thread.kernel_function and show(thread.kernel_function[:80]),
        )
        for thread in reversed(list(threads))
        if thread.frames
    )


def _documents(data: bytes, notes: list[str]) -> Iterator[Any]:
    if data.count(b"[") + data.count(b"{") > MOST_CONTAINERS:
        raise TooBigError(f"{MOST_CONTAINERS:,} lists and dictionaries")
    text = data.decode("utf-8-sig", "replace").strip()
    decoder = json.JSONDecoder(parse_constant=int)  # which refuses NaN and Infinity
    at = 0
    while at < len(text):
        try:
            document, end = decoder.raw_decode(text, at)
        except (ValueError, RecursionError):
            if not at:
                raise NotADumpError("is a stack dump whose JSON is cut off or damaged") from None
            notes.append("goes on with something that is no stack dump; only what came before it was read")
            return
        yield document
        at = end
        while text[at : at + 1].isspace():
            at += 1


def _convert(document: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(document, kind)
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise NotADumpError(f"starts like a stack dump, but is not laid out as one: {str(error)[:200]}") from None
