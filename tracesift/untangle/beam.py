"""Reads a shuffle from start to end, keeping the likeliest few accounts of where each open traceback stands.

Open tracebacks in the same state are not told apart, so accounts that differ only in which of them wrote are merged.
Each account learns as it goes: a call or a path that it has seen becomes more likely (a Chinese restaurant process).
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from tracesift.untangle.shuffle import HEAD, LOST_END, LOST_HEAD, REPEATED, SOURCE, Shuffle
from tracesift.untangle.tree import LOST_START, RUN, START, Tree

NEW_PATH = 0.4  # the weight of a turn that nobody has taken from here yet
TRUST = 3.0  # the balanced counts weigh as much as so many observed calls
STARVING = 0.01  # for taking a traceback that a later frame, which has no other caller, will need
BROKEN_RUN = 1e-4
UNEXPECTED = 1e-7
LOST_HEAD_ODDS = 0.05
CUT = 1e-6  # accounts this much less likely than the best are dropped
MAX_STATES = 64  # tried for one step in one account

# The states that a step led from and to, after the moves before it.
Moves = tuple[Any, int, int] | None


class Reading(NamedTuple):
    before: list[int]  # for each step the one that its writer wrote last, or -1
    stays: float  # the odds that the last writer goes on


class Account:
    __slots__ = ("counts", "heirs", "key", "last", "moves", "odds", "open", "outline")

    def __init__(self, open: dict[int, int], counts: dict[int, int]) -> None:
        self.open = open  # how many tracebacks are in each state
        self.counts = counts  # see Beam for its keys
        self.odds = 1.0
        self.last = -1  # the state of the last writer
        self.key = 0  # a hash of the states
        self.outline = 0  # a hash of their last frames alone
        self.moves: Moves = None
        self.heirs = 0


class Beam:
    """An account's counts share one dictionary, which is copied in one go.

    A state's number counts entries into it and the next number exits from it. The negative keys are, for a place:
    `~(2 * place)` steps taken from it, `~(2 * place + 1)` calls learnt, `~(size * follower + place)` those of one edge.
    """

    def __init__(self, shuffle: Shuffle, tree: Tree, stays: float, width: int) -> None:
        self.shuffle, self.tree, self.stays, self.width = shuffle, tree, stays, width
        self.size = len(shuffle.meanings)
        self.spare: dict[int, int] = {}  # steps that each place can have given up by now, and still serve its own
        self.options: dict[int, list[Any]] = {}

    def read(self) -> Reading:
        shuffle, spare = self.shuffle, self.spare
        reserves = self._reserves()
        arrived: dict[int, int] = defaultdict(int)
        accounts = [Account({}, {})]
        for step, symbol in enumerate(shuffle.symbols):
            if symbol == HEAD:
                for account in accounts:
                    account.open[START] = account.open.get(START, 0) + 1
                    account.last = START
            else:
                accounts = self._advance(accounts, step, symbol)
            if symbol >= 0:
                arrived[symbol] += 1
                for place, reserve in reserves[step]:
                    spare[place] = arrived[place] - reserve
        return self._link(max(accounts, key=self._final_odds).moves)

    def _reserves(self) -> list[list[tuple[int, int]]]:
        """After each step, how many tracebacks must wait at the places that it changed, for frames yet to come."""
        only_callers = self.tree.only_callers
        wanted: dict[int, int] = defaultdict(int)
        reserves = []
        for symbol in reversed(self.shuffle.symbols):
            changed = [(symbol, wanted[symbol])]
            wanted[symbol] = max(0, wanted[symbol] - 1)
            caller = only_callers.get(symbol)
            if caller is not None:
                if caller != symbol:
                    changed.append((caller, wanted[caller]))
                wanted[caller] += 1
            reserves.append(changed)
        return reserves[::-1]

    def _final_odds(self, account: Account) -> float:
        chances, odds = self.tree.chances[LOST_END], account.odds
        for state, count in islice(account.open.items(), 16):
            odds *= max(UNEXPECTED, chances.get(self.tree.places[state], 0)) ** min(count, 2)
        return odds

    def _advance(self, accounts: list[Account], step: int, symbol: int) -> list[Account]:
        shuffle, tree = self.shuffle, self.tree
        stay = self.stays * shuffle.crowds[step] if shuffle.adjacent[step] else 0.0
        owes = bool(shuffle.owes[step])
        options = self.options = {}
        if symbol == SOURCE:
            self._offer_source(accounts, tree.owing[shuffle.needs[step]], stay)
        else:
            self._offer(accounts, symbol, tree.plausible[max(symbol, REPEATED)], stay, owes)
            if not options or max(option[0] for option in options.values()) < 0.003:
                options.clear()
                self._offer(accounts, symbol, None, stay, owes)
            if shuffle.lost_heads or not options or step < 64:
                self._offer_lost_head(accounts, symbol, owes)
        return self._choose(symbol, shuffle.closes[step])

    def _offer_source(self, accounts: list[Account], owing: set[int], stay: float) -> None:
        for account in accounts:
            # Somebody owes the line, even if `_among` gave up before finding them.
            for state in _among(account.open, owing) or [next(filter(owing.__contains__, account.open))]:
                odds = account.odds * (account.open[state] + (stay if state == account.last else 0))
                self._add(odds, account, state, state - 1)

    def _offer(self, accounts: list[Account], symbol: int, states: set[int] | None, stay: float, owes: bool) -> None:
        tree, spare = self.tree, self.spare
        places, runs, children, entered, left = tree.places, tree.runs, tree.children, tree.entered, tree.left
        chances, only_caller = tree.chances.get(symbol, {}), tree.only_callers.get(symbol)
        row, whole_paths, add = self.size * symbol, tree.whole_paths, self._add
        for account in accounts:
            waiting, count = account.open, account.counts.get
            for state in _among(waiting, states):
                place = places[state]
                if symbol <= REPEATED:
                    odds = 0.7 if runs[state] == RUN else BROKEN_RUN
                else:
                    odds = count(~(row + place), 0) + TRUST * chances.get(place, UNEXPECTED)
                    odds /= count(~(2 * place + 1), 0) + TRUST
                    if place == symbol and runs[state] >= RUN:
                        odds *= BROKEN_RUN
                child = children[state].get(symbol) or tree.child(state, symbol)
                if whole_paths:
                    odds = count(child, 0) + entered[child] + NEW_PATH * odds
                    odds /= count(state + 1, 0) + left[state] + NEW_PATH
                if place != only_caller and symbol > 0 and count(~(2 * place), 0) >= spare.get(place, 0):
                    odds *= STARVING
                odds *= account.odds * (waiting[state] + (stay if state == account.last else 0))
                add(odds, account, state, child + owes)

    def _offer_lost_head(self, accounts: list[Account], symbol: int, owes: bool) -> None:
        chance = self.tree.chances.get(symbol, {}).get(LOST_HEAD, 0) * LOST_HEAD_ODDS + UNEXPECTED / 100
        child = self.tree.child(LOST_START, symbol) + owes
        for account in accounts:
            left = self.shuffle.lost_heads - account.counts.get(~(2 * LOST_HEAD), 0)
            odds = account.odds * chance * max(left, 0.001)
            if odds > CUT or account is accounts[0] or not account.open:
                self._add(odds, account, LOST_START, child)

    def _add(self, odds: float, account: Account, state: int, child: int) -> None:
        hashes = self.tree.hashes
        key = account.key - hashes[state] + hashes[child]
        option = self.options.get(key + child)
        if option is None:
            self.options[key + child] = [odds, odds, account, state, child, key]
        else:
            option[0] += odds
            if odds > option[1]:
                option[1:4] = odds, account, state

    def _choose(self, symbol: int, closes: bool) -> list[Account]:
        tree = self.tree
        options = sorted(self.options.values(), key=itemgetter(0), reverse=True)
        best = options[0][0]
        chosen: list[tuple[float, Account, int, int, int, int]] = []
        # Accounts that agree on every last frame must not crowd out those that do not.
        alike: dict[int, int] = {}
        quota = max(2, self.width // 4) if tree.whole_paths else self.width
        for odds, _, parent, state, child, key in options:
            if odds < best * CUT or len(chosen) == self.width:
                break
            outline = parent.outline - tree.place_hashes[state] + tree.place_hashes[child]
            alike[outline] = alike.get(outline, 0) + 1
            if alike[outline] <= quota:
                parent.heirs += 1
                chosen.append((odds / best, parent, state, child, key, outline))
        accounts = []
        for odds, parent, state, child, key, outline in chosen:
            parent.heirs -= 1
            account = Account(parent.open.copy(), parent.counts.copy()) if parent.heirs else parent
            account.odds, account.key, account.outline = odds, key, outline
            account.moves = (parent.moves, state, child)
            account.last = -1 if closes else child
            waiting = account.open
            if state != LOST_START:
                waiting[state] -= 1
                if not waiting[state]:
                    del waiting[state]
            if not closes:
                waiting[child] = waiting.get(child, 0) + 1
            if symbol != SOURCE:
                self._count(account.counts, state, child & ~1, symbol)
            accounts.append(account)
        return accounts

    def _count(self, counts: dict[int, int], state: int, child: int, symbol: int) -> None:
        count = counts.get
        known = 0
        if self.tree.whole_paths:
            known = count(child, 0)
            counts[child] = known + 1
            counts[state + 1] = count(state + 1, 0) + 1
        if symbol > 0:
            place = self.tree.places[state]
            taken, learnt, edge = ~(2 * place), ~(2 * place + 1), ~(self.size * symbol + place)
            counts[taken] = count(taken, 0) + 1
            if not known:  # a path that is merely repeated says nothing new about calls
                counts[learnt] = count(learnt, 0) + 1
                counts[edge] = count(edge, 0) + 1

    def _link(self, moves: Moves) -> Reading:
        shuffle = self.shuffle
        taken = []
        while moves:
            moves, state, child = moves
            taken.append((state, child))
        waiting: dict[int, list[int]] = defaultdict(list)
        before = []
        stays = chances = 0
        for step, symbol in enumerate(shuffle.symbols):
            state, child = (LOST_START, START) if symbol == HEAD else taken.pop()
            before.append(-1 if state == LOST_START else waiting[state].pop())
            if not shuffle.closes[step]:
                waiting[child].append(step)
            if step and shuffle.adjacent[step] and not shuffle.closes[step - 1]:
                chances += 1
                stays += before[step] == step - 1
        # Among equal states the last writer was always preferred, which overstates it.
        return Reading(before, min(9.0, (0.85 * stays + 1) / (chances - 0.85 * stays + 1)))


def _among(waiting: dict[int, int], states: set[int] | None) -> Collection[int]:
    """The open states that are among those given; for None, those that owe no source line."""
    if states is None:
        return [state for state in islice(reversed(waiting), 4 * MAX_STATES) if not state & 1][:MAX_STATES]
    if len(waiting) <= MAX_STATES:
        return states.intersection(waiting)
    if len(states) <= 4 * MAX_STATES:
        return [state for state in states if state in waiting][:MAX_STATES]
    found = states.intersection(islice(reversed(waiting), 4 * MAX_STATES))
    return list(found)[:MAX_STATES]
