"""What came before what: print order within a stream, and the clock between streams."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from tracesift.model.observations import Clock, Observation

T = TypeVar("T")

DAY = 86400
ZONE = 1800  # time zones differ by multiples of this
SKEW = 45  # seconds by which two hosts' clocks may differ
SECONDS_OF_A_BREAK = 600  # no script waits so long for its next stage
_ONE_EVENT = 10  # seconds
_WIDEST_ZONE = 14 * 3600
_YEAR = 366 * DAY


def seconds_between(first: Clock, second: Clock) -> float:
    """Stamps have no year, and some no date, so the shorter way round is taken."""
    period = _YEAR if first.dated and second.dated else DAY
    return (second.seconds - first.seconds + period / 2) % period - period / 2


def pause_before(seen: Observation, above: Sequence[Observation]) -> float | None:
    """Since the last stamp among those above. Stamps have no year, so a long pause may come out negative."""
    last = next((other.clock for other in reversed(above) if other.clock), None)
    return abs(seconds_between(last, seen.clock)) if last and seen.clock and last.layout == seen.clock.layout else None


def may_be_a_zone_apart(first: Clock, second: Clock, within: float) -> bool:
    """Whether the second may be no more than so many seconds after the first, and only be in another time zone."""
    apart = seconds_between(first, second)
    if first.layout == second.layout or not ZONE - SKEW <= abs(apart) <= _WIDEST_ZONE + within:
        return False
    return (apart + SKEW) % ZONE <= within + SKEW


class Order:
    def __init__(self, streams: Iterable[Sequence[Observation]]) -> None:
        self._stamped = {
            stream[0].line.source: stamped for stream in streams if (stamped := [seen for seen in stream if seen.clock])
        }

    def clock(self, seen: Observation) -> Clock | None:
        """Its own, or else the last one above it in its stream, which it cannot precede."""
        if seen.clock:
            return seen.clock
        stamped = self._stamped.get(seen.line.source, ())
        index = bisect_right(stamped, seen.line.position, key=lambda other: other.line.position)
        return stamped[index - 1].clock if index else None

    def before(self, first: Observation, second: Observation) -> bool | None:
        if first.line.source == second.line.source:
            early, late = first.clock, second.clock
            # A relay, or files joined by `cat`, can put one process's lines above another's older ones.
            comparable = early and late and early.layout == late.layout and first.writer.key != second.writer.key
            if early and late and comparable and abs(apart := seconds_between(early, late)) > SKEW:
                return apart > 0
            return first.line.position < second.line.position
        if self._is_surely_older(first, second):
            return True
        return False if self._is_surely_older(second, first) else None

    def long_before(self, first: Observation, second: Observation) -> bool:
        """By their clocks, and by more than two processes take to report one event."""
        early, late = first.clock, second.clock
        if not (early and late and early.layout == late.layout and self.before(first, second)):
            return False
        return seconds_between(early, late) > _ONE_EVENT

    def _is_surely_older(self, first: Observation, second: Observation) -> bool:
        early, late = first.clock, self.clock(second)
        if early is None or late is None:
            return False
        return seconds_between(early, late) > SKEW and not may_be_a_zone_apart(early, late, SKEW)

    def earliest(self, items: Sequence[T], seen: Callable[[T], Observation], tie: Callable[[T], Any]) -> T:
        """Where nothing tells the order, the least by `tie`: never the order of the files."""
        firsts: dict[str, T] = {}
        for item in items:
            source = seen(item).line.source
            if source not in firsts or self.before(seen(item), seen(firsts[source])):
                firsts[source] = item
        ranked = sorted(firsts.values(), key=tie)
        clocks = [clock for item in ranked if (clock := self.clock(seen(item)))]
        if len(clocks) < len(ranked) or any(may_be_a_zone_apart(clocks[0], other, SKEW) for other in clocks):
            return ranked[0]
        return ranked[min(range(len(ranked)), key=lambda index: seconds_between(clocks[0], clocks[index]))]
