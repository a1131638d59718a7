"""Turns decoded lines into clean ones, so that a failure reads the same however it was saved, launched or pasted.

The layers come off in the reverse of the order in which they went on: what a paste added, then prefixes, then whatever
packed several lines into one (whose pieces may have prefixes again), and at last the secrets that all this uncovered.
"""

from collections.abc import Sequence

from tracesift.clean import bars, escaped, flattened, frames, layout, markup, secrets, terminal, torn, wraps
from tracesift.clean.fragments import join_container_fragments, join_mpi_fragments
from tracesift.clean.json_lines import unpack_records
from tracesift.clean.prefixes import PrefixStripper
from tracesift.clean.rows import Row, joined, spliced
from tracesift.clean.streams import Stream, resolve_writers
from tracesift.model.log import Line, RawLine, Writer
from tracesift.text.phrases import PhraseFinder

__all__ = ["LITERALS", "clean_lines", "clean_name"]

# Lines that change the meaning of those after them.
LITERALS: tuple[str, ...] = ("```", "PRIVATE KEY-----")

_DEEPEST_PACKING = 6
_PACKING_SIGNS = PhraseFinder(('{"', "\\n", *bars.SIGNS, *flattened.SIGNS))


def clean_lines(
    raw: Sequence[RawLine], *, source: str, writer: Writer, first_position: int, redact: bool
) -> list[Line]:
    """The lines of one source. `writer` is what its path tells; prefixes override that field by field."""
    root = Stream(None, "", "", {})
    rows = [Row(number, text, after_gap, repeats, root) for number, text, after_gap, repeats in raw]
    stripper = PrefixStripper()
    rows, distinct = _unpack(*_undo_paste(rows), stripper)
    rows, distinct = _repair_traces(rows, distinct)
    streams = resolve_writers(root, writer, stripper.records_in_traces)
    if redact:
        secrets.redact_rows(rows, distinct)
        _redact_writers(streams)
    new = tuple.__new__  # twice as fast as Line(...)
    return [
        new(Line, (source, r.number, r.text, i, r.stream.writer, r.time, r.level, r.fenced, r.after_gap, r.repeats, ()))
        for i, r in enumerate(rows, first_position)
    ]


def clean_name(name: str, redact: bool) -> str:
    """A file's or an archive member's name, safe to print."""
    name = terminal.one_line(name)
    return secrets.redact_text(name) if redact else name


def _undo_paste(rows: list[Row]) -> tuple[list[Row], str]:
    whole = joined(rows)
    if terminal.strip_codes(rows, whole):
        whole = joined(rows)
    rows, changed = markup.strip_markup(rows, whole)
    if changed:
        whole = joined(rows)
    return wraps.join_hard_wraps(layout.restore_layout(rows, whole)), whole


def _unpack(rows: list[Row], whole: str, stripper: PrefixStripper) -> tuple[list[Row], set[str]]:
    """Strips prefixes and splits packed lines in turn. Also returns the distinct texts."""
    rows = join_mpi_fragments(rows, whole)
    distinct = stripper.strip(rows, whole)
    pending = rows
    for _ in range(_DEEPEST_PACKING):
        replacements = _split_packed(pending, distinct, stripper)
        if not replacements:
            break
        rows = spliced(rows, replacements)
        pending = [piece for row in pending for piece in replacements.get(row, ())]
        terminal.strip_codes(pending, joined(pending))
        distinct = stripper.strip(pending, joined(pending))
    else:
        for row in pending:
            row.text = row.text.replace("\r", " ").replace("\n", " ")
    return rows, distinct if pending is rows else {row.text for row in rows}


def _split_packed(rows: list[Row], distinct: set[str], stripper: PrefixStripper) -> dict[Row, list[Row]]:
    replacements = join_container_fragments(stripper.fragments)
    stripper.fragments = {}
    if replacements:
        # What was not a fragment goes round again with them.
        return {row: [row] for row in rows} | replacements
    signed = {text for text in distinct if "\n" in text or "\r" in text}  # a bar's states are slow to scan
    signed |= _PACKING_SIGNS.lines_with("\n".join(distinct - signed))
    if records := {text for text in signed if text.startswith('{"')}:
        replacements = unpack_records([row for row in rows if row.text in records])
    suspects = {text for text in signed if "\n" in text or "\\n" in text}
    suspects.update(filter(bars.may_need_splitting, signed), filter(flattened.may_be_flattened, signed))
    if suspects:
        for row in rows:
            if row.text in suspects and row not in replacements and (pieces := _split_row(row)):
                replacements[row] = pieces
    return replacements


def _split_row(row: Row) -> list[Row] | None:
    text = row.text
    if "\n" in text:
        return row.split(text.removesuffix("\n").split("\n"))
    if "\\n" in text and "\r" not in text and (lines := escaped.split_escaped(text)):
        return row.split(lines)
    if bars.may_need_splitting(text) and (pieces := bars.split_overwritten(row)):
        return pieces
    if flattened.may_be_flattened(text) and (lines := flattened.split_flattened(text)):
        return flattened.as_rows(row, lines)
    return None


def _repair_traces(rows: list[Row], distinct: set[str]) -> tuple[list[Row], set[str]]:
    if cut := {text for text in distinct if "F" in text and "File" in text and wraps.is_cut_frame_line(text)}:
        rows = wraps.join_frame_lines(rows, cut)
        distinct = {row.text for row in rows}
    repairs = {text: escaped.unescape_quotes(text) for text in distinct if "\\" in text and "\\'" in text}
    repairs |= frames.restored_frames(distinct) | torn.mended_last_words(distinct)
    if repairs:
        for row in rows:
            row.text = repairs.get(row.text, row.text)
        distinct = {repairs.get(text, text) for text in distinct}
    return rows, distinct


def _redact_writers(streams: list[Stream]) -> None:
    """An unknown prefix or a JSON field may have carried a secret into a writer's name."""
    names = {name for stream in streams for name in (stream.writer.key, stream.writer.host, stream.writer.name) if name}
    masked = secrets.redactions(names) if names else {}
    if not masked:
        return
    for index, stream in enumerate(streams):
        key, host, name = stream.writer.key, stream.writer.host, stream.writer.name
        stream.writer = stream.writer._replace(
            key=f"{masked[key]} {index}" if key in masked else key,
            host=host and masked.get(host, host),
            name=name and masked.get(name, name),
        )
