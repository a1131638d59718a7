"""Undoes an editor's changes to the layout: line numbers, an extra indent and doubled line spacing."""

from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import attrgetter

from tracesift.clean.grep import strip_grep_prefixes
from tracesift.clean.rows import HEADER, LUA_HEADER, TRACE_MARK, Row, compiled, indent_of

LONGEST_PASTE = 20_000  # lines; a longer log was saved rather than copied off a screen
_CODE_BLOCK_INDENTS = ("    ", "\t")
_PREFIXED = r"\[(?:rank|default)\d+\]:|\[?\d{4}-\d\d-\d\d[ T]\d\d:|\[?[EWIF]\d{3,4} \d\d:|\(\w+ pid="
_FIRST_FRAME = r'  File "|\s*(?:\[C\]|\S+:\d+): '
_FEWEST_DOUBLED_LINES = 4
_FEWEST_NUMBERED_LINES = 4
_LINE_NUMBER = r" {0,7}(\d{1,9})(?:\t|:| [│|](?: |$)|$)"  # of `cat -n` and editors
# After a log whose last line is unfinished. Only its brackets show where a prompt starts.
_GLUED_PROMPT = r"(.{0,2000}[^\s)])((?:\([\w.-]+\) \[?|\[)[\w.-]+@[\w.-]+[: ][^$#%]{0,200}[$#%] ?)"


def restore_layout(rows: list[Row], whole: str) -> list[Row]:
    for block in blocks(rows):
        _strip_line_numbers(block)
        strip_grep_prefixes(block)
    if rows and "@" in rows[-1].text[-300:] and (glued := compiled(_GLUED_PROMPT).fullmatch(rows[-1].text)):
        rows = rows[:-1] + rows[-1].split(glued.groups())
    if len(rows) > LONGEST_PASTE:
        _dedent(rows)
        return rows
    if compiled(r"\n ?\n").search(whole):
        rows = _single_spaced(rows)
    for block in blocks(rows):
        _dedent(block)
    if compiled(r"\n\n(?:    |\t)").search(whole) or whole.startswith(("\n    ", "\n\t")):
        for block in _indented_blocks(rows):
            _dedent(block)
    return rows


def blocks(rows: list[Row]) -> list[list[Row]]:
    """Each code block, and each stretch between them."""
    if not any(map(attrgetter("fenced"), rows)):
        return [rows]
    return [list(group) for _, group in groupby(rows, lambda row: row.fenced)]


def _strip_line_numbers(rows: list[Row]) -> None:
    """If every line starts with a number that keeps pace with the lines."""
    ends: dict[Row, int] = {}
    offsets = set()
    for row in filter(attrgetter("text"), rows):
        number = compiled(_LINE_NUMBER).match(row.text)
        if number is None:
            return
        ends[row] = number.end()
        offsets.add(int(number[1]) - row.number)
        if len(offsets) > 1:
            return
    labels = all(row.text.startswith(": ", end - 1) for row, end in ends.items())  # of `srun -l`, or of steps
    if len(ends) >= _FEWEST_NUMBERED_LINES and not labels:
        for row, end in ends.items():
            row.text = row.text[end:]


def _dedent(rows: list[Row]) -> None:
    if any(row.text[:1] not in " \t" for row in rows):
        return
    texts = [row.text for row in rows if row.text.strip()]
    if not texts:
        return
    outermost = min(texts, key=indent_of)
    width = indent_of(outermost)
    # A trace that lost its head and tail is indented by nature.
    if outermost.startswith(('File "', "+ Exception Group", "|   ", "| Traceback", "+-"), width):
        width = max(0, width - 2)
    elif ": in " in outermost or (len(texts) == 1 and not compiled("[Ee]rror").search(outermost)):
        return
    for row in rows:
        row.text = row.text[width:]


def _indented_blocks(rows: list[Row]) -> Iterator[list[Row]]:
    """Markdown's code blocks without fences: between blank lines, with a program's output at their left edge."""
    for indented, group in groupby(rows, lambda row: not row.text or row.text.startswith(_CODE_BLOCK_INDENTS)):
        block = list(group)
        if (
            not indented
            or (block[0].text and block[0] is not rows[0])
            or (block[-1].text and block[-1] is not rows[-1])
        ):
            continue
        texts = [row.text for row in block if row.text.strip()]
        width = min(map(indent_of, texts), default=0)
        if any(compiled(_PREFIXED).match(text, width) for text in texts) or any(
            text[width:].removeprefix("Original ") in (HEADER, LUA_HEADER)
            and compiled(_FIRST_FRAME).match(following, width)
            for text, following in pairwise(texts)
            if len(texts) > 2
        ):
            yield block


def _single_spaced(rows: list[Row]) -> list[Row]:
    """Drops every second line of a stretch in which those are all blank and the others hold a trace."""
    blank = [not row.text.strip() for row in rows]
    dropped: set[int] = set()
    # One byte a line lets a search find the stretches.
    pattern = bytes(blank)
    start = 0
    while (start := pattern.find(b"\0\1" * (_FEWEST_DOUBLED_LINES - 1), start)) >= 0:
        end = start
        while end + 1 < len(rows) and blank[end + 1] and not rows[end + 1].after_gap:
            end += 2
        if end - start >= 2 * (_FEWEST_DOUBLED_LINES - 1):
            kept = range(start, min(end + 1, len(rows)), 2)
            marks = [index for index in kept if compiled(TRACE_MARK).search(rows[index].text)]
            is_everything = start <= 2 and end >= len(rows) - 3
            if len(marks) > 1 and is_everything:
                dropped.update(range(start + 1, end, 2))
            elif len(marks) > 1 and _reads_as_trace([rows[index].text for index in kept]):
                # The last frame is followed by its source line, perhaps carets, and the exception.
                last = next(
                    (index for index in range(marks[-1] + 2, end, 2) if not rows[index].text.startswith(" ")), end
                )
                dropped.update(range(marks[0] + 1, min(end, last), 2))
        start = max(end, start + 1)
    return [row for index, row in enumerate(rows) if index not in dropped] if dropped else rows


def _reads_as_trace(texts: list[str]) -> bool:
    """Torn writes leave blank lines as well, but not all the way from a header to its second frame."""
    headers = [index for index, text in enumerate(texts) if text.rstrip().endswith((HEADER, LUA_HEADER))]
    frame_columns = {text.find('File "') for text in texts} - {-1}
    return len(frame_columns) <= 1 and any(
        len(texts) > index + 3
        and compiled(TRACE_MARK).search(texts[index + 1])
        and not any(HEADER in text for text in texts[index + 1 : index + 4])
        for index in headers
    )
