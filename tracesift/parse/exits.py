"""Reads how launchers and shells report that a process ended badly."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tracesift.model.log import Line, Writer
from tracesift.model.observations import LAUNCHER, Exited
from tracesift.parse.markers import Marks
from tracesift.signatures import Database
from tracesift.text.patterns import LazyPattern

# Linux's numbers, whatever machine reads the log.
_SIGNALS = {
    **{"SIGHUP": 1, "SIGINT": 2, "SIGQUIT": 3, "SIGILL": 4, "SIGTRAP": 5, "SIGABRT": 6, "SIGBUS": 7, "SIGFPE": 8},
    **{"SIGKILL": 9, "SIGUSR1": 10, "SIGSEGV": 11, "SIGUSR2": 12, "SIGTERM": 15},
}
# Windows has no signals: a crash ends a process with an NTSTATUS, which is printed signed or unsigned.
_NT_STATUSES = {
    **{0xC0000005: "SIGSEGV", 0xC00000FD: "SIGSEGV", 0xC0000006: "SIGBUS", 0xC000001D: "SIGILL"},
    **{0xC0000094: "SIGFPE", 0xC0000409: "SIGABRT", 0xC000013A: "SIGINT"},
}
SIGINT = _SIGNALS["SIGINT"]
_CLEAN_UP_SIGNALS = (1, 2, 9, 15)
_NEVER_A_PROGRAMS_WORD = (7, 9, 11)  # unlike "Aborted" and "Terminated"
_HIGHEST_WRAPPED_SIGNAL = 250  # -6; above it, a status such as 255 is more often a plain exit(-1)
_LINES_OF_AN_ENTRY = 3
_LINES_BETWEEN_ENTRIES = 10
_LINES_TO_A_KILL = 10
_AROUND_A_SIGNAL = 400  # characters; the command that a shell echoes after it may have thousands

# A shell's layouts, with NUL where the signal's name stands. Its word for "line" may follow the number.
_SHELL = LazyPattern(
    r"(?:\[\d+\][+-]? +(?:(?P<pid>\d{1,9}) +)?"
    r"|\S{1,300}(?:: |：)[^\d:：]{0,9}\d+[^\d:：]{0,5}[:：] *(?P<script_pid>\d{1,9}) +|.*zsh: +|(?:ba)?sh: +)\0(?!\w)"
    r"|(?P<alone>(?:Fatal Python error: |.*(?:it/s|s/it|it|B/s)\] *)?)\0(?:: \d+)?\s*(?:[(（][^()]{4,40}[)）].*)?$"
    r"|.*\0 +\(core dumped\)"
    # After output that did not end its line.
    r"|.*\S: line \d+: +(?P<glued_pid>\d{1,9}) +\0(?!\w)"
    r"|(?P<glued>(?!(?i:.*(?:stop|kill|shut|terminat|cancel|wait))).*(?:\.\.\. ?|\d%?))\0\s*$"
)


Rows = Sequence[tuple[Line, Mapping[str, str]]]  # of a report, each with its marker's details


class Exit(NamedTuple):
    line: Line
    process: Writer
    what: Exited

    def amended(self, **fields: Any) -> "Exit":
        return self._replace(what=self.what._replace(**fields))


def find_exits(marked: Sequence[tuple[Line, Marks]], database: Database) -> list[Exit]:
    reported_by_mpi = _mpi_reports([(line, marks["mpi-report"]) for line, marks in marked if "mpi-report" in marks])
    told = {line.position for end in reported_by_mpi for line in end.what.told}
    exits = [end for line, marks in marked if line.position not in told and (end := _read_exit(line, marks))]
    exits += reported_by_mpi
    exits += _torchrun_summary([(line, marks["summary"]) for line, marks in marked if "summary" in marks])
    closed = {int(marks["clean-up"]["pid"]): line for line, marks in marked if "clean-up" in marks}
    if not exits and not closed:
        return []
    rules = database.by_signal
    # Where a launcher's own SIGKILL, which takes the launcher too, can be reported.
    own_kills = {
        line.position + below
        for line, marks in marked
        if "kills_all" in marks.get("exit", ())
        for below in range(1, _LINES_TO_A_KILL + 1)
    }

    def judged(end: Exit) -> Exit:
        what = end.what
        ended = what.launcher == "torchrun" and not what.blamed and what.signal in _CLEAN_UP_SIGNALS
        announced = end.line.position in own_kills and what.signal == _SIGNALS["SIGKILL"] and not what.blamed
        if announced or (ended and (what.signal == _SIGNALS["SIGTERM"] or end.process.pid in closed)):
            end = end.amended(cleanup=True)
        if known := rules.get(what.signal) or rules.get(None):
            signature, rule = known
            confidence = "medium" if what.perhaps_cleanup else rule.confidence
            end = end.amended(
                signature=signature, confidence=confidence, bare=rule.signal is None or what.perhaps_cleanup
            )
        return end

    exits = [judged(end) for end in exits if _is_bad(end)]
    reported = {end.process.pid for end in exits}
    cleanup = Exited(launcher="torchrun", cleanup=True)
    return exits + [Exit(line, Writer(pid=pid), cleanup) for pid, line in closed.items() if pid not in reported]


def _is_bad(end: Exit) -> bool:
    """A rank that its launcher's list leaves out has no status."""
    left_out = end.what.launcher and end.what.code is None and end.process.rank is not None
    return bool(end.what.signal or end.what.code or left_out)


def _read_exit(line: Line, marks: Marks) -> Exit | None:
    named = int(marks["signal"]["signal"]) if "signal" in marks else None
    if details := marks.get("exit"):
        word = details.get("word")
        return _exit(line, details, (_SIGNALS.get(word) or named) if word else None)
    if named is None:
        return None
    text, word = line.text.strip().removeprefix("^C"), marks["signal"]["phrase"]
    start = text.lower().find(word)
    before, said, after = text[:start], text[start : start + len(word)], text[start + len(word) :]
    match = _SHELL.match(f"{before[-_AROUND_A_SIGNAL:]}\0{after[:_AROUND_A_SIGNAL]}") if start >= 0 else None
    if match is None or (match["glued"] is not None and named not in _NEVER_A_PROGRAMS_WORD):
        return None
    # A shell capitalises the word when it stands alone.
    if (match["alone"], match["glued"]) != (None, None) and said != said.capitalize():
        return None
    pid = match["pid"] or match["script_pid"] or match["glued_pid"]
    return Exit(line, line.writer._replace(pid=int(pid)) if pid else line.writer, Exited(named))


def _number(details: Mapping[str, str], name: str) -> int | None:
    return int(details[name]) if name in details else None


def _exit(line: Line, details: Mapping[str, str], signal: int | None = None) -> Exit:
    code, launcher = _number(details, "code"), details.get("launcher")
    signal = signal or _number(details, "signal")
    aborted = "aborted" in details
    if signal and code:  # the code is only its marker's default
        code = None
    elif code is not None and (crash := _NT_STATUSES.get(code % 2**32)):
        signal = _SIGNALS[crash]
    elif code is not None and code <= _HIGHEST_WRAPPED_SIGNAL and not aborted:
        # A negative status is a signal. A shell adds 128 to it instead, and a wrapper may pass on only the low byte.
        signal = next((one for one in (-code, code - 128, 256 - code) if one in _SIGNALS.values()), None)
    rank, local_rank, task, pid = (_number(details, name) for name in ("rank", "local_rank", "task", "pid"))
    if "labelled" in details:
        local_rank = line.writer.rank
    process = Writer("", rank, local_rank, task, details.get("host"), pid or None)
    if not any(one is not None for one in (rank, local_rank, task, pid)):
        process = LAUNCHER._replace(host=process.host) if launcher else line.writer
    what = Exited(
        signal,
        code,
        launcher,
        blamed="blamed" in details,
        aborted=aborted,
        perhaps_cleanup="kills" in details and signal == _SIGNALS["SIGKILL"],
        verdict=details.get("verdict"),
        replays="replays" in details,
        restarts="restarts" in details,
    )
    return Exit(line, process, what)


def _torchrun_summary(rows: Rows) -> list[Exit]:
    exits: list[Exit] = []
    entries: dict[str, dict[str, str]] = {}
    sections: dict[str, str] = {}
    for line, details in rows:
        writer = line.writer.key
        if "section" in details:
            sections[writer] = details["section"]
        elif "told" in details:
            exits[-1:] = [end.amended(told=(line,)) for end in exits[-1:]]
        else:
            entry = entries.setdefault(writer, {"launcher": "torchrun"})
            entry.update(details)
            if "code" in entry and "rank" in entries.pop(writer):
                exits.append(_exit(line, entry | ({"blamed": "yes"} if sections.get(writer) == "Root Cause" else {})))
    return exits


def _mpi_reports(rows: Rows) -> list[Exit]:
    """One row names a process, and a later one gives its status. Entries close together are of one job's end."""
    reports: list[list[Exit]] = [[]]
    named: dict[str, tuple[Line, Mapping[str, str]]] = {}
    for line, details in rows:
        if "names" in details:
            named[line.writer.key] = line, details
            continue
        first, process = named.pop(line.writer.key, (line, None))
        if reports[-1] and line.position - reports[-1][-1].line.position > _LINES_BETWEEN_ENTRIES:
            reports.append([])
        report = reports[-1]
        if "corrects" in details:
            if not report or report[-1].process.rank is None:
                report[:] = [_exit(line, details)]
        elif process and line.number - first.number <= _LINES_OF_AN_ENTRY:
            end = _exit(first, {**process, **details})
            report.append(end.amended(told=(first, line) if end.what.aborted else (line, first)))
    closed = ([*report[:-1], report[-1].amended(ends_job=True)] for report in reports if report)
    return [end for report in closed for end in _without_own_kills(report)]


def _without_own_kills(exits: list[Exit]) -> list[Exit]:
    """Where a launcher lists its own SIGKILLs too, the rank that ended otherwise, or is left out, failed first."""
    killed = [end for end in exits if end.what.perhaps_cleanup]
    ranks = {end.process.rank for end in killed if end.process.rank is not None}
    if not ranks:
        return exits
    if len(killed) == len(exits):
        if not 1 < len(ranks) == max(ranks):
            return exits
        left_out = Writer(rank=min(set(range(len(ranks))) - ranks))
        exits = [Exit(killed[0].line, left_out, Exited(launcher=killed[0].what.launcher)), *exits]
    return [end.amended(cleanup=end.what.perhaps_cleanup) for end in exits]
