"""The parts of a signature that a search looks through, and how much a word in each counts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracesift.catalogue.advice import advice_groups
from tracesift.model.signature import Signature

_WEIGHTS = {
    "title": 1.0,
    "id": 1.0,
    "message": 0.8,
    "exit": 0.8,
    "example": 0.55,
    "explanation": 0.55,
    "advice": 0.3,
    "kind": 0.9,
}
# Linux's numbers, wherever the search runs.
_SIGNALS = {
    1: "SIGHUP, Hangup",
    2: "SIGINT, Interrupt",
    4: "SIGILL, Illegal instruction (core dumped)",
    6: "SIGABRT, Aborted (core dumped)",
    7: "SIGBUS, Bus error (core dumped)",
    8: "SIGFPE, Floating point exception (core dumped)",
    9: "SIGKILL, Killed",
    11: "SIGSEGV, Segmentation fault (core dumped)",
    15: "SIGTERM, Terminated",
}
_NUMBER_GROUP = re.compile(r"\(\?P?<(\w+)>((?:\d|\||\[[\d-]+\])+)\)")


class SearchText(NamedTuple):
    part: str  # a key of _WEIGHTS
    text: str

    @property
    def weight(self) -> float:
        return _WEIGHTS[self.part]


def passages_of(signature: Signature) -> list[SearchText]:
    return list(dict.fromkeys(_passages(signature)))


def phrases_of(signature: Signature) -> list[str]:
    """What programs print, as opposed to how people describe it."""
    return list(dict.fromkeys(phrase.strip() for rule in signature.messages if not rule.words for phrase in rule.text))


def _passages(signature: Signature) -> Iterator[SearchText]:
    yield SearchText("title", signature.title)
    yield SearchText("id", signature.id)
    for rule in signature.messages:
        yield from (SearchText("message", phrase.strip()) for phrase in rule.text)
        # Codes that only the pattern lists, as in (?P<xid>74|14[4-9]).
        for name, choices in _NUMBER_GROUP.findall(rule.pattern or ""):
            codes = filter(re.compile(choices).fullmatch, map(str, range(1000)))
            yield from (SearchText("message", f"{name.capitalize()} {code}") for code in codes)
    for number in filter(None, (rule.signal for rule in signature.exits)):
        name = f": {_SIGNALS[number]}" if number in _SIGNALS else ""
        yield SearchText("exit", f"exit code {128 + number}, exitcode -{number} or signal {number}{name}")
    if any(rule.signal is None for rule in signature.exits):
        yield SearchText("exit", "exit code 1, or any other that is not 0")
    yield SearchText("explanation", signature.explanation)
    for example in signature.examples:
        yield from (SearchText("example", line.strip()) for line in example.splitlines() if line.strip())
    for group in advice_groups(signature):
        yield from (
            SearchText("advice", text) for text in (group.heading, *(step.text for step in group.steps)) if text
        )
    if signature.kind in ("hang", "harmless"):
        yield SearchText("kind", "The job hangs" if signature.kind == "hang" else "A harmless warning")
