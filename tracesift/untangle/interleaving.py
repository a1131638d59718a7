"""The steps of an interleaving as numbers, which is how the search sees them."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from tracesift.model.stacks import Frame
from tracesift.tracebacks.tokens import EXCEPTION, HEADER, REPEAT
from tracesift.tracebacks.traces import Trace
from tracesift.untangle.hints import UNKNOWN, UNLIKELY, Hints
from tracesift.untangle.steps import SearchStep

# Symbols number the distinct frames and exception types, after these three.
HEAD: Final = 0
LOST_HEAD: Final = 1
LOST_END: Final = 2
# Negative ones leave their traceback at the same frame.
SOURCE: Final = -1
REPEATED: Final = -2  # less the count

Edge = tuple[int, int]  # a place, which is a traceback's last symbol so far, and its follower


class Interleaving:
    def __init__(self, steps: Sequence[SearchStep], examples: Sequence[Trace]) -> None:
        """The examples are tracebacks of the same log that were read whole."""
        self.meanings: list[Frame | str | None] = [None, None, None]
        self._numbers: dict[Frame | str, int] = {}
        self.symbols = [self._step_symbol(step) for step in steps]
        self.awaits = [step.awaits for step in steps]
        self.needs = [step.needs for step in steps]
        self.adjacent = [step.adjacent for step in steps]
        self.closes = [step.kind == EXCEPTION for step in steps]
        self.has_repeats = any(symbol <= REPEATED for symbol in self.symbols)
        self.seen = Counter(symbol for symbol in self.symbols if symbol >= 0)
        self.examples = [path for trace in examples if (path := self._example(trace))]
        self.example_edges = Counter(edge for trace in examples for edge in self._example_edges(trace))
        self.codes = [meaning.code if isinstance(meaning, Frame) else None for meaning in self.meanings]
        self.open_counts, self.lost_heads = self._count_writers()
        self.lost_ends = self.seen[HEAD] + self.lost_heads - sum(self.closes)
        self._hints = Hints(meaning for meaning in self.meanings if isinstance(meaning, Frame))
        self._hinted: dict[Edge, float] = {}

    def _step_symbol(self, step: SearchStep) -> int:
        meaning = step.frame or step.pieces[0].token.text
        if step.frame or step.kind == EXCEPTION:
            symbol = self._numbers.setdefault(meaning, len(self.meanings))
            if symbol == len(self.meanings):
                self.meanings.append(meaning)
            return symbol
        return HEAD if step.kind == HEADER else REPEATED - int(str(meaning)) if step.kind == REPEAT else SOURCE

    def _example(self, trace: Trace) -> list[int]:
        """Its path, if the interleaving has all of its frames."""
        path = []
        for frame in trace.frames:
            path.append(self._numbers.get(frame._replace(repeated=0), LOST_END))
            if frame.repeated:
                path.append(REPEATED - frame.repeated)
        path.append(self._numbers.get(trace.exception or "", LOST_END))
        return [] if LOST_END in path else path

    def _example_edges(self, trace: Trace) -> list[Edge]:
        meanings: list[Frame | str] = [*(frame._replace(repeated=0) for frame in trace.frames), trace.exception or ""]
        symbols = [HEAD, *(self._numbers.get(meaning, LOST_END) for meaning in meanings)]
        return [edge for edge in pairwise(symbols) if LOST_END not in edge]

    def _count_writers(self) -> tuple[list[int], int]:
        """How many tracebacks are open at each step, and how many must have begun before the log does."""
        open_counts = []
        count = lost = 0
        for symbol, closes in zip(self.symbols, self.closes, strict=True):
            if symbol == HEAD:
                count += 1
            elif not count and symbol > 0:
                count, lost = 1, lost + 1
            open_counts.append(max(1, count))
            count -= closes
        return open_counts, lost

    def hint(self, place: int, follower: int) -> float:
        """A pseudo-count for the edge, from the text of its two ends."""
        weight = self._hinted.get((place, follower))
        if weight is None:
            weight = self._hinted[place, follower] = self._hint(place, follower)
        return weight

    def _hint(self, place: int, follower: int) -> float:
        before, after = self.meanings[place], self.meanings[follower]
        if isinstance(before, Frame):
            if isinstance(after, Frame):
                return self._hints.call(before, after)
            return self._hints.ending(before, after) if after else UNKNOWN / 2
        if place == LOST_HEAD:
            if isinstance(after, Frame):
                return UNLIKELY / 10
            return UNLIKELY if after else 1.0
        if isinstance(after, Frame):
            return self._hints.first(after)
        return UNLIKELY / 10 if after else UNKNOWN
