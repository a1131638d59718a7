"""Finds the later lines of an exception's message. Nothing marks where one ends, so this stops early."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from tracesift.model.log import Line
from tracesift.parse.prose import is_prose
from tracesift.parse.python.openings import QUOTES, announces_more
from tracesift.text.patterns import LazyPattern
from tracesift.tracebacks.tokens import BLANK, EXCEPTION, FRAME, LINK, Token
from tracesift.tracebacks.traces import Draft, Trace

MAX_LINES = 40
MAX_CHARACTERS = 6000
_LINES_OF_A_GRAPH_ERROR = 12
_LENGTH_OF_AN_ENDING = 20
# The interpreter words these itself, in one line.
_ONE_LINE = ("KeyError", "NameError", "UnboundLocalError", "ZeroDivisionError")
_SETTING = LazyPattern(r"[A-Z_]{6}=1\b")  # as in CUDA_LAUNCH_BLOCKING=1
_LOG_OR_TALK = (
    *("[", "$", "#", ">", "=", "--", "**", "```", "^C", "/", "(", "<", "+", "|", "@"),
    *("Epoch", "epoch", "Step", "step", "Iter", "iter", "INFO", "WARN", "ERROR", "DEBUG", "FATAL", "Train", "Test"),
    *("srun:", "slurmstepd", "wandb:", "terminate called", "Killed", "Aborted", "Segmentation", "Bus error", "make:"),
    *("Exception ignored", "Error in ", "Process ", "Fatal Python", "Command ", "Exit", "Traceback", "Retry", "Resum"),
    *("For simplicity, ", "Stack trace:", "parallel: ", "Exception in "),
    *("I ", "I'", "i ", "Any", "any", "How ", "What ", "Why ", "Can ", "Could ", "Thank", "My ", "We ", "Hi", "Does "),
)


def extend_messages(draft: Draft, lines: Sequence[Line], tokens: Sequence[Token]) -> None:
    unused = {at for at, line in draft.rest if line is lines[at]}
    # The line above each of those that came before any error.
    start_up = {lines[at].text: lines[at - 1].text if at else "" for at in range(_first_traceback(draft))}
    for trace in draft.traces:
        if trace.exception and (trace.last + 1 in unused or trace.last + 2 in unused):
            later = _later_lines(trace, trace.last, lines, tokens, unused, start_up)
            if later:
                trace.message = "\n".join([trace.message, *later]).strip()[:MAX_CHARACTERS]
        elif trace.last + 1 in unused and _has_untyped_message(trace, lines[trace.last + 1], tokens[trace.last + 1]):
            trace.message_line = lines[trace.last + 1]
            trace.message = trace.message_line.text.strip()
            trace.lines.append(trace.message_line)
    ends = {id(trace.message_line) for trace in draft.traces if trace.message and not trace.exception}
    draft.rest[:] = [entry for entry in draft.rest if id(entry[1]) not in ends] if ends else draft.rest
    # TorchScript and TensorFlow put the real error after the stacks in their message.
    for carrier, last in {one.carrier: one for one in draft.traces if one.fate == "snapshot" and one.carrier}.items():
        start = next((at for at in range(last.last + 1, last.last + 4) if at in unused), None)
        if start is not None and (later := _after_a_stack(carrier, start, lines, tokens, unused)):
            before = [
                part for part in carrier.message.split("\n") if part and not part.endswith("(most recent call last):")
            ]
            carrier.message = "\n".join([*before, *later])[:MAX_CHARACTERS]


def _first_traceback(draft: Draft) -> int:
    return min((trace.body for trace in draft.traces), default=0)


def _has_untyped_message(trace: Trace, below: Line, token: Token) -> bool:
    """A hook that calls `print_tb` and prints the error writes neither the header nor the type."""
    if trace.opening != "missing" or trace.inferred or trace.frames[0].function != "<module>":
        return False
    if token.kind == BLANK or token.indent or below.after_gap or _is_log_record(below, trace.lines[-1]):
        return False
    is_other = below.text.startswith(_LOG_OR_TALK) and not below.text.startswith("[Errno ")
    return trace.frames[-1].code is not None and not (is_other or below.time or is_prose(below, has_fences=False))


def _after_a_stack(
    carrier: Trace, start: int, lines: Sequence[Line], tokens: Sequence[Token], unused: set[int]
) -> list[str]:
    if tokens[start].kind == EXCEPTION:
        return [lines[start].text.strip(), *_later_lines(carrier, start, lines, tokens, unused, {})]
    # A graph's error ends at the name of its node.
    reach = list(takewhile(unused.__contains__, range(start, start + _LINES_OF_A_GRAPH_ERROR)))
    said = [lines[at].text.strip() for at in reach]
    end = next((count for count, text in enumerate(said) if text.startswith("[[")), 0)
    return [text for text in said[:end] if text and not text.startswith("Node: '")]


def _later_lines(
    trace: Trace,
    start: int,
    lines: Sequence[Line],
    tokens: Sequence[Token],
    unused: set[int],
    start_up: Mapping[str, str],
) -> list[str]:
    first = lines[start]
    said = first.text.rstrip()
    if trace.exception == "KeyboardInterrupt" or not (trace.message or said.endswith(":")):
        return []
    end = start + 1
    limit = min(len(lines), end + MAX_LINES)
    while end < limit and end in unused and not lines[end].after_gap and lines[end].source == first.source:
        end += 1
    # Up to its chain's next link, everything is the message.
    enclosed = not trace.inferred and end < len(lines) and tokens[end].kind == LINK
    margin = tokens[start].indent
    later: list[str] = []
    blanks = 0
    for at in range(start + 1, end):
        line, token = lines[at], tokens[at]
        text = line.text.strip()
        if len(text) > 9 and not text.strip("=-"):
            continue  # a rule
        if token.kind == BLANK:
            blanks += 1
            continue
        if text in QUOTES or token.kind >= FRAME or token.indent < margin or _is_log_record(line, first):
            break
        if not enclosed and is_prose(line, has_fences=False):
            break
        promised = (announces_more(said) or said.endswith(",")) and blanks <= 2
        # A process that is slower to start prints what this one did, unless that was the same error.
        is_a_peers = line.text in start_up and not start_up[line.text].rstrip().endswith(said[-_LENGTH_OF_AN_ENDING:])
        if not (enclosed or promised) and (is_a_peers or not _reads_on(trace, text, token, margin, blanks)):
            break
        later += [""] * min(blanks, 1) + [line.text[margin:].rstrip()]
        said, blanks = text, 0
    return later


def _is_log_record(line: Line, first: Line) -> bool:
    has_own_header = (line.level is not None and line.level != first.level) or bool(line.time and not first.time)
    return has_own_header or line.fenced != first.fenced or "%|" in line.text


def _reads_on(trace: Trace, text: str, token: Token, margin: int, blanks: int) -> bool:
    if token.indent > margin:
        return blanks <= 1 and not (trace.inferred and token.indent == 4) and not text[0].isdigit()
    if blanks or text[0].isdigit() or text.startswith(_LOG_OR_TALK) or text.endswith(("?", "...")):
        return False
    if trace.exception in _ONE_LINE or trace.message.startswith("[Errno "):
        return False
    if token.kind == EXCEPTION:
        return text.startswith("nccl")
    if (trace.exception or "").endswith("OutOfMemoryError") and text.endswith(("iB", " bytes")):
        return True  # the driver's allocator lists its figures below
    return text.endswith((".", ":")) or _SETTING.search(text) is not None
