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
from tracesift.untangle.interleaving import HEAD, LOST_END, LOST_HEAD, Edge, Interleaving

ROUNDS = 24
MAX_PAIRS = 12_000  # beyond this, only frames that name each other or stand close together are paired
MAX_NEIGHBOURS = 16
WEAK_HINT = 0.02  # neighbours count for less where the hint is below this


class CallCounts:
    def __init__(self, interleaving: Interleaving) -> None:
        self.outgoing = {
            symbol: float(count) for symbol, count in interleaving.seen.items() if _goes_on(interleaving, symbol)
        }
        self.incoming = {symbol: float(count) for symbol, count in interleaving.seen.items() if symbol != HEAD}
        self.outgoing[LOST_HEAD] = interleaving.lost_heads + 0.001
        self.incoming[LOST_END] = interleaving.lost_ends + 0.001
        neighbours = _neighbours(interleaving)
        shares = _line_shares(interleaving)
        self.weights = {
            edge: (hint := interleaving.hint(*edge)) * shares[edge[1]]
            + neighbours.get(edge, 0) * min(1.0, hint / WEAK_HINT)
            + interleaving.example_edges.get(edge, 0)
            for edge in _possible_edges(interleaving, self.outgoing)
        }

    def expected(self, counted: Mapping[Edge, int]) -> dict[Edge, float]:
        """The expected count of each edge. Those that an earlier assignment had more than once weigh more."""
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
            ins = _scale(columns, outs, self.incoming)
            outs = _scale(rows, ins, self.outgoing)
        return {edge: weight * outs[edge[0]] * ins[edge[1]] for edge, weight in weights.items()}


def _scale(
    lines: Mapping[int, tuple[list[int], list[float]]], across: dict[int, float], sums: dict[int, float]
) -> dict[int, float]:
    factor = across.__getitem__
    return {
        symbol: sums[symbol] / sum(map(mul, weights, map(factor, others)))
        for symbol, (others, weights) in lines.items()
    }


def _goes_on(interleaving: Interleaving, symbol: int) -> bool:
    return not isinstance(interleaving.meanings[symbol], str)


def _line_shares(interleaving: Interleaving) -> dict[int, float]:
    """A hint is about a function. Its lines divide it by how often each is printed."""
    totals: Counter[object] = Counter()
    functions: dict[int, object] = {}
    for symbol, count in interleaving.seen.items():
        meaning = interleaving.meanings[symbol]
        functions[symbol] = (meaning.file, meaning.function) if isinstance(meaning, Frame) else meaning
        totals[functions[symbol]] += count
    return {LOST_END: 1.0} | {
        symbol: interleaving.seen[symbol] / totals[function] for symbol, function in functions.items()
    }


def _possible_edges(interleaving: Interleaving, places: Mapping[int, float]) -> list[Edge]:
    last = {symbol: step for step, symbol in enumerate(interleaving.symbols) if symbol > HEAD}
    first = {symbol: step for step, symbol in reversed(list(enumerate(interleaving.symbols)))} | {LOST_HEAD: -1}
    edges = [(place, LOST_END) for place in places]
    if len(places) * len(last) <= MAX_PAIRS:
        return edges + [(place, follower) for place in places for follower in last if first[place] < last[follower]]
    callers: dict[str, list[int]] = defaultdict(list)
    for place in places:
        for name in names_in(interleaving.codes[place] or "")[0]:
            callers[name].append(place)
    recent: dict[int, None] = {}
    visits: Counter[int] = Counter()
    for symbol in interleaving.symbols:
        visits[symbol] += 1
        if symbol > HEAD and visits[symbol] <= 4:
            meaning = interleaving.meanings[symbol]
            naming = callers.get(meaning.function, [])[:MAX_NEIGHBOURS] if isinstance(meaning, Frame) else []
            near = [LOST_HEAD, HEAD, *naming, *islice(reversed(recent), MAX_NEIGHBOURS)]
            edges += [(place, symbol) for place in near if place in places]
        if symbol in places:
            recent.pop(symbol, None)
            recent[symbol] = None
    return edges + [edge for edge in _neighbours(interleaving) if edge[0] in places and edge[1] > HEAD]


def _neighbours(interleaving: Interleaving) -> dict[Edge, float]:
    """How much more often than by chance one frame is printed straight after another."""
    symbols = interleaving.symbols
    frames = {code: symbol for code, symbol in zip(interleaving.awaits, symbols, strict=True) if code}
    places = [
        -1 if awaits else frames[needs] if needs else symbol
        for symbol, awaits, needs in zip(symbols, interleaving.awaits, interleaving.needs, strict=True)
    ]
    close = Counter(zip(places, symbols[1:], strict=False))
    chance = Counter(zip(places, symbols[5:], strict=False))
    chance.update(zip(places[3:], symbols, strict=False))
    excess = {edge: count - 1 - chance[edge] / 2 for edge, count in close.items() if edge[0] != edge[1]}
    return {edge: count for edge, count in excess.items() if count > 0}
