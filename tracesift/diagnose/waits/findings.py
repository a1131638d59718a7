"""Turns a standoff, a consumer's wait or a lone process into a finding."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tracesift.diagnose.waits import links
from tracesift.diagnose.waits.consumers import Fit
from tracesift.diagnose.waits.evidence import MISMATCH, TIMEOUT, WaitEvidence, WaitFinding
from tracesift.diagnose.waits.links import capitalized, name_of, place, user_frame
from tracesift.diagnose.waits.seen import Seen, standing_line
from tracesift.diagnose.waits.standoff import Party, Standoff, party_of
from tracesift.diagnose.waits.threads import IDLE
from tracesift.model.log import Line
from tracesift.model.report import Culprit
from tracesift.model.signature import CONFIDENCE_ORDER, Confidence
from tracesift.text.english import agreeing, number_ranges, plural

_MOST_WORKER_NUMBERS = 100_000
_HOLDER_TITLES = {
    "frozen": "is frozen",
    "gone": "is gone",
    "no-dump": "is missing",
    "never-entered": "never entered a collective",
}


def of_standoff(standoff: Standoff, evidence: WaitEvidence) -> WaitFinding:
    holders, waiting = standoff.holders, standoff.waiting
    seen = bool(holders and holders.processes)
    if standoff.kind == "mismatch":
        found = MISMATCH
    elif standoff.kind == "absent" and (seen or standoff.source != "log"):
        found = "rank-stuck"
    else:
        found = TIMEOUT if evidence.timed_out or standoff.timed_out else "waiting-in-collective"
    chain = links.waiting_links(standoff)
    if holders and waiting:
        chain.append(links.holder_link(standoff, holders))
    finding = WaitFinding(
        found,
        standoff.confidence,
        _lines(party.line for party in (holders, *reversed(waiting[-links.MOST_PARTIES :])) if party),
        title=_standoff_title(standoff) if found != TIMEOUT else None,
        culprit=_culprit(holders, standoff.reason),
        waits=tuple(chain),
        remarks=(*standoff.remarks, *_standoff_remarks(standoff)),
        details=_details(standoff, holders.processes if holders else ()),
        waiting=tuple(sorted(rank for party in waiting for rank in party.ranks)),
        waiters=max(sum(party.size for party in waiting), 1),
        hung=standoff.source != "log" or evidence.timed_out,
    )
    if holders and holders.frames and (seen or standoff.kind == "mismatch"):
        return _placed(finding, holders)
    placed = [party for party in reversed(waiting) if party.frames]
    # The ranks that went on as usual come to stand in one of these.
    usual = ("backward", "barrier") if standoff.kind == "mismatch" else ()
    shown = min(placed, key=lambda party: [party.operation == one for one in usual], default=None)
    whose = "one of the ranks that disagree" if standoff.kind == "mismatch" else "a rank that waited"
    return (_placed(finding, shown) if shown else finding)._replace(frame_of=whose)


def _placed(finding: WaitFinding, party: Party) -> WaitFinding:
    frames = tuple(frame for frame in party.frames if frame.user)
    stack = party.processes[0].stack if party.processes else None
    shown = frames or (() if stack and stack.language == "native" else party.frames)
    return finding._replace(stack=stack, frame=shown[-1] if shown else None, user_frames=frames)


def _lines(lines: Iterable[Line | None]) -> tuple[Line, ...]:
    return tuple(dict.fromkeys(line for line in lines if line))


def _culprit(holders: Party | None, reason: str) -> Culprit:
    if holders is None:
        return Culprit(None, reason)
    if holders.size > 1:
        hosts = {one.writer.host for one in holders.processes}
        return Culprit(None, f"{name_of(holders)}: {reason}", hosts.pop() if len(hosts) == 1 else None)
    writer = holders.processes[0].writer if holders.processes else None
    rank = holders.ranks[0] if holders.ranks else None
    sample = holders.processes[0].sample if holders.processes else None
    if rank is None and sample and sample.local_rank is not None:
        reason += f"; it is local rank {sample.local_rank} on its node"
    elif rank is None:
        reason += "; the dump does not give its rank"
    return Culprit(rank, reason, writer.host if writer else None, writer.pid if writer else None)


def _standoff_title(standoff: Standoff) -> str | None:
    holders = standoff.holders
    if holders is None or not standoff.waiting:
        return None
    who = capitalized(name_of(holders))
    if standoff.kind == "mismatch":
        theirs = standoff.waiting[0].operation
        if theirs is None:
            return f"{who} ran {holders.operation}, and the other ranks did not"
        if theirs == holders.operation:
            return f"{who} ran {theirs} differently from the other ranks"
        return f"{who} ran {holders.operation} where the other ranks ran {theirs}"
    frame = user_frame(holders.frames) if holders.processes else None
    stuck = f"is stuck in {frame.function}" if frame and frame.function != "<module>" else "is stuck"
    does = _HOLDER_TITLES.get(standoff.case, stuck) if not holders.processes or standoff.case == "frozen" else stuck
    rest = "the other ranks wait" if sum(party.size for party in standoff.waiting) > 1 else "another rank waits"
    return f"{who} {agreeing(does, holders.size)}, and {rest} for {'it' if holders.size == 1 else 'them'}"


def _standoff_remarks(standoff: Standoff) -> Iterable[str]:
    holders = standoff.holders
    if standoff.kind == "mismatch" and standoff.waiting and standoff.waiting[0].operation and standoff.case != "cycle":
        parties = [party for party in (*standoff.waiting, holders) if party][: links.MOST_PARTIES]
        ran = (f"{name_of(party)} ran {party.operation}{_with(party)}" for party in parties)
        yield f"At the same point, {'; '.join(ran)}."
    elif holders and standoff.case == "never-entered" and not holders.processes:
        last, awaited = user_frame(holders.frames), user_frame(standoff.waiting[-1].frames)
        if last and awaited:
            there = "that line again" if last == awaited else f"the collective at {place(awaited)}"
            yield f"{capitalized(name_of(holders))} got past {place(last)}, and did not reach {there}."
    if standoff.waiting and standoff.waiting[0].operation is None and standoff.source == "stacks" and holders:
        who = "ranks stand" if standoff.waiting[0].size > 1 else "rank stands"
        yield f"The other {who} at one line, as ranks do that need the result of an unfinished collective."


def _with(party: Party) -> str:
    frame = user_frame(party.frames)
    return (f" ({party.detail})" if party.detail else "") + (f" at {place(frame)}" if frame else "")


def _details(standoff: Standoff | None, ends: Sequence[Seen]) -> dict[str, str]:
    """What the advice depends on: the case, what the input holds, and whom to look at."""
    details = {"case": standoff.case, "source": standoff.source} if standoff else {}
    if standoff and standoff.kind == "waiting" and len(standoff.waiting) == 1:
        details["waits_in"] = standoff.waiting[0].operation or ""
    if standoff and standoff.holders and len(standoff.holders.ranks) == 1:
        details["rank"] = str(standoff.holders.ranks[0])
    if ends:
        end = ends[0]
        shape = end.rank_shape if standoff and standoff.holders and end in standoff.holders.processes else end.shape
        details["samples"] = "several" if end.unmoved else "one" if end.sampled else "none"
        details["stands"] = "frozen" if end.frozen else "computing" if end.computing else shape or ""
        details["stands"] = "disk" if end.sample and end.sample.state == "disk-sleep" else details["stands"]
        details["wait"] = end.wait
        details["pid"] = str(end.writer.pid or "")
        details["stack"] = "yes" if end.stack else ""
    return {name: value for name, value in details.items() if value}


def of_fit(fit: Fit, standoff: Standoff | None, evidence: WaitEvidence, alike: Sequence[Seen] = ()) -> WaitFinding:
    """With a standoff, the consumer is the rank that the others wait for. `alike` are all consumers that wait so."""
    consumer, ends = fit.consumer, fit.stuck or fit.workers
    lines = [standing_line(consumer), standing_line(consumer, in_user_code=False)] if consumer else []
    lines += [evidence.stall_line] if evidence.stall_line else []
    end_lines = [standing_line(one, bool(fit.stuck)) for one in ends[:1]]
    described = fit.signature.analysis == "workers"
    remarks, counts = describe_workers(fit, evidence) if described else ((), {})
    details = _details(standoff, ends or ([consumer] if consumer else []))
    if ends and all(one.spawned for one in ends):
        details["spawned"] = "yes"
    details |= counts | ({"consumer": consumer.rank_shape} if consumer and consumer.rank_shape else {})
    finding = WaitFinding(
        fit.signature.id,
        fit.confidence,
        _lines([*end_lines, *lines] if fit.stuck else [*lines, *end_lines]),
        waits=tuple(links.consumer_links(fit, is_rank=standoff is not None)),
        remarks=remarks,
        details=details,
        waiters=max(len(alike), 1),
    )
    placed = fit.stuck[0] if fit.stuck and fit.stuck[0].frames else consumer or ends[0]
    finding = _placed(finding, party_of([placed]))
    if fit.stuck and placed is consumer:
        finding = finding._replace(frame_of="the process that waited")
    worker = fit.stuck[0].writer if len(fit.stuck) == 1 else None
    if standoff and standoff.holders:
        reason = "the other ranks wait for it, and it waits for its workers"
        culprit = _culprit(standoff.holders, reason)
        if worker and worker.pid:
            culprit = culprit._replace(pid=worker.pid, reason="this worker keeps its rank from the collective")
        return finding._replace(
            confidence=_weaker(fit.confidence, standoff.confidence, fit),
            evidence=_lines([*finding.evidence, standoff.waiting[-1].line]),
            title=_chain_title(fit, standoff.holders),
            culprit=culprit,
            waits=(*links.waiting_links(standoff), *finding.waits),
            waiting=tuple(sorted(rank for party in standoff.waiting for rank in party.ranks)),
            waiters=sum(party.size for party in standoff.waiting),
        )
    ranks = tuple(sorted({one.writer.rank for one in alike if one.writer.rank is not None}))
    rank = ranks[0] if len(ranks) == 1 and fit.stuck else None
    if worker and (worker.pid or rank is not None):
        finding = finding._replace(culprit=Culprit(rank, "this worker holds the job", worker.host, worker.pid))
    frozen = any(one.frozen for one in fit.stuck)
    title = "The main process waits for a worker that is frozen" if frozen else None
    if _may_hide_a_busy_worker(fit, evidence):
        title = "The main process waits for its workers, and those whose stacks could be read are idle"
        finding = finding._replace(remarks=(*finding.remarks, "Another worker may be stuck in its task."))
    return finding._replace(waiting=ranks, title=title)


def _may_hide_a_busy_worker(fit: Fit, evidence: WaitEvidence) -> bool:
    """A pool ends its workers before all have printed, and faulthandler's dumps overwrite each other."""
    if fit.consumer is None or not fit.workers or any(one.shape not in IDLE for one in fit.workers):
        return False
    cut_short = fit.consumer.rank_shape == "waits-for-result" and len(evidence.worker_names) > len(fit.workers)
    return cut_short or bool(evidence.unplaced and fit.consumer.sampled)


def _weaker(of_workers: Confidence, of_ranks: Confidence, fit: Fit) -> Confidence:
    if any(one.frozen for one in fit.stuck):
        return of_workers
    return min(of_workers, of_ranks, key=CONFIDENCE_ORDER.__getitem__)


def _chain_title(fit: Fit, holders: Party) -> str:
    who = name_of(holders)
    loads = fit.consumer is not None and fit.consumer.rank_shape == "waits-for-batch"
    if fit.stuck and holders.size == 1:
        worker = "loader worker" if loads else "worker"
        state = "frozen" if fit.stuck[0].frozen else "stuck"
        whose = f"{who}'s {worker}" if holders.ranks else f"a {worker} of {who}"
        return f"{capitalized(whose)} is {state}, and the whole job waits for it"
    awaited = "a batch" if loads else "its workers" if holders.size == 1 else "their workers"
    lost = " that no worker is making" if loads and fit.workers and not fit.stuck else ""
    waits = agreeing(f"waits for {awaited}{lost}", holders.size)
    return f"{capitalized(who)} {waits}, and the other ranks wait for {'it' if holders.size == 1 else 'them'}"


def describe_workers(fit: Fit, evidence: WaitEvidence) -> tuple[tuple[str, ...], dict[str, str]]:
    shapes = Counter(one.shape for one in fit.workers)
    names = evidence.worker_names
    remarks = []
    if fit.consumer is None:
        remarks.append("The main process printed no stack, so the log does not prove that it was waiting.")
    if shapes["queue-lock"] and not shapes["queue-read"]:
        remarks.append(
            "No holder of the queue's lock printed a stack: it died with the lock, or its output is missing."
        )
    if len(names) > len(fit.workers):
        seen = f"{len(fit.workers):,}" if fit.workers else "none"
        remarks.append(f"{plural(len(names), 'worker')} announced, and {seen} seen with a stack.")
    if not shapes["idle-in-executor"] and (gaps := _gaps(names)):
        remarks.append(
            f"Missing from the workers' numbering: {number_ranges(gaps)}. A dead or frozen one prints nothing."
        )
    return tuple(remarks), {"workers_announced": str(len(names)), "workers_seen": str(len(fit.workers))}


def _gaps(names: set[str]) -> set[int]:
    stems = {name: name.rstrip("0123456789") for name in names}
    numbered = {name: stem for name, stem in stems.items() if stem and 0 < len(name) - len(stem) < 10}
    numbers = {int(name.removeprefix(stem)) for name, stem in numbered.items()}
    if len(set(numbered.values())) != 1 or max(numbers) - min(numbers) > _MOST_WORKER_NUMBERS:
        return set()
    return set(range(min(numbers), max(numbers))) - numbers


def of_lone(processes: Sequence[Seen], confidence: Confidence) -> WaitFinding:
    """Processes that stand still at one place, and wait for no other that the dump shows."""
    party, first = party_of(processes), processes[0]
    who = name_of(party, "process")
    frame = user_frame(party.frames)
    does = "is frozen" if first.frozen else f"stands still in {frame.function}" if frame else "stands still"
    finding = WaitFinding(
        "process-stuck",
        confidence,
        _lines([party.line, standing_line(first, in_user_code=False)]),
        title=f"{capitalized(who)} {agreeing(does, party.size)}",
        culprit=Culprit(
            party.ranks[0] if party.ranks else None, "it alone stands still", first.writer.host, first.writer.pid
        )
        if party.size == 1 and first.writer.pid
        else None,
        waits=(links.standing_link(party, who),),
        remarks=_other_threads(first),
        details=_details(None, processes),
        waiters=party.size,
    )
    return _placed(finding, party)


def _other_threads(process: Seen) -> tuple[str, ...]:
    places = list(dict.fromkeys(f"{place(frame)} in {frame.function}" for frame in process.other_threads))
    return (f"Other threads of it stand at {', '.join(places[: links.MOST_PARTIES])}.",) if places else ()
