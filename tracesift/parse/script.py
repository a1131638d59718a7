"""Finds what a job script prints around its program: its traced commands, and the files that it copies."""

from collections.abc import Container, Sequence

from tracesift.model.log import Line
from tracesift.model.observations import Finished, Observation, Output, Remark, Result
from tracesift.text.patterns import LazyPattern

_TRACED = LazyPattern(r"\+{1,9} (?:[a-z_./']|\[\[|[A-Z_]\w{0,60}=)")
_COPIED = LazyPattern(r"(?:(?:up|down)load: |copy: )?[\w.'/+@-]{1,300}+(?: (?:->|to) \S{1,300})?$")


def find_traced(lines: Sequence[Line]) -> set[int]:
    """By position: the commands that `set -x` prints, and what a traced `echo` then says."""
    found = set()
    for index in [at for at, line in enumerate(lines) if line.text.startswith("+") and _TRACED.match(line.text)]:
        found.add(lines[index].position)
        said = lines[index].text.partition(" echo ")[2].replace("'", "").strip()
        found.update(line.position for line in lines[index + 1 : index + 2] if said and line.text.strip() == said)
    return found


def find_copied(lines: Sequence[Line]) -> set[int]:
    """By position: the files that `tar`, `rsync`, `cp` or `aws` lists, as a script fetches them after its program."""
    return {line.position for line in lines if "/" in line.text and line.level is None and _COPIED.match(line.text)}


def give_to_the_script(found: Sequence[Observation], positions: Container[int]) -> None:
    """It runs its commands however the program has ended."""
    for seen in (seen for seen in found if seen.first in positions):
        if isinstance(seen.what, Finished):
            seen.what = Finished("script")
        elif isinstance(seen.what, Output | Remark | Result) and seen.what != Output(tolerant=True):
            seen.what = Output(aside=True)
