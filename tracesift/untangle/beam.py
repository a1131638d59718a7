"""Reads an interleaving from start to end, keeping the likeliest few hypotheses of where each open traceback stands.

Open tracebacks in the same state are not told apart, so hypotheses that differ only in which of them wrote are merged.
Each hypothesis learns as it goes: a call or a path that it has seen becomes more likely (a Chinese restaurant process).
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from tracesift.untangle.interleaving import HEAD, LOST_END, LOST_HEAD, REPEATED, SOURCE, Interleaving
from tracesift.untangle.states import LOST_START, RUN, START, States

NEW_PATH = 0.4  # the weight of a turn that nobody has taken from here yet
PRIOR_WEIGHT = 3.0  # the balanced counts weigh as much as so many observed calls
NEEDED_LATER = 0.01  # for taking a traceback that a later frame, which has no other caller, will need
BROKEN_RUN = 1e-4
UNEXPECTED = 1e-7
LOST_HEAD_ODDS = 0.05
CUT = 1e-6  # hypotheses this much less likely than the best are dropped
MAX_STATES = 64  # tried for one step in one hypothesis

# The states that a step led from and to, after the moves before it.
Moves = tuple[Any, int, int] | None


class Assignment(NamedTuple):
    before: list[int]  # for each step the one that its writer wrote last, or -1
    stays: float  # the odds that the last writer goes on


class Hypothesis:
    __slots__ = ("counts", "key", "last", "moves", "odds", "open", "outline", "successors")

    def __init__(self, open: dict[int, int], counts: dict[int, int]) -> None:
        self.open = open  # how many tracebacks are in each state
        self.counts = counts  # see Beam for its keys
        self.odds = 1.0
        self.last = -1  # the state of the last writer
        self.key = 0  # a hash of the states
        self.outline = 0  # a hash of their last frames alone
        self.moves: Moves = None
        self.successors = 0


Option = tuple[float, Hypothesis, int, int]  # its odds, what it extends, and the states that it leads from and to
_ODDS = itemgetter(0)


class Beam:
    """A hypothesis's counts share one dictionary, which is copied in one go.

    A state's number counts entries into it and the next number exits from it. The negative keys are, for a place:
    `~(2 * place)` steps taken from it, `~(2 * place + 1)` calls learnt, `~(size * follower + place)` those of one edge.
    """

    def __init__(self, interleaving: Interleaving, states: States, stays: float, width: int) -> None:
        self.interleaving, self.states, self.stays, self.width = interleaving, states, stays, width
        self.size = len(interleaving.meanings)
        self.spare: dict[int, int] = {}  # steps that each place can have given up by now, and still serve its own
        self.options: list[Option] = []

    def read(self) -> Assignment:
        interleaving, spare = self.interleaving, self.spare
        reserves = self._reserves()
        arrived: dict[int, int] = defaultdict(int)
        hypotheses = [Hypothesis({}, {})]
        for step, symbol in enumerate(interleaving.symbols):
            if symbol == HEAD:
                for hypothesis in hypotheses:
                    hypothesis.open[START] = hypothesis.open.get(START, 0) + 1
                    hypothesis.last = START
            else:
                hypotheses = self._advance(hypotheses, step, symbol)
            if symbol >= 0:
                arrived[symbol] += 1
                for place, reserve in reserves[step]:
                    spare[place] = arrived[place] - reserve
        return self._link(max(hypotheses, key=self._final_odds).moves)

    def _reserves(self) -> list[list[tuple[int, int]]]:
        """After each step, how many tracebacks must wait at the places that it changed, for frames yet to come."""
        only_callers = self.states.only_callers
        wanted: dict[int, int] = defaultdict(int)
        reserves = []
        for symbol in reversed(self.interleaving.symbols):
            changed = [(symbol, wanted[symbol])]
            wanted[symbol] = max(0, wanted[symbol] - 1)
            caller = only_callers.get(symbol)
            if caller is not None:
                if caller != symbol:
                    changed.append((caller, wanted[caller]))
                wanted[caller] += 1
            reserves.append(changed)
        return reserves[::-1]

    def _final_odds(self, hypothesis: Hypothesis) -> float:
        chances, odds = self.states.chances[LOST_END], hypothesis.odds
        for state, count in islice(hypothesis.open.items(), 16):
            odds *= max(UNEXPECTED, chances.get(self.states.places[state], 0)) ** min(count, 2)
        return odds

    def _advance(self, hypotheses: list[Hypothesis], step: int, symbol: int) -> list[Hypothesis]:
        interleaving, states = self.interleaving, self.states
        stay = self.stays * interleaving.open_counts[step] if interleaving.adjacent[step] else 0.0
        awaits = bool(interleaving.awaits[step])
        options = self.options = []
        if symbol == SOURCE:
            self._offer_source(hypotheses, states.awaiting[interleaving.needs[step]], stay)
        else:
            self._offer(hypotheses, symbol, states.plausible[max(symbol, REPEATED)], stay, awaits)
            if not options or max(map(_ODDS, options)) < 0.003:
                options.clear()
                self._offer(hypotheses, symbol, None, stay, awaits)
            if interleaving.lost_heads or not options or step < 64:
                self._offer_lost_head(hypotheses, symbol, awaits)
        if len(options) == 1 or self.width == 1:
            _, best, state, child = max(options, key=_ODDS)
            best.odds = 1.0  # its hashes go stale, but all that follow it share the error
            self._move(best, state, child, symbol, interleaving.closes[step])
            return [best]
        return self._choose(symbol, interleaving.closes[step])

    def _offer_source(self, hypotheses: list[Hypothesis], awaiting: set[int], stay: float) -> None:
        for hypothesis in hypotheses:
            # Some traceback awaits the line, even if `_among` gave up before finding them.
            for state in _among(hypothesis.open, awaiting) or [next(filter(awaiting.__contains__, hypothesis.open))]:
                odds = hypothesis.odds * (hypothesis.open[state] + (stay if state == hypothesis.last else 0))
                self.options.append((odds, hypothesis, state, state - 1))

    def _offer(
        self, hypotheses: list[Hypothesis], symbol: int, among: set[int] | None, stay: float, awaits: bool
    ) -> None:
        states, spare = self.states, self.spare
        places, runs, children, entered, left = states.places, states.runs, states.children, states.entered, states.left
        chances, only_caller = states.chances.get(symbol, {}), states.only_callers.get(symbol)
        row, whole_paths, add = self.size * symbol, states.whole_paths, self.options.append
        for hypothesis in hypotheses:
            waiting, count = hypothesis.open, hypothesis.counts.get
            for state in _among(waiting, among):
                place = places[state]
                if symbol <= REPEATED:
                    odds = 0.7 if runs[state] == RUN else BROKEN_RUN
                else:
                    odds = count(~(row + place), 0) + PRIOR_WEIGHT * chances.get(place, UNEXPECTED)
                    odds /= count(~(2 * place + 1), 0) + PRIOR_WEIGHT
                    if place == symbol and runs[state] >= RUN:
                        odds *= BROKEN_RUN
                child = children[state].get(symbol) or states.child(state, symbol)
                if whole_paths:
                    odds = count(child, 0) + entered[child] + NEW_PATH * odds
                    odds /= count(state + 1, 0) + left[state] + NEW_PATH
                if place != only_caller and symbol > 0 and count(~(2 * place), 0) >= spare.get(place, 0):
                    odds *= NEEDED_LATER
                odds *= hypothesis.odds * (waiting[state] + (stay if state == hypothesis.last else 0))
                add((odds, hypothesis, state, child + awaits))

    def _offer_lost_head(self, hypotheses: list[Hypothesis], symbol: int, awaits: bool) -> None:
        chance = self.states.chances.get(symbol, {}).get(LOST_HEAD, 0) * LOST_HEAD_ODDS + UNEXPECTED / 100
        child = self.states.child(LOST_START, symbol) + awaits
        for hypothesis in hypotheses:
            left = self.interleaving.lost_heads - hypothesis.counts.get(~(2 * LOST_HEAD), 0)
            odds = hypothesis.odds * chance * max(left, 0.001)
            if odds > CUT or hypothesis is hypotheses[0] or not hypothesis.open:
                self.options.append((odds, hypothesis, LOST_START, child))

    def _merged_options(self) -> list[list[Any]]:
        """Options that leave the same states open add up, and the likeliest stands for them. The best come first."""
        hashes = self.states.hashes
        merged: dict[int, list[Any]] = {}
        for odds, hypothesis, state, child in self.options:
            key = hypothesis.key - hashes[state] + hashes[child]
            option = merged.get(key + child)
            if option is None:
                merged[key + child] = [odds, odds, hypothesis, state, child, key]
            else:
                option[0] += odds
                if odds > option[1]:
                    option[1:4] = odds, hypothesis, state
        return sorted(merged.values(), key=_ODDS, reverse=True)

    def _choose(self, symbol: int, closes: bool) -> list[Hypothesis]:
        place_hashes, width, options = self.states.place_hashes, self.width, self._merged_options()
        best = options[0][0]
        chosen: list[tuple[float, Hypothesis, int, int, int, int]] = []
        # Hypotheses that agree on every last frame must not displace those that do not.
        alike: dict[int, int] = {}
        quota = max(2, width // 4) if self.states.whole_paths else width
        for odds, _, parent, state, child, key in options:
            if odds < best * CUT or len(chosen) == width:
                break
            outline = parent.outline - place_hashes[state] + place_hashes[child]
            alike[outline] = alike.get(outline, 0) + 1
            if alike[outline] <= quota:
                parent.successors += 1
                chosen.append((odds / best, parent, state, child, key, outline))
        hypotheses = []
        for odds, parent, state, child, key, outline in chosen:
            parent.successors -= 1
            hypothesis = Hypothesis(parent.open.copy(), parent.counts.copy()) if parent.successors else parent
            hypothesis.odds, hypothesis.key, hypothesis.outline, hypothesis.moves = odds, key, outline, parent.moves
            self._move(hypothesis, state, child, symbol, closes)
            hypotheses.append(hypothesis)
        return hypotheses

    def _move(self, hypothesis: Hypothesis, state: int, child: int, symbol: int, closes: bool) -> None:
        hypothesis.moves = (hypothesis.moves, state, child)
        hypothesis.last = -1 if closes else child
        waiting, counts = hypothesis.open, hypothesis.counts
        if state != LOST_START:
            if waiting[state] == 1:
                del waiting[state]
            else:
                waiting[state] -= 1
        if not closes:
            waiting[child] = waiting.get(child, 0) + 1
        if symbol == SOURCE:
            return
        count = counts.get
        known = 0
        if self.states.whole_paths:
            known = count(child & ~1, 0)
            counts[child & ~1] = known + 1
            counts[state + 1] = count(state + 1, 0) + 1
        if symbol > 0:
            place = self.states.places[state]
            taken, learnt, edge = ~(2 * place), ~(2 * place + 1), ~(self.size * symbol + place)
            counts[taken] = count(taken, 0) + 1
            if not known:  # a path that is merely repeated says nothing new about calls
                counts[learnt] = count(learnt, 0) + 1
                counts[edge] = count(edge, 0) + 1

    def _link(self, moves: Moves) -> Assignment:
        interleaving = self.interleaving
        taken = []
        while moves:
            moves, state, child = moves
            taken.append((state, child))
        waiting: dict[int, list[int]] = defaultdict(list)
        before = []
        stays = chances = 0
        for step, symbol in enumerate(interleaving.symbols):
            state, child = (LOST_START, START) if symbol == HEAD else taken.pop()
            before.append(-1 if state == LOST_START else waiting[state].pop())
            if not interleaving.closes[step]:
                waiting[child].append(step)
            if step and interleaving.adjacent[step] and not interleaving.closes[step - 1]:
                chances += 1
                stays += before[step] == step - 1
        # Among equal states the last writer was always preferred, which overstates it.
        return Assignment(before, min(9.0, (0.85 * stays + 1) / (chances - 0.85 * stays + 1)))


def _among(waiting: dict[int, int], states: set[int] | None) -> Collection[int]:
    """The open states that are among those given; for None, those that await no source line."""
    if states is None:
        return [state for state in islice(reversed(waiting), 4 * MAX_STATES) if not state & 1][:MAX_STATES]
    if len(waiting) <= MAX_STATES:
        return states.intersection(waiting)
    if len(states) <= 4 * MAX_STATES:
        return [state for state in states if state in waiting][:MAX_STATES]
    found = states.intersection(islice(reversed(waiting), 4 * MAX_STATES))
    return list(found)[:MAX_STATES]
