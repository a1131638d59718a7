"""The `collectives` analysis: compares what each rank was waiting in, to find the one that was not."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from tracesift.diagnose.analysis import Analysis
from tracesift.diagnose.hit import Hit
from tracesift.diagnose.job import Job, rank_in_text
from tracesift.model.report import Culprit
from tracesift.model.run import Run
from tracesift.text.english import duration, ranks_phrase
from tracesift.text.patterns import LazyPattern

T = TypeVar("T")

MISMATCH = "collective-mismatch"
_NO_MAJORITY = "the ranks disagree, and no majority shows which is right"
_SIGABRT = 6
_POINT_TO_POINT = ("SEND", "RECV", "COALESCED")  # numbered apart from collectives
_SAME_SIZE_EVERYWHERE = ("ALLREDUCE", "BROADCAST")

_WORK = LazyPattern(r"WorkNCCL\(SeqNum=(\d{1,18}), OpType=(\w+)(?:, NumelIn=(\d+))?")
_FINGERPRINT = LazyPattern(
    r"Rank (\d{1,6}) is running collective: CollectiveFingerPrint\((?:SequenceNumber=\d+,? ?)?OpType=(\w+)"
    r"(?:, TensorShape=(\[[\d, ]*\]))?"
)
_ENQUEUED = LazyPattern(r"[Ll]ast enqueued (?:NCCL )?work: (-?\d{1,18})")
_GROUP = LazyPattern(r"\[PG (?:ID )?(\d+)")
_NAMED = LazyPattern(
    r"Ranks? ([\d, ]{1,200}) failed to pass monitoredBarrier"
    r"|\[([\d, ]{1,200})\] finished collective #\d+, but didn't join"
    r"|\[missing ranks: ([\d, ]{1,200})\]"
)
_TIMEOUT = LazyPattern(r"Timeout\(ms\)=(\d{1,12})|waiting (\d{1,12})ms|monitoredBarrier in (\d{1,12}) ms")


class _Work(NamedTuple):
    number: int
    operation: str


class _Clues:
    def __init__(self, run: Run, job: Job) -> None:
        self.work: dict[int, _Work] = {}
        self.fingerprints: dict[int, str] = {}
        self.enqueued: dict[int, int] = {}
        self.named: set[int] = set()
        self.groups: set[str] = set()
        self.seconds: float | None = None
        for event in run.events:
            if event.kind != "prose" and any(
                word in event.text for word in ("NCCL", "ollective", "waiting", "Barrier", "enqueued", "missing ranks")
            ):
                self._read(event.text, job.rank_of_writer(event.line.writer))

    def _read(self, text: str, rank: int | None) -> None:
        rank_in_group = rank_in_text(text)
        rank = rank_in_group if rank is None else rank
        if self.seconds is None and (match := _TIMEOUT.search(text)):
            self.seconds = int(match[1] or match[2] or match[3]) / 1000
        if match := _NAMED.search(text):
            self.named |= {int(number) for number in (match[1] or match[2] or match[3]).replace(",", " ").split()}
        for match in _FINGERPRINT.compiled.finditer(text) if "FingerPrint" in text else ():
            self.fingerprints[int(match[1])] = match[2] + (f" of shape {match[3]}" if match[3] else "")
        if rank is None:
            return
        if "dump signal" not in text and (match := _GROUP.search(text)):
            self.groups.add(match[1])
        if (match := _WORK.search(text)) and match[2] not in _POINT_TO_POINT:
            sized = match[3] and match[2] in _SAME_SIZE_EVERYWHERE
            self.work.setdefault(rank, _Work(int(match[1]), match[2] + (f" of {match[3]} elements" if sized else "")))
            if rank_in_group not in (None, rank):
                self.groups |= {"world", "a part of it"}
        if match := _ENQUEUED.search(text):
            self.enqueued.setdefault(rank, int(match[1]))

    @property
    def comparable(self) -> bool:
        """Counters mean nothing across process groups."""
        return len(self.groups) <= 1


def compare_ranks(run: Run, hits: Sequence[Hit], job: Job) -> Analysis:
    clues = _Clues(run, job)
    found = _mismatch(clues)
    if not any(hit.analysis == "collectives" and hit.kind == "symptom" for hit in hits):
        return found or Analysis(culprit=Culprit(None, _NO_MAJORITY))
    found = found or _absent(clues, run, hits, job) or _out_of_step(clues) or _all_waiting(clues, hits, job)
    return found._replace(stalled=True, stall_seconds=clues.seconds)


def _parties(values: Mapping[int, T]) -> list[tuple[T, list[int]]]:
    """Each value with its ranks, the largest party first."""
    parties: dict[T, list[int]] = defaultdict(list)
    for rank in sorted(values):
        parties[values[rank]].append(rank)
    return sorted(parties.items(), key=lambda party: -len(party[1]))


def _odd_one_out(parties: Sequence[tuple[T, list[int]]]) -> int | None:
    return parties[1][1][0] if len(parties) == 2 and len(parties[0][1]) > 1 and len(parties[1][1]) == 1 else None


def _mismatch(clues: _Clues) -> Analysis | None:
    operations = clues.fingerprints
    if not operations and clues.comparable and len({work.number for work in clues.work.values()}) == 1:
        operations = {rank: work.operation for rank, work in clues.work.items()}
    parties = _parties(operations)
    if len(parties) < 2:
        return None
    remark = "; ".join(f"{ranks_phrase(ranks)} ran {operation}" for operation, ranks in parties[:4])
    odd = _odd_one_out(parties)
    reason = _NO_MAJORITY if odd is None else "it alone ran something else"
    return Analysis((f"At the same point, {remark}.",), culprit=Culprit(odd, reason), becomes=MISMATCH)


def _absent(clues: _Clues, run: Run, hits: Sequence[Hit], job: Job) -> Analysis | None:
    if len(clues.named) == 1:
        return _blame(min(clues.named), "silent-rank", "the other ranks name it as the one that never arrived")
    numbers = {work.number for work in clues.work.values()}
    if clues.comparable and len(numbers) == 1:
        number = min(numbers)
        behind = [rank for rank, last in clues.enqueued.items() if 0 <= last < number and rank not in clues.work]
        if len(behind) == 1 and clues.groups <= {"0"}:
            last = clues.enqueued[behind[0]]
            return _blame(behind[0], "behind", f"it last issued collective {last}, while the others wait in {number}")
    waiting = _waiting(clues, hits) | {job.rank_of_exit(end) for end in run.exits if end.signal == _SIGABRT}
    silent = sorted(set(range(job.world_size or 0)) - waiting)
    if len(silent) == 1 and _waiting(clues, hits):
        return _blame(silent[0], "silent-rank", f"the only one of {job.world_size} ranks that was not waiting")
    return None


def _waiting(clues: _Clues, hits: Sequence[Hit]) -> set[int | None]:
    waited = {hit.rank for hit in hits if hit.kind == "symptom" and not hit.end and "dump signal" not in hit.text}
    return (waited | clues.work.keys()) - {None}


def _out_of_step(clues: _Clues) -> Analysis | None:
    parties = _parties({rank: work.number for rank, work in clues.work.items()})
    odd = _odd_one_out(parties) if clues.comparable else None
    if odd is None:
        return None
    return _blame(
        odd, "behind", f"it alone waits in collective {parties[1][0]}, while the others wait in {parties[0][0]}"
    )


def _blame(rank: int, case: str, reason: str) -> Analysis:
    return Analysis(details={"case": case}, culprit=Culprit(rank, reason))


def _all_waiting(clues: _Clues, hits: Sequence[Hit], job: Job) -> Analysis:
    waiting = {rank for rank in _waiting(clues, hits) if rank is not None}
    waited = f" for {duration(clues.seconds)}" if clues.seconds else ""
    if job.world_size and len(waiting) == job.world_size:
        same = len(set(clues.work.values())) == 1 and len(clues.work) == job.world_size
        reason = f"all {job.world_size} ranks were waiting" + (" in the same collective" if same else "")
        return Analysis(details={"case": "all-waiting"} if same else {}, culprit=Culprit(None, reason))
    unheard = sorted(set(range(job.world_size or min(max(waiting, default=0), 4096))) - waiting)
    fetch = f"fetch the output of {ranks_phrase(unheard)}" if unheard and waiting else "fetch the other ranks' output"
    return Analysis(culprit=Culprit(None, f"this log shows only ranks that waited{waited}; {fetch}"))
