"""The prefixes that launchers and log collectors put before every line."""

from collections.abc import Callable
from re import Match
from typing import Any, NamedTuple

from tracesift.clean.rows import compiled
from tracesift.clean.streams import RANK, TEE
from tracesift.text.titles import ENGINE_RANK

_ROLES = ("default", "trainer", "worker")
# What `torchrun --tee` prints before the local rank: as a pattern, and spelt out.
TEE_OPENING = rf"\[(?:{'|'.join(_ROLES)})_?"
TEE_OPENINGS = tuple(f"[{role}{joint}" for role in _ROLES for joint in ("", "_"))

_SIGNS_OF_MPIEXEC = ("[mpiexec@", "BAD TERMINATION", "MPI_Abort", "mpi4py", "horovod/")
_NUMERIC_FIELDS = frozenset({"rank", "local_rank", "task", "pid"})


class Prefix(NamedTuple):
    end: int
    kind: str
    label: str  # its part of Writer.key
    fields: dict[str, Any]
    time: str | None = None
    level: str | None = None


Reader = Callable[[str], Prefix | None]


class Rule(NamedTuple):
    """The pattern's named groups are Writer's fields; `id` only tells writers apart."""

    kind: str
    hint: str  # in every such prefix, so that the pattern need not be compiled for other logs
    pattern: str

    def read(self, text: str) -> Prefix | None:
        match = compiled(self.pattern).match(text)
        return None if match is None else prefix_of(self.kind, match)


def prefix_of(kind: str, match: Match[str]) -> Prefix:
    fields: dict[str, Any] = {}
    parts = []
    for name, value in match.groupdict().items():
        if value:
            if name in _NUMERIC_FIELDS:
                fields[name] = int(value)
                parts.append(f"{name}{fields[name]}")
            else:
                parts.append(value)
                if name != "id":
                    fields[name] = value
    return Prefix(match.end(), kind, " ".join(parts), fields)


_N = r"\d{1,9}"


def has_mpiexec_labels(whole: str) -> bool:
    """`mpiexec -l` of MPICH and Intel MPI prints "[2] ", which only a trace or report of an MPI job shows as a rank."""
    is_mpi = any(sign in whole for sign in _SIGNS_OF_MPIEXEC)
    return is_mpi and compiled(r'\[(?<=\s\[)\d{1,6}\] (?:  File "|Abort\(|Missing ranks:)').search(whole) is not None


def mpi_tag_gap(whole: str) -> str:
    """The pattern for what follows the colon of Open MPI's tag: a space, since version 5."""
    unspaced = "<" in whole and compiled(r'\]<std(?:err|out)>:(?:\S|  File "|\t)').search(whole)
    return "" if unspaced else " ?"


def bracket_rules(whole: str) -> list[Rule]:
    """Rules for lines that start with "[". Two launchers' prefixes end in a space in some versions only."""
    rules = []
    if "[rank" in whole:
        # torchrun with --role rank prints the local rank in PyTorch's spelling, but with no space after it.
        tee = r"\[rank(?P<local_rank>(?P<rank>\d{1,9}))\]:"
        is_tee = compiled(r'\[rank\d+\]:(?:\[rank\d+\]:|Traceback|  File ")').search(whole) is not None
        if is_tee and not compiled(r'\n\[rank\d+\]:(?: Traceback|   File ")').search(whole):
            rules.append(Rule(TEE, "[rank", tee))
        elif is_tee:
            rules.append(Rule(TEE, "]:[rank", tee + r"(?=\[rank\d)"))
    if has_mpiexec_labels(whole):
        rules.append(Rule("mpi", "]", r"\[(?P<rank>\d{1,6})\](?: |$)"))
    mpi_end = r"<std(?:err|out|diag)>:" + mpi_tag_gap(whole)
    return [
        *rules,
        Rule(RANK, "[rank", rf"\[rank(?P<rank>{_N})\]: ?"),
        Rule(TEE, "]:", rf"{TEE_OPENING}(?P<local_rank>{_N})\]:"),
        Rule(
            "mpi",
            "]<std",
            rf"\[[\w.@-]{{1,100}},(?:mpirank:)?(?P<rank>{_N})(?:,|\]\[)?(?P<host>[\w.-]{{1,100}})?"
            rf"(?::(?P<pid>{_N}))?\]{mpi_end}",
        ),
        Rule("pod", "[pod/", r"\[pod/(?P<name>[\w.-]{1,253}/[\w.-]{1,63})\](?: |$)"),
    ]


PARENTHESIS_RULES = [
    Rule("actor", "(Worker_", rf"\((?P<name>Worker{ENGINE_RANK}) pid=(?P<pid>{_N})\)(?: |$)"),
    Rule(
        "actor",
        "pid=",
        rf"\((?:(?P<name>[^\s=]{{1,200}}?(?:\([\w .-]{{0,80}}\))?) )?(?:rank=(?P<rank>{_N}) )?pid=(?P<pid>{_N})"
        r"(?:, ip=(?P<host>[\w.:-]{1,64}))?\)(?: |$)",
    ),
    Rule(
        "actor",
        "",
        r"\((?P<name>raylet|autoscaler|gcs_server|scheduler)(?: \+[\w.]{1,20})?"
        r"(?:, ip=(?P<host>[\w.:-]{1,64}))?\)(?: |$)",
    ),
]

# These follow a timestamp.
TIMED_RULES = [
    Rule("syslog", "]:", rf"(?P<host>\w[\w.-]{{0,100}}) (?P<name>[\w./@()-]{{1,100}})\[(?P<pid>{_N})\]:(?: |$)"),
    Rule("syslog", "kernel:", r"(?:(?P<host>\w[\w.-]{0,100}) )?(?P<name>kernel):(?: |$)"),
    Rule("actions", "##[", r"##\[(?:error|warning|notice|debug|group|endgroup|command|section)\]"),
]

# `gh run view --log` names the job and the step before the timestamp.
GITHUB_JOB = Rule("job", "Z", r"(?P<name>[^\t]{1,200})\t[^\t]{1,200}\t(?=\d{4}-\d\d-\d\dT[\d:.]{8,18}Z)")

# Ordinary text can look like these, so they count only in a log where machine output follows one.
AMBIGUOUS_RULES = [
    Rule("srun", ":", r"(?:(?P<id>P\d{1,3}) )? {0,6}(?P<task>\d{1,6}):(?: |$)"),
    Rule(RANK, "rank", rf"rank(?P<rank>{_N}):(?: |$|(?=\[))"),  # Markdown takes "[rank0]:" for a link
    Rule(
        "pdsh",
        ":",
        r"(?!lua|python|mlx)(?P<host>(?=[a-z.-]{0,60}\d)[a-z][a-z\d.-]{0,100}|\d{1,3}(?:\.\d{1,3}){3}):(?: |$)",
    ),
    Rule("compose", " |", r"(?P<name>[A-Za-z][\w.-]{0,100}[-_]\d{1,4}) {1,60}\|(?: |$)"),
]
