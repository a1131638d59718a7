"""Matches the signatures' `[[stacks]]` clauses against a process and its workers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.seen import Seen
from tracesift.diagnose.waits.threads import AT_WORK, HELPERS, IDLE, ON_LOCK, WAITS_FOR_CHILD, WAITS_FOR_WORKERS
from tracesift.model.signature import CONFIDENCE_ORDER, UNSEEN, Confidence, Signature, StackRule
from tracesift.signatures import Database
from tracesift.signatures.shapes import workers_fit

_RAISED: dict[Confidence, Confidence] = {"low": "medium", "medium": "high", "high": "high"}
_START_OF_A_PROCESS = ("_bootstrap", "run")
_PIPE = "pipe"
_USES_A_POOL = ("waits-for-batch", "waits-for-result")


class Fit(NamedTuple):
    """A clause that fits."""

    signature: Signature
    confidence: Confidence
    consumer: Seen | None  # None: it printed no stack
    workers: Sequence[Seen]
    stuck: Sequence[Seen]  # the workers that hold the job, if the clause points at any


class Workers:
    """Finds a process's workers: by their parent where that is known, or else by the stream that they print to."""

    def __init__(self, processes: Sequence[Seen]) -> None:
        by_pid = {(one.writer.host, one.writer.pid): one for one in processes if one.writer.pid}
        forked = {
            one.sample.thread: one for one in processes if _has_address(one) and one.role != "worker" and one.sample
        }
        self._children: dict[Seen, list[Seen]] = defaultdict(list)
        self._orphans: list[Seen] = []
        self._native = [one for one in processes if one.stack and one.stack.language == "native" and one.role == "main"]
        for one in processes:
            if one.role != "worker" or one.shape in HELPERS:
                continue
            parent = by_pid.get((one.writer.host, one.parent or 0))
            if parent and parent.shape == "serves-forks":
                parent = by_pid.get((one.writer.host, parent.parent or 0))
            if parent is None and _has_address(one) and one.sample:
                parent = forked.get(one.sample.thread)
            (self._children[parent] if parent else self._orphans).append(one)

    def of(self, consumer: Seen) -> list[Seen]:
        """A native dump does not show its role, so any process in one that stands elsewhere counts as a worker."""
        workers = self._children.get(consumer) or [one for one in self._orphans if _may_serve(one, consumer)]
        pooled = [one for one in workers if one.sampled and (not one.frames or not _starts_in_user_code(one))]
        if pooled and consumer.rank_shape in _USES_A_POOL:
            workers = pooled  # and not a monitor that the script started beside them
        return workers + [one for one in self._native if one.shape != consumer.shape]


def _has_address(process: Seen) -> bool:
    sample = process.sample
    return sample is not None and sample.tool == "faulthandler" and sample.thread is not None


def _may_serve(worker: Seen, consumer: Seen) -> bool:
    if worker is consumer:
        return False
    if not worker.sampled:
        return worker.line.writer.key in (consumer.line.writer.key, "")
    return worker.writer.rank in (None, consumer.writer.rank) or consumer.writer.rank is None


def _starts_in_user_code(worker: Seen) -> bool:
    own = (
        one for one in worker.frames if not (one.function in _START_OF_A_PROCESS and one.file.endswith("process.py"))
    )
    return next((frame.user for frame in own), False)


def fits(
    consumer: Seen | None, workers: Sequence[Seen], evidence: WaitEvidence, database: Database, awaited: bool = False
) -> Iterator[Fit]:
    """The first fitting clause of each signature. `awaited`: other ranks wait for this consumer."""
    stalled = bool(evidence.stall_seconds) or (awaited and evidence.timed_out)
    shape = consumer.rank_shape if consumer else UNSEEN
    if consumer and waits_for_no_process(consumer, workers):
        return
    if shape in (*WAITS_FOR_WORKERS, UNSEEN):
        if (consumer and (consumer.moved or (consumer.computing and not stalled))) or is_served(workers, stalled):
            return
        # A wait that does not poll wakes only for a result.
        if consumer and consumer.was_released and not stalled and all(one.woke for one in workers):
            return
        workers = [one for one in workers if not one.moved]
    elif consumer and consumer.moved:
        return
    frozen = [one for one in workers if one.frozen]
    shapes = {"working" if one.frozen else one.shape for one in workers}
    suspected = evidence.said_to_hang or any(one.sampled for one in (*workers, consumer) if one)
    for signature in database.of_stacks:
        for rule in signature.stacks:
            wanted = (stalled or not rule.stalled) and (suspected or not rule.suspected)
            if shape in rule.main and wanted and workers_fit(rule, shapes):
                stuck = (frozen or _stuck(workers, rule)) if rule.at == "worker" else []
                fit = Fit(signature, rule.confidence, consumer, workers, stuck)
                yield fit._replace(confidence=_confidence(fit, evidence, stalled, awaited))
                break


def waits_for_no_process(consumer: Seen, workers: Sequence[Seen]) -> bool:
    """Only one of its own threads can end its wait on a queue or for a result."""
    return consumer.captured and not workers and consumer.rank_shape in ("waits-on-queue", "waits-for-result")


def is_served(workers: Sequence[Seen], stalled: bool) -> bool:
    """Whether workers are getting on with their tasks. In a stall, one that is blocked outweighs the rest."""
    if any(one.frozen for one in workers):
        return False
    busy = [one for one in workers if one.moved or (one.computing and not stalled)]
    blocked = any(one.shape not in IDLE and not one.moved for one in workers)
    return bool(busy) and not (stalled and blocked)


def _stuck(workers: Sequence[Seen], rule: StackRule) -> list[Seen]:
    """Workers that wait for a lock come last: another that is blocked may hold it."""
    odd = [one for one in workers if one.shape in rule.some_worker]
    first = min(odd, key=lambda one: (one.computing, one.woke, one.shape in ON_LOCK and one.sampled), default=None)
    return [one for one in odd if first and one.place == first.place]


def _confidence(fit: Fit, evidence: WaitEvidence, stalled: bool, awaited: bool) -> Confidence:
    ends = fit.stuck or fit.workers
    if any(one.frozen for one in ends):
        return "high"
    if stalled:
        return "medium" if any(one.computing for one in fit.stuck) else fit.confidence
    confidence: Confidence = "medium" if awaited and fit.confidence == "low" else fit.confidence
    involved = [one for one in (fit.consumer, *ends) if one]
    if any(one.woke for one in ends or involved):
        return "low"  # it may be on its next task
    if ends and all(one.wait == _PIPE and not one.unmoved for one in ends) and not evidence.said_to_hang:
        return "low"  # after quick tasks, all have answered before their results are read
    if fit.stuck and all(map(_may_have_a_busy_child, fit.stuck)) and not (awaited or evidence.said_to_hang):
        return "low"
    # All the workers of a healthy pool are inside a task, and those that read files are mostly idle.
    # Workers with a pipe each go in lockstep, so some are always waiting for the slowest.
    in_tasks = all(one.sampled and (one.shape not in IDLE or one.wait == _PIPE) for one in fit.workers)
    if (
        any(one.shape in AT_WORK for one in fit.stuck)
        and in_tasks
        and not (awaited or evidence.said_to_hang or _ends_the_log(fit, evidence))
    ):
        confidence = "low"
    sure = bool(ends) and all(one.is_held(stalled) for one in ends)
    unmoved = all(one.unmoved for one in involved)
    return _RAISED[confidence] if unmoved and (sure or confidence == "low") else confidence


def _may_have_a_busy_child(worker: Seen) -> bool:
    """Only a capture shows a program that is not Python."""
    return worker.shape == WAITS_FOR_CHILD and not worker.captured


def _ends_the_log(fit: Fit, evidence: WaitEvidence) -> bool:
    """Whether all workers stand at one line, in a dump that the job's own log shows no progress after."""
    progress, first = evidence.last_progress, fit.stuck[0].line
    alike = len(fit.stuck) == len(fit.workers)
    return alike and progress is not None and progress.source == first.source and progress.position <= first.position


def best_fit(found: Sequence[Fit]) -> Fit | None:
    """The surest that no other of them explains."""
    top = max((CONFIDENCE_ORDER[fit.confidence] for fit in found), default=0)
    rivals = [fit for fit in found if CONFIDENCE_ORDER[fit.confidence] == top]
    explained = {
        other
        for signature in {fit.signature.id: fit.signature for fit in rivals}.values()
        for other in signature.explains
    }
    return max(rivals, key=lambda fit: (fit.signature.id not in explained, bool(fit.stuck)), default=None)
