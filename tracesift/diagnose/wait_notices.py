"""A program's notices that it is still waiting show a hang only where the log ends with them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.failures import Claim, Failure
from tracesift.job import Run
from tracesift.job.fate import Fates

_LINES_OF_A_NOTICE, LINES_OF_A_MONITOR = 4, 16  # kinds of line


def standing_notices(notices: Sequence[Failure], live: Sequence[Failure], run: Run, fates: Fates) -> list[Failure]:
    """`live` are the run's other failures."""
    never_began = not run.has_trained and any(one.is_a_time_limit for one in live)
    suspected = never_began or run.is_said_to_hang
    errors = [one for one in live if not one.gives_up and one.claim <= Claim.SYMPTOM]
    by_wait: dict[object, list[Failure]] = defaultdict(list)
    for notice in notices:
        if not (run.has_trained and _is_silent(notice)):
            by_wait[notice.id, notice.line.source].append(notice)
    standing = []
    for copies in by_wait.values():
        last = _at_the_end(copies, fates)
        # The error in which a wait ends says more than its notices do.
        if not last or any(one.id != last[0].id and one.seen.first > last[-1].seen.first for one in errors):
            continue
        repeated = [one for one in last if not _is_silent(one)]
        if suspected or (repeated and sum(one.line.repeats for one in repeated) >= min(one.waits for one in repeated)):
            standing += [replace(one, claim=Claim.SYMPTOM, confidence="medium") for one in last]
        elif not live:
            standing += [replace(one, claim=Claim.WARNING, confidence="low") for one in last]
    return standing


def _is_silent(notice: Failure) -> bool:
    """It is printed before a wait at start-up, however short that turns out to be."""
    return notice.confidence == "low"


def _at_the_end(copies: Sequence[Failure], fates: Fates) -> list[Failure]:
    """Only lines that recur with them, such as their own later ones and a monitor's, may follow them."""
    usual: set[str] = set()
    last: list[Failure] = []
    for copy in reversed(copies):
        following = last[-1].seen if last else None
        between = fates.kinds_of_line(copy.seen, following) if following else set()
        if len(usual | between) > LINES_OF_A_MONITOR or fates.worked_after(copy.seen, following):
            break
        usual |= between
        last.append(copy)
    ending = fates.kinds_of_line(copies[-1].seen)
    if _is_silent(copies[-1]):
        return [] if ending else last[::-1]
    # Some rows of a monitor's table change their form, as "50s" does to "1min 20s".
    allowed = len(usual) // 4 if len(last) > 1 else _LINES_OF_A_NOTICE
    return last[::-1] if len(ending - usual) <= allowed else []
