"""Finds the later lines of an exception's message. Nothing marks where one ends, so this stops early."""

from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.parse.prose import is_prose
from tracesift.parse.python.openings import QUOTES
from tracesift.tracebacks.tokens import BLANK, EXCEPTION, FRAME, LINK, Token
from tracesift.tracebacks.traces import Draft, Trace

MAX_LINES = 40
MAX_CHARACTERS = 6000
_LOG_OR_TALK = (
    *("[", "$", "#", ">", "=", "--", "**", "```", "^C", "/", "(", "<", "+", "|", "@"),
    *("Epoch", "epoch", "Step", "step", "Iter", "iter", "INFO", "WARN", "ERROR", "DEBUG", "FATAL", "Train", "Test"),
    *("srun:", "slurmstepd", "wandb:", "terminate called", "Killed", "Aborted", "Segmentation", "Bus error", "make:"),
    *("Exception ignored", "Error in ", "Process ", "Fatal Python", "Command ", "Exit", "Traceback", "Retry", "Resum"),
    *("I ", "I'", "i ", "Any", "any", "How ", "What ", "Why ", "Can ", "Could ", "Thank", "My ", "We ", "Hi", "Does "),
)


def extend_messages(draft: Draft, lines: Sequence[Line], tokens: Sequence[Token]) -> None:
    unused = {at for at, line in draft.rest if line is lines[at]}
    for trace in draft.traces:
        if trace.exception and (trace.last + 1 in unused or trace.last + 2 in unused):
            later = _later_lines(trace, lines, tokens, unused)
            if later:
                trace.message = "\n".join([trace.message, *later]).strip()[:MAX_CHARACTERS]
    for trace in draft.traces:
        # TorchScript and TensorFlow put the real error after the stack in their message.
        if trace.fate == "snapshot" and trace.carrier:
            after = next((at for at in range(trace.last + 1, trace.last + 4) if at in unused), None)
            if after is not None and tokens[after].kind == EXCEPTION:
                trace.carrier.message = f"{trace.carrier.message}\n{lines[after].text.strip()}"[:MAX_CHARACTERS]


def _later_lines(trace: Trace, lines: Sequence[Line], tokens: Sequence[Token], unused: set[int]) -> list[str]:
    first = lines[trace.last]
    said = first.text.rstrip()
    if trace.exception == "KeyboardInterrupt" or not (trace.message or said.endswith(":")):
        return []
    end = trace.last + 1
    limit = min(len(lines), end + MAX_LINES)
    while end < limit and end in unused and not lines[end].after_gap and lines[end].source == first.source:
        end += 1
    # Up to its chain's next link, everything is the message.
    enclosed = not trace.inferred and end < len(lines) and tokens[end].kind == LINK
    margin = tokens[trace.last].indent
    later: list[str] = []
    blanks = 0
    for at in range(trace.last + 1, end):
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
        promised = said.endswith((":", ",")) and blanks <= 2
        if not (enclosed or promised or _reads_on(trace, text, token, margin, blanks)):
            break
        later += [""] * min(blanks, 1) + [line.text[margin:].rstrip()]
        said, blanks = text, 0
    return later


def _is_log_record(line: Line, first: Line) -> bool:
    return line.fenced != first.fenced or (line.level is not None and line.level != first.level) or "%|" in line.text


def _reads_on(trace: Trace, text: str, token: Token, margin: int, blanks: int) -> bool:
    if token.indent > margin:
        return blanks <= 1 and not (trace.inferred and token.indent == 4) and not text[0].isdigit()
    if blanks or text[0].isdigit() or text.startswith(_LOG_OR_TALK) or text.endswith("?"):
        return False
    if token.kind == EXCEPTION:
        return text.startswith("nccl")
    return text.endswith((".", ":")) or "=1" in text
