"""Finds reruns of a program that logs its error and exits, so that no traceback or exit status shows its end."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from tracesift.job.events import ends_a_process, is_logged_error, is_trouble
from tracesift.job.order import seconds_between
from tracesift.job.start_up import is_distinctive
from tracesift.job.stretch import LINES_OF_AN_ENDING
from tracesift.job.writers import Writers
from tracesift.model.observations import Observation, Output, Started, Step

_LINES_OF_AN_OPENING = 4
_SECONDS_TO_START = 2  # a loop goes on at once
_SECONDS_PAST_A_PEER = 10  # for first lines that also come with no error above, as each rank's do


def find_logged_reruns(observations: Sequence[Observation], first: int, start: int, stop: int) -> Iterator[int]:
    """Where, between `start` and `stop`, the lines from `first` on come again just below an error."""
    opening = _opening(observations[first : first + _LINES_OF_AN_OPENING])
    echoes = [at for at in range(start, stop) if observations[at].line.text in opening] if opening else []
    if len(echoes) <= len(opening) and start == first:
        return
    resume = max(start, first + len(opening))
    is_routine, is_shared = False, None
    for at in echoes:
        if at < resume:
            continue
        error = _error_above(observations, max(start, at - LINES_OF_AN_ENDING), at)
        if error is None:
            is_routine = is_routine or at >= start + _LINES_OF_AN_OPENING
            continue
        cut = max(error + 1, at - opening[observations[at].line.text])
        again = _opening(observations[cut : min(stop, cut + _LINES_OF_AN_OPENING)]).keys() & opening.keys()
        pause = _pause(observations[max(start, cut - LINES_OF_AN_ENDING) : cut], observations[cut])
        if pause is None:
            is_rerun = len(again) > 1 and not is_routine
        else:
            is_rerun = pause >= (_SECONDS_PAST_A_PEER if is_routine or len(again) < 2 else _SECONDS_TO_START)
        if is_rerun and len(again) >= min(2, len(opening)):
            is_shared = Writers(observations[start:stop]).shared if is_shared is None else is_shared
            if is_shared:
                return
            yield cut
            start, resume = cut, at + len(again)


def _opening(observations: Sequence[Observation]) -> dict[str, int]:
    """Each line that could be known again, with how many stand above it."""
    plain = list(enumerate(takewhile(lambda seen: isinstance(seen.what, Output | Started), observations)))
    return {seen.line.text: index for index, seen in reversed(plain) if is_distinctive(seen.line.text)}


def _error_above(observations: Sequence[Observation], start: int, stop: int) -> int | None:
    """A caught one, after which no step was made."""
    for at in reversed(range(start, stop)):
        seen = observations[at]
        if isinstance(seen.what, Step) or ends_a_process(seen):
            return None
        if is_logged_error(seen) or (is_trouble(seen) and seen.stack):
            return at
    return None


def _pause(above: Sequence[Observation], seen: Observation) -> float | None:
    """Stamps have no year, so a long pause may come out negative."""
    last = next((other.clock for other in reversed(above) if other.clock), None)
    return abs(seconds_between(last, seen.clock)) if last and seen.clock and last.layout == seen.clock.layout else None
