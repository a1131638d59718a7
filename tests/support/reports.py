"""Reports built by hand, to test the formats apart from the diagnosis."""

from dataclasses import replace

from tracesift.model.log import Line, Source
from tracesift.model.report import Culprit, Diagnosis, Finding, Incident, Moment, Progress, Report, Wait
from tracesift.model.signature import Advice
from tracesift.model.stacks import Frame, Stack

READ_SHARD = Frame("/srv/job/data.py", 29, "read_shard", "with lock:", user=True)
REDUCE = Frame("/srv/job/train.py", 71, "fit", "dist.all_reduce(loss)", user=True)


def lines(count, start=0, text="text"):
    return tuple(Line("job.log", n + 1, f"{text} {n}", n) for n in range(start, start + count))


def incident(title="It broke", start=0, **fields):
    kept = fields.pop("lines", None) or lines(10, start)
    advice = (Advice("check", f"Look into {title.lower()}."), Advice("fix", f"Mend {title.lower()}."))
    cause = Finding(title.lower().replace(" ", "-"), title, "high", kept[3:4], advice=advice)
    return replace(Incident("failed", title, (cause,), (), kept), **fields)


def with_cause(one, **fields):
    return replace(one, findings=(replace(one.cause, **fields), *one.findings[1:]))


def report(*incidents, headline=0, **fields):
    lead = incidents[headline]
    diagnosis = Diagnosis(lead.outcome, lead.title, incident=headline)
    return Report(diagnosis, incidents, (Source("job.log", 9, 99),), **fields)


def stuck_worker():
    """A hang of 64 ranks, with a wait chain and a timeline."""
    kept = lines(60)
    advice = (
        Advice("fix", "Create the lock in the worker, not before the fork."),
        Advice("check", "Run with `num_workers=0`: if the hang goes, the fork is at fault."),
    )
    cause = Finding(
        "worker-stuck", "A loader worker is stuck", "high", kept[31:32], kind="hang", frame=READ_SHARD, advice=advice,
        explanation="A worker stands inside the dataset's code and delivers no batch.", fault="code", retry="maybe",
    )  # fmt: skip
    hang = Incident(
        "hung",
        "Rank 1's loader worker is stuck, and the whole job waits for it",
        (cause,),
        (
            Stack((READ_SHARD,), kept[30:33], role="worker", fate="snapshot"),
            Stack((REDUCE,), kept[50:53], role="rank", fate="snapshot", count=62),
        ),
        kept,
        Culprit(1, "its worker holds the job", "node-b", 22514),
        dict.fromkeys(range(63), "victim") | {1: "culprit", 63: "unseen"},
        Progress("step 400", kept[2], "ckpt/step-400.pt", kept[4], 600, "the save did not finish"),
        timeline=(
            Moment("step", "03-09 07:11:02", "the last step", kept[2]),
            Moment("end", "03-09 07:21:02", "ranks 0, 2-62 time out, 10 min later", kept[55]),
        ),
        waits=(
            Wait("ranks 0, 2-62", "wait in all_reduce", "for rank 1", frame=REDUCE),
            Wait("rank 1", "waits for a batch", "from its worker, pid 22514", (1,), "node-b"),
            Wait("pid 22514", "waits for a lock", "in read_shard; unmoved in two samples", pid=22514, frame=READ_SHARD),
        ),
    )
    diagnosis = Diagnosis("hung", hang.title, cause.id, "high", None, 1, 0, "no", READ_SHARD, advice)
    return Report(diagnosis, (hang,), (Source("job.log", 60, 900),), progress=hang.progress)


def discussion():
    """Four people's logs: the third repeats the first, which leads."""
    runs = (incident("Stuck"), incident("Full disk", 10), incident("Stuck", 20, same_as=0), incident("Bad label", 30))
    return report(*runs, relation="discussion", summary="2 of 4 logs show this failure")
