"""Decides which logs are one job, from how they are named and laid out. docs/triage.md states the rules.

Where the layout does not tell, logs stay apart: a job that is counted twice shows, and one hidden in another does not.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tracesift.triage import names
from tracesift.triage.model import CountedBy, JobFiles, SkippedPath
from tracesift.triage.run_folders import hydra_runs_of, recorded_id
from tracesift.triage.tree import PathNode, read_trees

_MOST_NAMED_LOGS = 3  # in the folder of one run
_SETTINGS = re.compile(r"(?:config|args|hparams|params|opts?|settings)\.(?:ya?ml|json|toml)\Z|events\.out\.tfevents")
_STRONGEST_FIRST: tuple[CountedBy, ...] = ("run-folder", "job-id", "attempts", "ranks", "folder", "file")


class _Candidate(NamedTuple):
    """Logs that are known to belong together. They may yet turn out to be part of a larger job."""

    nodes: tuple[PathNode, ...]
    stem: str
    counted_by: CountedBy
    job_id: str | None = None
    label: str = ""


def find_jobs(
    paths: Sequence[str], depth: int | None = None, output: str | None = None
) -> tuple[list[JobFiles], list[SkippedPath]]:
    """With `depth`, a job is whatever stands so many levels below a folder, or a file above that level."""
    top = read_trees(paths, depth, output)
    if depth:
        leaves = (leaf for node in top.children for leaf in _at_depth(node, depth))
        found = _join((_Candidate((leaf,), "", "folder" if leaf.is_folder else "file") for leaf in leaves), _by_stream)
    else:
        found = _join_run_folders(_in_arguments(top.children))
    taken = {node.path for job in found for node in job.nodes}
    return sorted(map(_job_files, found), key=lambda job: job.name), sorted(_skipped(top, taken))


def _at_depth(node: PathNode, depth: int) -> Iterator[PathNode]:
    if node.is_folder and depth and not node.problem:
        yield from (leaf for child in node.children for leaf in _at_depth(child, depth - 1))
    else:
        yield node


def _in_arguments(arguments: Sequence[PathNode]) -> list[_Candidate]:
    files: dict[str, list[PathNode]] = defaultdict(list)
    found = []
    for node in arguments:
        if node.is_folder and not node.problem:
            found += _in_folder(node, is_given=True)
        else:
            files[os.path.dirname(node.path)].append(node)
    found += (job for nodes in files.values() for job in _join_siblings(list(map(_of_file, nodes))))
    return _join_by_id(_join_streams(found))


def _of_file(node: PathNode) -> _Candidate:
    stem, job_id, label = names.read_name(node.name)
    return _Candidate((node,), stem, "job-id" if job_id else "file", job_id, label)


def _in_folder(folder: PathNode, is_given: bool = False) -> list[_Candidate]:
    siblings, deeper = [], []
    for child in folder.children:
        inside = _in_folder(child) if child.is_folder and not child.problem else [_of_file(child)]
        if inside and inside[0].nodes[0] is child and len(inside) == 1:
            siblings += inside
        else:
            deeper += inside
    found = _join_by_id(_join_streams([*_join_siblings(_with_submitit_ids(folder, siblings, deeper)), *deeper]))
    counted_by = _why_one_job(folder, found, is_given)
    if counted_by is None:
        return found
    _, job_id, label = names.read_name(folder.name)
    if counted_by == "run-folder":
        job_id, label = recorded_id(folder) or job_id, ""
    elif _strongest(found) == "attempts":  # torchrun adds random letters to the job's id
        job_id, label = folder.name if folder.name.isdigit() else job_id, ""
    if not job_id and len(inner := {(job.job_id, job.label) for job in found if job.job_id}) == 1:
        job_id, label = inner.pop()
    return [_Candidate((folder,), folder.name, counted_by, job_id, label)]


def _why_one_job(folder: PathNode, found: Sequence[_Candidate], is_given: bool) -> CountedBy | None:
    others = [os.path.basename(path) for path, _ in folder.skipped]
    runs = [job for job in found if job.counted_by in ("run-folder", "job-id")]
    if names.is_tool_run(folder.name) or (".hydra" in others and len(runs) < 2):
        return "run-folder"
    if found and not is_given and not names.without_attempt(folder.name):
        return "attempts"
    named = [job for job in found if job.job_id or not names.is_generic(job.stem)]
    strongest = _strongest(found) if found else None
    if is_given:  # said to hold jobs, so only ranks or attempts outweigh that
        return strongest if not named and strongest in ("attempts", "ranks") else None
    if not found or len(runs) > 1:
        return None
    if names.is_dated(folder.name) and _fit_one_run(named):
        return "run-folder"
    job_id = names.read_name(folder.name).job_id
    if job_id and _fit_one_run([job for job in named if names.read_name(job.stem).label]):
        return "job-id"
    if not named or (len(named) == 1 and _has_companions(named[0], found)):
        return "folder" if strongest == "file" else strongest
    return "folder" if any(map(_SETTINGS.match, others)) and not runs and _fit_one_run(named) else None


def _fit_one_run(named: Sequence[_Candidate]) -> bool:
    """A few logs with unlike names do. A sweep's are many, or share a word, or have a folder each."""
    words = [word for job in named for word in set(names.words(job.stem)) if not word.isdigit()]
    is_series = len(set(words)) < len(words) or sum(job.stem.isdigit() for job in named) > 1
    return len(named) <= _MOST_NAMED_LOGS and not is_series and sum(job.nodes[0].is_folder for job in named) < 2


def _has_companions(job: _Candidate, found: Sequence[_Candidate]) -> bool:
    """`stderr` goes with `bert.log` beside it, but `train.log` is another run than `train_v2.log`."""
    if len(found) == 1:
        return names.split_rank(job.nodes[0].name) is not None and job.counted_by == "ranks"
    generic = {word for other in found if other is not job for word in names.words(other.stem)}
    return job.counted_by != "folder" and (job.counted_by != "file" or generic.isdisjoint(names.words(job.stem)))


def _join_siblings(siblings: list[_Candidate]) -> list[_Candidate]:
    """Within one folder, joins the names that differ only in the stream, the attempt or the rank."""
    numbers = defaultdict(set)
    for job in siblings:
        if rank := names.split_rank(job.stem):
            numbers[rank[0]].add(rank[1])
    # Ranks start at 0, or on another node follow each other. `lora_rank8` and `lora_rank16` do neither.
    ranked = {stem for stem, seen in numbers.items() if 0 in seen or 1 < len(seen) == max(seen) - min(seen) + 1}

    def as_part(job: _Candidate) -> _Candidate:
        if (stem := names.without_attempt(job.stem)) != job.stem:
            job = job._replace(stem=stem, counted_by="attempts")
        if (rank := names.split_rank(job.stem)) and rank[0] in ranked:
            return job._replace(stem=rank[0], counted_by=min(job.counted_by, "ranks", key=_STRONGEST_FIRST.index))
        return job

    return _join(map(as_part, siblings), lambda job: job.stem)


def _join_streams(found: list[_Candidate]) -> list[_Candidate]:
    """`out/NAME.out` and `err/NAME.err`."""

    def key(job: _Candidate) -> Hashable:
        node, *others = job.nodes
        stream = None if others or node.is_folder else names.split_stream(node.name)
        return stream and (os.path.dirname(os.path.dirname(node.path)), stream[0])

    def is_pair(jobs: Sequence[_Candidate]) -> bool:
        return len(jobs) == 2 and _is_error(jobs[0].nodes[0]) != _is_error(jobs[1].nodes[0])

    return _join(found, key, is_pair)


def _join_by_id(found: list[_Candidate]) -> list[_Candidate]:
    def agree(jobs: Sequence[_Candidate]) -> bool:
        """Two clusters may give out one id, a number may be no id, and one allocation may run a sweep."""
        file_names = [node.name for job in jobs for node in job.nodes]
        runs = sum(job.counted_by == "run-folder" for job in jobs)
        return len(set(file_names)) == len(file_names) and runs < 2 and len({job.label for job in jobs} - {""}) < 2

    return _join(found, lambda job: job.job_id, agree)


def _join_run_folders(found: list[_Candidate]) -> list[_Candidate]:
    """One process may write to a Hydra folder, to a Weights & Biases folder and to a file of its console."""
    tools = [job.nodes[0] for job in found if job.counted_by == "run-folder" and names.is_tool_run(job.nodes[0].name)]
    runs = [
        job.nodes[0] for job in found if job.counted_by == "run-folder" and not names.is_tool_run(job.nodes[0].name)
    ]
    files = [job.nodes[0] for job in found if not job.nodes[0].is_folder]
    hydra_of = hydra_runs_of([*tools, *files], runs)
    return _join(found, lambda job: hydra_of.get(job.nodes[0].path, job.nodes[0].path)) if hydra_of else found


def _by_stream(job: _Candidate) -> Hashable:
    node = job.nodes[0]
    stream = None if node.is_folder else names.split_stream(node.path)
    return stream and stream[0]


def _join(
    found: Iterable[_Candidate],
    key: Callable[[_Candidate], Hashable],
    agree: Callable[[Sequence[_Candidate]], bool] = bool,
) -> list[_Candidate]:
    """Joins those of one key, if they agree. None is no key, and what cannot be read stays alone."""
    alike: dict[Hashable, list[_Candidate]] = defaultdict(list)
    for job in found:
        alike[None if job.nodes[0].problem else key(job)].append(job)
    joined = []
    for shared, jobs in alike.items():
        if shared is None or len(jobs) == 1 or not agree(jobs):
            joined += jobs
        else:
            jobs.sort(key=lambda job: (_STRONGEST_FIRST.index(job.counted_by), not job.label))
            joined.append(jobs[0]._replace(nodes=tuple(node for job in jobs for node in job.nodes)))
    return joined


def _strongest(found: Iterable[_Candidate]) -> CountedBy:
    return min((job.counted_by for job in found), key=_STRONGEST_FIRST.index)


def _with_submitit_ids(folder: PathNode, siblings: list[_Candidate], deeper: list[_Candidate]) -> list[_Candidate]:
    """In a Hydra sweep, the folder `3` belongs to `.submitit/4411_3`."""
    if not any(child.name == ".submitit" for child in folder.children):
        return siblings
    submitted = {job.job_id.partition("_")[2] or "0": job.job_id for job in deeper if job.job_id}
    return [job._replace(job_id=submitted[job.stem], label="") if job.stem in submitted else job for job in siblings]


def _is_error(node: PathNode) -> bool:
    stream = names.split_stream(node.name)
    return stream is not None and stream[1]


def _job_files(job: _Candidate) -> JobFiles:
    nodes = sorted(job.nodes, key=lambda node: (not node.is_folder, _is_error(node)))
    paths = tuple(node.path for node in nodes)
    name = paths[0]
    if len(paths) > 1:
        shared = os.path.commonprefix(paths)  # noqa: RUF071 - cut at a dot below
        stem = shared[: shared.rfind(".") + 1]
        endings = [path.removeprefix(stem) for path in paths]
        is_short = len(paths) <= 3 and len(stem) > len(os.path.dirname(name)) + 1 and os.sep not in "".join(endings)
        name = f"{stem}{{{','.join(endings)}}}" if is_short else f"{name} and {len(paths) - 1:,} more"
    return JobFiles(name, paths, job.counted_by, nodes[0].problem)


def _skipped(folder: PathNode, taken: set[str]) -> list[SkippedPath]:
    """What lies outside every job. A folder without a log is one entry."""
    skipped = list(folder.skipped)
    for child in folder.children:
        if child.path not in taken:
            is_empty = folder.path and not _holds_job(child, taken)
            skipped += [SkippedPath(child.path, "a folder with no log")] if is_empty else _skipped(child, taken)
    return skipped


def _holds_job(node: PathNode, taken: set[str]) -> bool:
    return node.path in taken or any(_holds_job(child, taken) for child in node.children)
