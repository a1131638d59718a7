"""Tells a shell script's word of success from its program's. A script prints that however the program ended."""

from collections.abc import Sequence
from itertools import takewhile

from tracesift.job.events import ends_a_process, is_refusal, names_a_cause
from tracesift.model.observations import Error, Finished, Observation, Result, Step

_LINES_TO_AN_ECHO = 6


def mark_echoes(observations: Sequence[Observation]) -> None:
    """Such a line is the script's if it stands straight below its program's end."""
    for index in [at for at, seen in enumerate(observations) if type(seen.what) in (Finished, Result)]:
        if _may_be_an_echo(observations[index]):
            above = reversed(observations[max(0, index - _LINES_TO_AN_ECHO) : index])
            if any(map(_was_the_end, takewhile(lambda seen: not isinstance(seen.what, Step), above))):
                observations[index].what = Finished("script")


def _may_be_an_echo(seen: Observation) -> bool:
    what = seen.what
    claims = (isinstance(what, Finished) and what.by == "program") or (isinstance(what, Result) and what.notice)
    return claims and not (seen.line.level or seen.line.writer.key)


def _was_the_end(seen: Observation) -> bool:
    """Below a traceback, it may be Python's buffer, or the script that caught the error; not so if a child died."""
    what = seen.what
    if not isinstance(what, Error):
        return ends_a_process(seen)
    if what.stack is None or what.stack.language != "python":
        return what.form == "shell" or is_refusal(seen) or ends_a_process(seen) or names_a_cause(seen)
    only_points = what.wrapper or any(one.signature.kind == "symptom" for one in what.matches)
    return is_refusal(seen) or (ends_a_process(seen) and bool(only_points))
