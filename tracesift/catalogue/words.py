"""Splits text into the terms that a search compares."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# The parts of OutOfMemoryError and CUDAError are words; those of cuDNN, NaN and GPUs are not.
_WORD = re.compile(r"[A-Z]+(?=[A-Z][a-z]{2})|[A-Z]?[a-z]+(?:[A-Z]+s?(?![a-z]))?|[A-Z]+s?|\d+|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(?:ing|e[ds]|[ey]|ie[ds]|(?<!s)s)$")
_SAME = {
    **dict.fromkeys(("hung", "freeze", "freezes", "frozen"), "hang"),
    **dict.fromkeys(("status", "returncode"), "code"),
    **dict.fromkeys(("cant", "can", "couldn", "could"), "cannot"),
    "segfault": "segmentation",
    "died": "die",
    "ran": "run",
}
_FILLER_WORDS = (
    "a an and are as at be by did do does for from get getting got had has have how i in is it its me my of on or our"
    " s t that the this to was we were what when while why will with"
)
_FILLER = frozenset(_FILLER_WORDS.split())


class Word(NamedTuple):
    term: str
    start: int
    end: int


def words_in(text: str) -> Iterator[Word]:
    for match in _WORD.finditer(text):
        word = match[0].lower()
        if word not in _FILLER:
            yield Word(term_of(word), *match.span())


def term_of(word: str) -> str:
    """The same for "hangs", "hanging" and "hung"."""
    return _ENDING.sub("", _SAME.get(word, word))
