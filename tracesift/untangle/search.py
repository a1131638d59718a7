"""Decides which traceback wrote each step, with no more effort than the interleaving needs or its budget allows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from tracesift.untangle.beam import Assignment, Beam
from tracesift.untangle.call_counts import CallCounts
from tracesift.untangle.hints import UNKNOWN, UNLIKELY
from tracesift.untangle.interleaving import HEAD, LOST_END, LOST_HEAD, SOURCE, Edge, Interleaving
from tracesift.untangle.same_path import assign_copies
from tracesift.untangle.states import States

BUDGET = 8_000  # steps times hypotheses, for one pass over one writer's interleavings
LARGE = 4_000  # steps past which no pass is repeated
MAX_EDGES = 2_000  # among more distinct calls, too few paths repeat to learn from
MAX_WIDTH = 64
FIRST_WIDTH = 3
NARROW = 10  # a second pass this narrow is not worth its time for one doubtful call
MANY_COPIES = 32
PATH_PASSES = 3
SWEEPS = 4


def search(interleaving: Interleaving, total_steps: int) -> list[list[int]]:
    """Each traceback as the numbers of its steps. `total_steps` counts all the interleavings that share the budget."""
    return [part for steps in _search(interleaving, total_steps) for part in _without_misfits(interleaving, steps)]


def _without_misfits(interleaving: Interleaving, steps: list[int]) -> Iterator[list[int]]:
    """Sets apart a frame that is printed once, fits neither neighbour, and stands between two that fit each other."""
    symbols, hint = interleaving.symbols, interleaving.hint
    printed = [step for step in steps if symbols[step] >= 0]
    for before, step, after in zip(printed, printed[1:], printed[2:], strict=False):
        caller, symbol, callee = symbols[before], symbols[step], symbols[after]
        misfit = interleaving.seen[symbol] == 1 and max(hint(caller, symbol), hint(symbol, callee)) <= UNLIKELY
        if misfit and hint(caller, callee) > UNKNOWN:
            own = [other for other in steps if step <= other < after]
            steps = [other for other in steps if other not in own]
            yield own
    yield steps


def _search(interleaving: Interleaving, total_steps: int) -> list[list[int]]:
    width = max(1, min(MAX_WIDTH, BUDGET // total_steps))
    call_counts = CallCounts(interleaving)
    expected = call_counts.expected({})
    frames = States(interleaving, whole_paths=False)
    frames.expect(expected)
    assignment = Beam(interleaving, frames, 1.0, min(width, FIRST_WIDTH) if width > NARROW else 1).read()
    edges = _edges(interleaving, assignment.before)
    if not _agree(edges, expected, 0.7 if width > NARROW else 0.3):
        if copies := _as_copies_of_one_path(interleaving, assignment, edges):
            return copies
        if total_steps <= LARGE:
            frames.expect(call_counts.expected(edges))
            assignment = Beam(interleaving, frames, assignment.stays, width).read()
        assignment = _improve(interleaving, assignment, width)
        edges = _edges(interleaving, assignment.before)
    tracebacks = _tracebacks(assignment.before)
    if len(edges) > MAX_EDGES or not _has_crossing(edges):
        return tracebacks
    tracebacks, settled = assign_copies(interleaving.symbols, tracebacks)
    if settled:
        return tracebacks
    return _read_paths(interleaving, call_counts, assignment, width, PATH_PASSES if total_steps <= LARGE else 1)


def _as_copies_of_one_path(
    interleaving: Interleaving, assignment: Assignment, edges: Counter[Edge]
) -> list[list[int]] | None:
    """Where dozens of ranks die of one error, a rough first pass is enough for the counts to settle the rest."""
    if interleaving.seen[HEAD] < MANY_COPIES or len(edges) > MAX_EDGES or not _has_crossing(edges):
        return None
    symbols = interleaving.symbols
    tracebacks, settled = assign_copies(symbols, _tracebacks(assignment.before))
    paths = Counter(tuple(symbols[step] for step in steps if symbols[step] != SOURCE) for steps in tracebacks)
    return tracebacks if settled and max(paths.values()) >= 0.9 * len(tracebacks) else None


def _read_paths(
    interleaving: Interleaving, call_counts: CallCounts, assignment: Assignment, width: int, passes: int
) -> list[list[int]]:
    examples = Counter(map(tuple, interleaving.examples))
    paths: Counter[tuple[int, ...]] = Counter()
    for _ in range(passes):
        states = States(interleaving, whole_paths=True)
        states.expect(call_counts.expected(_edges(interleaving, assignment.before)))
        # A path that the last assignment had only once may be its mistake; one that was read whole is not.
        states.remember(paths + Counter({path: 4 * count for path, count in examples.items()}), 1, 0.3)
        assignment = _improve(interleaving, Beam(interleaving, states, assignment.stays, width).read(), width)
        found = Counter(tuple(path[1:]) for path in _paths(interleaving, assignment.before) if path[0] == HEAD)
        tracebacks, settled = assign_copies(interleaving.symbols, _tracebacks(assignment.before))
        if settled or found == paths:
            break
        paths = found
    return tracebacks


def _improve(interleaving: Interleaving, assignment: Assignment, width: int) -> Assignment:
    from tracesift.untangle.exchange import Exchanger

    return assignment._replace(before=Exchanger(interleaving, assignment).improve(SWEEPS if width > 1 else 1))


def _tracebacks(before: list[int]) -> list[list[int]]:
    found: list[list[int]] = []
    owners: list[list[int]] = []
    for step, tail in enumerate(before):
        if tail < 0:
            found.append([])
        owners.append(found[-1] if tail < 0 else owners[tail])
        owners[step].append(step)
    return found


def _paths(interleaving: Interleaving, before: list[int]) -> list[list[int]]:
    symbols = interleaving.symbols
    return [[symbols[step] for step in steps if symbols[step] != SOURCE] for steps in _tracebacks(before)]


def _edges(interleaving: Interleaving, before: list[int]) -> Counter[Edge]:
    edges: Counter[Edge] = Counter()
    for path, count in Counter(map(tuple, _paths(interleaving, before))).items():
        symbols = [symbol for symbol in path if symbol >= 0]
        if not symbols or symbols[0] != HEAD:
            symbols.insert(0, LOST_HEAD)
        if not isinstance(interleaving.meanings[symbols[-1]], str):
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
