"""Cuts one file where its text plainly shows a new run: a second Ctrl-C, a new command, another author's turn."""

from collections.abc import Iterator, Sequence

from tracesift.model.log import Line
from tracesift.parse.prose import is_prose
from tracesift.parse.search import LineIndex
from tracesift.text.patterns import LazyPattern

_FAILURE_WORDS = ("traceback", "error", "panic", " fail", "interrupt", "killed", "fault", "timeout", "memory")
_TURN_WORDS = ("$ ", "# ", "% ", "❯ ", ">", "./", "python", "torchrun", "in [", "commented", "]")

# `dmesg`, `nvidia-smi` and `py-spy` tell more about the same run, so only a command that starts one counts.
_LAUNCH = (
    r"(?:\w+=\S* ){0,12}(?:nohup |sudo |time |uv run )?"
    r"(?:\./\S+|(?:\S*[/\\])?"
    r"(?:python[\d.]*(?:\.exe)?|torchrun|accelerate|deepspeed|th|qlua|luajit|sbatch|srun|mpirun|bash|sh) \S)"
)
_PROMPT = r"(?:\([\w.-]+\) ?)?(?:\[?[\w.-]+@[\w.-]+[^$#%]{0,200}[$#%] ?|[$❯] |(?:PS )?[A-Z]:\\[^>]{0,200}> ?)"
_NEW_TURN = LazyPattern(
    rf"{_PROMPT}{_LAUNCH}|(?=\w+=\S* ){_LAUNCH}|th> \S|In \[[\d ]*\]:"
    r"|\[[A-Za-z][\w-]{2,38}\]$|\S+ commented(?: on)? .{0,20}\d"
)
_ANY_PROMPT = LazyPattern(_PROMPT)
_SAME_RUN_ENDING = ("Exception ignored", "Error in atexit", "Error in sys.exitfunc")


def split_at_new_runs(lines: Sequence[Line]) -> Iterator[Sequence[Line]]:
    if not lines:
        return
    first = lines[0].position
    start = 0
    for position in _cuts(lines):
        yield lines[start : position - first]
        start = position - first
    yield lines[start:]


def _cuts(lines: Sequence[Line]) -> Iterator[int]:
    anonymous = [line for line in lines if not line.writer.key]
    index = LineIndex(anonymous)
    turns = {line.position for line in index.holding(_TURN_WORDS) if _starts_turn(line)}
    interrupts = {line.position for line in index.holding(("^c",)) if is_ctrl_c(line) and not _ends_same_run(line)}
    if not turns and len(interrupts) < 2:
        return
    everything = LineIndex(lines)
    failures = {line.position for line in everything.holding(_FAILURE_WORDS) if not is_prose(line, has_fences=False)}
    trace_ends = {line.position for line in everything.holding(('file "', "keyboardinterrupt", "stack traceback"))}
    failed = interrupted = False
    last_trace_line = -1
    for position in sorted(turns | interrupts | failures | trace_ends):
        if position in turns and failed:
            yield position
            failed = interrupted = False
        elif position in interrupts and interrupted and _trace_is_over(lines, last_trace_line, position):
            # What stands between two dumps, such as the last progress lines, belongs to the later one.
            yield last_trace_line + 1
            failed = False
        if position in interrupts:
            interrupted, last_trace_line = True, -1
        if position in trace_ends:
            last_trace_line = position
        failed = failed or (position in failures and position not in turns)


def _starts_turn(line: Line) -> bool:
    return _NEW_TURN.match(line.text[:1000]) is not None and not (line.text[0] == "[" and line.text[1:-1].isupper())


def is_prompt(line: Line) -> bool:
    return _ANY_PROMPT.match(line.text[:300]) is not None


def is_ctrl_c(line: Line) -> bool:
    """A terminal's echo of Ctrl-C, as opposed to a caret marker that a torn write put before a capital C."""
    before, found, after = line.text.partition("^C")
    if not found or before.endswith(("^", "~")):
        return False
    return not after[:1].islower() or not before.strip()


def _ends_same_run(line: Line) -> bool:
    return any(words in line.text for words in _SAME_RUN_ENDING)


def _trace_is_over(lines: Sequence[Line], last_trace_line: int, interrupt: int) -> bool:
    """An impatient second Ctrl-C lands inside the first one's dump, or is chained to it."""
    if last_trace_line < 0:
        return False
    first = lines[0].position
    between = [line.text for line in lines[last_trace_line - first : interrupt - first]]
    if any("During handling" in text for text in between):
        return False
    return "KeyboardInterrupt" in between[0] or len(between) > 3
