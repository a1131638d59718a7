"""Turns one passage of a log into observations."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import cast

from tracesift.model.log import ERROR_LEVELS, Line, Writer
from tracesift.model.observations import (
    LAUNCHER,
    Clock,
    Collective,
    Error,
    Exited,
    Finished,
    Gone,
    Interrupted,
    Layout,
    Observation,
    Output,
    Result,
    Saved,
    Stalled,
    Started,
    StartSign,
    Step,
    What,
)
from tracesift.parse.clocks import ClockReader, read_duration
from tracesift.parse.errors import ErrorReader
from tracesift.parse.exits import SIGINT, find_exits
from tracesift.parse.markers import NO_MARKS, Marks, find_marks, indexes_marked
from tracesift.parse.messages import Printed, Roles, find_messages
from tracesift.parse.passages import is_ctrl_c
from tracesift.parse.passed_on import settle_failed_tasks, settle_passed_on
from tracesift.parse.progress import find_steps
from tracesift.parse.prose import find_prose
from tracesift.parse.stacks import find_stacks
from tracesift.parse.survey import Survey
from tracesift.signatures import Database
from tracesift.signatures.searcher import Searcher

_OUTPUT = Output()
_APART = frozenset({"start", "launcher", "exit", "signal"})
_LINES_OF_A_PASTE = 8
_LINES_OF_AN_UNTYPED_ERROR = 10


class Observer:
    def __init__(self, survey: Survey, database: Database, searcher: Searcher) -> None:
        self._survey, self._marks, self._database, self._searcher = survey, survey.marks, database, searcher
        self._clocks = ClockReader()

    def observe(self, lines: Sequence[Line], is_a_piece: bool) -> tuple[list[Observation], Sequence[Line]]:
        """In print order, with the frame lines that fit no stack. `is_a_piece`: of a longer log, and so no paste."""
        survey, marks_of = self._survey, self._marks
        carried = _carried(lines, marks_of)
        own = [line for line in lines if line.position not in carried] if carried else lines
        parsed = find_stacks(own, survey.of_stacks, marks_of)
        steps = find_steps(parsed.rest, survey.no_steps, lines)
        if _logs_everything_as_an_error(parsed.rest, steps):
            return self.observe([line._replace(level=None) for line in lines], is_a_piece)
        prose = find_prose(parsed.rest, survey.no_prose, has_fences=any(map(attrgetter("fenced"), lines)))
        marked = [(line, marks_of[line.text]) for line in own if line.text in marks_of and line.position not in prose]
        # In a paste of a few lines, any of them may be a complaint.
        routine = () if _are_few(parsed.rest) else survey.plain
        notable = prose | {
            line.position for line in parsed.rest if line.text not in routine or line.level in ERROR_LEVELS
        }
        messages, plain = find_messages(parsed.stacks, parsed.rest, notable, _roles(marked, prose | steps.keys()))
        is_short = len(messages) + len(plain) <= _LINES_OF_A_PASTE and not any(
            one.stack or "Error: " in one.text for one in messages
        )
        # What a cell displays is mostly data, and what fails there raises.
        is_short = is_short and not is_a_piece and not any("cell" in marks.get("start", ()) for _, marks in marked[:1])
        errors = ErrorReader(lines, marks_of, self._database, self._searcher, is_short)
        code = {line.position for stack in parsed.stacks for line in stack.lines if line != stack.message_line}
        found = self._exits([pair for pair in marked if pair[0].position not in code])
        found += self._of_messages(messages, errors, steps, prose, exits={seen.first: seen.what for seen in found})
        found += self._of_plain_lines(plain, steps)
        found += [self._at(header, header.line) for header in parsed.announced]
        found += [
            self._at(Interrupted(), line)
            for line in own
            if "^" in line.text and line.position not in prose and is_ctrl_c(line)
        ]
        found += [seen for line, marks in marked for seen in self._layout(line, marks)]
        found += [self._at(_OUTPUT, line) for line in lines if line.position in carried] if carried else ()
        found += self._untyped_errors(found, marked, errors)
        settle_passed_on(found)
        if tasks := {line.position for line, marks in marked if "task-failed" in marks}:
            settle_failed_tasks(found, lines, tasks)
        if lines and "side-log" in marks_of.get(lines[0].text, NO_MARKS):
            _drop_unknown_errors(found)
        found.sort(key=attrgetter("line.position"))
        return found, parsed.unplaced

    def _of_plain_lines(self, lines: Sequence[Line], steps: Mapping[int, Step]) -> list[Observation]:
        """Most lines come this way."""
        step_at, clock = steps.get, self._clocks.read
        return [
            Observation(step_at(at, _OUTPUT), line, line.writer, at, at, clock(line.time) if line.time else None)
            for line in lines
            for at in (line.position,)
        ]

    def _of_messages(
        self,
        messages: Sequence[Printed],
        errors: ErrorReader,
        steps: Mapping[int, Step],
        prose: Container[int],
        exits: Mapping[int, What],
    ) -> Iterator[Observation]:
        """`prose` and `exits` hold the positions of such lines."""
        texts = (one.text for one in messages if one.stack or one.later_lines)
        joined = find_marks(texts, self._database, self._searcher)
        for printed in messages:
            line = printed.line
            whole = printed.stack or printed.later_lines
            marks = joined.get(printed.text, NO_MARKS) if whole else self._marks.get(line.text, NO_MARKS)
            if line.position in prose and not (printed.stack or printed.raised):
                yield self._at(errors.read_words(printed, marks), line)
                continue
            what = errors.read(printed, marks)
            step = None if printed.stack else steps.get(line.position)
            is_exit = line.position in exits
            if not (what or marks or whole or is_exit):
                yield self._at(step or _OUTPUT, line)
                continue
            if (
                isinstance(what, Error)
                and not (what.matches or what.wrapper)
                and _is_a_signal(exits.get(line.position))
            ):
                what = what._replace(wrapper="points")  # it only reports the death of another process
            only_worded = isinstance(what, Error) and not (what.matches or printed.raised)
            said: list[What] = [what] if what and not (only_worded and (is_exit or step)) else []
            said += [step] if step else ()
            said += _marked(marks, plain=not said) if marks else ()
            for one in said or (() if is_exit else (_OUTPUT,)):
                seen = self._of(one, printed, marks)
                relayed = isinstance(one, Error) and one.matches and not one.stack and line.writer.name
                if relayed and (rank := errors.raiser_above(line)) is not None:
                    seen.writer = seen.writer._replace(rank=rank, pid=None)
                yield seen

    def _exits(self, marked: Sequence[tuple[Line, Marks]]) -> list[Observation]:
        return [
            self._at(
                Interrupted() if end.what.signal == SIGINT and not end.what.cleanup else end.what, end.line, end.process
            )
            for end in find_exits(marked, self._database)
        ]

    def _layout(self, line: Line, marks: Marks) -> Iterator[Observation]:
        if member := marks.get("member"):
            writer = Writer(rank=int(member["rank"]), host=member["host"], pid=int(member["pid"]))
            yield self._at(Layout(peers=True), line, writer)
        elif "size" in marks or "peers" in marks:
            size = marks.get("size", {})
            ranks, nodes = int(size.get("ranks", 0)), int(size.get("nodes", 0))
            yield self._at(Layout(ranks, nodes, "peers" in marks or ranks > 1), line)

    def _untyped_errors(
        self, found: Sequence[Observation], marked: Sequence[tuple[Line, Marks]], errors: ErrorReader
    ) -> Iterator[Observation]:
        """Hydra prints some errors with no type and no traceback, and a fixed line below them."""
        for end in _unannounced_ends(marked):
            above = errors.paragraph_above(end)
            start = (above[0] if above else end).position - _LINES_OF_AN_UNTYPED_ERROR
            near = [seen for seen in found if start <= seen.last and seen.first < end.position]
            told = [
                (seen, what)
                for seen in near
                if isinstance(what := seen.what, Error) and (what.exception or what.matches)
            ]
            if told and not any(what.exception or what.stack for _, what in told):
                seen, what = max(told, key=lambda pair: pair[0].first)
                seen.what = what._replace(uncaught=not what.warning)
            elif not told:
                for line in above[:1]:
                    text = " ".join(part.text.strip() for part in above)
                    yield self._at(Error(text, form="fatal", uncaught=True, lines=tuple(above[1:])), line)

    def _at(self, what: What, line: Line, writer: Writer | None = None) -> Observation:
        clock = self._clocks.read(line.time) if line.time else None
        return Observation(what, line, writer or line.writer, line.position, line.position, clock)

    def _of(self, what: What, printed: Printed, marks: Marks) -> Observation:
        line, stack = printed.line, printed.stack
        seen = self._at(what, line, stack.writers[0] if stack and stack.writers else None)
        if printed.later_lines:
            seen.last = printed.later_lines[-1].position
        if stack:
            seen.first, seen.last = stack.lines[0].position, max(seen.last, stack.lines[-1].position)
            seen.clock = seen.clock or self._clock(stack.lines[0])
        if "launcher" in marks or (stack and stack.role == "launcher"):
            seen.writer = LAUNCHER
        elif speaker := marks.get("speaker"):
            own = seen.writer
            rank = (
                int(speaker["rank"]) if "rank" in speaker and own.rank is None and own.local_rank is None else own.rank
            )
            seen.writer = own._replace(rank=rank, host=own.host or speaker.get("host"))
        if "clock" in marks:
            seen.clock = self._clocks.read(marks["clock"]["clock"]) or seen.clock
        return seen

    def _clock(self, line: Line) -> Clock | None:
        return self._clocks.read(line.time) if line.time else None


def _is_a_signal(what: What | None) -> bool:
    return isinstance(what, Exited) and what.signal is not None and not what.cleanup


def _unannounced_ends(marked: Sequence[tuple[Line, Marks]]) -> Iterator[Line]:
    """Several ranks may each announce a traceback before the first has ended."""
    announced = 0
    for line, marks in marked:
        if "ended-above" in marks and not announced:
            yield line
        announced = max(0, announced + ("ends-below" in marks) - ("ended-above" in marks))


def _are_few(lines: Sequence[Line]) -> bool:
    """Whether they could make so few messages as a paste has."""
    most = 2 * _LINES_OF_A_PASTE  # some lines continue others
    return not any(islice((True for line in lines if line.text.strip()), most, None))


def _roles(marked: Sequence[tuple[Line, Marks]], apart: set[int]) -> Roles:
    return Roles(
        starts={line.position for line, marks in marked if "start" in marks},
        apart=apart | {line.position for line, marks in marked if _stands_apart(marks)},
        leads_on={line.position for line, marks in marked if _leads_on(line, marks)},
    )


def _stands_apart(marks: Marks) -> bool:
    """Whether another program printed it than the one whose error stands above."""
    return not _APART.isdisjoint(marks) or marks.get("error", {}).get("by") == "shell"


def _leads_on(line: Line, marks: Marks) -> bool:
    """Whether its message goes on below it."""
    return "continued" in marks or ("fatal" in marks.get("error", ()) and line.text.endswith(":"))


def _logs_everything_as_an_error(lines: Sequence[Line], steps: Container[int]) -> bool:
    """Standard error that is sent through a logger gets one level throughout, which then says nothing."""
    errors = {line.number for line in lines if line.level in ERROR_LEVELS}
    stepping = {line.number for line in lines if line.position in steps} if errors else set()
    return bool(stepping) and (
        2 * len(stepping & errors) > max(len(stepping), 2) or (len(errors) == 1 and errors >= stepping)
    )


def _carried(lines: Sequence[Line], marks: Mapping[str, Marks]) -> set[int]:
    """The positions of text that the job only carries: a marked line, and the pieces that were escaped inside it."""
    positions = set()
    for index in indexes_marked("carried", lines, marks):
        number = lines[index].number
        while index < len(lines) and lines[index].number == number:
            positions.add(lines[index].position)
            index += 1
    return positions


def _drop_unknown_errors(found: Sequence[Observation]) -> None:
    """A service's log may tell of the job's machine, such as a full disk. Its other troubles are its own."""
    for seen in found:
        if isinstance(seen.what, Error) and not seen.what.matches:
            seen.what = _OUTPUT


def _marked(marks: Marks, plain: bool) -> Iterator[What]:
    """`plain`: the line is neither an error nor a step."""
    if details := marks.get("collective"):
        rank = marks.get("speaker", {}).get("rank")
        yield Collective(details, int(rank) if rank else None)
    if "gone" in marks:
        yield Gone()
    if "stall" in marks:
        yield Stalled(read_duration(marks["stall"]["clock"]))
    if details := marks.get("save"):
        yield Saved(details["path"].rstrip("."), "done" in details)
    if not plain:
        return
    start = marks.get("start")
    if start and not (start["sign"] == "banner" and marks.keys() & {"finish", "result"}):
        yield Started(cast(StartSign, start["sign"]), start.get("label", "").strip(" -=:") or None)
    elif details := marks.get("finish"):
        yield Finished(details["by"])
    elif "result" in marks:
        yield Result("lags" in marks["result"], "notice" in marks["result"])
    elif marks.keys() & {"tolerated", "sets-up", "prompt"}:
        yield Output("tolerated" in marks, "sets-up" in marks, typed="prompt" in marks)
