"""Names the rank at fault, or says why none can be named."""

from collections.abc import Sequence

from tracesift.diagnose.analysis import Analysis
from tracesift.diagnose.hit import Hit
from tracesift.diagnose.job import Job
from tracesift.model.report import Culprit, RankState
from tracesift.model.run import Exit, Run
from tracesift.text.english import ranks_phrase


def find_culprit(run: Run, job: Job, causes: Sequence[Hit], hits: Sequence[Hit], analysis: Analysis) -> Culprit | None:
    """`causes` are the hits of the root cause, and `hits` all that the run did not survive."""
    culprit = analysis.culprit or _judge(run, job, causes, hits, analysis)
    if culprit is None or (
        culprit.rank is None and not job.ranks_seen and not any(hit.rank is not None for hit in hits)
    ):
        return None
    host, pid = job.whereabouts(culprit.rank) if culprit.rank is not None else (None, None)
    return culprit._replace(host=host, pid=pid, dissent=_dissent(run, job, culprit, hits))


def _judge(run: Run, job: Job, causes: Sequence[Hit], hits: Sequence[Hit], analysis: Analysis) -> Culprit | None:
    root = causes[0]
    if root.stops:
        return Culprit(None, "the whole job was stopped from outside")
    ranks = {hit.rank for hit in causes if hit.rank is not None}
    if root.is_bystander and root.kind == "symptom":
        return _absent_peer(run, job, ranks)
    if root.is_bystander:
        return Culprit(None, "the rank that reports this need not be the one at fault; fetch the other ranks' output")
    others = [hit for hit in hits if hit.standing == "independent" and hit.rank is not None and hit.uncaught]
    if len(ranks) > 1:
        return Culprit(None, f"{ranks_phrase(ranks)} failed alike")
    if ranks and any(hit.rank not in ranks and hit.exception == root.exception for hit in others):
        return Culprit(None, "several ranks failed, each by itself")
    if ranks:
        return Culprit(min(ranks), "its exit is the first failure" if root.end else "the error was raised there")
    printers = {
        hit.stack.process for hit in causes if hit.stack and hit.stack.fate == "final" and hit.stack.role != "launcher"
    }
    if len(printers) > 1:
        return Culprit(None, "several processes failed alike")
    echoes = {hit.rank for hit in hits if hit.echoes(root) and hit.rank is not None}
    if echoes:
        only = len(echoes) == 1
        return Culprit(
            min(echoes) if only else None, "it raised the resulting error" if only else "several ranks failed alike"
        )
    return _by_elimination(run, job, root, hits, analysis)


def _failed_exits(run: Run, job: Job) -> dict[int, Exit]:
    ranked = ((job.rank_of_exit(end), end) for end in run.exits if not end.cleanup)
    return {rank: end for rank, end in ranked if rank is not None}


def _absent_peer(run: Run, job: Job, victims: set[int]) -> Culprit:
    missing = set(range(job.world_size or 0)) - victims
    if victims and len(missing) == 1:
        return Culprit(min(missing), f"it alone of {job.world_size} ranks does not report a lost peer")
    listed = {job.rank_of_exit(end) for end in run.exits if end.launcher == "torchrun" and end.rank is not None}
    unlisted = set(range(max(victims, default=0))) - listed
    if listed == victims and len(unlisted) == 1 and job.one_node:
        return Culprit(min(unlisted), "it had already ended, without an error, when the others lost it")
    return Culprit(None, "this log shows only ranks that lost a peer; fetch the other ranks' output")


def _by_elimination(run: Run, job: Job, root: Hit, hits: Sequence[Hit], analysis: Analysis) -> Culprit | None:
    """The error's lines carry no rank."""
    if root.stack and root.stack.role == "launcher":
        return None
    victims = {hit.rank for hit in hits if hit.is_bystander and hit.rank is not None}
    unnamed_victims = any(hit.is_bystander and hit.rank is None for hit in hits)
    suspects = _failed_exits(run, job).keys() - victims
    if len(suspects) == 1 and not unnamed_victims:
        return Culprit(min(suspects), "the error names no rank, and this is the only one that exited by itself")
    rest = set(range(job.world_size or max(victims, default=-1) + 1)) - victims
    gpu_agrees = job.one_node and {analysis.details.get("gpu")} == set(map(str, rest))
    if victims and len(rest) == 1 and (job.world_size or gpu_agrees):
        return Culprit(min(rest), "the error names no rank, and every other rank was only waiting")
    return Culprit(None, "the error's lines carry no rank; a launcher option such as `torchrun --tee 3` adds one")


def _dissent(run: Run, job: Job, culprit: Culprit, hits: Sequence[Hit]) -> str | None:
    blamed = [(rank, end) for end in run.exits if end.blamed and (rank := job.rank_of_exit(end)) is not None]
    if not blamed or any(rank == culprit.rank for rank, _ in blamed):
        return None
    rank, end = blamed[-1]
    if any(hit.rank == rank and hit.is_bystander for hit in hits):
        return f"{end.launcher} blames rank {rank}, which only exited first: it was waiting for another rank."
    return f"{end.launcher} blames rank {rank}, which is only the first exit that it noticed."


def rank_states(job: Job, culprit: Culprit | None, hits: Sequence[Hit]) -> dict[int, RankState]:
    states: dict[int, RankState] = dict.fromkeys(job.ranks_seen | set(range(job.world_size or 0)), "silent")
    for hit in hits:
        if hit.rank is None or states.get(hit.rank) == "failed":
            continue
        own_failure = hit.standing in ("cause", "independent") and not hit.is_bystander
        states[hit.rank] = "failed" if own_failure else "victim"
    if culprit and culprit.rank is not None:
        states[culprit.rank] = "culprit"
    return dict(sorted(states.items()))
