"""What an observation means for its process."""

from collections.abc import Iterable

from tracesift.model.log import ERROR_LEVELS
from tracesift.model.observations import Error, Exited, Interrupted, Observation, Output, Step

_ROUTINE = frozenset({Output, Step})
_NEARLY_ALL = 0.8  # of the steps; the last few need not be logged


def eventful(observations: Iterable[Observation]) -> list[Observation]:
    """Without steps and plain output, which most of a log is."""
    return [seen for seen in observations if type(seen.what) not in _ROUTINE]


def is_aside(seen: Observation) -> bool:
    return type(seen.what) is Output and seen.what.aside


def is_stop(seen: Observation) -> bool:
    """Whether the job was told to end, from outside."""
    what = seen.what
    if isinstance(what, Exited):
        return what.signature is not None and what.signature.stops and not what.cleanup
    return isinstance(what, Error) and any(one.signature.stops and not one.rule.is_routine for one in what.matches)


def ends_a_process(seen: Observation) -> bool:
    what = seen.what
    if isinstance(what, Error):
        return (what.uncaught and (what.stack is None or what.stack.fate in ("final", "relay"))) or is_stop(seen)
    return isinstance(what, Exited | Interrupted)


def verdict_of(seen: Observation) -> str | None:
    return seen.what.verdict if isinstance(seen.what, Exited) else None


def is_refusal(seen: Observation) -> bool:
    """Whether a program did not even start: it is missing, does not compile, or rejects its command line."""
    return isinstance(seen.what, Error) and seen.what.at_start


def is_trouble(seen: Observation) -> bool:
    what = seen.what
    if isinstance(what, Error):
        known = any(one.signature.kind != "harmless" and not one.rule.is_routine for one in what.matches)
        return known or what.at_start or what.form in ("traceback", "exception", "fatal")
    return isinstance(what, Exited | Interrupted)


def is_logged_error(seen: Observation) -> bool:
    return isinstance(seen.what, Error) and seen.line.level in ERROR_LEVELS


def is_unbuffered(seen: Observation) -> bool:
    """A bar goes to standard error, and a logger flushes each record. Plain output may be older than it looks."""
    return isinstance(seen.what, Step) and (seen.what.elapsed is not None or seen.line.level is not None)


def is_nearly_done(step: Step) -> bool | None:
    """None for a loop that does not give its length."""
    return step.counters[-1] >= _NEARLY_ALL * step.total if step.total and step.counters else None


def names_a_cause(seen: Observation) -> bool:
    """In the program's main line of work, which goes on after its training: it saves, evaluates, copies."""
    what = seen.what
    if not isinstance(what, Error) or what.warning or what.goes_on:
        return False
    is_minor = what.stack is not None and (what.stack.role != "main" or what.stack.fate == "ignored")
    sure = (one.signature for one in what.matches if one.rule.confidence == "high" and not one.rule.warning)
    return not is_minor and any(signature.kind == "cause" for signature in sure)
