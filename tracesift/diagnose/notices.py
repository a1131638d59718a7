"""A program's notices that it is still waiting show a hang only where the log ends with them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tracesift.diagnose.failures import Claim, Failure
from tracesift.job.fate import Fates

_LINES_OF_A_NOTICE, _LINES_OF_A_MONITOR = 4, 16  # kinds of line


def standing_notices(
    notices: Sequence[Failure], live: Sequence[Failure], fates: Fates, suspected: bool
) -> list[Failure]:
    """Too few are only a lead, unless a hang is `suspected`. `live` are the run's other failures."""
    by_wait: dict[object, list[Failure]] = defaultdict(list)
    for notice in notices:
        by_wait[notice.id, notice.line.source].append(notice)
    errors = [one for one in live if not one.stops and one.claim <= Claim.SYMPTOM]
    standing = []
    for copies in by_wait.values():
        last = _at_the_end(copies, fates)
        # The error in which a wait ends says more than its notices do.
        if not last or any(one.id != last[0].id and one.seen.first > last[-1].seen.first for one in errors):
            continue
        count = sum(one.line.repeats for one in last)
        is_hang = last[0].confidence != "low" and (suspected or count >= last[0].waits)
        if is_hang:
            standing += [replace(one, claim=Claim.SYMPTOM) for one in last]
        elif not live:
            standing += [replace(one, claim=Claim.WARNING, confidence="low") for one in last]
    return standing


def _at_the_end(copies: Sequence[Failure], fates: Fates) -> list[Failure]:
    """Only lines that recur with them, such as their own later ones and a monitor's, may follow them."""
    ending = fates.kinds_of_line(copies[-1].seen)
    usual: set[str] = set()
    last: list[Failure] = []
    for copy in reversed(copies):
        between = fates.kinds_of_line(copy.seen, until=last[-1].seen) if last else set()
        if len(usual | between) > _LINES_OF_A_MONITOR or fates.worked_after(copy.seen):
            break
        usual |= between
        last.append(copy)
    # Some rows of a monitor's table change their form, as "50s" does to "1min 20s".
    allowed = len(usual) // 4 if len(last) > 1 else _LINES_OF_A_NOTICE
    return last[::-1] if len(ending - usual) <= allowed else []
