"""Mends a reading by exchanging the remainders of two tracebacks that are open at the same moment.

An exchange keeps every step, and the order of each writer. It is made when its two new calls, its two new paths and
its breaks between writers are together more likely than the old ones.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from tracesift.model.stacks import Frame
from tracesift.untangle.beam import BROKEN_RUN, Reading
from tracesift.untangle.shuffle import HEAD, LOST_END, LOST_HEAD, REPEATED, SOURCE, Edge, Shuffle
from tracesift.untangle.tree import RUN

NEW_PATH = 0.03  # the odds of a path that nobody else takes, against one that one other takes
RARE = 2  # only a path taken this seldom is looked at again
LINE_SPREAD = 0.3  # how readily one call site leads to several lines of its callee
DOMINANT = 0.5  # the share of tracebacks on one path that makes the others suspect
MIN_RIVALS, MAX_RIVALS = 4, 48
TRIES = 400_000  # rivals for all the steps of one sweep
_BASE, _MASK = 1_000_003, (1 << 48) - 1


def _hash(path: Iterable[int]) -> int:
    key = 0
    for symbol in path:
        key = (key * _BASE + symbol + 1) & _MASK
    return key


class Exchanger:
    """Lost heads and lost ends are steps too, numbered after the real ones."""

    def __init__(self, shuffle: Shuffle, reading: Reading) -> None:
        self.shuffle, self.stays = shuffle, reading.stays
        self.count = count = len(shuffle.symbols)
        self.most_rivals = max(MIN_RIVALS, min(MAX_RIVALS, TRIES // count))
        self.symbols, self.before, self.after = list(shuffle.symbols), list(reading.before), [-1] * count
        self.lost_heads = [self._add(LOST_HEAD)]  # one to spare
        for step, tail in enumerate(reading.before):
            if tail < 0 and self.symbols[step] != HEAD:
                tail = self.before[step] = self._add(LOST_HEAD)
                self.lost_heads.append(tail)
            if tail >= 0:
                self.after[tail] = step
        for tail in [*range(count), *self.lost_heads]:
            if self.after[tail] < 0 and (tail >= count or not shuffle.closes[tail]):
                self.after[tail] = self._add(LOST_END)
        size = len(self.symbols)
        self.owes = shuffle.owes + [""] * (size - count)
        # Ahead of each step: its next frame, how often that stands in a row, and the hash of the rest with its scale.
        self.ahead, self.suffix, self.scale = [0] * size, [0] * size, [1] * size
        self.lead, self.marked = [0] * size, [False] * size
        # Behind it, likewise.
        self.place, self.run, self.prefix = list(self.symbols), [1] * size, [symbol + 1 for symbol in self.symbols]
        self._look_ahead()
        heads = [step for step in range(count) if self.symbols[step] == HEAD] + self.lost_heads
        self.paths = Counter(self.suffix[head] for head in heads)
        self.paths.update(_hash([HEAD, *path]) for path in shuffle.examples)
        self._count_calls(heads)
        # Among many different paths, making them alike would overrule their timing, which is the better evidence.
        self.trusts_paths = shuffle.has_repeats or max(self.paths.values()) > DOMINANT * self.paths.total()

    def _add(self, symbol: int) -> int:
        self.symbols.append(symbol)
        self.before.append(-1)
        self.after.append(-1)
        return len(self.symbols) - 1

    def _count_calls(self, heads: list[int]) -> None:
        functions: dict[object, int] = {}
        self.callee = [
            functions.setdefault((meaning.file, meaning.function) if isinstance(meaning, Frame) else symbol, symbol)
            for symbol, meaning in enumerate(self.shuffle.meanings)
        ]
        self.printed: Counter[int] = Counter()
        for symbol, count in self.shuffle.seen.items():
            self.printed[self.callee[symbol]] += count
        self.edges: Counter[Edge] = Counter()
        self.calls: Counter[Edge] = Counter()
        for edge, count in self.shuffle.example_edges.items():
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

    def _odds(self, place: int, follower: int, without: int) -> float:
        """Of one more such edge. A call site nearly always has one callee, and mostly stands at one line of it."""
        if follower == LOST_END:  # a log is cut wherever its writers happen to be
            return self.shuffle.hint(place, follower)
        callee = self.callee[follower]
        calls = self.calls.get((place, callee), 0) - without
        share = self.shuffle.seen[follower] / self.printed[callee]
        same_line = (self.edges.get((place, follower), 0) - without + LINE_SPREAD * share) / (calls + LINE_SPREAD)
        return (calls + self.shuffle.hint(place, follower)) * same_line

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
        shuffle, place, run, prefix = self.shuffle, self.place, self.run, self.prefix
        tails = dict.fromkeys(self.lost_heads)
        rare = dict(tails)
        changed = False
        for step, own in enumerate(shuffle.symbols):
            if own != HEAD:
                tail = self.before[step]
                rival = self._best_rival(tail, step, tails if tail in rare else rare)
                if rival != tail:
                    self._exchange(tail, rival, step)
                    rare[tail], tail, changed = None, rival, True
                del tails[tail]
                rare.pop(tail, None)
                prefix[step] = prefix[tail] if own == SOURCE else (prefix[tail] * _BASE + own + 1) & _MASK
                place[step] = place[tail] if own < 0 else own
                run[step] = run[tail] if own == SOURCE else 0 if own < 0 else run[tail] + 1 if own == place[tail] else 1
            if not shuffle.closes[step]:
                tails[step] = None
                if self.paths[self._path(step, self.after[step])] <= RARE:
                    rare[step] = None
        return changed

    def _best_rival(self, tail: int, step: int, rivals: dict[int, None]) -> int:
        shuffle, place, ahead = self.shuffle, self.place, self.ahead
        previous = step - 1 if shuffle.adjacent[step] else -1
        stay = 1 + self.stays * shuffle.crowds[step]
        mine, follower = place[tail], ahead[step]
        present = self._odds(mine, follower, 1)
        best, best_odds = tail, 1.01
        for rival in islice(reversed(rivals), self.most_rivals):
            if rival == tail or self.owes[rival] != shuffle.needs[step]:
                continue
            other = self.after[rival]
            theirs, their_follower = place[rival], ahead[other]
            if (mine == theirs or follower == their_follower) and not self.trusts_paths:
                continue
            odds = stay if rival == previous else 1 / stay if tail == previous else 1.0
            if mine != theirs and follower != their_follower:
                odds *= self._odds(theirs, follower, 0) / present
                if odds < 1e-4:
                    continue
                odds *= self._odds(mine, their_follower, 0) / self._odds(theirs, their_follower, 1)
            differ = self.prefix[tail] != self.prefix[rival] and self.suffix[step] != self.suffix[other]
            if differ and their_follower != LOST_END:
                odds *= self._path_odds(tail, rival, step, other)
            if odds > best_odds:
                best, best_odds = rival, odds
        return best

    def _path_odds(self, tail: int, rival: int, step: int, other: int) -> float:
        paths = self.paths
        old, their_old = self._path(tail, step), self._path(rival, other)
        new, their_new = self._path(rival, step), self._path(tail, other)
        odds = (paths.get(new, 0) or NEW_PATH) * (paths.get(their_new, 0) + (new == their_new) or NEW_PATH)
        odds /= (paths[old] - 1 or NEW_PATH) * (paths[their_old] - 1 - (old == their_old) or NEW_PATH)
        if self.shuffle.has_repeats:
            odds *= self._run_fit(rival, step) * self._run_fit(tail, other)
            odds /= self._run_fit(tail, step) * self._run_fit(rival, other)
        return odds

    def _run_fit(self, tail: int, step: int) -> float:
        lead = self.lead[step]
        total = lead + (self.run[tail] if not lead or self.place[tail] == self.ahead[step] else 0)
        return 1.0 if (total == RUN if self.marked[step] else total <= RUN) else BROKEN_RUN

    def _exchange(self, tail: int, rival: int, step: int) -> None:
        other = self.after[rival]
        for change, pairs in ((-1, ((tail, step), (rival, other))), (1, ((rival, step), (tail, other)))):
            for earlier, later in pairs:
                self._recount(self.place[earlier], self.ahead[later], change)
                self.paths[self._path(earlier, later)] += change
        self.after[tail], self.before[other], self.after[rival], self.before[step] = other, tail, step, rival
