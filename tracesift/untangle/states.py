"""The states that an open traceback can be in, and what the balanced counts say about leaving them."""

from collections import defaultdict
from collections.abc import Mapping
from random import Random
from typing import Final

from tracesift.untangle.interleaving import HEAD, LOST_HEAD, REPEATED, Edge, Interleaving

# A state is an even number. The odd one after it is the same state while it still awaits its source line.
START: Final = 0
LOST_START: Final = 2
RUN = 3  # Python prints a frame this often in a row, and then says that it was repeated
PLAUSIBLE = 0.002  # an edge that is expected less often is tried only when nothing else fits
EXCLUSIVE = 0.85


class States:
    """With `whole_paths` a state is all that a traceback has printed; without, it is only the last frame."""

    def __init__(self, interleaving: Interleaving, whole_paths: bool) -> None:
        self.interleaving, self.whole_paths = interleaving, whole_paths
        self.places: list[int] = []
        self.runs: list[int] = []
        self.children: list[dict[int, int]] = []
        self.hashes: list[int] = []
        self.place_hashes: list[int] = []
        # What earlier assignments and whole tracebacks add to a hypothesis's own counts.
        self.entered: list[float] = []
        self.left: list[float] = []
        self.awaiting: dict[str | None, set[int]] = defaultdict(set)
        self.plausible: dict[int, set[int]] = defaultdict(set)  # by follower
        self.chances: dict[int, dict[int, float]] = {}  # by follower, then place
        self.only_callers: dict[int, int] = {}
        self._followers: dict[int, list[int]] = {}
        self._shared: dict[tuple[int, int], int] = {}
        self._random = Random(0).getrandbits
        self._place_hashes = [self._random(48) for _ in range(2 * len(interleaving.meanings))]
        self._add(HEAD, 0)
        self._add(LOST_HEAD, 0)

    def expect(self, expected: Mapping[Edge, float]) -> None:
        seen = self.interleaving.seen
        self.chances, self._followers, self.only_callers = defaultdict(dict), defaultdict(list), {}
        for (place, follower), count in expected.items():
            self.chances[follower][place] = count / (seen[place] or max(1, self.interleaving.lost_heads))
            if count > PLAUSIBLE:
                self._followers[place].append(follower)
            if count > EXCLUSIVE * seen[follower] > 0:
                self.only_callers[follower] = place
        self.plausible.clear()
        for state in range(0, len(self.places), 2):
            self._index(state)

    def remember(self, paths: Mapping[tuple[int, ...], float], discount: float, weight: float) -> None:
        """Replaces what is known of paths. A prefix counts for nothing until more than `discount` take it."""
        counts: dict[tuple[int, int], float] = defaultdict(float)
        for path, count in paths.items():
            state = START
            for symbol in path:
                child = self.child(state, symbol)
                counts[state, child] += count
                state = child
        self.entered[:] = self.left[:] = [0.0] * len(self.places)
        for (state, child), count in counts.items():
            self.entered[child] += max(0.0, count - discount) * weight
            self.left[state] += max(0.0, count - discount) * weight

    def child(self, state: int, symbol: int) -> int:
        child = self.children[state].get(symbol)
        if child is None:
            place = self.places[state]
            if symbol <= REPEATED:
                shape = place, RUN + 1
            else:
                shape = (
                    symbol,
                    min(RUN, self.runs[state] + 1) if symbol == place and self.interleaving.has_repeats else 1,
                )
            child = None if self.whole_paths else self._shared.get(shape)
            if child is None:
                child = self._shared[shape] = self._add(*shape)
            self.children[state][symbol] = child
        return child

    def _add(self, place: int, run: int) -> int:
        state = len(self.places)
        self.places += (place, place)
        self.runs += (run, run)
        self.children += ({}, {})
        self.hashes += (self._random(48), self._random(48))
        self.place_hashes += self._place_hashes[2 * place : 2 * place + 2]
        self.entered += (0.0, 0.0)
        self.left += (0.0, 0.0)
        self.awaiting[self.interleaving.codes[place]].add(state + 1)
        self._index(state)
        return state

    def _index(self, state: int) -> None:
        for follower in self._followers.get(self.places[state], ()):
            self.plausible[follower].add(state)
        if self.runs[state] == RUN:
            self.plausible[REPEATED].add(state)
