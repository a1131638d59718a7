"""Estimates how often each frame calls each other one, from the counts alone.

Every printed frame has one step before it and one after it. So the table of edges has known row and column sums, and
scaling the hints until they meet both (Sinkhorn's method) settles most calls that no source line names.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import islice
from operator import mul

from tracesift.model.stacks import Frame
from tracesift.untangle.code import names_in
from tracesift.untangle.shuffle import HEAD, LOST_END, LOST_HEAD, Edge, Shuffle

ROUNDS = 24
MAX_PAIRS = 12_000  # beyond this, only frames that name each other or stand close together are paired
MAX_NEIGHBOURS = 16
DOUBT = 0.02  # neighbours count for less where the hint is below this


class Balance:
    def __init__(self, shuffle: Shuffle) -> None:
        self.supply = {symbol: float(count) for symbol, count in shuffle.seen.items() if _goes_on(shuffle, symbol)}
        self.demand = {symbol: float(count) for symbol, count in shuffle.seen.items() if symbol != HEAD}
        self.supply[LOST_HEAD] = shuffle.lost_heads + 0.001
        self.demand[LOST_END] = shuffle.lost_ends + 0.001
        neighbours = _neighbours(shuffle)
        shares = _line_shares(shuffle)
        self.weights = {
            edge: (hint := shuffle.hint(*edge)) * shares[edge[1]]
            + neighbours.get(edge, 0) * min(1.0, hint / DOUBT)
            + shuffle.example_edges.get(edge, 0)
            for edge in _possible_edges(shuffle, self.supply)
        }

    def expected(self, counted: Mapping[Edge, int]) -> dict[Edge, float]:
        """The expected count of each edge. Those that an earlier reading had more than once weigh more."""
        weights = dict(self.weights)
        for edge, count in counted.items():
            if count > 1 and edge in weights:
                weights[edge] += (count - 1) / 2
        rows: dict[int, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        columns: dict[int, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        for (place, follower), weight in weights.items():
            rows[place][0].append(follower)
            rows[place][1].append(weight)
            columns[follower][0].append(place)
            columns[follower][1].append(weight)
        outs = dict.fromkeys(rows, 1.0)
        ins: dict[int, float] = {}
        for _ in range(ROUNDS if len(weights) <= 4 * MAX_PAIRS else 4):
            ins = _scale(columns, outs, self.demand)
            outs = _scale(rows, ins, self.supply)
        return {edge: weight * outs[edge[0]] * ins[edge[1]] for edge, weight in weights.items()}


def _scale(
    lines: Mapping[int, tuple[list[int], list[float]]], across: dict[int, float], sums: dict[int, float]
) -> dict[int, float]:
    factor = across.__getitem__
    return {
        symbol: sums[symbol] / sum(map(mul, weights, map(factor, others)))
        for symbol, (others, weights) in lines.items()
    }


def _goes_on(shuffle: Shuffle, symbol: int) -> bool:
    return not isinstance(shuffle.meanings[symbol], str)


def _line_shares(shuffle: Shuffle) -> dict[int, float]:
    """A hint is about a function. Its lines divide it by how often each is printed."""
    totals: Counter[object] = Counter()
    functions: dict[int, object] = {}
    for symbol, count in shuffle.seen.items():
        meaning = shuffle.meanings[symbol]
        functions[symbol] = (meaning.file, meaning.function) if isinstance(meaning, Frame) else meaning
        totals[functions[symbol]] += count
    return {LOST_END: 1.0} | {symbol: shuffle.seen[symbol] / totals[function] for symbol, function in functions.items()}


def _possible_edges(shuffle: Shuffle, places: Mapping[int, float]) -> list[Edge]:
    last = {symbol: step for step, symbol in enumerate(shuffle.symbols) if symbol > HEAD}
    first = {symbol: step for step, symbol in reversed(list(enumerate(shuffle.symbols)))} | {LOST_HEAD: -1}
    edges = [(place, LOST_END) for place in places]
    if len(places) * len(last) <= MAX_PAIRS:
        return edges + [(place, follower) for place in places for follower in last if first[place] < last[follower]]
    callers: dict[str, list[int]] = defaultdict(list)
    for place in places:
        for name in names_in(shuffle.codes[place] or "")[0]:
            callers[name].append(place)
    recent: dict[int, None] = {}
    visits: Counter[int] = Counter()
    for symbol in shuffle.symbols:
        visits[symbol] += 1
        if symbol > HEAD and visits[symbol] <= 4:
            meaning = shuffle.meanings[symbol]
            naming = callers.get(meaning.function, [])[:MAX_NEIGHBOURS] if isinstance(meaning, Frame) else []
            near = [LOST_HEAD, HEAD, *naming, *islice(reversed(recent), MAX_NEIGHBOURS)]
            edges += [(place, symbol) for place in near if place in places]
        if symbol in places:
            recent.pop(symbol, None)
            recent[symbol] = None
    return edges + [edge for edge in _neighbours(shuffle) if edge[0] in places and edge[1] > HEAD]


def _neighbours(shuffle: Shuffle) -> dict[Edge, float]:
    """How much more often than by chance one frame is printed straight after another."""
    symbols = shuffle.symbols
    frames = {code: symbol for code, symbol in zip(shuffle.owes, symbols, strict=True) if code}
    places = [
        -1 if owes else frames[needs] if needs else symbol
        for symbol, owes, needs in zip(symbols, shuffle.owes, shuffle.needs, strict=True)
    ]
    close = Counter(zip(places, symbols[1:], strict=False))
    chance = Counter(zip(places, symbols[5:], strict=False))
    chance.update(zip(places[3:], symbols, strict=False))
    excess = {edge: count - 1 - chance[edge] / 2 for edge, count in close.items() if edge[0] != edge[1]}
    return {edge: count for edge, count in excess.items() if count > 0}
