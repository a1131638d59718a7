"""The cause: the earliest failure with the best claim that nothing explains."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf
from typing import NamedTuple

from tracesift.diagnose.failures import Claim, Failure
from tracesift.job import Run
from tracesift.job.processes import THE_LAUNCHER
from tracesift.model.observations import Exited, Observation, Result, Step
from tracesift.model.report import Standing
from tracesift.model.signature import CONFIDENCE_ORDER

MISSING_INPUT = "missing-input"  # a class of signatures: what a script's next program says when one has failed
_PEER_LOST = "peer-lost"  # another
_LINES_OF_A_LONG_MESSAGE = 60
_LINES_OF_AN_ENDING = 12


class Judgement(NamedTuple):
    cause: Failure | None
    standings: Mapping[Failure, Standing]
    rivalled: bool = False  # another failure has as good a claim, and nothing tells which came first
    lost_first: bool = False  # the timeouts are of ranks that waited for one which had long been gone
    ending: Failure | None = None  # what ended the process, if it printed on after a cause that was only logged


class _Bid(NamedTuple):
    """Print order is not causal order, so a failure takes over the claim and the time of what it explains."""

    failure: Failure
    claim: Claim
    at: Observation


def judge(live: Sequence[Failure], run: Run) -> Judgement:
    late = _timeouts_after_a_loss(live, run)
    results = _aftermath(live, run) | _raised_from_a_known_cause(live) | late
    candidates = [failure for failure in live if failure not in results]
    silent = _silent_deaths(candidates, run) or _deaths_before_a_stop(candidates, run)
    bids = _bids([one for one in candidates if not _only_introduces(one, candidates)], silent, run)
    best = min((bid.claim for bid in bids), default=None)
    if best is None or (run.interrupts and best >= Claim.OUTLIVED):
        return Judgement(None, {one: "survived" if one.claim == Claim.WARNING else "symptom" for one in live})
    leaders = [bid for bid in bids if bid.claim == best]
    first = run.order.earliest(leaders, lambda bid: bid.at, _by_content)
    # Of the ways to read one failure, or of failures that stand in one chain, the surest.
    surer = [bid.failure for bid in leaders if _are_one_event(bid, first, silent) and _is_surer(bid, first)]
    cause = max(surer, key=lambda one: CONFIDENCE_ORDER[one.confidence], default=first.failure)
    rivalled = any(
        bid.failure.id != cause.id and not bid.failure.stops and run.order.before(first.at, bid.at) is None
        for bid in leaders
    )
    bidders = {bid.failure for bid in bids}
    standings = {one: _standing(one, cause, run) if one in bidders else "symptom" for one in live}
    return Judgement(
        cause, standings, rivalled and best <= Claim.CAUGHT, bool(late), _later_ending(cause, leaders, run)
    )


def _timeouts_after_a_loss(live: Sequence[Failure], run: Run) -> set[Failure]:
    """With NCCL, only a dead rank's neighbour loses its connection. The others wait until they time out."""
    timeouts = {one for one in live if one.analysis == "collectives" and one.kind == "symptom"}
    stamped = [one for one in live if one.is_bystander and one.claim == Claim.SYMPTOM and one.seen.clock]
    waited = [one.seen for one in stamped if one in timeouts]
    if not waited:
        return set()
    first = run.order.earliest(stamped, lambda one: one.seen, lambda one: one not in timeouts)
    if first in timeouts or not first.is_in(_PEER_LOST):
        return set()
    return timeouts if all(run.order.long_before(first.seen, seen) for seen in waited) else set()


def _later_ending(cause: Failure, leaders: Sequence[_Bid], run: Run) -> Failure | None:
    if cause.stack or cause.uncaught or cause.exit or cause.stops or cause.exception:
        return None
    others = (bid.failure for bid in leaders if bid.failure.id != cause.id and bid.failure.id not in cause.explains)
    return next(
        (
            one
            for one in others
            if one.stack
            and one.uncaught
            and one.line.source == cause.line.source
            and one.seen.first - cause.seen.last > _LINES_OF_AN_ENDING
            and run.processes.of(one.seen) == run.processes.of(cause.seen)
        ),
        None,
    )


def _by_content(bid: _Bid) -> tuple[object, ...]:
    one = bid.failure
    return one.stops, one.exit is not None, -CONFIDENCE_ORDER[one.confidence], one.id or "", one.text


def _are_one_event(bid: _Bid, first: _Bid, silent: set[Failure]) -> bool:
    """A known wording beside an unknown error, or a surer one, is most likely about the same thing."""
    if bid.failure.stops and first.failure in silent:  # the job was stopped long after that death
        return False
    return not (bid.failure.stops or bid.failure.exit) or first.failure.claim >= Claim.SYMPTOM


def _is_surer(bid: _Bid, first: _Bid) -> bool:
    """An error of a process's own that is known to be earlier leads, whether or not a signature knows it."""
    one, other = bid.failure, first.failure
    if CONFIDENCE_ORDER[one.confidence] <= CONFIDENCE_ORDER[other.confidence]:
        return False
    if not (other.uncaught and other.stack and other.claim == Claim.FATAL):
        return True
    return one.stack is None or one.stack.process == other.stack.process or bid.at is first.at


def _standing(failure: Failure, cause: Failure, run: Run) -> Standing:
    if failure is cause:
        return "cause"
    if failure.id != cause.id and failure.claim in (Claim.WARNING, Claim.OUTLIVED):
        last = failure.claim == cause.claim and run.order.before(cause.seen, failure.seen)
        return "independent" if last else "survived"
    # Its process was still there to fail later.
    if failure.claim == Claim.CAUGHT and cause.uncaught and run.order.before(failure.seen, cause.seen):
        same_process = run.processes.of(failure.seen) == run.processes.of(cause.seen)
        if same_process and (failure.id or failure.text) != (cause.id or cause.text):
            return "survived"
    # A script runs one command after another.
    if failure.by_a_shell and failure.line.source == cause.line.source and cause.line.number - failure.line.number > 1:
        return "survived"
    if failure.stops:
        return "independent" if cause.claim == Claim.DIVERGED else "symptom"
    lacks_input = failure.is_in(MISSING_INPUT)
    if (
        lacks_input
        and cause.claim == Claim.FATAL
        and run.processes.of(failure.seen).rank is None
        and run.order.before(cause.seen, failure.seen)
    ):
        return "symptom"
    if (failure.claim, cause.claim) == (Claim.SECOND_HAND, Claim.FATAL) and run.order.before(cause.seen, failure.seen):
        return "symptom"
    alone = failure.kind == "cause" and failure.claim < Claim.RELAYED and failure.seen is not cause.seen
    return "independent" if alone else "symptom"


def _aftermath(live: Sequence[Failure], run: Run) -> set[Failure]:
    """What a process prints after its own failure, or after the job was stopped, is a result of that."""
    stops = [one.seen for one in live if one.stops] + run.interrupts
    first_stops = {seen.line.source: seen for seen in sorted(stops, key=lambda seen: -seen.first)}
    earliest = run.order.earliest(stops, lambda seen: seen, lambda seen: seen.line.text) if stops else None
    # A job that only waited was stopped for that reason.
    results = {one for one in live if one.gives_up} if any(one.is_a_wait for one in live) else set()
    firsts: dict[object, Failure] = {}
    errors: dict[str, Failure] = {}  # the latest in each source
    for failure in sorted(live, key=lambda one: one.seen.line.position):
        seen = failure.seen
        stop = first_stops.get(seen.line.source, earliest)
        # A notice such as the OOM killer's is printed when the job is over.
        is_notice = failure.signature is not None and (failure.kind == "cause" or failure.stops)
        is_notice = is_notice and not (failure.stack or failure.exit)
        if stop and stop is not seen and not (is_notice or failure.kind == "hang") and run.order.before(stop, seen):
            results.add(failure)
            continue
        # A Ctrl-C reaches all processes at once, so a pipe may break just above its first traceback.
        if failure.kind == "symptom" and not failure.is_bystander and _is_just_above_an_interrupt(failure, run):
            results.add(failure)
            continue
        # One node's launcher loses another's, which has left after its ranks died.
        by_launcher = failure.is_bystander and failure.stack is not None and failure.stack.role == "launcher"
        if by_launcher and any(end.blamed and run.order.before(one, seen) for one, end in run.seen(Exited)):
            results.add(failure)
            continue
        process = _own_process(failure, run)
        first = firsts.get(process) if process else None
        if first and _follows_from(failure, first):
            results.add(failure)
        elif process and not first and failure.claim in (Claim.FATAL, Claim.SECOND_HAND, Claim.SYMPTOM):
            firsts[process] = failure
        if failure.exit and (error := errors.get(failure.line.source)) and _is_ended_by(failure, error, run):
            results.add(failure)
        elif (failure.claim <= Claim.CAUGHT or failure.claim == Claim.RELAYED) and (failure.stack or failure.uncaught):
            errors[failure.line.source] = failure
    return results


def _raised_from_a_known_cause(live: Sequence[Failure]) -> set[Failure]:
    """`raise ... from` puts the same failure in other words, even in a chain that was caught."""
    links = [(one, one.stack) for one in live if one.stack and one.stack.process >= 0]
    known = ((one, stack) for one, stack in links if one.signature and one.kind == "cause")
    roots = {stack.process: one.seen.first for one, stack in known if stack.fate == "cause"}
    return {one for one, stack in links if not one.signature and one.seen.first > roots.get(stack.process, inf)}


def _is_just_above_an_interrupt(failure: Failure, run: Run) -> bool:
    caught = failure.stack is not None and not failure.uncaught
    return caught and any(0 < seen.first - failure.seen.last <= _LINES_OF_AN_ENDING for seen in run.interrupts[:1])


def _own_process(failure: Failure, run: Run) -> object:
    """Something equal for failures that are surely one process's, or None."""
    process = run.processes.of(failure.seen)
    if process.rank is not None or (process == THE_LAUNCHER and not failure.exit):
        return process
    return failure.stack.process + 1 if failure.stack and failure.stack.process >= 0 else None


def _is_ended_by(end: Failure, error: Failure, run: Run) -> bool:
    """A signal or an exit straight after a process's own error is that error's result."""
    ranks = {run.processes.of(one.seen).rank for one in (end, error)}
    if None not in ranks:
        return len(ranks) == 1
    return end.seen.first - error.seen.last <= _LINES_OF_AN_ENDING and run.processes.of(end.seen).rank is None


def _follows_from(failure: Failure, first: Failure) -> bool:
    if failure.seen is first.seen or failure.line.source != first.line.source or first.id in failure.explains:
        return False
    if failure.stack and first.stack and first.stack.fate == "handled" and failure.stack.process == first.stack.process:
        return first.is_bystander or first.kind == "cause"
    if first.kind == "cause":
        return (
            (first.uncaught and first.stack is not None)
            or failure.signature is None
            or (bool(failure.exit) and not first.exit)
        )
    # A known cause still counts after a symptom: a pipe breaks, and only then is the worker's death reported.
    waited = first.analysis == "collectives" and first.stack is None
    return failure.exit is not None or (waited and failure.stack is not None)


def _only_introduces(failure: Failure, candidates: Sequence[Failure]) -> bool:
    """`MemoryError:` with nothing after the colon introduces a long message, and a known cause in that says more."""
    return _is_left_open(failure) and any(introduces(failure, other) for other in candidates[:1000])


def _is_left_open(failure: Failure) -> bool:
    return failure.signature is None and failure.error is not None and failure.error.left_open


def introduces(failure: Failure, known: Failure) -> bool:
    if not _is_left_open(failure) or known.stack or known.exit:
        return False
    same_writer = (failure.line.source, failure.line.writer) == (known.line.source, known.line.writer)
    near = 0 < known.line.number - failure.line.number <= _LINES_OF_A_LONG_MESSAGE
    return same_writer and near and known.signature is not None and known.claim == Claim.FATAL


def _silent_deaths(candidates: Sequence[Failure], run: Run) -> set[Failure]:
    """A rank that a signal ended without a word did not die of a lost peer: it is the peer that the others lost."""
    spoken = [one for one in candidates if one.exit is None and one.claim < Claim.LAST_WORDS]
    # An exception without its traceback is from an excerpt, which may lack the other rank's too.
    lost = all(
        one.is_bystander and one.kind == "symptom" and not one.analysis and (one.stack or not one.exception)
        for one in spoken
    )
    if not (spoken and lost):
        return set()
    speakers = {run.processes.of(one.seen).rank for one in spoken}
    ends = {one: run.processes.of(one.seen).rank for one in candidates if one.exit and one.claim >= Claim.SYMPTOM}
    silent = {one: rank for one, rank in ends.items() if rank is not None and rank not in speakers and not one.stops}
    return set(silent) if None not in speakers and len(set(silent.values())) == 1 else set()


def _deaths_before_a_stop(candidates: Sequence[Failure], run: Run) -> set[Failure]:
    """Tasks that do no more work after one of them has exited only wait for it, until the job is stopped."""
    stop = next((one for one in candidates if one.stops), None)
    if stop is None or any(one.claim < Claim.LAST_WORDS and not (one.stops or one.exit) for one in candidates):
        return set()
    exits = (one for one in candidates if one.exit and one.exit.launcher and not one.stops)
    ends = {one for one in exits if run.order.before(one.seen, stop.seen)}
    if not ends:
        return set()
    first = min(ends, key=lambda one: one.seen.first).seen
    work = (seen for kind in (Step, Result) for seen, _ in run.seen(kind))
    return ends if all(run.order.before(seen, first) for seen in work) else set()


def _bids(candidates: Sequence[Failure], silent: set[Failure], run: Run) -> list[_Bid]:
    """Of the failures that no other explains."""
    own = [_Bid(one, Claim.FATAL if one in silent else one.claim, one.seen) for one in candidates]
    by_id: dict[str, list[_Bid]] = defaultdict(list)
    for bid in own:
        if bid.failure.id:
            by_id[bid.failure.id].append(bid)
    best = {found: _best(bids, run) for found, bids in by_id.items()}
    silent_ids = {one.id for one in silent}
    reach = {found: _results_of(bid, best, run) - silent_ids for found, bid in best.items()}
    # Two signatures that explain each other cancel out.
    results = {found: {other for other in reach[found] if found not in reach[other]} for found in best}
    explained = set().union(*results.values())
    taken_over = {
        best[found].failure: _best([best[found], *(best[other] for other in sorted(others))], run)
        for found, others in results.items()
    }
    return [
        taken_over.get(bid.failure, bid)._replace(failure=bid.failure) for bid in own if bid.failure.id not in explained
    ]


def _best(bids: Sequence[_Bid], run: Run) -> _Bid:
    claim = min(bid.claim for bid in bids)
    return run.order.earliest([bid for bid in bids if bid.claim == claim], lambda bid: bid.at, _by_content)


def _results_of(bid: _Bid, best: Mapping[str, _Bid], run: Run) -> set[str]:
    results: set[str] = set()
    pending = [bid]
    while pending:
        cause = pending.pop()
        for found in cause.failure.explains:
            result = best.get(found)
            if result is None or found in results or (cause.claim == Claim.BARE and result.failure.stack):
                continue
            # A weak sign accounts only for what came after it.
            if cause.claim <= Claim.SYMPTOM or cause.at is result.at or run.order.before(cause.at, result.at):
                results.add(found)
                pending.append(result)
    return results - {bid.failure.id or ""}
