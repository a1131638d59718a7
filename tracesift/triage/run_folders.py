"""Reads what the folder of a Hydra or a Weights & Biases run records of its job."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from tracesift.triage import names
from tracesift.triage.tree import PathNode

_LONGEST_RECORD = 64 << 10
_HYDRA_ID = re.compile(r"(?m)^  job:\n(?:   .*\n)*?    id: '?(\d{3,}(?:_\d+)?)'?$")
_WANDB_ID = re.compile(r'"(array_job_id|array_task_id|job_id)":\s*"(\d+)"')
_HYDRA_LINE = re.compile(r"(?m)^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}\]\[.*(?=\n)")


def recorded_id(folder: PathNode) -> str | None:
    """The scheduler's id."""
    if not names.is_tool_run(folder.name):
        match = _HYDRA_ID.search(_text(os.path.join(folder.path, ".hydra", "hydra.yaml")))
        return match and match[1]
    ids = dict(_WANDB_ID.findall(_text(os.path.join(folder.path, "files", "wandb-metadata.json"))))
    return f"{ids['array_job_id']}_{ids.get('array_task_id')}" if "array_job_id" in ids else ids.get("job_id")


def hydra_runs_of(folders: Sequence[PathNode]) -> dict[str, str]:
    """By the path of a W&B run, that of the Hydra run which logged the same line in the same millisecond."""
    by_first_line = defaultdict(list)
    for folder in (folder for folder in folders if names.is_tool_run(folder.name)):
        if first := _HYDRA_LINE.search(_text(os.path.join(folder.path, "files", "output.log"))):
            by_first_line[first[0]].append(folder.path)
    pairs = {
        (path, folder.path)
        for folder in (folders if by_first_line else ())
        for log in folder.children
        if log.name.endswith(".log") and not names.is_tool_run(folder.name)
        for line in _HYDRA_LINE.findall(_text(log.path))
        for path in by_first_line.get(line, ())
    }
    # The trials of a parallel sweep may log alike at the same moment.
    times = Counter(path for pair in pairs for path in pair)
    return {wandb: hydra for wandb, hydra in pairs if times[wandb] == times[hydra] == 1}


def _text(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(_LONGEST_RECORD)
    except OSError:
        return ""
