"""What a file's path tells: its attempt, where it comes in the job, and whether it is a log."""

import re

from tracesift.clean.file_names import plain_path

_TOOL_FOLDERS = frozenset(
    {".git", ".hg", ".ipynb_checkpoints", "__MACOSX", "__pycache__", "node_modules", "site-packages"}
)
_TOOL_FILES = (".DS_Store", "debug-internal.log", "debug-core.log")  # the logs are W&B's, of its own service
# Code and settings name errors that did not happen.
_CODE = (
    *(".py", ".pyi", ".pyc", ".lua", ".sh", ".bash", ".sbatch", ".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp"),
    *(".yaml", ".yml", ".toml", ".ini", ".cfg", ".patch", ".diff"),
)

# The patterns are compiled on first use: most paths never reach them.
_ATTEMPT = r"(?:^|/)attempt[_-]?(\d{1,6})/"
# kubelet's 0.log.20310309-060000, logrotate's fit.log-20310309 and Python's fit.log.2031-03-09_06
_DATED_ROTATION = r"(?<=\.(?:log|out|err))[.-](\d{4}-?\d\d-?\d\d(?:[-_T]?\d\d){0,3})(?:\.[a-z]\w*)?$"
_COUNTED_ROTATION = r"(?<=\.log)\.(\d{1,4})(?:\.[a-z]\w*)?$"


def skip_reason(path: str) -> str | None:
    """Why a file or folder that came along with the logs is not read."""
    parts = path.split("/")
    if not _TOOL_FOLDERS.isdisjoint(parts) or parts[-1].startswith("._") or parts[-1] in _TOOL_FILES:
        return "a tool's own data"
    return "code or settings" if path.endswith(_CODE) or parts[-1].startswith("README") else None


def attempt_of(path: str) -> int | None:
    found = re.findall(_ATTEMPT, plain_path(path)) if "attempt" in path else None
    return int(found[-1]) if found else None


def job_order(path: str) -> tuple[float, list[str | int], tuple[int, int]]:
    """Attempts in order, then names with numbers by value. As in time, rotated logs and stdout come first."""
    attempt = attempt_of(path)
    stem, age = _rotation(path)
    stem = re.sub(r"(?:(?<=std)|(?<=\.))out\b|(?<=\.)o(?=\d+$)", "\x00", stem).replace("/error.json", "/~")
    parts = re.split(r"(\d{1,18})", stem)
    natural: list[str | int] = [int(part) if index % 2 else part for index, part in enumerate(parts)]
    return (float("inf") if attempt is None else attempt, natural, age)


def _rotation(path: str) -> tuple[str, tuple[int, int]]:
    """The name of the live log, and a key that puts its older parts first."""
    if dated := re.search(_DATED_ROTATION, path):
        return path[: dated.start()], (0, int(re.sub(r"\D", "", dated[1]).ljust(14, "0")))
    if counted := re.search(_COUNTED_ROTATION, path):
        return path[: counted.start()], (1, -int(counted[1]))
    return re.sub(r"\.(?:gz|bz2|xz|zst)$", "", path), (2, 0)
