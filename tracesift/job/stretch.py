"""A continuous piece of one stream: the signs of work in it, and how much follows each line."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, count, islice, pairwise, takewhile
from operator import ne
from typing import Literal

from tracesift.job.events import is_aside, is_refusal, is_trouble, is_unbuffered
from tracesift.job.handlers import printed_by_handlers
from tracesift.job.order import seconds_between
from tracesift.job.processes import Process
from tracesift.job.run import Run
from tracesift.model.observations import (
    LAUNCHER,
    Error,
    Exited,
    Finished,
    Observation,
    Output,
    Remark,
    Result,
    Saved,
    Step,
)
from tracesift.text.patterns import without_numbers

MANY_LINES, LINES_OF_AN_ENDING = 30, 10
LINES_LOOKED_AT = 300
_LINES_OF_A_POST = 200  # frames apart
_STEPS_THAT_NO_PEER_WAITS_FOR = 20
_SECONDS_OF_A_FLUSH = 2

Sign = Literal[
    "steps",  # two different ones: one alone may be a bar that is drawn again as it closes
    "live steps",  # which no buffer can have held back
    "many live steps",
    "bars",  # that count something other than training steps
    "result",
    "finish",
    "farewell",
]
Signs = dict[tuple[Process | None, Sign], Observation]  # where the last of each starts; under None, anybody's


class Stretch:
    """Output that is known to be continuous: what follows a remark, a prompt or a code fence may be from any time."""

    def __init__(self, run: Run, observations: Sequence[Observation]) -> None:
        self._run, self.observations = run, observations
        self.signs: Signs = {}
        self.bars: dict[object, tuple[int, int]] = {}  # the positions of each one's first state and its last but one
        self.exits = [seen for seen in observations if isinstance(seen.what, Exited) and not seen.what.cleanup]
        latest: dict[object, Observation] = {}
        live: dict[Process, int] = {}
        rounds: dict[object, tuple[int, tuple[float, ...]]] = {}  # of each bar: how often it starts over, and its count
        telling = [seen for seen in observations if type(seen.what) is not Output]
        has_later_average = False
        by_handlers = printed_by_handlers(telling)
        for seen in reversed(telling):
            what = seen.what
            if isinstance(what, Step):
                process = run.processes.of(seen)
                if what.training and (process, "many live steps") in self.signs:
                    continue  # no earlier step can add a sign
                series = what.series
                following = latest.setdefault((process, series), seen)
                if not what.training:
                    number, later = rounds.get(series, (0, what.counters))
                    rounds[series] = number + (what.counters > later), what.counters
                if isinstance(following.what, Step) and (what.counters or seen.line.text) == (
                    following.what.counters or following.line.text
                ):
                    continue
                if not what.training:
                    bar = series, rounds[series][0]
                    self.bars[bar] = seen.first, self.bars.get(bar, (0, seen.first))[1]
                self._note(process, "steps" if what.training else "bars", seen)
                if is_unbuffered(seen) or _far_apart(seen, following):
                    live[process] = live.get(process, 0) + seen.line.repeats
                    self._note(process, "live steps" if what.training else "bars", seen)
                    if what.training and live[process] >= _STEPS_THAT_NO_PEER_WAITS_FOR:
                        self._note(process, "many live steps", seen)
            elif seen.first in by_handlers:
                continue
            elif isinstance(what, Result) and what.lags:
                # It shows work after the one before it, and perhaps none since.
                if has_later_average:
                    self._note(run.processes.of(seen), "result", seen)
                has_later_average = True
            elif isinstance(what, Result) or (isinstance(what, Saved) and what.done):
                self._note(run.processes.of(seen), "result", seen)
            elif isinstance(what, Finished) and what.by != "scheduler":
                self._note(run.processes.of(seen), "farewell" if what.by == "script" else "finish", seen)

    def _note(self, process: Process, sign: Sign, seen: Observation) -> None:
        self.signs.setdefault((process, sign), seen)
        self.signs.setdefault((None, sign), seen)

    @cached_property
    def ending(self) -> list[Observation]:
        """What follows its last trouble."""
        return until_trouble(reversed(self.observations))[::-1]

    def output_below(self, seen: Observation) -> Iterator[Observation]:
        """The job's plain lines, up to what may be an end. Thousands of errors may each ask for theirs."""
        start, stop = self._reach(seen, self._ends)
        plain = self._plain[bisect_left(self._plain, start) : bisect_left(self._plain, stop)]
        return filter(is_the_jobs_output, map(self.observations.__getitem__, plain))

    def records_below(self, seen: Observation) -> int:
        """How many its process logs before the next trouble."""
        start, stop = self._reach(seen, self._troubles)
        records = self._records.get(self._run.processes.of(seen), [])
        return bisect_left(records, stop) - bisect_left(records, start)

    def lines_to_last_record(self, seen: Observation) -> int:
        """Of its process and at any level. Lines that were left out count too."""
        return self._last_records.get(self._run.processes.of(seen), 0) - seen.line.number

    def _reach(self, seen: Observation, stops: Sequence[int]) -> tuple[int, int]:
        start = self._index_after(seen)
        following = bisect_left(stops, start)
        return start, min([start + LINES_LOOKED_AT, *stops[following : following + 1]])

    @cached_property
    def _plain(self) -> list[int]:
        return [at for at, seen in enumerate(self.observations) if type(seen.what) in (Output, Remark)]

    @cached_property
    def _troubles(self) -> list[int]:
        return [at for at, seen in enumerate(self.observations) if is_trouble(seen)]

    @cached_property
    def _ends(self) -> list[int]:
        return [at for at in self._troubles if may_be_an_end(self.observations[at])]

    @cached_property
    def _records(self) -> dict[Process, list[int]]:
        records = defaultdict(list)
        for at, seen in enumerate(self.observations):
            if seen.line.level and type(seen.what) is Output:
                records[self._run.processes.of(seen)].append(at)
        return records

    @cached_property
    def _last_records(self) -> dict[Process, int]:
        records = (seen for seen in self.observations if seen.line.level and not seen.stack)
        return {self._run.processes.of(seen): seen.line.number for seen in records}

    def _index_after(self, seen: Observation) -> int:
        return bisect_right(self.observations, seen.last, key=lambda other: other.line.position)

    def before(self, seen: Observation) -> Iterator[Observation]:
        """The nearest first."""
        return (self.observations[index] for index in range(self._index_after(seen) - 1, -1, -1))

    def after(self, seen: Observation) -> Iterator[Observation]:
        return (self.observations[index] for index in range(self._index_after(seen), len(self.observations)))


def until_trouble(observations: Iterator[Observation]) -> list[Observation]:
    return list(takewhile(lambda seen: not is_trouble(seen), islice(observations, LINES_LOOKED_AT)))


def _far_apart(seen: Observation, following: Observation) -> bool:
    """Stamps that a collector adds to one flush are all alike."""
    return bool(seen.clock and following.clock and seconds_between(seen.clock, following.clock) > _SECONDS_OF_A_FLUSH)


def may_be_an_end(seen: Observation) -> bool:
    """A shell goes on after its complaint, so what follows a second one follows the first too."""
    return is_trouble(seen) and (is_refusal(seen) or not _is_a_shells(seen))


def _is_a_shells(seen: Observation) -> bool:
    return isinstance(seen.what, Error) and seen.what.form == "shell"


def is_the_jobs_output(seen: Observation) -> bool:
    is_plain = isinstance(seen.what, Output | Remark) and not is_aside(seen)
    return is_plain and seen.writer != LAUNCHER and not seen.line.text[:1].isspace()


def distinct_lines(following: Iterator[Observation], until: Observation | None = None) -> int:
    return len(kinds_of_line(following, until))


def kinds_of_line(
    following: Iterator[Observation], until: Observation | None = None, most: int = MANY_LINES
) -> set[str]:
    kinds: set[str] = set()
    for seen in islice(following, LINES_LOOKED_AT):
        if seen is until or (until is None and may_be_an_end(seen)) or len(kinds) == most:
            break
        if is_the_jobs_output(seen):
            kinds.add(without_numbers(seen.line.text))
    return kinds


def continuous(observations: Sequence[Observation]) -> list[Sequence[Observation]]:
    # A model's samples can read like a person's words, in a log that is plainly no post.
    is_post = len(observations) < _LINES_OF_A_POST
    starts = {index for index, seen in enumerate(observations) if isinstance(seen.what, Remark)} if is_post else set()
    starts.update(at for at, seen in enumerate(observations) if type(seen.what) is Output and seen.what.typed)
    fenced = [seen.line.fenced for seen in observations]
    starts.update(compress(count(1), map(ne, fenced, fenced[1:])))
    return [observations[start:end] for start, end in pairwise(sorted({0, *starts, len(observations)}))]
