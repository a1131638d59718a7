"""From files, folders, archives and streams to the clean lines that matter.

inputs > containers > sources (encoding, documents) > lines (blocks > prefilter > kept, folding) > budget > clean
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from tracesift.clean import clean_lines, clean_name
from tracesift.clean.file_names import writer_of
from tracesift.model.limits import Limits
from tracesift.model.log import Reading, Source
from tracesift.read.budget import LineBudget
from tracesift.read.containers import text_files
from tracesift.read.copies import CopyCollector
from tracesift.read.inputs import File, Input, NamedInput, chunks_of, list_files, note_missing_log
from tracesift.read.lines import LineReader
from tracesift.read.paths import attempt_of, job_order
from tracesift.read.sources import RawSource, SourceReader
from tracesift.read.state import ReadState
from tracesift.read.streams import ByteStream

__all__ = ["Input", "NamedInput", "read_inputs"]


def read_inputs(
    inputs: Sequence[Input],
    literals: Collection[str],
    *,
    stack_literals: Collection[str] = (),
    redact: bool = True,
    limits: Limits = Limits(),  # noqa: B008 - immutable
    on_progress: Callable[[int, int | None], None] | None = None,
    keep_all: bool = False,
) -> Reading:
    """Reads the inputs as one job. Of a big source, only the ends and the lines around `literals` are kept.

    `stack_literals` are the phrases of stack traces, which are kept whole or not at all.
    `on_progress` gets the bytes read and, if it is known, their total. `keep_all` turns the prefilter off.
    """
    state = ReadState(limits, partial(clean_name, redact=redact), has_one_input=len(inputs) == 1)
    seen: set[tuple[int, int]] = set()
    listed = [list_files(item, seen, state) for item in inputs]
    if on_progress:
        sizes = [file.size for files in listed for file in files]
        total = None if None in sizes else sum(filter(None, sizes))
        state.on_progress = lambda done: on_progress(done, total and max(done, total))  # a live log grows
    reader = SourceReader(LineReader(literals, stack_literals, state, keep_all=keep_all), state)
    sources = _read(listed, reader, state)
    if not (state.dumps or any(source.lines for source in sources)):
        note_missing_log(inputs, {source.name for source in sources if not source.size}, state)
    return _clean(sources, state, redact)


def _read(listed: list[list[File]], reader: SourceReader, state: ReadState) -> list[RawSource]:
    """Inputs stay in the order given; the files inside each are put in the job's order."""
    budget, ends = LineBudget(state), []
    for files in listed:
        for file in files:
            for name, stream in text_files(file.name, ByteStream(chunks_of(file, state)), state, chosen=file.chosen):
                budget.add(reader.read(name, stream))
        ends.append(len(budget))
    sources = budget.sources()
    for start, end in zip([0, *ends], ends, strict=False):
        if end - start > 1:
            sources[start:end] = sorted(sources[start:end], key=lambda source: job_order(source.name))
    return sources


def _clean(sources: list[RawSource], state: ReadState, redact: bool) -> Reading:
    reading = Reading([], [], state.notes(), tuple(sorted(state.dumps, key=lambda dump: job_order(dump.source))))
    names: dict[str, int] = {}
    copies = CopyCollector()
    for source in sources:
        path = state.show(source.name)
        names[path] = names.get(path, 0) + 1
        name = path if names[path] == 1 else f"{path} ({names[path]})"  # evidence must point at one source
        writer, position = writer_of(path), len(reading.lines)
        lines = []
        if source.lines:
            lines = clean_lines(source.lines, source=name, writer=writer, first_position=position, redact=redact)
        reading.lines.extend(copies.take(lines, source.folds, name, writer) if source.folds else lines)
        reading.sources.append(Source(name, source.line_count, source.size, attempt_of(path)))
        source.lines.clear()
    copies.attach(reading.lines)
    return reading
