"""An error that a worker passed on ended the program only if it was uncaught where it arrived."""

from collections.abc import Container, Sequence
from itertools import pairwise

from tracesift.model.log import Line
from tracesift.model.observations import Error, Exited, Interrupted, Observation, Remark
from tracesift.text.patterns import LazyPattern

_LINES_TO_THE_RELAYED = 3
_LINES_TO_THE_RERAISE = 8
# More of an error, a question, or a shell's prompt.
_NO_RESULT = LazyPattern(r"(?i)^\s|fail|error|exception|abort|[:?$#]\s*$")


def settle_passed_on(found: Sequence[Observation]) -> None:
    errors = sorted(
        ((seen, seen.what) for seen in found if isinstance(seen.what, Error)), key=lambda pair: pair[0].first
    )
    relayed: dict[int, bool] = {}  # of each such chain, whether it was uncaught
    for (above, first), (below, second) in pairwise(errors):
        distance = below.first - above.line.position
        chain = second.stack.process if second.stack and second.stack.integrity == "cut-off" else None
        if chain is not None and chain in relayed and first.stack and first.stack.fate in ("cause", "handled"):
            below.what = second._replace(uncaught=relayed[chain])
        elif chain is not None and first.wrapper and first.stack and distance <= _LINES_TO_THE_RELAYED:
            below.what, relayed[chain] = second._replace(uncaught=first.uncaught), first.uncaught
        elif distance <= _LINES_TO_THE_RERAISE and _is_raised_anew(first, second):
            above.what, below.what = first._replace(uncaught=True), second._replace(wrapper="points")
    _share_the_carriers_fate(found)


def settle_failed_tasks(found: Sequence[Observation], lines: Sequence[Line], heads: Container[int]) -> None:
    """A job that never raises its task's error, and ends with output of its own, got past that error.

    `heads` are the positions at which a library's record of a failed task starts.
    """
    in_records: set[int] = set()
    inside = False
    for line in lines:
        inside = line.position in heads or (inside and bool(line.text.strip()) and not (line.level or line.time))
        if inside:
            in_records.add(line.position)
    last = next(line for line in reversed(lines) if line.text.strip())
    if last.position in in_records or last.level or _NO_RESULT.search(last.text[:2000]):
        return
    if len({line.fenced for line in lines}) > 1:  # a post, whose log may end anywhere
        return
    first = min(in_records, default=0)
    others = (seen for seen in found if seen.first > first and seen.first not in in_records)
    if any(isinstance(seen.what, Error | Exited | Interrupted | Remark) for seen in others):
        return
    for seen in found:
        if isinstance(seen.what, Error) and seen.first in in_records:
            seen.what = seen.what._replace(uncaught=False, handled=True)


def _is_raised_anew(logged: Error, raised: Error) -> bool:
    """A library logs its worker's traceback, and raises the same error without those frames."""
    theirs, ours = logged.stack, raised.stack
    if not (theirs and ours and theirs.frames and ours.frames and raised.uncaught) or logged.uncaught or logged.warning:
        return False
    said = theirs.message.partition("\n")[0]
    alike = logged.exception == raised.exception and bool(said) and said in ours.message
    elsewhere = theirs.process != ours.process and theirs.frames[-1][:2] != ours.frames[-1][:2]
    last = ours.frames[-1]
    return alike and elsewhere and "-packages" in last.file and (last.code or "").startswith("raise ")


def _share_the_carriers_fate(found: Sequence[Observation]) -> None:
    carriers: dict[int, Error] = {}
    for seen in found:
        if isinstance(seen.what, Error) and (stack := seen.what.stack) and stack.fate == "relay" and stack.frames:
            carriers.setdefault(stack.process, seen.what)
    for seen in found if carriers else ():
        if isinstance(seen.what, Error) and (stack := seen.what.stack) and stack.origin:
            carrier = carriers.get(stack.process)
            if carrier and _was_caught(carrier):
                seen.what = seen.what._replace(uncaught=False, goes_on=carrier.goes_on)


def _was_caught(carrier: Error) -> bool:
    stack = carrier.stack
    return stack is not None and (
        carrier.goes_on or not (carrier.uncaught or stack.starts_at_top or stack.role in ("worker", "launcher"))
    )
