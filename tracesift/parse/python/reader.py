"""Reads tracebacks that follow one another, in one pass, and marks those that other writers broke into."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from tracesift.model.log import Line
from tracesift.model.stacks import Frame
from tracesift.parse.python.openings import is_quoting, opening_after
from tracesift.tracebacks import tokens as kinds
from tracesift.tracebacks.tokens import BLANK, CARETS, ELLIPSIS, EXCEPTION, FRAME, HEADER, Token, read_exception
from tracesift.tracebacks.traces import SILENCE, Draft, Mark, Trace

PATIENCE = 30  # foreign lines after which an unfinished traceback counts as cut off
LOOKAHEAD = 12
HERE = "<--- HERE"  # under the failing line of TorchScript


@lru_cache(8192)
def with_code(frame: Frame, code: str) -> Frame:
    return frame._replace(code=code)


class Reader:
    def __init__(self, lines: Sequence[Line], tokens: Sequence[Token]) -> None:
        self.lines, self.tokens = lines, tokens
        self.draft = Draft([], [], [], [])
        self.open: Trace | None = None
        self.margin = 0  # the indent of the open trace's header
        self.indent = 0  # and that of its last frame
        self.foreign = 0  # lines of other text since the last line of a traceback
        self.unfinished = 0  # writers that were interrupted and have not ended yet
        self.tangled = False

    def read(self) -> Draft:
        lines = self.lines
        for index, token in enumerate(self.tokens):
            line, kind = lines[index], token.kind
            if line.after_gap:
                self.foreign += PATIENCE
            if kind == FRAME:
                self._frame(index, line, token)
            elif kind == HEADER:
                self._header(index, line, token)
            elif kind > FRAME:
                self._marker(index, line, token)
            elif self.open is None or not self._continues(self.open, index, line, token):
                self._other(index, line, token)
        return self.draft

    def _begin(self, trace: Trace, margin: int) -> Trace:
        if self.foreign > SILENCE:
            self.unfinished = 0
        trace.doubtful = trace.opening in ("header", "missing") and self.unfinished > 0
        self.draft.traces.append(trace)
        self.open, self.margin, self.foreign = trace, margin, 0
        return trace

    def _interrupt(self) -> None:
        """Something began while a trace was open: that one is cut off, or its writer will go on."""
        trace, self.open = self.open, None
        if trace and trace.fate != "snapshot":
            self.unfinished += 1
            trace.doubtful = self.tangled = True

    def _header(self, index: int, line: Line, token: Token) -> None:
        quoted = is_quoting(token.lead, self._line_before(index))
        carrier = read_exception(token.lead) if token.lead else None
        if carrier and self.open and self.open.frames and not self.open.doubtful and self._is_whole_message(index):
            self.open.close(index, line, carrier.text, carrier.detail)
            self.open, quoted = None, True
        elif token.lead and token.lead != "Original":
            self._keep_lead(index, line, token)
        if quoted and not self.unfinished:
            self.open = None
        self._interrupt()
        self._begin(Trace(index, "quoted" if quoted else "header", token.lead), token.indent).lines.append(line)

    def _is_whole_message(self, index: int) -> bool:
        """Whether `Type: Traceback (most...` is one writer's, as it is if an unbroken traceback follows."""
        for token in self.tokens[index + 1 : index + 400]:
            if token.kind == EXCEPTION:
                return token.text != "KeyboardInterrupt" and bool(token.detail)
            if token.lead or token.kind == HEADER or (token.kind == kinds.TEXT and token.text.startswith(":")):
                return False
        return True

    def _frame(self, index: int, line: Line, token: Token) -> None:
        frame, trace = token.frame, self.open
        assert frame is not None
        if trace and (self.foreign or trace.last < index - 2) and self._is_elsewhere(trace, line, frame):
            trace = None
        carrier = read_exception(token.lead) if token.lead and opening_after(token.lead) == "snapshot" else None
        if carrier and trace and trace.frames and not trace.doubtful:  # its message goes on with a stack
            trace.close(index, line, carrier.text, carrier.detail)
            trace, token = self._begin(Trace(index, "snapshot"), 0), token._replace(lead="")
        elif trace is None:
            trace = self._begin_without_header(index, token)
        elif frame.function == "_bootstrap" and trace.frames and trace.frames[-1].function == "_bootstrap":
            trace.doubtful = self.tangled = True
        if token.lead:
            self._keep_lead(index, line, token)
        if not trace.frames:
            trace.body = index
        trace.frames.append(with_code(frame, token.detail) if token.detail else frame)
        trace.lines.append(line)
        trace.last, self.indent, self.foreign = index, token.indent, 0

    def _is_elsewhere(self, trace: Trace, line: Line, frame: Frame) -> bool:
        before = self.lines[trace.last]
        if before.source != line.source or (self.foreign and before.fenced != line.fenced):
            return True
        if trace.opening == "missing" and not trace.doubtful:
            return self.foreign > 0 and frame.function == "<module>"
        return self.foreign > SILENCE

    def _begin_without_header(self, index: int, token: Token) -> Trace:
        before = self.draft.traces[-1] if self.draft.traces else None
        near = before is not None and self.foreign == 0
        opening = opening_after(self._line_before(index))
        if opening == "missing" and self._is_pointed_at(index):
            opening = "script"  # its compiler's errors have no introduction
        if opening == "missing" and near and before and not self.unfinished:
            if before.fate == "snapshot" or (before.exception and token.indent > self.indent + 1):
                opening = "snapshot"  # set off inside a message
            elif before.opening == "missing" and not self._follows_mark(before):
                before.doubtful = self.tangled = True
                self.unfinished = 1
        trace = self._begin(Trace(index, opening), 0)
        if opening == "missing" and self.tangled:
            trace.doubtful = True
            self.unfinished = max(0, self.unfinished - 1)
        return trace

    def _is_pointed_at(self, index: int) -> bool:
        source = takewhile(lambda token: token.kind < EXCEPTION, self.tokens[index + 1 : index + LOOKAHEAD])
        return any(token.text.endswith(HERE) for token in source)

    def _follows_mark(self, trace: Trace) -> bool:
        return bool(self.draft.marks) and self.draft.marks[-1].at > trace.last

    def _marker(self, index: int, line: Line, token: Token) -> None:
        if token.lead:
            self._keep_lead(index, line, token)
        trace = self.open
        if token.kind != kinds.REPEAT:
            self.draft.marks.append(Mark(index, token))
            # After text that may have been its exception, a link ends the trace. Otherwise it is another writer's.
            if token.kind == kinds.LINK and not self.unfinished and (self.foreign or not trace or trace.elided):
                self.open = None
        elif trace and trace.frames:
            trace.frames[-1] = trace.frames[-1]._replace(repeated=int(token.text))
            trace.lines.append(line)
            trace.last = index
        else:
            self.draft.rest.append((index, line))

    def _keep_lead(self, index: int, line: Line, token: Token) -> None:
        if token.lead.strip("^~ "):
            self.draft.rest.append((index, line._replace(text=token.lead)))

    def _continues(self, trace: Trace, index: int, line: Line, token: Token) -> bool:
        """Takes a line that is no frame into the open trace, if it belongs there."""
        kind = token.kind
        if kind == BLANK:
            return True
        frames = trace.frames
        if frames and self._is_source(trace, index, token):
            if frames[-1].code is None and kind != CARETS and trace.opening != "script":
                frames[-1] = with_code(frames[-1], line.text.strip())
            elif trace.opening == "script" and token.text.endswith(HERE):
                frames[-1] = with_code(frames[-1], trace.lines[-1].text.strip())
        elif kind == ELLIPSIS:
            trace.elided = True
        elif trace.fate == "snapshot":
            self.open = None
            return False
        elif kind >= kinds.MAYBE_EXCEPTION and self._ends(trace, index, token):
            self.open, self.foreign = None, 0
            if not frames and not trace.doubtful:
                return False
            trace.close(index, line, token.text, token.detail)
            return True
        elif kind != CARETS:
            return self._take_glued_exception(trace, index, line, token)
        trace.lines.append(line)
        trace.last, self.foreign = index, 0
        return True

    def _is_source(self, trace: Trace, index: int, token: Token) -> bool:
        kind = token.kind
        if trace.opening == "script":
            return not self.foreign and (kind < kinds.MAYBE_EXCEPTION or token.indent > self.indent)
        frame = trace.frames[-1]
        if frame.code is None:
            if token.indent > self.indent:
                return self.foreign < PATIENCE and (kind != EXCEPTION or self._goes_on(index))
            if self.foreign or kind in (ELLIPSIS, EXCEPTION) or frame.file.startswith("<"):
                return False
            if trace.fate == "snapshot" and len(trace.frames) > 1 and not any(one.code for one in trace.frames[-4:]):
                return False  # this stack is printed without source
            if self.indent > self.margin:  # indents have survived, so this is chatter, or source that lost its own
                return kind == kinds.TEXT and self._is_detached_source(index, token)
            return kind != kinds.MAYBE_EXCEPTION or self._goes_on(index)
        if kind == CARETS:
            return True
        if self.foreign or kind in (ELLIPSIS, EXCEPTION):
            return False
        # Python 3.13 prints every line of a statement.
        return token.indent > self.indent + 1 or (self.indent <= self.margin and _is_unfinished(trace))

    def _is_detached_source(self, index: int, token: Token) -> bool:
        following = self._next_token(index)
        if following is None or (following.kind < EXCEPTION and following.kind != CARETS):
            return False
        return token.text.startswith(("return ", "raise ", "with ", "for ", "import ", "from ", "assert ")) or (
            token.text.endswith(")")
            and token.text.partition("(")[0].rpartition("= ")[2].replace(".", "").isidentifier()
        )

    def _take_glued_exception(self, trace: Trace, index: int, line: Line, token: Token) -> bool:
        """A progress bar leaves no newline, so the exception may stand at the end of its line."""
        if not trace.frames or self.foreign >= PATIENCE or not token.text.endswith("KeyboardInterrupt"):
            return False
        lead = token.text.removesuffix("KeyboardInterrupt")
        if lead.endswith(" ") and not lead.endswith("  "):
            return False
        self.draft.rest.append((index, line._replace(text=lead.rstrip())))
        trace.close(index, line, "KeyboardInterrupt", "")
        self.open, self.foreign = None, 0
        return True

    def _ends(self, trace: Trace, index: int, token: Token) -> bool:
        if self.lines[index].source != self.lines[trace.last].source:
            return False
        if token.kind == EXCEPTION:
            return self.foreign < PATIENCE or token.text == "KeyboardInterrupt"
        if trace.frames and token.text.rpartition(".")[2] + "(" in (trace.frames[-1].code or ""):
            return True
        return bool(trace.frames) and not self.foreign and not self._goes_on(index)

    def _goes_on(self, index: int) -> bool:
        """Whether more of the open trace follows this line."""
        for token in self.tokens[index + 1 : index + LOOKAHEAD]:
            if token.kind >= EXCEPTION:
                return token.kind <= kinds.REPEAT
        return False

    def _other(self, index: int, line: Line, token: Token) -> None:
        self.draft.rest.append((index, line))
        if token.kind == BLANK:
            return
        if token.kind == EXCEPTION and not self.foreign and self.open is None and self.draft.traces:
            before = self.draft.traces[-1]
            if self.unfinished:
                self.unfinished -= 1
            elif before.opening == "missing" and before.exception == token.text == "KeyboardInterrupt":
                before.doubtful = self.tangled = True
            return
        self.foreign += 1

    def _line_before(self, index: int) -> str:
        for before in range(index - 1, max(-1, index - 4), -1):
            if self.tokens[before].kind != BLANK:
                return self.lines[before].text.strip()
        return ""

    def _next_token(self, index: int) -> Token | None:
        return next((token for token in self.tokens[index + 1 : index + 4] if token.kind != BLANK), None)


def _is_unfinished(trace: Trace) -> bool:
    """Whether the last frame's source, so far, leaves a bracket open."""
    depth = 0
    for line in trace.lines[:-12:-1]:
        if kinds.classify(line.text).kind == FRAME:
            break
        depth += sum(map(line.text.count, "([{")) - sum(map(line.text.count, ")]}"))
    return depth > 0
