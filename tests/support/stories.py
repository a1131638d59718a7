"""Generates jobs whose story is known, and writes each one down in many ways."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

from support.job_logs import LOST_PEER, OOM, traceback

import tracesift

DISK_FULL = "OSError: [Errno 28] No space left on device"
BAD_IMAGE = "PIL.UnidentifiedImageError: cannot identify image file 'a.jpg'"
START = datetime(2026, 3, 14, 9)
STORIES = ("finishes", "skips", "dies", "skips-then-dies", "two-die", "diverges", "stalls", "times-out", "script-error")


class Event(NamedTuple):
    seconds: float
    rank: int | None  # None: the scheduler
    text: str
    stdout: bool = False


class Story(NamedTuple):
    events: list[Event]  # by time
    ranks: int
    verdict: tuple  # outcome, id, exception, rank


def tell(seed, steps=None):
    rng = random.Random(seed)
    kind = STORIES[seed % len(STORIES)]
    ranks, last = rng.randint(2, 5), steps or rng.randint(30, 60)
    culprit, other = rng.sample(range(ranks), 2)
    pace = rng.choice((1, 2, 7))
    fault = last - rng.randint(3, 8)
    dies = kind in ("dies", "skips-then-dies", "two-die", "script-error")
    events = [
        Event(
            step * pace, rank, f"step {step}/{last if not dies and kind in STORIES[:2] else 99999} loss {loss}\n", True
        )
        for step in range(1, last + 1)
        for rank in range(ranks)
        if not (dies and rank == culprit and step > fault)
        for loss in ["nan" if kind == "diverges" and rank == culprit and step > fault else f"{rng.uniform(1, 3):.4f}"]
    ]
    end = last * pace
    if kind.startswith("skips"):
        events += [Event(step * pace + 0.5, other, traceback(BAD_IMAGE, caught=True)) for step in (4, 9, 15)]
    if dies:
        error = "KeyError: 'mask'" if kind == "script-error" else OOM
        events.append(Event(fault * pace + 0.5, culprit, traceback(error)))
        victims = [rank for rank in range(ranks) if rank != culprit]
        events += [
            Event(end + 900, rank, traceback(DISK_FULL if kind == "two-die" and rank == other else LOST_PEER))
            for rank in victims
        ]
        name = error.partition(":")[0]
        verdict = ("failed", None if kind == "script-error" else "cuda-out-of-memory", name, culprit)
    elif kind in ("stalls", "times-out"):
        at = end + (3 * 3600 + 777 if kind == "stalls" else pace)
        stamp = (START + timedelta(seconds=at)).strftime("%Y-%m-%dT%H:%M:%S")
        events.append(
            Event(at, None, f"slurmstepd: error: *** JOB 81 ON gpu01 CANCELLED AT {stamp} DUE TO TIME LIMIT ***\n")
        )
        verdict = (
            ("hung", "silent-stall", None, None) if kind == "stalls" else ("failed", "slurm-time-limit", None, None)
        )
    elif kind == "diverges":
        verdict = ("failed", "non-finite-loss", None, None)
    else:
        events += [Event(end + 1, rank, "Training complete.\n", True) for rank in range(ranks)]
        verdict = ("recovered" if kind == "skips" else "no-failure-found", None, None, None)
    return Story(sorted(events, key=lambda event: event.seconds), ranks, verdict)


def written(events, stamped=True, labelled=True):
    def prefix(event):
        stamp = (
            (START + timedelta(seconds=event.seconds)).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z " if stamped else ""
        )
        return "" if event.rank is None else stamp + (f"[rank{event.rank}]: " if labelled else "")

    return "".join(f"{prefix(event)}{line}\n" for event in events for line in event.text.splitlines())


def by_rank(events, **how):
    """One file a rank, and one for the scheduler."""
    owners = dict.fromkeys(event.rank for event in events)
    return {
        "slurm.err" if owner is None else f"rank{owner}.log": written(
            [one for one in events if one.rank == owner], **how
        )
        for owner in owners
    }


def verdict_of(files):
    files = {"job.log": files} if isinstance(files, str) else files
    diagnosis = tracesift.analyze(
        *(tracesift.NamedInput(name, text.encode()) for name, text in files.items())
    ).diagnosis
    return diagnosis.outcome, diagnosis.id, diagnosis.exception, diagnosis.rank
