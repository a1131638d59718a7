"""Reads what the folder of a Hydra or a Weights & Biases run records of its job."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from tracesift.triage import names
from tracesift.triage.tree import PathNode

_LONGEST_RECORD = 64 << 10
_HYDRA_ID = re.compile(r"(?m)^  job:\n(?:   .*\n)*?    id: '?(\d{3,}(?:_\d+)?)'?$")
_WANDB_ID = re.compile(r'"(array_job_id|array_task_id|job_id)":\s*"(\d+)"')
_HYDRA_LINE = re.compile(r"(?m)^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}\]\[[^\]\n]*\]\[\w+\] - .{0,40}")


def recorded_id(folder: PathNode) -> str | None:
    """The scheduler's id."""
    if not names.is_tool_run(folder.name):
        match = _HYDRA_ID.search(_text(os.path.join(folder.path, ".hydra", "hydra.yaml")))
        return match and match[1]
    ids = dict(_WANDB_ID.findall(_text(os.path.join(folder.path, "files", "wandb-metadata.json"))))
    return f"{ids['array_job_id']}_{ids.get('array_task_id')}" if "array_job_id" in ids else ids.get("job_id")


def hydra_runs_of(consoles: Sequence[PathNode], runs: Sequence[PathNode]) -> dict[str, str]:
    """By a console's path, that of the Hydra run which logged its first and last record in the same millisecond.

    A console is a file of a program's output, or the folder of a W&B run, which holds one.
    """
    by_ends = defaultdict(list)
    for node in consoles if runs else ():
        if records := _records(os.path.join(node.path, "files", "output.log") if node.is_folder else node.path):
            by_ends[records[0]].append((records[-1], node.path))
    found: dict[str, set[str]] = defaultdict(set)
    for run in runs if by_ends else ():
        own = {record for log in run.children if log.name.endswith(".log") for record in _records(log.path)}
        for last, path in (console for record in own for console in by_ends.get(record, ())):
            if last in own:
                found[path].add(run.path)
    # The trials of a parallel sweep may log alike at the same moment.
    return {path: matches.pop() for path, matches in found.items() if len(matches) == 1}


def _records(path: str) -> list[str]:
    """Those in Hydra's format, near both ends of a file."""
    return _HYDRA_LINE.findall(f"{_text(path)}\n{_text(path, at_end=True)}")


def _text(path: str, *, at_end: bool = False) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _LONGEST_RECORD) if at_end else 0)
            return file.read(_LONGEST_RECORD).decode(errors="replace").replace("\r\n", "\n")
    except OSError:
        return ""
