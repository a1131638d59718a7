"""Finds reruns in a file that a program's logger appends to, where no exit status shows that an attempt has ended."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from tracesift.job.events import is_logged_error, is_stop
from tracesift.job.order import SECONDS_OF_A_BREAK, pause_before
from tracesift.job.start_up import is_distinctive
from tracesift.job.stretch import LINES_LOOKED_AT, LINES_OF_AN_ENDING
from tracesift.job.writers import Writers
from tracesift.model.observations import Error, Layout, Observation, Output, Result, Saved, Started, Step
from tracesift.text.patterns import without_numbers

_LINES_OF_AN_OPENING = 4
_SECONDS_TO_START = 2  # a loop goes on at once
_SECONDS_PAST_A_PEER = 10  # ranks that share a file start within so many
_SECONDS_PAST_A_NODE = 60
_ROUNDS_OF_A_LOOP = 5


class Rerun(NamedTuple):
    error: int  # that ended the attempt before it; both are among the observations
    at: int
    gets_further: bool  # than that attempt


def find_logged_reruns(observations: Sequence[Observation], start: int, stop: int) -> Iterator[Rerun]:
    stretch = observations[start:stop]
    attempts = _Attempts(stretch)
    for error, following in pairwise([*_logged_errors(stretch), len(stretch)]):
        # What a handler prints on its way out may stand between.
        for at in range(error + 1, min(following, error + 1 + LINES_OF_AN_ENDING)):
            if stretch[at].line.after_gap:  # the time that the lines left out took is no silence
                break
            if rerun := attempts.rerun(error, at, following):
                yield rerun._replace(error=start + error, at=start + at)
                break


class _Attempts:
    """Remembers how the attempts so far began."""

    def __init__(self, observations: Sequence[Observation]) -> None:
        self._observations = observations
        self._opening = _first_lines(observations)
        self._start = self._read = 0
        self._before_steps: set[str] = set()  # of any attempt
        self._opened: dict[str, Observation] = {}  # of this one
        self._has_stepped = False
        self._opening_recurs = False  # soon, and with no error above, as each rank's does

    def rerun(self, error: int, start: int, stop: int) -> Rerun | None:
        """If one starts at `start`. The next error stands at `stop`."""
        observations = self._observations
        first = observations[start : min(stop, start + _LINES_OF_AN_OPENING)]
        lines = list(takewhile(lambda seen: not seen.line.after_gap, first))
        stamped = next((seen for seen in lines if seen.clock), lines[0])
        pause = pause_before(stamped, observations[max(0, error - LINES_OF_AN_ENDING) : start])
        may_start = lines[0].line.text in self._opening if pause is None else pause >= _SECONDS_TO_START
        if not (may_start and _is_quiet(lines[0])):
            return None
        self._read_up_to(error)
        pause = pause or 0
        reopens = self._reopens(lines, pause)
        # A loop logs the end of its round before it sleeps.
        fell_silent = not any(seen.clock for seen in observations[error + 1 : start])
        if not (reopens or (fell_silent and self._starts_up(lines, pause))) or stamped.line.text in self._on_a_timer:
            return None
        later = observations[start : min(stop, start + LINES_LOOKED_AT)]
        beyond = _lines_beyond(observations[max(self._start, error - LINES_LOOKED_AT) : error], later)
        is_a_break = pause >= SECONDS_OF_A_BREAK
        # A script's next program may start with the same library's lines, and a stuck job wakes as it is stopped.
        is_stopped = any(map(is_stop, later[:LINES_OF_AN_ENDING]))
        if not (reopens or beyond is not None or (is_a_break and not is_stopped)):
            return None
        self._start, self._read, self._has_stepped, self._opened = start, start, False, {}
        return Rerun(error, start, bool(beyond) or (is_a_break and len(later) > LINES_OF_AN_ENDING))

    def _reopens(self, lines: Sequence[Observation], pause: float) -> bool:
        """Whether the log's first lines come again, and too late to be a peer's."""
        if len(_first_lines(lines) & self._opening) < 2:
            return False
        if self._is_shared:
            return pause >= (SECONDS_OF_A_BREAK if self._opening_recurs else _SECONDS_PAST_A_NODE)
        return pause >= _SECONDS_PAST_A_PEER or not self._opening_recurs

    def _starts_up(self, lines: Sequence[Observation], pause: float) -> bool:
        """Whether they show two signs of a start. A program's first lines change as its author works on it."""
        texts = _first_lines(lines)
        sets_up = any(isinstance(seen.what, Output) and seen.what.sets_up for seen in lines)
        signs = len(texts & self._before_steps) + sets_up + (pause >= SECONDS_OF_A_BREAK and len(texts) > 1)
        return pause >= _SECONDS_PAST_A_PEER and signs > 1 and not self._is_shared

    def _read_up_to(self, stop: int) -> None:
        for seen in self._observations[self._read : stop]:
            text = seen.line.text
            if isinstance(seen.what, Step):
                self._has_stepped = True
            elif text in self._opening and not isinstance(seen.what, Layout):  # which comes beside its line's Output
                if (last := self._opened.get(text)) and (pause_before(seen, [last]) or 0) < _SECONDS_PAST_A_NODE:
                    self._opening_recurs = True
                self._opened[text] = seen
            if not self._has_stepped:
                self._before_steps.add(text)
        self._read = max(self._read, stop)

    @cached_property
    def _is_shared(self) -> bool:
        return Writers(self._observations).shared

    @cached_property
    def _on_a_timer(self) -> set[str]:
        """Lines that mostly come after a silence of one length."""
        silences = defaultdict(list)
        for above, seen in pairwise(seen for seen in self._observations if seen.clock):
            if (pause := pause_before(seen, [above]) or 0) >= _SECONDS_TO_START:
                silences[seen.line.text].append(pause)
        return {text for text, pauses in silences.items() if len(pauses) >= _ROUNDS_OF_A_LOOP and _are_even(pauses)}


def _logged_errors(observations: Sequence[Observation]) -> Iterator[int]:
    """And the tracebacks straight below them. Only a logger's stamp tells when a silence began."""
    last = -2
    for at, seen in enumerate(observations):
        if type(seen.what) is not Error or is_stop(seen):
            continue
        if is_logged_error(seen) or (seen.stack and at == last + 1):
            last = at
            yield at


def _is_quiet(seen: Observation) -> bool:
    return isinstance(seen.what, Output | Started | Layout | Result | Saved)


def _first_lines(observations: Sequence[Observation]) -> set[str]:
    lines = takewhile(_is_quiet, observations[:_LINES_OF_AN_OPENING])
    return {seen.line.text for seen in lines if is_distinctive(seen.line.text)}


def _are_even(pauses: Sequence[float]) -> bool:
    usual = sorted(pauses)[len(pauses) // 2]
    return 2 * sum(abs(pause - usual) <= usual / 10 for pause in pauses) > len(pauses)


def _lines_beyond(failed: Sequence[Observation], rerun: Sequence[Observation]) -> int | None:
    """How many follow the last line that the failed attempt reached. None if the rerun does not print that line."""
    reached = next((without_numbers(seen.line.text) for seen in reversed(failed) if _is_quiet(seen)), None)
    return next(
        (len(rerun) - 1 - at for at, seen in enumerate(rerun) if without_numbers(seen.line.text) == reached), None
    )
