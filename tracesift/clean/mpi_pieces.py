"""Joins the lines that mpirun tore. It labels each piece that it reads, and unbuffered Python writes a line in many."""

from tracesift.clean.launchers import has_mpiexec_labels
from tracesift.clean.rows import Row, compiled, spliced

_TAG = r"(\[[\w.@-]{1,100},\d{1,9}\]<std(?:err|out)>:)"
_LABEL = r"(\[\d{1,6}\] )"
# A message may hold "[2] " too, so that label counts only in a trace's own lines.
_LINE_OF_A_TRACE = r"\[\d{1,6}\] (?:  File |Thread 0x|Timeout|Traceback|(?:[\w.]*| {4})\[\d{1,6}\] )"


def join_pieces(rows: list[Row], whole: str) -> list[Row]:
    if "]<std" in whole:
        label, torn = _TAG, _TAG
    elif has_mpiexec_labels(whole):
        label, torn = _LABEL, _LINE_OF_A_TRACE
    else:
        return rows
    # Open MPI 5 ends each tag with a space.
    gap = "" if label == _LABEL or compiled(_TAG + r"[^ \n]").search(whole) else " ?"
    split, may_be_torn = compiled(label + gap).split, compiled(torn).match
    unfinished: dict[str, str] = {}
    replacements: dict[Row, list[Row]] = {}
    for row in rows:
        goes_on = row.text[: row.text.find(" ") + 1] in unfinished
        before, *pieces = split(row.text, maxsplit=0 if goes_on or may_be_torn(row.text) else 1)
        if before or not pieces or (len(pieces) == 2 and pieces[0] not in unfinished):
            continue
        for tag, text in zip(pieces[::2], pieces[1::2], strict=True):
            unfinished[tag] = unfinished.get(tag, tag + gap[:1]) + text
        replacements[row] = row.split([unfinished.pop(pieces[-2])])
    if not replacements:
        return rows
    return spliced(rows, replacements) + (rows[-1].split(list(unfinished.values())) if unfinished else [])
