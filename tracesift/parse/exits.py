"""Reads how launchers and shells report that a process ended badly."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tracesift.model.log import Line
from tracesift.model.run import Exit
from tracesift.model.stacks import Stack
from tracesift.parse.search import LineIndex
from tracesift.text.patterns import LazyPattern

# Linux's numbers, whatever machine reads the log.
_SIGNALS = {
    **{"SIGHUP": 1, "SIGINT": 2, "SIGQUIT": 3, "SIGILL": 4, "SIGTRAP": 5, "SIGABRT": 6, "SIGBUS": 7, "SIGFPE": 8},
    **{"SIGKILL": 9, "SIGSEGV": 11, "SIGTERM": 15},
}
_SHELL_WORDS = {
    **{"hangup": 1, "interrupt": 2, "illegal instruction": 4, "illegal hardware instruction": 4, "abort": 6},
    **{"aborted": 6, "abort trap": 6, "bus error": 7, "floating point exception": 8, "killed": 9},
    **{"segmentation fault": 11, "terminated": 15},
}
_CLEAN_UP_SIGNALS = (1, 2, 9, 15)
_HIGHEST_WRAPPED_SIGNAL = 250  # -6; above it, a status such as 255 is more often a plain exit(-1)
_WORDS = "|".join(sorted(_SHELL_WORDS, key=len, reverse=True))
_DYING_WORDS = (
    "killed",
    "terminated",
    "abort",
    "segmentation fault",
    "bus error",
    "illegal",
    "hangup",
    "point exception",
)

LITERALS = (
    *("killed", "terminated", "aborted", "abort trap", "segmentation fault", "bus error", "core dumped", "hangup"),
    *("illegal instruction", "point exception", "exitcode", "exit code", "exit status", "return code"),
    *("exit_code", "exit_status", "exitstatus", "srun: error"),
    *("closing signal", "killing subprocess", "on signal", "death signal", "exits successfully"),
)

_SHELL = LazyPattern(
    r"(?i)(?:\[\d+\][+-]? +(?:(?P<pid>\d{1,9}) +)?|\S{1,300}: line \d+: +(?P<script_pid>\d{1,9}) +|(?:z|ba)?sh: +)"
    rf"(?P<word>{_WORDS})\b"
    rf"|(?:Fatal Python error: )?(?P<alone>{_WORDS})(?:: \d+)?\s*(?:\(core dumped\).*)?$"
)
_CORE_DUMPED = LazyPattern(rf"(?i)(?P<word>{_WORDS}) +\(core dumped\)")
_SRUN = LazyPattern(
    r"srun: error: (?P<host>\S+): tasks? (?P<tasks>[\d,-]+): "
    rf"(?:Exited with exit code (?P<code>\d{{1,3}})|(?P<word>(?i:{_WORDS}))|Out Of Memory)"
)
_TORCHRUN = LazyPattern(
    r"failed \(exitcode: (?P<code>-?\d{1,10})\) local_rank: (?P<local>\d{1,9}) \(pid: (?P<pid>\d{1,9})\)"
)
_SUMMARY_FIELD = LazyPattern(
    r"\s*(?:host\s*: (?P<host>\S+)|rank\s*: (?P<rank>\d{1,9}) \(local_rank: (?P<local>\d{1,9})\)"
    r"|exitcode\s*: (?P<code>-?\d{1,10})(?: \(pid: (?P<pid>\d{1,9})\))?)"
)
_SPAWN = LazyPattern(
    r"process (?P<local>\d{1,9}) terminated with (?:signal (?P<name>SIG[A-Z]+)|exit code (?P<code>\d{1,10}))"
)
_MPIRUN = LazyPattern(
    r"process rank (?P<rank>\d{1,9}) with PID (?P<pid>\d{1,9})"
    r" on node (?P<host>\S+) exited on signal (?P<signal>\d{1,2})"
)
_STATUS = LazyPattern(
    r"(?:exits with return code = |(?:Process finished|completed|terminated) with exit code "
    r"|exited with (?:exit )?code |returned non-zero exit status "
    r"|^\s*Exit (?:Code|Status|code):? +)(?P<code>-?\d{1,10})\b"
    r"|died with <Signals\.(?P<name>SIG[A-Z]+)|KILLED BY SIGNAL: (?P<signal>\d{1,2})"
    r"|(?:Program (?:received|terminated with)|\" received) signal (?P<traced>SIG[A-Z]+)"
    r"|Caught signal (?P<caught>\d{1,2}) \("
    r"|\*\*\* (?P<glog>SIG[A-Z]+) |\] Signal: [A-Za-z ]+ \((?P<mpi>\d{1,2})\)"
)
# In a wording that is not known, only a status that stands for a signal is plainly a failure.
_SIGNAL_STATUS = LazyPattern(r"(?i)\bexit[ _]?(?:code|status)\W{1,4}?(13[4579]|-(?:6|7|9|11))\b(?! (?:is|means))")
_CLEAN_UP = LazyPattern(r"(?:Sending process|Unable to shutdown process|Terminating process) (\d{1,9})")
_LAUNCHER_FRAME = LazyPattern(
    r"torch/distributed/(?:run|launch)\.py|accelerate/commands/launch\.py|deepspeed/launcher/|horovod/runner/"
)


def mark_launcher(stack: Stack) -> Stack:
    outer = "\n".join(frame.file for frame in stack.frames[:6]).replace("\\", "/")
    is_summary = (stack.exception or "").endswith("ChildFailedError")
    if is_summary or (("launch" in outer or "run" in outer) and _LAUNCHER_FRAME.search(outer)):
        return replace(stack, role="launcher")
    return stack


def find_exits(rest: Sequence[Line], stacks: Sequence[Stack]) -> list[Exit]:
    raised = [stack.message_line for stack in stacks if stack.message_line and stack.fate in ("final", "relay")]
    index = LineIndex(sorted({*rest, *raised}, key=lambda line: line.position))
    candidates = index.holding((*_DYING_WORDS, "exit", "signal", "*** sig", "srun: error"))
    exits = [end for line in candidates if (end := _read_exit(line))]
    exits += _torchrun_summary(index.holding(("(local_rank:", "exitcode", "host ", "host:", "root cause", "failures:")))
    closed = {
        int(match[1]): line
        for line in index.holding(("sending process", "shutdown process", "terminating process"))
        if (match := _CLEAN_UP.search(line.text))
    }
    exits = [_judge_clean_up(end, closed) for end in exits if end.signal or end.code]
    reported = {end.pid for end in exits}
    exits += [
        Exit(line, launcher="torchrun", pid=pid, cleanup=True) for pid, line in closed.items() if pid not in reported
    ]
    return sorted(exits, key=lambda end: end.line.position)


def last_reports(exits: Sequence[Exit]) -> list[Exit]:
    """The failures, each by its last report: torchrun tells of one twice, and may relay old output in between."""
    last = {(end.launcher, end.pid or -1 - index): end for index, end in enumerate(exits) if not end.cleanup}
    return sorted(last.values(), key=lambda end: end.line.position)


def _judge_clean_up(end: Exit, closed: dict[int, Line]) -> Exit:
    if end.blamed or end.launcher != "torchrun" or end.signal not in _CLEAN_UP_SIGNALS:
        return end
    return end._replace(cleanup=end.signal == _SIGNALS["SIGTERM"] or end.pid in closed)


def _number(text: str | None) -> int | None:
    return int(text) if text else None


def _with_status(line: Line, code: int) -> Exit:
    """A negative status is a signal. A shell adds 128 to it instead, and a wrapper may pass on only the low byte."""
    for signal in (-code, code - 128, 256 - code):
        if signal in _SIGNALS.values() and code <= _HIGHEST_WRAPPED_SIGNAL:
            return Exit(line, signal, code)
    return Exit(line, None, code)


def _read_exit(line: Line) -> Exit | None:
    text = line.text.strip()
    if "local_rank: " in text and (match := _TORCHRUN.search(text)):
        return _with_status(line, int(match["code"]))._replace(
            launcher="torchrun", local_rank=int(match["local"]), pid=int(match["pid"]), blamed=True
        )
    if "srun: " in text and (match := _SRUN.search(text)):
        word = (match["word"] or "killed").lower()
        end = _with_status(line, int(match["code"])) if match["code"] else Exit(line, _SHELL_WORDS[word])
        task = int(match["tasks"]) if match["tasks"].isdigit() and len(match["tasks"]) < 10 else None
        return end._replace(launcher="srun", host=match["host"], rank=task)
    if "terminated with" in text and (match := _SPAWN.search(text)):
        end = Exit(line, _SIGNALS.get(match["name"]), _number(match["code"]))
        return end._replace(launcher="mp.spawn", local_rank=int(match["local"]), blamed=True)
    if "on signal" in text and (match := _MPIRUN.search(text)):
        rank, pid = int(match["rank"]), int(match["pid"]) or None
        return Exit(line, int(match["signal"]), None, "mpirun", rank, None, match["host"], pid, blamed=True)
    if "DataLoader worker" not in text:
        if match := _STATUS.search(text):
            return _from_status_line(line, match)
        if (match := _SIGNAL_STATUS.search(text)) and not _SUMMARY_FIELD.match(text):
            return _with_status(line, int(match[1]))
    if match := _SHELL.match(text.removeprefix("^C")):
        word = match["word"] or match["alone"]
        # A shell capitalises the word when it stands alone.
        if match["word"] or (word[0].isupper() and word[1:].islower()):
            return Exit(line, _SHELL_WORDS[word.lower()], pid=_number(match["pid"] or match["script_pid"]))
    if "core dumped" in text and (match := _CORE_DUMPED.search(text)):
        return Exit(line, _SHELL_WORDS[match["word"].lower()])
    return None


def _from_status_line(line: Line, match: re.Match[str]) -> Exit:
    if match["code"]:
        deepspeed = "exits with return code" in match[0]
        return _with_status(line, int(match["code"]))._replace(
            launcher="DeepSpeed" if deepspeed else None, blamed=deepspeed
        )
    name = match["name"] or match["traced"] or match["glog"]
    return Exit(line, _SIGNALS.get(name) if name else _number(match["signal"] or match["caught"] or match["mpi"]))


def _torchrun_summary(lines: Sequence[Line]) -> Iterator[Exit]:
    entries: dict[str, dict[str, str]] = {}
    in_root_cause: dict[str, bool] = {}
    for line in lines:
        writer = line.writer.key
        if "Root Cause" in line.text or "Failures:" in line.text:
            in_root_cause[writer] = "Root Cause" in line.text
        elif match := _SUMMARY_FIELD.match(line.text):
            entry = entries.setdefault(writer, {})
            entry.update({name: value for name, value in match.groupdict().items() if value})
            if "code" in entry and "rank" in entries.pop(writer):
                yield _with_status(line, int(entry["code"]))._replace(
                    launcher="torchrun",
                    rank=int(entry["rank"]),
                    local_rank=int(entry["local"]),
                    host=entry.get("host"),
                    pid=_number(entry.get("pid")),
                    blamed=in_root_cause.get(writer, False),
                )
