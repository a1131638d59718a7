"""Finds source code that stands beside a log, as a job script does in a bug report. What it would print, it has not."""

from collections.abc import Container, Sequence
from itertools import zip_longest

from tracesift.model.log import Line
from tracesift.model.observations import Error, Observation, Started
from tracesift.text.patterns import LazyPattern

_FEWEST_LINES = 3
_OPENINGS = ("#", "import ", "from ", "def ", "class ", "print(", "echo ", "for ", "if ", "try:")
_OPENING = LazyPattern(
    r"#!/|#(?:SBATCH|BSUB|PBS) -|import [\w.]+(?:$|, | as )|from [\w.]+ import |(?:def|class) \w+[(:]"
    r"|print\(|echo [\"'$]|try:$|for [\w, ()]+ in .*(?::|; do)$|if (?:\[|__name__)"
)
_STATEMENT = LazyPattern(
    r"""(?x) \s | $ | [\#@)\]}] | \./
    | [A-Za-z_][\w.,\ \[\]'"]{0,60}?(?:\ [-+*]?=\ |(?<=[A-Z\d])=)
    | [a-z_][\w.]{0,80}\( | (?:if|elif|else|for|while|with|try|except|finally)\b.*:$
    | (?:import|from|def|class|raise|return|assert|if|then|else|fi|for|do|done|echo|export|set|cd|source|module
      |conda|exit|mkdir|cp|rm|date|wait|nvidia-smi|pip
      |python[\d.]*|srun|mpirun|torchrun|accelerate|deepspeed|bash|nohup)(?:\ |$)"""
)


def find_code(lines: Sequence[Line]) -> set[int]:
    """By position: each run of statements from a line that only source code has."""
    found: set[int] = set()
    stop = 0
    for index in [at for at, line in enumerate(lines) if line.text.startswith(_OPENINGS)]:
        if index < stop or not (_OPENING.match(lines[index].text) and _is_a_statement(lines, index)):
            continue
        stop = next((at for at in range(index, len(lines)) if not _is_a_statement(lines, at)), len(lines))
        written = [line.position for line in lines[index:stop] if line.text.strip()]
        if len(written) >= _FEWEST_LINES:
            found.update(written)
    return found


def without_code(found: Sequence[Observation], code: Container[int]) -> list[Observation]:
    """An indented error below the code is no statement, and a script's last command may have printed what follows."""
    return [
        seen
        for seen, following in zip_longest(found, found[1:])
        if seen.first not in code
        or seen.stack
        or (isinstance(seen.what, Error) and seen.what.form in ("exception", "fatal"))
        or (isinstance(seen.what, Started) and following and following.first not in code)
    ]


def _is_a_statement(lines: Sequence[Line], index: int) -> bool:
    line = lines[index]
    if line.level or line.time or line.writer.key:
        return False
    return (index > 0 and lines[index - 1].text.endswith("\\")) or _STATEMENT.match(line.text[:300]) is not None
