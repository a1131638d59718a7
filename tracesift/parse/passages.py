"""Cuts a source where one person's or one command's output plainly ends, so that no traceback is read across."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from tracesift.model.log import Line
from tracesift.model.observations import Started
from tracesift.parse.markers import NO_MARKS, Marks, indexes_marked
from tracesift.text.patterns import LazyPattern

_AUTHOR = LazyPattern(r"\[[A-Za-z][\w-]{2,38}\]$")
_ENTRY = LazyPattern(r"\s+\.|\s*\w+ = ")
_SAME_ENDING = ("Exception ignored", "Error in atexit", "Error in sys.exitfunc")
_TRACE_WORDS = ('File "', "KeyboardInterrupt", "stack traceback")


def split_passages(
    lines: Sequence[Line], marks: Mapping[str, Marks], asides: Collection[int]
) -> Iterator[tuple[Started | None, Sequence[Line]]]:
    """Each passage, with the start that no marker shows. Each run of `asides` is a passage of its own."""
    start, opening = 0, None
    inside = [line.position in asides for line in lines] if asides else []
    cuts: dict[int, Started | None] = {at: None for at in range(1, len(inside)) if inside[at] != inside[at - 1]}
    cuts.update(cut for cut in _cuts(lines, marks) if lines[cut[0]].position not in asides)
    for index in sorted(cuts):
        if index > start:
            yield opening, lines[start:index]
        start, opening = index, cuts[index]
    yield opening, lines[start:]


def _cuts(lines: Sequence[Line], marks: Mapping[str, Marks]) -> Iterator[tuple[int, Started | None]]:
    interrupted = -1
    for index, line in enumerate(lines):
        text = line.text
        if not (text in marks or "^" in text or text[-1:] == "]") or line.writer.key:
            continue
        if text in marks and marks[text].get("start", {}).get("sign") in ("command", "author"):
            interrupted = -1
            yield index, None
        elif text[:1] == "[" and _AUTHOR.match(text) and not (text.isupper() or line.time or line.fenced):
            # A section of settings has such a heading too, with its entries below it.
            if not any(_ENTRY.match(below.text) for below in lines[index + 1 : index + 2]):
                interrupted = -1
                yield index, Started("author")
        elif "^C" in text and is_ctrl_c(line) and not any(words in text for words in _SAME_ENDING):
            # What stands between two dumps, such as the last progress lines, belongs to the later one.
            if interrupted >= 0 and (end := _end_of_traces(lines[interrupted:index])):
                yield interrupted + end, Started("interrupt")
            interrupted = index


def without_viewers_ctrl_c(lines: list[Line], marks: Mapping[str, Marks]) -> list[Line]:
    """The Ctrl-C that ends a command such as `tail -f` does not reach the job."""
    if not indexes_marked("viewer", lines, marks):
        return lines
    kept, is_viewing = [], False
    for line in lines:
        kinds = marks.get(line.text, NO_MARKS)
        ends_it = is_viewing and line.text.endswith("^C")
        is_viewing = "viewer" in kinds or (is_viewing and not (ends_it or "prompt" in kinds))
        kept.append(line._replace(text=line.text.removesuffix("^C")) if ends_it else line)
    return kept


def is_ctrl_c(line: Line) -> bool:
    """A terminal's echo of Ctrl-C, as opposed to a caret marker that a torn write put before a capital C."""
    before, found, after = line.text.partition("^C")
    if not found or before.endswith(("^", "~")):
        return False
    return not after[:1].islower() or not before.strip()


def _end_of_traces(lines: Sequence[Line]) -> int:
    """Zero when they are not over: a second Ctrl-C lands inside the first one's dump, or is chained to it."""
    last = max((at for at, line in enumerate(lines) if any(words in line.text for words in _TRACE_WORDS)), default=None)
    if last is None or any("During handling" in line.text for line in lines[last:]):
        return 0
    return last + 1 if "KeyboardInterrupt" in lines[last].text or len(lines) - last > 3 else 0
