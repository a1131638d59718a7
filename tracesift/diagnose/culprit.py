"""Names the rank at fault, or says why none can be named."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from tracesift.diagnose.failures import Claim, Failure
from tracesift.job import Run
from tracesift.job.events import is_refusal
from tracesift.model.observations import LAUNCHER, Collective, Exited
from tracesift.model.report import Culprit, RankState, Standing
from tracesift.text.english import ranks_phrase

Standings = Mapping[Failure, Standing]  # of the failures that the run did not survive

_NAMED_AS = {  # by the detail of a `collective` marker
    "dead": "the coordinator names it as the one that stopped sending heartbeats",
    "ended": "the coordinator names it as the one that ended while the others were at work",
    "failed": "the error that the ranks share names it as the one where it arose",
    "late": "the coordinator names it as the one that never reached a barrier",
}


def ranks_of(failures: Iterable[Failure], run: Run) -> set[int]:
    return {rank for failure in failures for rank in run.processes.ranks_of(failure.seen)}


def with_whereabouts(culprit: Culprit | None, run: Run, live: Standings) -> Culprit | None:
    """None in a job without ranks."""
    lost_a_peer = bool(run.processes.ranks) and any(one.is_bystander for one in live)
    if culprit is None or (
        culprit.rank is None
        and culprit.pid is None
        and run.processes.ranks <= {0}
        and not run.dumps
        and not lost_a_peer
    ):
        return None
    host, pid = run.processes.whereabouts(culprit.rank) if culprit.rank is not None else (None, None)
    return culprit._replace(host=culprit.host or host, pid=culprit.pid or pid, dissent=_dissent(run, culprit, live))


def find_culprit(causes: Sequence[Failure], live: Standings, run: Run, gpu: str | None, serves: bool) -> Culprit | None:
    """`causes` are the cause and the failures like it. `serves`: a model server starts its ranks itself."""
    cause = causes[0]
    if cause.stops:
        return Culprit(None, "the whole job was stopped from outside")
    if cause.kind == "hang":
        return Culprit(None, "nothing in this log shows which rank held the job")
    ranks = ranks_of(causes, run)
    passed_on = cause.is_bystander or cause.claim == Claim.RELAYED
    if (passed_on or not ranks) and (named := _named_by_coordinator(run, causes)):
        return named
    if cause.is_bystander and len(ranks) == run.processes.stated_size:
        return Culprit(None, f"all {len(ranks)} ranks report the same")
    if cause.is_bystander and cause.kind == "symptom":
        return _absent_peer(run, ranks_of((one for one in live if one.is_bystander), run))
    if cause.is_bystander:
        return Culprit(None, "the rank that reports this need not be the one at fault; fetch the other ranks' output")
    if cause.claim == Claim.DIVERGED:
        return Culprit(None, "gradients are shared, so the rank that logs a bad loss need not be where it began")
    if cause.exit and cause.exit.perhaps_cleanup:
        return Culprit(None, "the launcher reports the ranks that it killed itself in the same words")
    if len(ranks) > 1:
        return Culprit(None, f"{ranks_phrase(ranks)} failed alike")
    rivals = [one for one, standing in live.items() if standing == "independent" and one.uncaught and one.stack]
    rivals = [one for one in rivals if one.exception == cause.exception and not _is_later(one, cause, run)]
    if ranks and ranks_of(rivals, run) - ranks:
        return Culprit(None, "several ranks failed, each by itself")
    if ranks and cause.exit and not (cause.exit.signal or cause.exit.code):
        return Culprit(min(ranks), "it had already ended when the launcher killed the others")
    if ranks:
        relayed = cause.seen.writer.rank != cause.line.writer.rank and cause.line.writer.name and not cause.stack
        raised = "the failure is reported of it" if relayed else "the error was raised there"
        return Culprit(min(ranks), "its exit is the first failure" if cause.exit else raised)
    if not (cause.exit or passed_on) and (worker := run.processes.lone_worker(one.seen for one in causes)):
        return Culprit(None, f"the error was raised there, in {worker.name}", worker.host, worker.pid)
    stacks = [one.stack for one in causes if one.stack and one.stack.role != "launcher"]
    refusals = sum(one.line.repeats for one in causes if is_refusal(one.seen))
    if refusals > 1 or len({stack.process for stack in stacks if stack.fate in ("final", "cause")}) > 1:
        return Culprit(None, "several processes failed alike")
    if echoes := ranks_of((one for one in live if one.echoes(cause)), run):
        only = len(echoes) == 1
        return (
            Culprit(min(echoes), "it raised the resulting error")
            if only
            else Culprit(None, "several ranks failed alike")
        )
    return None if cause.stack and cause.stack.role == "launcher" else _by_elimination(cause, live, run, gpu, serves)


def _named_by_coordinator(run: Run, causes: Sequence[Failure]) -> Culprit | None:
    """Only if it names one rank before any group, and the cause is not several processes' own error."""
    said = takewhile(lambda details: "several" not in details, (one.details for _, one in run.seen(Collective)))
    named = {int(details[key]): key for details in said for key in _NAMED_AS if key in details}
    if len(named) != 1:
        return None
    rank, how = named.popitem()
    raisers = {one.stack.process for one in causes if one.stack and not one.is_bystander}
    # A late rank may only be waiting for the one that raised.
    if len(raisers) > 1 or (how == "late" and not causes[0].is_bystander):
        return None
    return Culprit(rank, _NAMED_AS[how])


def _is_later(failure: Failure, cause: Failure, run: Run) -> bool:
    return bool(
        failure.seen.clock
        and cause.seen.clock
        and failure.line.source != cause.line.source
        and run.order.before(cause.seen, failure.seen)
    )


def _absent_peer(run: Run, victims: set[int]) -> Culprit:
    processes = run.processes
    missing = set(range(processes.world_size or 0)) - victims
    if victims and len(missing) == 1:
        return Culprit(min(missing), f"it alone of {processes.world_size} ranks does not report a lost peer")
    listed = {seen.writer.rank for seen, end in run.seen(Exited) if end.launcher == "torchrun"} - {None}
    unlisted = set(range(max(victims, default=0))) - listed
    if listed == victims and len(unlisted) == 1 and processes.one_node:
        return Culprit(min(unlisted), "it had already ended, without an error, when the others lost it")
    return Culprit(None, "this log shows only ranks that lost a peer; fetch the other ranks' output")


def _by_elimination(cause: Failure, live: Standings, run: Run, gpu: str | None, serves: bool) -> Culprit:
    """The error's lines carry no rank."""
    processes = run.processes
    bystanders = [one for one in live if one.is_bystander]
    victims = ranks_of(bystanders, run)
    unnamed_victims = any(processes.of(one.seen).rank is None for one in bystanders)
    failed = [one for one in live if one.exit and not one.stops]
    if cause.seen.writer == LAUNCHER:  # a scheduler's notice is about the process that it killed
        failed = [one for one in failed if one.id in cause.explains and one.claim != Claim.BARE]
    suspects = ranks_of(failed, run) - victims
    if len(suspects) == 1 and not unnamed_victims:
        return Culprit(min(suspects), "the error names no rank, and this is the only one that exited by itself")
    rest = set(range(processes.world_size or max(victims, default=-1) + 1)) - victims
    gpu_agrees = processes.one_node and {gpu} == set(map(str, rest))
    if victims and len(rest) == 1 and (processes.world_size or gpu_agrees):
        return Culprit(min(rest), "the error names no rank, and every other rank was only waiting")
    if cause.seen.writer == LAUNCHER or serves:
        return Culprit(None, "the message names no rank")
    return Culprit(None, "the error's lines carry no rank; `torchrun --tee 3` or `srun --label` adds one")


def _dissent(run: Run, culprit: Culprit, live: Standings) -> str | None:
    named = ((run.processes.of(seen).rank, end) for seen, end in run.seen(Exited) if end.blamed)
    blamed = [(rank, end) for rank, end in named if rank is not None]
    alike = culprit.rank is None and not any(one.is_bystander for one in live)
    if not blamed or alike or any(rank == culprit.rank for rank, _ in blamed):
        return None
    rank, end = blamed[-1]
    if rank in ranks_of((one for one in live if one.is_bystander and one.kind == "symptom"), run):
        return f"{end.launcher} blames rank {rank}, which only exited first: it was waiting for another rank."
    return f"{end.launcher} blames rank {rank}, which is only the first exit that it noticed."


def rank_states(run: Run, culprit: Culprit | None, live: Standings, waiting: Iterable[int]) -> dict[int, RankState]:
    processes = run.processes
    states: dict[int, RankState] = dict.fromkeys(processes.ranks | set(range(processes.world_size or 0)), "unseen")
    states |= dict.fromkeys(processes.heard, "silent")
    own = {one for one, standing in live.items() if standing in ("cause", "independent") and not one.is_bystander}
    states |= dict.fromkeys({*waiting, *ranks_of(live.keys() - own, run)}, "victim")
    states |= dict.fromkeys(ranks_of((one for one in own if one.kind != "hang"), run), "failed")
    if culprit and culprit.rank is not None:
        states[culprit.rank] = "culprit"
    return dict(sorted(states.items()))
