"""What the name of a log or a folder tells about its job."""

import re
from typing import NamedTuple

_COMPRESSED = r"(?:\.(?:gz|bz2|xz|zst))?\Z"
# Slurm's NAME.out and NAME.err, or PBS's and Grid Engine's NAME.o123 and NAME.e123.
_STREAM = re.compile(rf"\.(?:(?:std)?(?P<out>out)|(?:std)?err|(?:(?P<o>o)|e)(?P<id>\d+(?:[.-]\d+)?)){_COMPRESSED}")
_ROTATION = re.compile(rf"(?<=\.log)[.-][\d_-]+{_COMPRESSED}")
_ENDINGS = re.compile(rf"(?i)(?:(?:\A|[._-])(?:(?:std)?(?:out|err)|output|error|log|txt|jsonl?|ou|er))*{_COMPRESSED}")
_SUBMITIT = re.compile(r"(?P<id>\d+(?:_\d+)?)_\d+_log\.(?:out|err)")

_RANK = re.compile(
    r"(?i)[._-]?(?:(?<![a-z])(?:(?:global|local|node)[_-]?)?(?:rank|worker(?:log)?|master|launcher|node|host)[._=-]?"
    r"(?P<number>\d{1,6})(?!\d))"
)
_ATTEMPT = re.compile(r"(?i)[._-]?(?<![a-z])(?:attempt|restart|retry)[_-]?\d{1,4}(?!\d)")
_TIMESTAMP = re.compile(
    r"(?<!\d)20\d\d[._-]?[01]\d[._-]?[0-3]\d(?P<time>[T _-]{0,2}[0-2]\d[:._h-]?[0-5]\d(?:[:._m-]?\d\d)?)?"
)
_TIME = re.compile(r"[0-2]\d[._-][0-5]\d[._-][0-5]\d\Z")
_TOOL_RUN = re.compile(r"(?:offline-|dry)?run-\d{8}_\d{6}-|session_20\d\d-\d\d-\d\d_")  # Weights & Biases, Ray

_TASK = r"(?:[._-](?P<task>\d{1,5})(?![a-z\d]|\.\d))?"
_STATED_ID = re.compile(rf"(?i)(?<![a-z])(?:slurm|lsf|pbs|job(?:[_-]?id)?)[._=-]?(?P<id>\d+){_TASK}")
_BARE_ID = re.compile(rf"(?i)(?<![a-z\d])(?<!0\.)(?P<id>[1-9]\d{{3,8}})(?![a-z\d]){_TASK}")
# A size, a count of steps, a favourite seed or a date.
_NO_ID = re.compile(
    r"\d+000|1024|2048|4096|8192|16384|32768|65536|1337|3407|12345?6?7?8?9?|20[12]\d|[23]\d(?:0\d|1[0-2])[0-3]\d"
)
_SETTING = r"(?:seed|steps?|iters?|epochs?|ckpt|checkpoint|lr|bs|batch|fold|split|exp|run|trial|rank|len|dim|size|v)"
_AFTER_SETTING = re.compile(rf"(?i)(?<![a-z])(?!run|exp){_SETTING}[._=-]\Z")
_HOST = re.compile(rf"(?i)(?<![a-z\d])(?!{_SETTING}-?\d)[a-z]+-?\d{{2,}}(?:-\d+)*(?![a-z\d])")
_NODE = re.compile(r"(?i)(?:gpu|nid|cn|compute|dgx|ip)[_-]?\d{2,}(?:-\d+)*")
# NCCL_DEBUG_FILE=nccl.%h.%p.log, or a stack dump for each pid or each sample.
_PER_PROCESS = re.compile(
    r"(?i)(?:nccl(?:[._-]debug)?|py[_-]?spy|faulthandler|stacks?|dump)(?=(?:[._-][\w-]*\d)?[._-]\d{3,7}\Z|[_-]?\d\Z)"
)
# What any job may call one of its logs.
_ROLES = re.compile(
    r"(?:logs?|logger|(?:std)?(?:out|err)|outputs?|errors?|console|nohup|slurm|job|run|main|train(?:er|ing)?|fit"
    r"|eval(?:uation|uate)?|val(?:id|idation)?|test|metrics|events|progress|debug|info|warnings?|launch(?:er)?|torchrun"
    r"|master|worker|driver|agent|dmesg|syslog|kernel|nccl|trace|dumps?|py|spy|pyspy|faulthandler|stacks?|capture|csv|wandb|files)"
)


class LogName(NamedTuple):
    stem: str  # without the stream, the rotation and the ending
    job_id: str | None  # the scheduler's, with the task of an array: "4411_3"
    label: str  # the words that would tell it from another job of that id


def read_name(name: str) -> LogName:
    if match := _SUBMITIT.match(name):
        return LogName(match["id"], match["id"], "")
    stream = _STREAM.search(name)
    if stream and stream["id"]:
        stem = name[: stream.start()]
        return LogName(f"{stem}.{stream['id']}", re.sub(r"\D", "_", stream["id"]), _label(stem))
    stem = _ENDINGS.sub("", _ROTATION.sub("", name), count=1)
    if match := _PER_PROCESS.match(stem):
        return LogName(match[0], None, "")
    undated = _TIMESTAMP.sub(" ", stem)
    match = _STATED_ID.search(undated) or next(filter(_may_be_id, _BARE_ID.finditer(undated)), None)
    if not match:
        return LogName(stem, None, _label(stem))
    job_id = "_".join(filter(None, match.group("id", "task")))
    return LogName(stem, job_id, _label(f"{undated[: match.start()]} {undated[match.end() :]}"))


def _may_be_id(number: re.Match[str]) -> bool:
    """Four digits are too often a setting, unless they come first or last."""
    before, after = number.string[: number.start()], number.string[number.end() :]
    is_placed = len(number["id"]) > 4 or not before or not after
    return is_placed and not _NO_ID.fullmatch(number["id"]) and not _AFTER_SETTING.search(before)


def _label(text: str) -> str:
    return " ".join(word for word in words(_HOST.sub(" ", _RANK.sub(" ", text))) if not _ROLES.fullmatch(word))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", text.lower())


def is_generic(stem: str) -> bool:
    """Whether it only says what kind of log it is, or from which node: `train`, `stderr`, `gpu07`."""
    return all(map(_ROLES.fullmatch, words(_NODE.sub("", stem))))


def is_dated(name: str) -> bool:
    """Whether it holds a time of day, as the folder of one run does. A date alone collects a day's jobs."""
    return any(match["time"] for match in _TIMESTAMP.finditer(name)) or _TIME.match(name) is not None


def is_tool_run(name: str) -> bool:
    """Whether a tool made this folder for one run, whatever it holds."""
    return _TOOL_RUN.match(name) is not None


def split_rank(stem: str) -> tuple[str, int] | None:
    """The rest of the stem, and the number of the rank, worker or node that it names."""
    numbers = [int(match["number"]) for match in _RANK.finditer(stem)]
    return (_RANK.sub("", stem), numbers[-1]) if numbers else None


def without_attempt(stem: str) -> str:
    return _ATTEMPT.sub("", stem)


def split_stream(path: str) -> tuple[str, bool] | None:
    """What a standard output shares with its standard error, and whether this is the error."""
    match = _STREAM.search(path)
    return match and (path[: match.start()] + f".{match['id'] or ''}", not (match["out"] or match["o"]))
