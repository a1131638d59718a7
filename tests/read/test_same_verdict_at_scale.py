"""Folding ranks and sampling steps never change the answer: each job is diagnosed both ways."""

import random
from datetime import datetime, timedelta

import pytest

from tracesift.api import run_pipeline
from tracesift.read import NamedInput, lines

RANKS, ODD = 160, 131
C10D = "/env/lib/python3.11/site-packages/torch/distributed/distributed_c10d.py"
MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.50 GiB."
PEER = "RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [192.0.2.7]:{}"
TIME_LIMIT = "slurmstepd: error: *** JOB 41 ON gpu03 CANCELLED AT {:%Y-%m-%dT%H:%M:%S} DUE TO TIME LIMIT ***\n"


@pytest.fixture(autouse=True)
def every_log_is_big(monkeypatch):
    monkeypatch.setattr(lines, "WHOLE", 0)


def traceback(ending, file="fit.py", function="step", code="loss = model(batch)"):
    frames = ['  File "fit.py", line 90, in <module>', "    main()", f'  File "{file}", line 41, in {function}']
    return ["Traceback (most recent call last):", *frames, f"    {code}", ending]


def waiting(ending):
    return traceback(ending, C10D, "barrier", "work.wait()")


def steps(rank, start, end, loss=None):
    return [f"INFO:fit:step {step}/900 loss {loss or f'{2 + rank / 1000:.4f}'}" for step in range(start, end)]


def timeout(rank, number=70):
    work = f"WorkNCCL(SeqNum={number}, OpType=ALLREDUCE, NumelIn=64, NumelOut=64, Timeout(ms)=600000)"
    return [
        f"[E314 09:41:07.{rank:06} ProcessGroupNCCL.cpp:616] [Rank {rank}] Watchdog caught collective operation timeout: "
        f"{work} ran for {600_000 + rank} milliseconds before timing out."
    ]


# For each job, what a rank prints in each of its phases.
JOBS = {
    "one out of memory": lambda rank: [traceback(MEMORY) if rank == ODD else waiting(PEER.format(30_000 + rank))],
    "all out of memory": lambda rank: [traceback(MEMORY)],
    "half out of memory": lambda rank: [traceback(MEMORY) if rank % 2 else timeout(rank)],
    "one silent": lambda rank: [[] if rank == ODD else timeout(rank)],
    "one behind": lambda rank: [timeout(rank, 69 if rank == ODD else 70)],
    "ctrl-c": lambda rank: [
        traceback("KeyboardInterrupt", code="time.sleep(9)") if rank == ODD else waiting("KeyboardInterrupt")
    ],
    "all survive": lambda rank: [
        ["WARNING:fit:bad sample, skipping it", *traceback("KeyError: 'text'")],
        *([line] for line in steps(rank, 4, 9)),
    ],
    "all nan": lambda rank: [[line] for line in steps(rank, 4, 12, "nan")],
    "one nan": lambda rank: [[line] for line in steps(rank, 4, 12, "nan" if rank == ODD else None)],
}


def phases(job, rank):
    return [*([line] for line in steps(rank, 1, 4)), *JOBS[job](rank)]


def one_file(job, prefix="[rank{0}]: "):
    by_phase = zip(*(phases(job, rank) for rank in range(RANKS)), strict=True)
    text = "".join(
        f"{prefix.format(rank)}{line}\n" for ranks in by_phase for rank, own in enumerate(ranks) for line in own
    )
    return [NamedInput("job.log", f"world_size={RANKS}\n{text}".encode())]


def under_srun(job):
    return one_file(job, "{0:3}: ")


def rank_files(job):
    texts = ("".join(f"{line}\n" for own in phases(job, rank) for line in own) for rank in range(RANKS))
    return [NamedInput(f"rank{rank}.log", text.encode()) for rank, text in enumerate(texts)]


def answer(report):
    diagnosis = report.diagnosis
    findings = [(one.title, one.ranks) for incident in report.incidents for one in incident.findings]
    waits = [wait.who for incident in report.incidents for wait in incident.waits]
    return diagnosis.id, diagnosis.outcome, diagnosis.rank, diagnosis.confidence, findings, waits


def assert_same_answer(inputs):
    filtered, whole = (run_pipeline(inputs, keep_all=keep) for keep in (False, True))
    assert answer(filtered) == answer(whole)
    return whole.diagnosis


@pytest.mark.parametrize("layout", [one_file, under_srun, rank_files])
@pytest.mark.parametrize("job", JOBS)
def test_many_ranks(job, layout):
    assert_same_answer(layout(job))


@pytest.mark.parametrize("validates", [False, True])
@pytest.mark.parametrize("silence", [3, 400, 1500, 200_000])
def test_a_silence_before_the_time_limit(silence, validates):
    rng, clock, text = random.Random(1), datetime(2026, 3, 14), []
    for step in range(1, 3000):
        clock += timedelta(seconds=rng.uniform(1, 2) + 300 * (validates and step % 1100 == 0))
        text.append(f"{clock:%Y-%m-%d %H:%M:%S} INFO step {step}/9000 loss {rng.uniform(1, 3):.4f}\n")
    text.append(TIME_LIMIT.format(clock + timedelta(seconds=silence)))
    diagnosis = assert_same_answer([NamedInput("job.log", "".join(text).encode())])
    assert (diagnosis.outcome == "hung") == (silence > (3000 if validates else 30))
