"""Lists the logs below some folders, each once, and says why every other entry is none."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field

from tracesift.errors import InputError
from tracesift.read.data_files import data_kind
from tracesift.read.dumps import dump_kind
from tracesift.read.file_types import binary_kind
from tracesift.read.paths import skip_reason
from tracesift.read.saved_reports import head_of, is_report, is_untangled
from tracesift.triage.model import SkippedPath

_DEEPEST = 100
_LOG = re.compile(r"\.(?:log|(?:std)?(?:out|err)|[oe]\d+)\Z")
# Known by name, because a data set beside the logs may hold a million of them.
_DATA = re.compile(
    r"(?i)\.(?:jpe?g|png|gif|webp|tiff?|wav|flac|mp[34]|np[yz]|pth?|ckpt|bin|safetensors|distcp|h5|arrow|parquet)\Z"
)
_PROJECT_FILE = re.compile(r"(?:LICEN[CS]E|COPYING|NOTICE|Makefile|Dockerfile)\b|.*\.(?:slurm|pbs|lsf|job|lock)\Z")
_WANDB_OWN = re.compile(r"(?:\A|[/\\])wandb[/\\](?:debug[^/\\]*\.log|latest-run)\Z")
_RESULTS = re.compile(r"(?!.*(?:log|err|out|trace)).*\.(?:json|csv|tsv)\Z")


@dataclass(slots=True)
class PathNode:
    """A log, a folder, or something that cannot be read."""

    path: str
    name: str
    is_folder: bool = False
    problem: str | None = None
    children: list["PathNode"] = field(default_factory=list)
    skipped: list[SkippedPath] = field(default_factory=list)


def read_trees(paths: Sequence[str], depth: int | None, output: str | None) -> PathNode:
    """A nameless folder that holds `paths`, each listed down to `depth`. The file `output` is never in it."""
    reader = _TreeReader(paths, output)
    top = PathNode("", "", is_folder=True)
    for path in sorted(dict.fromkeys(paths), key=os.path.islink):
        real = os.path.realpath(path)
        node = _inspect(path, os.path.basename(real if os.path.isdir(path) else path))
        if not os.path.lexists(path):
            raise InputError(f"cannot read {path}: {node.problem}")
        if real == reader.output:
            raise InputError(f"{path} is an input, and the report would overwrite it")
        if real in reader.seen:
            top.skipped.append(SkippedPath(path, f"the same as {reader.seen[real]}"))
        else:
            top.children.append(reader.listed(node, real, depth or _DEEPEST, is_given=True))
    return top


class _TreeReader:
    def __init__(self, paths: Sequence[str], output: str | None) -> None:
        self.output = output and os.path.realpath(output)
        self.seen: dict[str, str] = {}  # by real path
        self._folders = {os.path.join(os.path.realpath(path), ""): path for path in paths if os.path.isdir(path)}

    def listed(self, node: PathNode, real: str, depth: int, is_given: bool = False) -> PathNode:
        self.seen[real] = node.path
        if not (node.is_folder and depth):
            return node
        try:
            with os.scandir(node.path) as listing:
                entries = sorted((entry.name, entry.is_symlink()) for entry in listing)
        except OSError as error:
            node.problem = _reason(error)
            return node
        for name, is_link in entries:
            path = name if node.path == os.curdir else os.path.join(node.path, name)
            target = os.path.realpath(path) if is_link else os.path.join(real, name)
            child = _inspect(path, name)
            if reason := self._repeats(child, target, real, is_link) or _why_no_log(child, target, is_given):
                node.skipped.append(SkippedPath(path, reason))
            else:
                node.children.append(self.listed(child, target, depth - 1))
        return node

    def _repeats(self, node: PathNode, target: str, parent: str, is_link: bool) -> str | None:
        """A link such as `latest` must not count its job twice, and the job goes by its own name."""
        if target == self.output:
            return "this report"
        if is_link and not node.problem:
            if os.path.join(parent, "").startswith(os.path.join(target, "")):
                return "a link to a folder above it"
            for real, given in self._folders.items():
                if target.startswith(real):
                    return f"the same as {os.path.normpath(os.path.join(given, target.removeprefix(real)))}"
        return f"the same as {self.seen[target]}" if target in self.seen else None


def _why_no_log(node: PathNode, real: str, in_given_folder: bool) -> str | None:
    name = node.name
    if reason := skip_reason(name):
        return reason
    if _WANDB_OWN.search(real) or name in (".hydra", ".venv", ".cache"):
        return "a tool's own data"
    if node.is_folder or node.problem:
        return None
    head = b"" if _DATA.search(name) else head_of(node.path)
    if is_report(head) or is_untangled(head):
        return "an earlier report"
    if _LOG.search(name) or (head and dump_kind(head)):
        return None
    if name.startswith(".") or _PROJECT_FILE.match(name):
        return "code or settings"
    if _DATA.search(name) or (_RESULTS.match(name) and not in_given_folder):
        return "data"
    return (binary_kind(head) or data_kind(name, head)) if head else None


def _inspect(path: str, name: str) -> PathNode:
    try:
        mode = os.stat(path).st_mode
    except OSError as error:
        return PathNode(path, name, problem=_reason(error))
    readable = stat.S_ISDIR(mode) or stat.S_ISREG(mode)
    return PathNode(path, name, stat.S_ISDIR(mode), None if readable else "it is a pipe, a socket or a device")


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
