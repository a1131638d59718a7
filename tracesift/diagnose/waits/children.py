"""A process that waits for a program which it started is at work for as long as that program is."""

from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.waits.evidence import WaitEvidence
from tracesift.diagnose.waits.seen import Seen, was_busy
from tracesift.diagnose.waits.threads import WAITS_FOR_CHILD
from tracesift.model.stacks import Sample

_Process = tuple[str | None, int | None]  # its host and its pid


def with_busy_children(processes: Sequence[Seen], evidence: WaitEvidence) -> list[Seen]:
    if not any(one.shape == WAITS_FOR_CHILD and one.sampled for one in processes):
        return list(processes)
    looks: dict[_Process, list[Sample]] = {}
    for process in (process for dump in evidence.dumps for process in dump.processes):
        looks.setdefault((process.writer.host, process.writer.pid), []).append(process.sample)
    parents = {key: samples[-1].parent for key, samples in looks.items()}
    parents |= {_key(one): one.parent for one in processes}
    # One that is only in the later sample has just been started.
    busy = {key for key, samples in looks.items() if samples[0].number > 0 or was_busy(samples[0], samples[-1])}
    busy |= {_key(one) for one in processes if one.computing or one.moved}
    busy -= {_key(one) for one in processes if one.role == "worker"}  # of a loader, say; it waits for none of those
    served: set[_Process] = set()
    for key in busy:
        while (parent := parents.get(key)) and (key := (key[0], parent)) not in served:
            served.add(key)
    return [
        replace(one, computing=True) if one.shape == WAITS_FOR_CHILD and _key(one) in served and not one.frozen else one
        for one in processes
    ]


def _key(process: Seen) -> _Process:
    return process.writer.host, process.writer.pid
