"""Joins the lines that a container runtime or mpirun cut into pieces."""

from tracesift.clean.launchers import has_mpiexec_labels, mpi_tag_gap
from tracesift.clean.rows import Row, compiled, spliced
from tracesift.clean.streams import Stream

_TAG = r"\[[\w.@-]{1,100},\d{1,9}\]<std(?:err|out)>:"
_LABEL = r"\[\d{1,6}\] "
# A message may hold "[2] " too, so that label tears only a trace's own lines.
_START_OF_A_TRACE_LINE = rf"  File |Thread 0x|Timeout|Traceback|(?:[\w.]*(?:Error|Exception)| {{4,}}|\[){_LABEL}"


def join_mpi_fragments(rows: list[Row], whole: str) -> list[Row]:
    """mpirun labels each piece that it reads, and unbuffered Python writes a line in many.

    What stands before a line's first label, such as a timestamp, stays there.
    """
    if "]<std" in whole:
        label, start = _TAG + mpi_tag_gap(whole), ""
    elif has_mpiexec_labels(whole):
        label, start = _LABEL, _START_OF_A_TRACE_LINE
    else:
        return rows
    split, may_be_torn = compiled(f"({label})").split, compiled(start).match
    unfinished: dict[str, str] = {}  # by label, with the label
    replacements: dict[Row, list[Row]] = {}
    for row in rows:
        before, *pieces = split(row.text)
        if not pieces or "\\n" in row.text:  # a record that packs several lines is opened later
            continue
        if pieces[0].rstrip() in unfinished or (len(pieces) > 2 and may_be_torn("".join(pieces[1:3]))):
            for tag, text in zip(pieces[::2], pieces[1::2], strict=True):
                unfinished[tag.rstrip()] = unfinished.get(tag.rstrip(), tag) + text
            replacements[row] = row.split([before + unfinished.pop(pieces[-2].rstrip())])
    return spliced(rows, replacements) + rows[-1].split(unfinished.values()) if replacements else rows


def join_container_fragments(fragments: dict[Row, tuple[str, bool]]) -> dict[Row, list[Row]]:
    """Joins each line that a container runtime cut into pieces, where its first piece stood."""
    replacements: dict[Row, list[Row]] = {}
    pieces: dict[Row, list[str]] = {}
    unfinished: dict[tuple[Stream, str], Row] = {}
    for row, (pipe, continues) in fragments.items():
        if row.after_gap:
            unfinished.clear()
        first = unfinished.pop((row.stream, pipe), row)
        pieces.setdefault(first, []).append(row.text)
        replacements[row] = []
        if continues:
            unfinished[row.stream, pipe] = first
    for first, texts in pieces.items():
        replacements[first] = first.split(["".join(texts)])
    return replacements
