"""Words the links of a wait chain."""

from collections.abc import Sequence

from tracesift.diagnose.waits.consumers import Fit
from tracesift.diagnose.waits.seen import Seen
from tracesift.diagnose.waits.standoff import Party, Standoff
from tracesift.diagnose.waits.threads import IDLE, WAITS_FOR_WORKERS
from tracesift.model.report import Wait
from tracesift.model.stacks import Frame
from tracesift.text.english import agreeing, duration, number_ranges, plural, ranks_phrase

MOST_PARTIES = 4
_COUNTS = {2: "two", 3: "three"}


def name_of(party: Party, noun: str = "rank") -> str:
    """By rank; without one, by pid or name; without those, by number."""
    if party.ranks:
        return ranks_phrase(party.ranks)
    if party.processes and all(one.writer.pid is not None for one in party.processes):
        pids = [one.writer.pid or 0 for one in party.processes]
        return f"{'pid' if len(pids) == 1 else 'pids'} {number_ranges(pids, 3)}"
    stack = party.processes[0].stack if party.size == 1 else None
    if noun == "worker" and stack and stack.names_proven and not stack.sample:
        return stack.names[0]
    return f"one {noun}" if party.size == 1 else plural(party.size, noun)


def consumer_name(consumer: Seen | None, is_rank: bool) -> str:
    if consumer and consumer.writer.rank is not None:
        return f"rank {consumer.writer.rank}"
    if consumer and consumer.writer.pid is not None:
        return f"pid {consumer.writer.pid}"
    return "one rank" if is_rank else "the main process"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def user_frame(frames: Sequence[Frame]) -> Frame | None:
    return next((frame for frame in reversed(frames) if frame.user), None)


def place(frame: Frame) -> str:
    name = frame.file.replace("\\", "/").rpartition("/")[2]
    return f"{name}:{frame.line}" if frame.line else name


def _link(party: Party, who: str, does: str, *details: str) -> Wait:
    only = party.processes[0].writer if len(party.processes) == 1 == party.size else None
    return Wait(
        who,
        agreeing(does, party.size),
        "; ".join(filter(None, details)),
        party.ranks,
        only.host if only else None,
        only.pid if only else None,
        user_frame(party.frames),
    )


def waiting_links(standoff: Standoff) -> list[Wait]:
    """A long chain keeps the links nearest to its end."""
    parties = standoff.waiting
    shown = parties[-MOST_PARTIES:] if standoff.kind == "absent" else parties[:MOST_PARTIES]
    links = []
    if left_out := [party for party in parties if not any(party is one for one in shown)]:
        rest = Party(
            tuple(sorted(rank for party in left_out for rank in party.ranks)),
            tuple(one for party in left_out for one in party.processes),
        )
        links.append(_link(rest, name_of(rest), "waits elsewhere", f"in {plural(len(left_out), 'other place')}"))
    for party in shown:
        awaited = Party(party.awaited) if party.awaited else standoff.holders if standoff.kind != "mismatch" else None
        for_whom = f"for {name_of(awaited)}" if awaited else ""
        links.append(_link(party, name_of(party), _waits_in(party), for_whom, party.detail))
    return links


def _waits_in(party: Party) -> str:
    if party.operation is None and party.processes and not party.processes[0].blocked_on_ranks:
        return "waits at one line"
    return f"waits in {party.operation or 'a collective'}"


def holder_link(standoff: Standoff, holders: Party) -> Wait:
    who = name_of(holders)
    if standoff.kind == "mismatch":
        for_whom = f"for {ranks_phrase(holders.awaited)}" if holders.awaited else ""
        return _link(holders, who, _waits_in(holders), for_whom, holders.detail)
    if holders.processes:
        return standing_link(holders, who)
    if standoff.case == "never-entered":
        last = f"last in {holders.operation}, {holders.detail}" if holders.operation else "no call is recorded"
        return _link(holders._replace(frames=()), who, "never entered it", last)
    does = {"no-dump": "wrote no dump", "gone": "is gone", "out-of-step": "is out of step"}.get(standoff.case)
    detail = {"no-dump": "frozen, dead or cut off", "gone": "no such process is left"}.get(
        standoff.case, holders.detail
    )
    return _link(holders, who, does or "never arrived", detail)


def standing_link(party: Party, who: str) -> Wait:
    """The end of a chain: what the process does, where, and for how long."""
    process = party.processes[0]
    frame = user_frame(process.frames) or (process.frames[-1] if process.frames else None)
    where = f"in {frame.function}" if frame else ""
    return _link(party, who, doing(process, "is stuck"), where, _state(process), _stillness(process))


def doing(process: Seen, otherwise: str = "") -> str:
    """`otherwise` is for a process in no known wait, whose dump does not say whether it is on a CPU."""
    if process.frozen:
        return "is frozen"
    if process.rank_shape in WAITS_FOR_WORKERS and process.shape not in (*IDLE, "flushes-queue"):
        return process.rank_says
    if process.stack is None or process.shape != "working":
        return process.says or otherwise
    if process.computing:
        return "is computing"
    idle = process.sample is not None and process.sample.active is False
    return "is blocked" if idle and not (process.moved or process.woke) else otherwise or process.says


def _state(process: Seen) -> str:
    if process.frozen:
        return "stopped by a signal or a debugger"
    return "in uninterruptible I/O" if process.sample and process.sample.state == "disk-sleep" else ""


def _stillness(process: Seen) -> str:
    if not process.unmoved:
        return ""
    apart = f" over {duration(process.seconds)}" if process.seconds else ""
    return f"unmoved in {_COUNTS.get(process.samples, process.samples)} samples{apart}"


def consumer_links(fit: Fit, is_rank: bool) -> list[Wait]:
    links = []
    ends = Party(processes=tuple(fit.stuck or fit.workers))
    if consumer := fit.consumer:
        ranks = () if consumer.writer.rank is None else (consumer.writer.rank,)
        party = Party(ranks, (consumer,), frames=consumer.frames)
        if fit.stuck:
            named = all(one.writer.pid is not None for one in fit.stuck)
            source = f"from its {'worker' if ends.size == 1 else 'workers'}" + (f", {name_of(ends)}" if named else "")
        else:
            source = f"from its {plural(ends.size, 'worker')}" if ends.size else ""
        does = consumer.rank_says
        links.append(
            _link(party, consumer_name(consumer, is_rank), does, source, "" if ends.size else _stillness(consumer))
        )
    if fit.stuck:
        links.append(standing_link(ends._replace(frames=fit.stuck[0].frames), name_of(ends, "worker")))
    elif ends.size and all(one.shape in IDLE for one in fit.workers):
        links.append(
            _link(ends, name_of(ends, "worker"), "waits for work", "idle at the queue", _stillness(fit.workers[0]))
        )
    elif ends.size:
        busy = tuple(one for one in fit.workers if one.shape not in IDLE)
        party = Party(processes=busy, frames=busy[0].frames)
        links.append(standing_link(party, name_of(party, "worker")))
    return links
