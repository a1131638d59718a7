"""What can be told from the text of a source line."""

import re
from functools import lru_cache

_STATEMENT = re.compile(
    r"(?:return|raise|yield|await|assert|import|del|pass|break|continue)\b(?!:)"
    r"|(?:with|for|if|elif|while|async|def|class|except)\b.*(?:[:(,\\]$|#)"
    r"|from [\w.]+ import "
    r"|[\w.]+(?:\[.{0,80}\])?(?:, ?[\w.*]+){0,12},? (?:[-+*/|&@]|//)?= \S"
    r"|[A-Za-z_][\w.]*[(\[]"
    r"|[A-Za-z_][\w.]*=[\w.]+\("
    r"|[(\[].{0,200} for \w"
    r"|\([\w, ]{1,80}\) = "
)
_CALLED = re.compile(r"\b(\w+)\(")
_WORD = re.compile(r"\w+")


@lru_cache(4096)
def looks_like_code(text: str) -> bool:
    return _STATEMENT.match(text[:300]) is not None


@lru_cache(4096)
def names_in(code: str) -> tuple[frozenset[str], frozenset[str]]:
    """The names that a line calls, and all of its words."""
    code = code[:300]
    return frozenset(_CALLED.findall(code)), frozenset(_WORD.findall(code))
