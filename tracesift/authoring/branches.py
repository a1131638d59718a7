"""Finds the alternatives of a clause's pattern that nothing shows to be live.

A pattern is tried only on messages that hold one of the clause's phrases. A wording that is added to the pattern and
not to the phrases never matches, and nothing else would tell.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from tracesift.model.signature import MessageRule
from tracesift.signatures.searcher import PatternSearcher

_TOKEN = re.compile(
    r"(?s)\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?(?:P?<\w+>|<?[=!]|[a-z-]*:|[>|])|(?:[*+?]|\{[\d,]+\})[?+]?|."
)
_FLAGS = re.compile(r"(?:\(\?[a-zA-Z]+\))*")
_ANYTHING = "\0"
_MOST_SPELLINGS = 500


def unreached_branches(rule: MessageRule, messages: Sequence[str]) -> Iterator[str]:
    """Each top-level alternative that spells out no phrase, and matches no phrase and no message with a phrase."""
    pattern = rule.pattern or ""
    flags = "".join(_FLAGS.findall(pattern)[:1])
    branches = _alternatives(_TOKEN.findall(pattern[len(flags) :]))
    if len(branches) < 2:
        return
    phrases = [phrase.lower() for phrase in rule.text]
    reached = [*rule.text, *(text for text in messages if any(phrase in text.lower() for phrase in phrases))]
    searcher = PatternSearcher()
    for branch in branches:
        if any(phrase in spelling for spelling in _spellings(branch) for phrase in phrases):
            continue
        # The others are disabled, not removed, so that groups keep their numbers.
        alone = flags + "|".join(("" if other is branch else "(?!)") + "".join(other) for other in branches)
        if not any(searcher.finds(alone, text) for text in reached):
            yield "".join(branch)


def _depths(tokens: Sequence[str]) -> Iterator[int]:
    """How many groups are open after each token."""
    depth = 0
    for token in tokens:
        depth += token.startswith("(") - (token == ")")
        yield depth


def _alternatives(tokens: Sequence[str]) -> list[list[str]]:
    branches: list[list[str]] = [[]]
    for token, depth in zip(tokens, _depths(tokens), strict=True):
        if token == "|" and depth == 0:
            branches.append([])
        else:
            branches[-1].append(token)
    return branches


def _spellings(tokens: Sequence[str]) -> list[str]:
    """Lower-case texts that the branch stands for, with _ANYTHING where it fixes no character."""
    parts: list[list[str]] = []
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.startswith("("):
            length = next((count for count, depth in enumerate(_depths(tokens[index:])) if depth == 0), len(tokens))
            inner = _alternatives(tokens[index + 1 : index + length])
            parts.append([""] if token.endswith("!") else [one for branch in inner for one in _spellings(branch)])
            index += length
        elif token[0] in "*?" and parts:
            parts[-1].append("")
        elif token[0] not in "+{":
            parts.append(_characters(token.lower()))
        index += 1
    return ["".join(choice) for choice in islice(product(*parts), _MOST_SPELLINGS)]


def _characters(token: str) -> list[str]:
    if token in ("^", "$", r"\b"):
        return [""]
    if token.startswith("\\"):
        return [" " if token == r"\s" else _ANYTHING if token[-1].isalnum() else token[-1]]
    if token.startswith("["):
        return list(dict.fromkeys(token[1:-1])) if re.fullmatch(r"\[[\w :]{1,4}\]", token) else [_ANYTHING]
    return [_ANYTHING if token == "." else token]
