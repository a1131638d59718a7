"""Decides which traceback wrote each step, with no more effort than the shuffle needs or its budget allows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from tracesift.untangle.alike import deal_copies
from tracesift.untangle.balance import Balance
from tracesift.untangle.beam import Beam, Reading
from tracesift.untangle.calls import UNKNOWN, UNLIKELY
from tracesift.untangle.shuffle import HEAD, LOST_END, LOST_HEAD, SOURCE, Edge, Shuffle
from tracesift.untangle.tree import Tree

BUDGET = 8_000  # steps times accounts, for one pass over one writer's shuffles
LARGE = 4_000  # steps past which no pass is repeated
MAX_EDGES = 2_000  # among more distinct calls, too few paths repeat to learn from
MAX_WIDTH = 64
FIRST_WIDTH = 3
NARROW = 10  # a second reading this narrow is not worth its time for one doubtful call
PATH_PASSES = 3
SWEEPS = 4


def search(shuffle: Shuffle, total_steps: int) -> list[list[int]]:
    """Each traceback as the numbers of its steps. `total_steps` counts all the shuffles that share the budget."""
    return [part for steps in _search(shuffle, total_steps) for part in _without_intruders(shuffle, steps)]


def _without_intruders(shuffle: Shuffle, steps: list[int]) -> Iterator[list[int]]:
    """Sets apart a frame that is printed once, fits neither neighbour, and stands between two that fit each other."""
    symbols, hint = shuffle.symbols, shuffle.hint
    printed = [step for step in steps if symbols[step] >= 0]
    for before, step, after in zip(printed, printed[1:], printed[2:], strict=False):
        caller, symbol, callee = symbols[before], symbols[step], symbols[after]
        misfit = shuffle.seen[symbol] == 1 and max(hint(caller, symbol), hint(symbol, callee)) <= UNLIKELY
        if misfit and hint(caller, callee) > UNKNOWN:
            own = [other for other in steps if step <= other < after]
            steps = [other for other in steps if other not in own]
            yield own
    yield steps


def _search(shuffle: Shuffle, total_steps: int) -> list[list[int]]:
    width = max(1, min(MAX_WIDTH, BUDGET // total_steps))
    balance = Balance(shuffle)
    expected = balance.expected({})
    frames = Tree(shuffle, whole_paths=False)
    frames.expect(expected)
    reading = Beam(shuffle, frames, 1.0, min(width, FIRST_WIDTH)).read()
    edges = _edges(shuffle, reading.before)
    if not _agree(edges, expected, 0.7 if width > NARROW else 0.3):
        if total_steps <= LARGE:
            frames.expect(balance.expected(edges))
            reading = Beam(shuffle, frames, reading.stays, width).read()
        reading = _mend(shuffle, reading, width)
        edges = _edges(shuffle, reading.before)
    tracebacks = _tracebacks(reading.before)
    if len(edges) > MAX_EDGES or not _has_crossing(edges):
        return tracebacks
    tracebacks, settled = deal_copies(shuffle.symbols, tracebacks)
    if settled:
        return tracebacks
    return _read_paths(shuffle, balance, reading, width, PATH_PASSES if total_steps <= LARGE else 1)


def _read_paths(shuffle: Shuffle, balance: Balance, reading: Reading, width: int, passes: int) -> list[list[int]]:
    examples = Counter(map(tuple, shuffle.examples))
    paths: Counter[tuple[int, ...]] = Counter()
    for _ in range(passes):
        tree = Tree(shuffle, whole_paths=True)
        tree.expect(balance.expected(_edges(shuffle, reading.before)))
        # A path that the last reading had only once may be its mistake; one that was read whole is not.
        tree.remember(paths + Counter({path: 4 * count for path, count in examples.items()}), 1, 0.3)
        reading = _mend(shuffle, Beam(shuffle, tree, reading.stays, width).read(), width)
        found = Counter(tuple(path[1:]) for path in _paths(shuffle, reading.before) if path[0] == HEAD)
        tracebacks, settled = deal_copies(shuffle.symbols, _tracebacks(reading.before))
        if settled or found == paths:
            break
        paths = found
    return tracebacks


def _mend(shuffle: Shuffle, reading: Reading, width: int) -> Reading:
    from tracesift.untangle.exchange import Exchanger

    return reading._replace(before=Exchanger(shuffle, reading).improve(SWEEPS if width > 1 else 1))


def _tracebacks(before: list[int]) -> list[list[int]]:
    found: list[list[int]] = []
    owners: list[list[int]] = []
    for step, tail in enumerate(before):
        if tail < 0:
            found.append([])
        owners.append(found[-1] if tail < 0 else owners[tail])
        owners[step].append(step)
    return found


def _paths(shuffle: Shuffle, before: list[int]) -> list[list[int]]:
    symbols = shuffle.symbols
    return [[symbols[step] for step in steps if symbols[step] != SOURCE] for steps in _tracebacks(before)]


def _edges(shuffle: Shuffle, before: list[int]) -> Counter[Edge]:
    edges: Counter[Edge] = Counter()
    for path, count in Counter(map(tuple, _paths(shuffle, before))).items():
        symbols = [symbol for symbol in path if symbol >= 0]
        if not symbols or symbols[0] != HEAD:
            symbols.insert(0, LOST_HEAD)
        if not isinstance(shuffle.meanings[symbols[-1]], str):
            symbols.append(LOST_END)
        for edge in pairwise(symbols):
            edges[edge] += count
    return edges


def _agree(edges: Counter[Edge], expected: Mapping[Edge, float], lone_share: float) -> bool:
    """Whether the order of the lines and their counts, which are separate evidence, tell the same story."""
    return all(expected.get(edge, 0) > (0.7 * count if count > 1 else lone_share) for edge, count in edges.items())


def _has_crossing(edges: Counter[Edge]) -> bool:
    """Whether paths meet and part again. If none do, the calls alone settle every stack."""
    followers: dict[int, list[int]] = defaultdict(list)
    for place, follower in edges:
        followers[place].append(follower)
    callers = Counter(follower for _, follower in edges)
    reached = [symbol for symbol, count in callers.items() if count > 1]
    seen = set(reached)
    for symbol in reached:
        if len(followers[symbol]) > 1:
            return True
        reached += [follower for follower in followers[symbol] if follower not in seen]
        seen.update(followers[symbol])
    return False
