"""Compares what the ranks' timeouts and consistency checks say, to find the one that was not waiting."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from tracesift.diagnose.waits.evidence import MISMATCH, CollectiveLine, WaitEvidence
from tracesift.diagnose.waits.standoff import Party, Standoff, grouped, minority, mismatch
from tracesift.model.log import Line
from tracesift.text.english import duration, ranks_phrase

_POINT_TO_POINT = ("SEND", "RECV", "COALESCED")  # numbered apart from collectives
_SAME_SIZE_EVERYWHERE = ("ALLREDUCE", "BROADCAST")
_MOST_GUESSED_RANKS = 4096


class Work(NamedTuple):
    number: int
    operation: str
    size: str
    line: Line


class Counters(NamedTuple):
    work: Mapping[int, Work]  # that each rank timed out in
    fingerprints: Mapping[int, Work]
    enqueued: Mapping[int, CollectiveLine]
    named: frozenset[int]  # as absent, by the others
    groups: frozenset[str]
    waiting: Mapping[int, Line]  # every rank that shows it was held up
    seconds: float | None

    @property
    def comparable(self) -> bool:
        """Counters mean nothing across process groups."""
        return len(self.groups) <= 1


def read_counters(evidence: WaitEvidence) -> Counters:
    work: dict[int, Work] = {}
    fingerprints: dict[int, Work] = {}
    enqueued: dict[int, CollectiveLine] = {}
    named: set[int] = set()
    groups: set[str] = set()
    seconds = None
    for said in evidence.collectives:
        details, rank = said.details, said.group_rank if said.rank is None else said.rank
        if seconds is None and "waited" in details:
            seconds = int(details["waited"]) / 1000
        named.update(map(int, details.get("absent", "").replace(",", " ").split()))
        for side in ("first", "second"):
            if operation := details.get(f"{side}_operation"):
                shape = f"shape {details[f'{side}_shape']}" if f"{side}_shape" in details else ""
                fingerprints[int(details[f"{side}_rank"])] = Work(0, operation, shape, said.line)
        if rank is None:
            continue
        if "group" in details:
            groups.add(details["group"])
        if "number" in details and details["operation"] not in _POINT_TO_POINT:
            sized = "elements" in details and details["operation"] in _SAME_SIZE_EVERYWHERE
            size = f"{details['elements']} elements" if sized else ""
            work.setdefault(rank, Work(int(details["number"]), details["operation"], size, said.line))
            if said.group_rank not in (None, rank):
                groups |= {"world", "a part of it"}
        if "enqueued" in details:
            enqueued.setdefault(rank, said)
    lacking = _lacking(evidence)
    named |= lacking.keys()
    fingerprints = fingerprints or _crosswise(lacking, evidence.world_size)
    waiting = _waiting(evidence, work, enqueued)
    return Counters(work, fingerprints, enqueued, frozenset(named), frozenset(groups), waiting, seconds)


def _lacking(evidence: WaitEvidence) -> dict[int, CollectiveLine]:
    """A coordinator's rows on what each rank has not sent, since the job last moved."""
    return {
        int(said.details["lacking"]): said
        for said in evidence.collectives
        if "lacking" in said.details and not evidence.moved_after(said.line)
    }


def _crosswise(lacking: Mapping[int, CollectiveLine], size: int | None) -> dict[int, Work]:
    """When every rank lacks what the other side has sent, the two sides are in different collectives."""
    sides = grouped((said.details["tensors"], rank) for rank, said in lacking.items())
    if len(sides) != 2 or sorted(lacking) != list(range(size or len(lacking))):
        return {}
    names = [tensors.removesuffix(" ...").split(", ") for tensors, _ in sides]
    if not set(names[0]).isdisjoint(names[1]):
        return {}
    return {
        rank: Work(0, sent[0], "", lacking[rank].line)
        for (_, ranks), sent in zip(sides, reversed(names), strict=True)
        for rank in ranks
    }


def _waiting(
    evidence: WaitEvidence, work: Mapping[int, Work], enqueued: Mapping[int, CollectiveLine]
) -> dict[int, Line]:
    """A rank that was only told to dump its recorder was waiting if it has work that is enqueued and not completed."""
    alerts = {said.line.position for said in evidence.collectives if "alerted" in said.details}
    waiting = {rank: one.line for rank, one in work.items()}
    for complaint in evidence.complaints:
        if complaint.rank is not None and complaint.line.position not in alerts:
            waiting.setdefault(complaint.rank, complaint.line)
    oldest = min((one.number for one in work.values()), default=None)
    for rank, said in enqueued.items():
        last = int(said.details["enqueued"])
        if "completed" in said.details:
            unfinished = last > max(int(said.details["completed"]), 0) or (oldest is not None and last >= oldest)
        else:
            unfinished = oldest is not None and last >= oldest
        if unfinished:
            waiting.setdefault(rank, said.line)
    return waiting


def compare_counters(counters: Counters, evidence: WaitEvidence) -> Standoff | None:
    if len(differing := _differing(counters)) > 1:
        return mismatch(differing, "log", sure=True)
    if evidence.timed_out:
        return _absent(counters, evidence) or _out_of_step(counters) or _only_waiting(counters, evidence)
    return _differs_from_first_rank(evidence)


def _differing(counters: Counters) -> list[Party]:
    compared = counters.fingerprints
    if not compared and counters.comparable and len({one.number for one in counters.work.values()}) == 1:
        compared = counters.work
    return [
        Party(tuple(ranks), operation=operation, detail=size, line=compared[ranks[0]].line)
        for (operation, size), ranks in grouped((compared[rank][1:3], rank) for rank in sorted(compared))
    ]


def _differs_from_first_rank(evidence: WaitEvidence) -> Standoff | None:
    """DDP checks each rank's model against rank 0's, and only a rank that differs says so."""
    lines = {said.rank: said.line for said in evidence.collectives if "differs" in said.details}
    if not any(complaint.id == MISMATCH for complaint in evidence.complaints):
        return None
    if odd := _odd_model(evidence):
        return odd
    if len(lines) != 1 or (rank := next(iter(lines))) is None:
        return mismatch((), "log", sure=False)
    holder = Party((rank,), line=lines[rank])
    return Standoff("mismatch", (), holder, "its model differs from rank 0's", source="log")


def _odd_model(evidence: WaitEvidence) -> Standoff | None:
    """Each rank names only the first that differs from it, so all must be heard to know that one stands alone."""
    said = {int(one.details["own_rank"]): one for one in evidence.collectives if "own_rank" in one.details}
    named = {int(one.details["other_rank"]) for one in said.values()}
    if not said.keys() >= {*named, *range(max(evidence.world_size or 0, len(said)))}:
        return None
    sides = grouped((one.details["own_parameters"], rank) for rank, one in said.items())
    odd = minority([Party(tuple(ranks), line=said[ranks[0]].line) for _, ranks in sides])
    if odd is None or odd.size > 1:
        return None
    reason = f"its model has {sides[1][0]} tensors to train, and the other ranks' have {sides[0][0]}"
    return Standoff("mismatch", (), odd, reason, confidence="high", source="log")


def _parties(counters: Counters, without: int | None = None) -> tuple[Party, ...]:
    """Ranks that give no number join those that do, if all of these give the same."""
    places = {rank: (one.number, one.operation) for rank, one in counters.work.items() if rank != without}
    common = next(iter(places.values())) if len(set(places.values())) == 1 else None
    ranks = sorted(counters.waiting.keys() - {without})
    return tuple(
        Party(
            tuple(members),
            operation=place[1] if place else None,
            detail=f"collective {place[0]}" if place else "",
            line=counters.waiting[members[0]],
        )
        for place, members in grouped((places.get(rank, common), rank) for rank in ranks)
    )


def _blame(counters: Counters, rank: int, case: str, reason: str, detail: str, line: Line | None = None) -> Standoff:
    holder = Party((rank,), detail=detail, line=line)
    return Standoff("absent", _parties(counters, rank), holder, reason, case, "high", "log")


def _absent(counters: Counters, evidence: WaitEvidence) -> Standoff | None:
    if len(counters.named) == 1:
        reason = "the other ranks name it as the one that never arrived"
        return _blame(counters, min(counters.named), "silent-rank", reason, "named by the others")
    if counters.named and not counters.waiting and len(counters.named) < (evidence.world_size or inf):
        remark = f"The others were waiting for {ranks_phrase(sorted(counters.named))}."
        return Standoff("waiting", (), None, "several ranks never arrived", "several", source="log", remarks=(remark,))
    numbers = {one.number for one in counters.work.values()}
    if len(numbers) == 1 and counters.groups <= {"0"}:
        last = {rank: int(said.details["enqueued"]) for rank, said in counters.enqueued.items()}
        behind = [rank for rank in last if 0 <= last[rank] < min(numbers) and rank not in counters.work]
        if len(behind) == 1:
            rank, detail = behind[0], f"last issued collective {last[behind[0]]}"
            reason = f"it {detail}, while the others wait in {min(numbers)}"
            return _blame(counters, rank, "behind", reason, detail, counters.enqueued[rank].line)
    size = evidence.world_size or 0
    silent = [rank for rank in range(size) if rank not in counters.waiting and rank not in evidence.aborted]
    if len(silent) == 1 and counters.waiting and _is_covered(silent[0], counters, evidence):
        reason = f"the only one of {size} ranks that was not waiting"
        return _blame(counters, silent[0], "silent-rank", reason, "no timeout of its own")
    return None


def _is_covered(rank: int, counters: Counters, evidence: WaitEvidence) -> bool:
    """Whether its timeout would be in this input: it is heard of, or the other ranks all write to one log."""
    sources = Counter(line.source for line in counters.waiting.values())
    return rank in evidence.heard or min(sources.values()) > 1


def _out_of_step(counters: Counters) -> Standoff | None:
    numbered = grouped((one.number, rank) for rank, one in counters.work.items())
    odd = minority([Party(tuple(ranks)) for _, ranks in numbered]) if counters.comparable else None
    if odd is None or odd.size > 1:
        return None
    work = counters.work[odd.ranks[0]]
    reason = f"it alone waits in collective {work.number}, while the others wait in {numbered[0][0]}"
    return _blame(counters, odd.ranks[0], "out-of-step", reason, f"in collective {work.number}", work.line)


def _only_waiting(counters: Counters, evidence: WaitEvidence) -> Standoff:
    waiting, size, parties = counters.waiting, evidence.world_size, _parties(counters)
    if size and len(waiting) == size:
        same = len({one[:3] for one in counters.work.values()}) == 1
        same = same and waiting.keys() <= counters.work.keys() | counters.enqueued.keys()
        where = " in the same collective" if same else ""
        reason = f"all {size} ranks were waiting{where}"
        if not evidence.size_is_stated:
            reason = f"{ranks_phrase(waiting)} were all waiting{where}; if the job has more ranks, fetch their output"
        return Standoff("waiting", parties, None, reason, "all-waiting" if same else "", source="log")
    if not waiting and any("completed" in said.details for said in counters.enqueued.values()):
        reason = f"{ranks_phrase(counters.enqueued)} only heard of a timeout, with no collective pending, and may be"
        return Standoff("waiting", (), None, f"{reason} what the others waited for; fetch their output", source="log")
    known = size or min(max(waiting, default=0), _MOST_GUESSED_RANKS)
    unheard = [rank for rank in range(known) if rank not in waiting]
    rest = "" if size else " and of any higher rank"
    fetch = f"the output of {ranks_phrase(unheard)}{rest}" if unheard and waiting else "the other ranks' output"
    waited = f" for {duration(counters.seconds)}" if counters.seconds else ""
    return Standoff(
        "waiting", parties, None, f"this log shows only ranks that waited{waited}; fetch {fetch}", source="log"
    )
