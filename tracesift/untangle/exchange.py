"""Improves an assignment by exchanging the remainders of two tracebacks that are open at the same moment.

An exchange keeps every step, and the order of each writer. It is made when its two new calls, its two new paths and
its breaks between writers are together more likely than the old ones.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from tracesift.model.stacks import Frame
from tracesift.untangle.beam import BROKEN_RUN, Assignment
from tracesift.untangle.interleaving import HEAD, LOST_END, LOST_HEAD, REPEATED, SOURCE, Edge, Interleaving
from tracesift.untangle.states import RUN

NEW_PATH = 0.03  # the odds of a path that nobody else takes, against one that one other takes
RARE = 2  # only a path taken this seldom is looked at again
LINE_SPREAD = 0.3  # how readily one call site leads to several lines of its callee
DOMINANT = 0.5  # the share of tracebacks on one path that makes the others suspect
MIN_CANDIDATES, MAX_CANDIDATES = 4, 32
TRIES = 400_000  # candidates for all the steps of one sweep
_BASE, _MASK = 1_000_003, (1 << 48) - 1


def _hash(path: Iterable[int]) -> int:
    key = 0
    for symbol in path:
        key = (key * _BASE + symbol + 1) & _MASK
    return key


class Exchanger:
    """Lost heads and lost ends are steps too, numbered after the real ones."""

    def __init__(self, interleaving: Interleaving, assignment: Assignment) -> None:
        self.interleaving, self.stays = interleaving, assignment.stays
        self.count = count = len(interleaving.symbols)
        self.most_candidates = max(MIN_CANDIDATES, min(MAX_CANDIDATES, TRIES // count))
        self.symbols, self.before, self.after = list(interleaving.symbols), list(assignment.before), [-1] * count
        self.lost_heads = [self._add(LOST_HEAD)]  # one to spare
        for step, tail in enumerate(assignment.before):
            if tail < 0 and self.symbols[step] != HEAD:
                tail = self.before[step] = self._add(LOST_HEAD)
                self.lost_heads.append(tail)
            if tail >= 0:
                self.after[tail] = step
        for tail in [*range(count), *self.lost_heads]:
            if self.after[tail] < 0 and (tail >= count or not interleaving.closes[tail]):
                self.after[tail] = self._add(LOST_END)
        size = len(self.symbols)
        self.awaits = interleaving.awaits + [""] * (size - count)
        # Ahead of each step: its next frame, how often that stands in a row, and the hash of the rest with its scale.
        self.ahead, self.suffix, self.scale = [0] * size, [0] * size, [1] * size
        self.lead, self.marked = [0] * size, [False] * size
        # Behind it, likewise.
        self.place, self.run, self.prefix = list(self.symbols), [1] * size, [symbol + 1 for symbol in self.symbols]
        self._look_ahead()
        heads = [step for step in range(count) if self.symbols[step] == HEAD] + self.lost_heads
        self.paths = Counter(self.suffix[head] for head in heads)
        self.paths.update(_hash([HEAD, *path]) for path in interleaving.examples)
        self._count_calls(heads)
        # Among many different paths, making them alike would overrule their timing, which is the better evidence.
        self.favours_common_paths = interleaving.has_repeats or max(self.paths.values()) > DOMINANT * self.paths.total()

    def _add(self, symbol: int) -> int:
        self.symbols.append(symbol)
        self.before.append(-1)
        self.after.append(-1)
        return len(self.symbols) - 1

    def _count_calls(self, heads: list[int]) -> None:
        functions: dict[object, int] = {}
        self.callee = [
            functions.setdefault((meaning.file, meaning.function) if isinstance(meaning, Frame) else symbol, symbol)
            for symbol, meaning in enumerate(self.interleaving.meanings)
        ]
        self.printed: Counter[int] = Counter()
        for symbol, count in self.interleaving.seen.items():
            self.printed[self.callee[symbol]] += count
        # By place, then by follower; by its complement, without one edge that is there.
        self.known_odds: list[dict[int, float]] = [{} for _ in self.callee]
        self.edges: Counter[Edge] = Counter()
        self.calls: Counter[Edge] = Counter()
        for edge, count in self.interleaving.example_edges.items():
            self._recount(*edge, count)
        for step in heads:
            place = self.symbols[step]
            while (step := self.after[step]) >= 0:
                if self.symbols[step] >= 0:
                    self._recount(place, self.symbols[step], 1)
                    place = self.symbols[step]

    def _recount(self, place: int, follower: int, change: int) -> None:
        self.edges[place, follower] += change
        self.calls[place, self.callee[follower]] += change
        self.known_odds[place].clear()

    def _odds(self, place: int, follower: int, without: int) -> float:
        """Of one more such edge. A call site nearly always has one callee, and mostly stands at one line of it."""
        odds = hint = self.interleaving.hint(place, follower)
        if follower != LOST_END:  # a log is cut wherever its writers happen to be
            callee = self.callee[follower]
            calls = self.calls.get((place, callee), 0) - without
            share = self.interleaving.seen[follower] / self.printed[callee]
            same_line = (self.edges.get((place, follower), 0) - without + LINE_SPREAD * share) / (calls + LINE_SPREAD)
            odds = (calls + hint) * same_line
        self.known_odds[place][~follower if without else follower] = odds
        return odds

    def improve(self, sweeps: int) -> list[int]:
        """Returns for each step the one before it."""
        for _ in range(sweeps):
            if not self._sweep():
                break
            self._look_ahead()
        return [tail if tail < self.count else -1 for tail in self.before[: self.count]]

    def _look_ahead(self) -> None:
        ahead, suffix, scale, lead, marked = self.ahead, self.suffix, self.scale, self.lead, self.marked
        steps = range(len(self.symbols) - 1, -1, -1)
        for step in [*(step for step in steps if self.symbols[step] != LOST_HEAD), *self.lost_heads]:
            own, following = self.symbols[step], self.after[step]
            if following < 0:
                ahead[step], suffix[step], scale[step], lead[step] = own, own + 1, _BASE, 1
            elif own == SOURCE:
                ahead[step], suffix[step], scale[step] = ahead[following], suffix[following], scale[following]
                lead[step], marked[step] = lead[following], marked[following]
            else:
                suffix[step] = ((own + 1) * scale[following] + suffix[following]) & _MASK
                scale[step] = (scale[following] * _BASE) & _MASK
                if own <= REPEATED:
                    ahead[step], lead[step], marked[step] = ahead[following], 0, True
                elif own == ahead[following] or not lead[following]:
                    ahead[step], lead[step], marked[step] = own, lead[following] + 1, marked[following]
                else:
                    ahead[step], lead[step], marked[step] = own, 1, False

    def _path(self, tail: int, step: int) -> int:
        return (self.prefix[tail] * self.scale[step] + self.suffix[step]) & _MASK

    def _sweep(self) -> bool:
        interleaving, place, run, prefix = self.interleaving, self.place, self.run, self.prefix
        tails = dict.fromkeys(self.lost_heads)
        rare = dict(tails)
        changed = False
        for step, own in enumerate(interleaving.symbols):
            if own != HEAD:
                tail = self.before[step]
                candidates = tails if tail in rare else rare
                candidate = self._best_candidate(tail, step, candidates) if candidates else tail
                if candidate != tail:
                    self._exchange(tail, candidate, step)
                    rare[tail], tail, changed = None, candidate, True
                del tails[tail]
                rare.pop(tail, None)
                prefix[step] = prefix[tail] if own == SOURCE else (prefix[tail] * _BASE + own + 1) & _MASK
                place[step] = place[tail] if own < 0 else own
                run[step] = run[tail] if own == SOURCE else 0 if own < 0 else run[tail] + 1 if own == place[tail] else 1
            if not interleaving.closes[step]:
                tails[step] = None
                if self.paths[self._path(step, self.after[step])] <= RARE:
                    rare[step] = None
        return changed

    def _best_candidate(self, tail: int, step: int, candidates: dict[int, None]) -> int:
        interleaving, place, ahead, after, awaits = self.interleaving, self.place, self.ahead, self.after, self.awaits
        previous = step - 1 if interleaving.adjacent[step] else -1
        stay = 1 + self.stays * interleaving.open_counts[step]
        mine, follower, needs = place[tail], ahead[step], interleaving.needs[step]
        known, odds_of = self.known_odds, self._odds
        present = known[mine].get(~follower) or odds_of(mine, follower, 1)
        best, best_odds = tail, 1.01
        for candidate in islice(reversed(candidates), self.most_candidates):
            if awaits[candidate] != needs or candidate == tail:
                continue
            other = after[candidate]
            theirs, their_follower = place[candidate], ahead[other]
            odds = stay if candidate == previous else 1 / stay if tail == previous else 1.0
            if mine != theirs and follower != their_follower:
                odds *= (known[theirs].get(follower) or odds_of(theirs, follower, 0)) / present
                if odds < 1e-4:
                    continue
                gained = known[mine].get(their_follower) or odds_of(mine, their_follower, 0)
                odds *= gained / (known[theirs].get(~their_follower) or odds_of(theirs, their_follower, 1))
            elif not self.favours_common_paths:
                continue
            differ = self.prefix[tail] != self.prefix[candidate] and self.suffix[step] != self.suffix[other]
            if differ and their_follower != LOST_END:
                odds *= self._path_odds(tail, candidate, step, other)
            if odds > best_odds:
                best, best_odds = candidate, odds
        return best

    def _path_odds(self, tail: int, candidate: int, step: int, other: int) -> float:
        paths = self.paths
        old, their_old = self._path(tail, step), self._path(candidate, other)
        new, their_new = self._path(candidate, step), self._path(tail, other)
        odds = (paths.get(new, 0) or NEW_PATH) * (paths.get(their_new, 0) + (new == their_new) or NEW_PATH)
        odds /= (paths[old] - 1 or NEW_PATH) * (paths[their_old] - 1 - (old == their_old) or NEW_PATH)
        if self.interleaving.has_repeats:
            odds *= self._run_fit(candidate, step) * self._run_fit(tail, other)
            odds /= self._run_fit(tail, step) * self._run_fit(candidate, other)
        return odds

    def _run_fit(self, tail: int, step: int) -> float:
        lead = self.lead[step]
        total = lead + (self.run[tail] if not lead or self.place[tail] == self.ahead[step] else 0)
        return 1.0 if (total == RUN if self.marked[step] else total <= RUN) else BROKEN_RUN

    def _exchange(self, tail: int, candidate: int, step: int) -> None:
        other = self.after[candidate]
        for change, pairs in ((-1, ((tail, step), (candidate, other))), (1, ((candidate, step), (tail, other)))):
            for earlier, later in pairs:
                self._recount(self.place[earlier], self.ahead[later], change)
                self.paths[self._path(earlier, later)] += change
        self.after[tail], self.before[other], self.after[candidate], self.before[step] = other, tail, step, candidate
