"""Says what each message is: an error and of what form, a Ctrl-C, a person's words, or no error at all."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Literal

from tracesift.model.log import ERROR_LEVELS, QUIET_LEVELS, Line
from tracesift.model.observations import NATIVE_THROWS, Error, Interrupted, Remark, Snapshot
from tracesift.model.signature import NEARBY_LINES, Marker, Message, MessageMatch
from tracesift.model.stacks import Frame, Stack
from tracesift.parse.markers import NO_MARKS, Marks
from tracesift.parse.messages import Printed
from tracesift.parse.python.openings import announces_more
from tracesift.parse.sizes import read_sizes
from tracesift.parse.surroundings import LINES_OF_A_HYDRA_ERROR, Surroundings
from tracesift.signatures import Database
from tracesift.signatures.context import marker_fits
from tracesift.signatures.messages import has_phrase, match_message
from tracesift.signatures.searcher import Searcher
from tracesift.text.patterns import LazyPattern

_LINES_TO_USER_CODE = 60
_LINES_OF_A_REPORT = 24
_LONGEST_HANDLERS_LINE, _LENGTH_OF_A_QUOTE = 120, 20
_WARNING = LazyPattern(r"(?:\S{0,400}:\d+: )?\W{0,3}(?:\w{0,40}Warning|WARNING|WARN)\b")
_QUOTED_ERROR = LazyPattern(r"\b([A-Z][A-Za-z]{1,40}Error): (?!-?\d[-\d.e]*(?:\W|$))[^`]{3,300}")
_QUOTED_OUTPUT = LazyPattern(r"[`\"“]|\b[A-Z]\w{0,40}Error: ")
_RELAYED_TYPE = LazyPattern(r"\(([\w.]+)\)$")  # RayTaskError(KeyError)
_REPR = LazyPattern(r"""\b([A-Z]\w{1,40}(?:Error|Exception))\(['"]""")
_FRAME = LazyPattern(r'\s*File "([^"]{1,500})", line (\d{1,9}), in (\S+)')


class ErrorReader:
    """For the messages of one passage."""

    def __init__(
        self, lines: Sequence[Line], marks: Mapping[str, Marks], database: Database, searcher: Searcher, is_short: bool
    ) -> None:
        """`is_short`: the passage is a paste of a few lines, none of which is plainly an error."""
        self._marks, self._database, self._searcher = marks, database, searcher
        self._near = Surroundings(lines, marks)
        self._is_short = is_short
        self._in_requests: set[int] = set()  # chains, of which only one link need show it
        self._logged: set[int] = set()  # likewise

    def read(self, printed: Printed, marks: Marks) -> Error | Interrupted | Snapshot | None:
        printed = self._without_closing_line(printed) if printed.later_lines else printed
        stack, line = printed.stack, printed.line
        interrupts = "interrupt" in marks and not (stack and self._near.follows_an_unanswered_prompt(stack))
        if (printed.exception == "KeyboardInterrupt" and "no-interrupt" not in marks) or interrupts:
            return Interrupted(stack, marks.get("interrupt", {}).get("by") == "debugger")
        is_hint = "hint" in marks and line.level in (None, *QUIET_LEVELS)
        is_hint = is_hint or (line.level in ERROR_LEVELS and self._fits("announcement", line.text))
        if (is_hint or "carried-below" in marks) and not (stack or printed.raised):
            return None
        matches = self._matches(printed)
        if matches and not (stack or printed.raised) and self._only_mentions(printed, matches):
            return None
        stated = marks.get("error", {})
        complains = bool(stated) or self._is_complaint(printed)
        if not (stack or printed.raised or complains or line.level or matches or "Error: " in printed.text):
            return None
        if stack and stack.fate == "snapshot" and not matches:
            return Snapshot(stack)
        if stack:
            return self._traceback(printed, stack, matches, marks)
        if printed.raised:
            error = Error(printed.text, matches, "exception" if printed.exception else "fatal", printed.exception)
            if self._near.is_ignored(line):
                return error._replace(warning=True)
        elif "fatal" not in stated and (named := self._named_inside(printed, marks)):
            error = Error(printed.text if matches else named[0].rstrip('`*"” '), matches, "stated", named[1])
        elif line.level == "fatal" or (
            "fatal" in stated and (line.level not in QUIET_LEVELS or "at_any_level" in stated)
        ):
            inner = _REPR.search(printed.text[:2000])
            error = Error(printed.text, matches, "fatal" if "fatal" in stated else "stated", inner and inner[1])
        elif stated.get("by") == "shell":
            error = Error(printed.text, matches, "shell")
        elif line.level == "error" or (complains and not line.level):
            error = Error(printed.text, matches, "stated")
        elif matches:
            warning = line.level == "warning" or _WARNING.match(printed.text) is not None
            error = Error(printed.text, matches, warning=warning)
        else:
            return None
        return error._replace(
            uncaught=error.form == "fatal" or printed.text.startswith(NATIVE_THROWS) or self._near.ended(printed),
            at_start="refusal" in marks,
            goes_on="goes-on" in marks and not any(one.rule.last_resort for one in matches),
            retries="retries" in marks.get("goes-on", ()),
            chore="chore" in marks,
            wrapper=_wrapper(marks),
            lines=printed.later_lines,
            left_open=announces_more(printed.line.text.rstrip()),
            user_code=self._user_code(printed) if printed.raised else (),
            sizes=_sizes(printed, matches),
        )

    def read_words(self, printed: Printed, marks: Marks) -> Remark:
        text = printed.text[:2000]
        quoted = _QUOTED_OUTPUT.search(text) is not None
        error = None
        named = _QUOTED_ERROR.search(text) if "Error: " in text else None
        if (matches := self._matches(printed)) and (quoted or "supposes" not in marks):
            error = Error(printed.text, matches, exception=named and named[1], sizes=_sizes(printed, matches))
        elif named:
            error = Error(named[0].rstrip('`*"” '), exception=named[1])
        return Remark(error, quoted, "says-hang" in marks, "says-stopped" in marks)

    def _is_complaint(self, printed: Printed) -> bool:
        line = printed.line
        return self._is_short and not (line.level or line.time) and self._fits("complaint", line.text)

    def _only_mentions(self, printed: Printed, matches: Sequence[MessageMatch]) -> bool:
        """Whether the words before a known wording show that it did not happen here, as "to avoid" does."""
        if printed.line.level in ERROR_LEVELS:
            return False
        lowered = printed.text[:2000].lower()
        starts = (lowered.find(phrase.lower()) for one in matches for phrase in one.rule.text)
        start = min((at for at in starts if at >= 0), default=0)
        return start > 0 and self._fits("mention", printed.text[:start])

    def _fits(self, kind: str, text: str) -> bool:
        """For kinds of marker that would fit too many lines to be looked for in all."""
        return any(marker_fits(one, text[:2000], self._searcher) for one in _markers_of(kind, self._database))

    def _without_closing_line(self, printed: Printed) -> Printed:
        """Hydra's fixed line, and whatever follows it, is no part of the message above."""
        for index, line in enumerate(printed.later_lines):
            if "ended-above" in self._marks.get(line.text, NO_MARKS):
                text = printed.text.partition(line.text.strip())[0].rstrip()
                return printed._replace(text=text, later_lines=printed.later_lines[:index])
        return printed

    def _named_inside(self, printed: Printed, marks: Marks) -> re.Match[str] | None:
        """An exception in the middle of a line: a logger's, a wrapper's or a person's."""
        if printed.line.level in QUIET_LEVELS or "Error: " not in printed.text or _WARNING.match(printed.text):
            return None
        return (
            None if "goes-on" in marks or printed.line.text[:4].isspace() else _QUOTED_ERROR.search(printed.text[:2000])
        )

    def raiser_above(self, line: Line) -> int | None:
        """The rank whose report this line is part of, where a controller relays one without a traceback."""
        labels = (
            self._marks.get(above.text, NO_MARKS) for above in reversed(self._near.own_lines(line, -_LINES_OF_A_REPORT))
        )
        return next((int(marks["raiser"]["rank"]) for marks in labels if "raiser" in marks), None)

    def paragraph_above(self, line: Line) -> list[Line]:
        above = self._near.own_lines(line, -LINES_OF_A_HYDRA_ERROR)
        while above and not above[-1].text.strip():
            above.pop()
        starts = [index + 1 for index, other in enumerate(above) if other.level or other.time or not other.text.strip()]
        return above[max(starts, default=0) :]

    def _traceback(self, printed: Printed, stack: Stack, matches: Sequence[MessageMatch], marks: Marks) -> Error:
        above = self._near.own_lines(stack.lines[0], -2)
        beside = [*above, *self._near.own_lines((printed.line, *printed.later_lines)[-1], 1)]
        level = printed.line.level
        # A script that does not compile has one frame, with no function.
        unread = len(stack.frames) == 1 and not stack.frames[0].function and stack.frames[0].file.endswith(".py")
        from_the_top = unread or stack.starts_at_top or stack.integrity == "cut-off" or stack.language == "lua"
        from_the_top = from_the_top and not self._near.shows_its_catch(stack)
        # Libraries warn at length of what they skip or fall back on. A handler is brief, or quotes its error.
        quote = stack.message[:_LENGTH_OF_A_QUOTE] or stack.exception or "\n"
        own = (one for one in beside if not from_the_top or quote in one.text or self._may_be_a_handlers(one, stack))
        goes_on = self._near.marked("goes-on", own)
        ends = from_the_top or stack.role == "worker" or stack.origin is not None or self._near.ended(printed)
        ignored = stack.fate in ("ignored", "snapshot") or self._near.is_ignored(stack.lines[0])
        ignored = ignored or (not ends and self._near.is_in_a_warning(stack))
        if self._near.marked("request-below", [*above, *stack.lines[1:3]]):
            self._in_requests.add(stack.process)
        if self._near.marked("logged-below", (one for one in above if one.level)):
            self._logged.add(stack.process)
        caught = ignored or stack.role == "thread" or level is not None or stack.process in self._logged
        return Error(
            printed.text,
            matches,
            "traceback",
            relayed[1] if (relayed := _RELAYED_TYPE.search(printed.exception or "")) else printed.exception,
            stack,
            uncaught=ends and not caught,
            at_start=not caught and (unread or self._near.marked("refusal", stack.lines)),
            goes_on=goes_on,
            in_a_request=stack.process in self._in_requests,
            feeds=stack.role == "thread" and not ignored and self._near.marked("feeder-frame", stack.lines),
            wrapper=_wrapper(marks),
            warning=ignored or level == "warning",
            lines=printed.later_lines,
            left_open=announces_more(printed.line.text.rstrip()),
            user_code=self._user_code(printed),
            trial=self._trial(stack),
            sizes=_sizes(printed, matches),
        )

    def _may_be_a_handlers(self, line: Line, stack: Stack) -> bool:
        """Above the traceback, a notice of a retry is that of the last try."""
        retries = "retries" in self._marks.get(line.text, NO_MARKS).get("goes-on", ())
        return len(line.text) <= _LONGEST_HANDLERS_LINE and not (retries and line.position < stack.lines[0].position)

    def _matches(self, printed: Printed) -> Sequence[MessageMatch]:
        if not has_phrase(printed.text, self._database, self._searcher):
            return ()
        frames = printed.stack.frames if printed.stack else ()
        nearby = partial(self._near.around, printed.line, NEARBY_LINES, NEARBY_LINES)
        message = Message(printed.text, (printed.line, *printed.later_lines), printed.exception, frames, nearby)
        return match_message(message, self._database, self._searcher)

    def _trial(self, stack: Stack) -> str | None:
        labels = (self._marks.get(line.text, NO_MARKS) for line in self._near.own_lines(stack.lines[0], -2))
        name = next((marks["trial"].get("name") for marks in labels if "trial" in marks), None)
        return name and name.replace("', '", " ").strip("'")  # as Hydra spells it where the trial starts

    def _user_code(self, printed: Printed) -> tuple[Frame, ...]:
        if "dynamo" not in (printed.exception or ""):
            return ()
        below = iter(self._near.own_lines(printed.line, _LINES_TO_USER_CODE))
        if not self._near.marked("user-code", below):
            return ()
        frames: list[Frame] = []
        for line in below:
            if match := _FRAME.match(line.text):
                frames.append(Frame(match[1], int(match[2]), match[3]))
            elif not line.text.strip():
                break
            elif frames and frames[-1].code is None:
                frames[-1] = frames[-1]._replace(code=line.text.strip())
        return tuple(frames)


@lru_cache(maxsize=16)
def _markers_of(kind: str, database: Database) -> list[Marker]:
    return [marker for marker in database.markers if marker.marks == kind]


def _sizes(printed: Printed, matches: Sequence[MessageMatch]) -> Mapping[str, float]:
    return read_sizes(printed.text) if any(match.signature.analysis == "gpu-memory" for match in matches) else {}


def _wrapper(marks: Marks) -> Literal["repeats", "points"] | None:
    return None if "wrapper" not in marks else "repeats" if "repeats" in marks["wrapper"] else "points"
