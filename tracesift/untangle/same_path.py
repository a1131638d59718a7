"""Assigns afresh the tracebacks whose counts show that they are copies of one path.

Ranks that die of one error all print the same stack, which passes through the same wrapper many times. A search by
steps lets some skip a layer and others repeat it. But the frames' counts then fit that one path exactly.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from tracesift.untangle.interleaving import SOURCE

FEWEST = 3  # fewer tracebacks have such counts by chance
MANY = 6  # and so many may take back what went to others
SLACK = 0.01  # the share of copies that may come out incomplete

Traceback = list[int]  # the numbers of its steps


def assign_copies(symbols: Sequence[int], tracebacks: list[Traceback]) -> tuple[list[Traceback], bool]:
    """The tracebacks, and whether all that end in the same way are now equal."""
    sources = {step: after for steps in tracebacks for step, after in pairwise(steps) if symbols[after] == SOURCE}
    printed = [[step for step in steps if symbols[step] != SOURCE] for steps in tracebacks]
    largest = _by_ending(symbols, printed)[0]
    assigned: list[Traceback] = []
    if len(largest) >= MANY and not _are_equal(symbols, largest) and (path := _common_path(symbols, largest)):
        pools = list(_pools(symbols, path, printed))
        for assign, (pool, left) in product((_assign, _assign_roughly), pools):
            if assigned := assign(symbols, pool, path):
                printed = left
                break
    settled = True
    for group in _by_ending(symbols, printed):
        if not _are_equal(symbols, group):
            path = _common_path(symbols, group) if len(group) >= FEWEST else []
            copies = _assign(symbols, group, path) if path else []
            group, settled = copies or group, settled and bool(copies)
        assigned += group
    return [
        [own for step in steps for own in (step, sources.get(step)) if own is not None] for steps in assigned
    ], settled


def _by_ending(symbols: Sequence[int], tracebacks: list[Traceback]) -> list[list[Traceback]]:
    groups: dict[tuple[int, ...], list[Traceback]] = defaultdict(list)
    for steps in tracebacks:
        groups[tuple(symbols[step] for step in steps[-2:])].append(steps)
    return sorted(groups.values(), key=len, reverse=True)


def _are_equal(symbols: Sequence[int], group: list[Traceback]) -> bool:
    return len({tuple(symbols[step] for step in steps) for steps in group}) == 1


def _pools(
    symbols: Sequence[int], path: list[int], tracebacks: list[Traceback]
) -> Iterator[tuple[list[Traceback], list[Traceback]]]:
    """What may belong to the copies, and what that leaves: first without stray frames, then with them."""
    on_path = set(path)
    pool: list[Traceback] = []
    others: list[Traceback] = []
    for steps in tracebacks:
        (pool if all(symbols[step] in on_path for step in steps) else others).append(steps)
    yield pool, others
    inner = set(path[1:-1])
    strays = [step for steps in others for step in steps[1:-2] if symbols[step] in inner]
    if 0 < len(strays) < len(pool):
        taken = set(strays)
        yield [pool[0] + strays, *pool[1:]], [[step for step in steps if step not in taken] for steps in others]


def _common_path(symbols: Sequence[int], group: list[Traceback]) -> list[int]:
    """Follows the usual calls, and at a fork takes the frame that was printed earliest on average."""
    copies = len(group)
    shown: dict[int, list[tuple[int, int]]] = defaultdict(list)
    calls: dict[int, Counter[int]] = defaultdict(Counter)
    for steps in group:
        for depth, step in enumerate(steps):
            shown[symbols[step]].append((depth, step))
        for step, after in pairwise(steps):
            calls[symbols[step]][symbols[after]] += 1
    times: dict[int, list[float]] = {}  # of each symbol's places in the path, the last first
    for symbol, own in shown.items():
        own.sort(reverse=True)
        places = round(len(own) / copies)
        parts = [own[len(own) * place // places : len(own) * (place + 1) // places] for place in range(places)]
        times[symbol] = [sum(step for _, step in part) / len(part) for part in parts]
    path: list[int] = []
    followers = [Counter(symbols[steps[0]] for steps in group).most_common(1)[0][0]]
    while followers := [symbol for symbol in followers if times[symbol]]:
        symbol = min(followers, key=lambda symbol: times[symbol][-1])
        times[symbol].pop()
        if path:
            calls[path[-1]][symbol] -= copies
        path.append(symbol)
        followers = [follower for follower, count in calls[symbol].items() if 2 * count > copies]
    return [] if any(times.values()) or path[-1:] != [symbols[group[0][-1]]] else path


def _reach(counts: Counter[int], path: list[int], copies: int) -> list[int]:
    """How many copies got as far as each place of the path, if the counts allow that."""
    places = Counter(path)
    reach = [0] * len(path)
    least = 0
    for depth, symbol in reversed(list(enumerate(path))):
        least = reach[depth] = counts[symbol] if places[symbol] == 1 else least
    spare = counts.copy()
    for symbol, count in zip(path, reach, strict=True):
        spare[symbol] -= count
    for depth, symbol in enumerate(path[1:], 1):
        more = max(0, min(spare[symbol], reach[depth - 1] - reach[depth]))
        reach[depth] += more
        spare[symbol] -= more
    fits = reach[0] == copies and not any(spare.values()) and reach == sorted(reach, reverse=True)
    return reach if fits else []


def _assign(symbols: Sequence[int], pool: list[Traceback], path: list[int]) -> list[Traceback]:
    """A frame that the path has once goes out in turn; any other, to the copy that needs it soonest."""
    shown: dict[int, list[int]] = defaultdict(list)
    for step in sorted(step for steps in pool for step in steps):
        shown[symbols[step]].append(step)
    reach = _reach(Counter({symbol: len(steps) for symbol, steps in shown.items()}), path, len(pool))
    if not reach:
        return []
    places = Counter(path)
    assigned = [[0] * sum(count > copy for count in reach) for copy in range(len(pool))]
    slots: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for copy, steps in enumerate(assigned):
        deadline = len(symbols)
        for depth in reversed(range(len(steps))):
            if places[path[depth]] == 1:
                deadline = shown[path[depth]][copy]
            slots[path[depth]].append((deadline, depth, copy))
    for symbol, steps in shown.items():
        for step, (_, depth, copy) in zip(steps, sorted(slots[symbol]), strict=True):
            assigned[copy][depth] = step
    return assigned


def _assign_roughly(symbols: Sequence[int], pool: list[Traceback], path: list[int]) -> list[Traceback]:
    """Among hundreds of copies a few were misread beyond repair. Only the last ones assigned lack frames."""
    shown: dict[int, list[int]] = defaultdict(list)
    for step in sorted((step for steps in pool for step in steps), reverse=True):
        shown[symbols[step]].append(step)
    misfits = [abs(len(shown[symbol]) / places - len(pool)) for symbol, places in Counter(path).items()]
    if not 0 < max(misfits) <= SLACK * len(pool):
        return []
    assigned = [[shown[symbol].pop() for symbol in path if shown[symbol]] for _ in pool]
    return [steps for steps in assigned if steps] + [[step] for steps in shown.values() for step in steps]
