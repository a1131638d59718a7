"""Names the library that a frame is in, and finds its version in the log."""

import re
from collections.abc import Sequence

from tracesift.model.log import Line
from tracesift.text.patterns import LazyPattern

_LINES_SEARCHED = 2000  # at each end of the log
_INSTALLED = LazyPattern(
    r"/(?:site|dist)-packages/(?:[\w.]+-(?P<version>\d[\w.+]*?)-py[^/]*\.egg/)?(?P<name>[A-Za-z_]\w*)"
)


def package_of(file: str, lines: Sequence[Line]) -> str | None:
    """ "peft 0.11.1", or "peft" where the log does not show the version."""
    match = _INSTALLED.search(file.replace("\\", "/"))
    if match is None:
        return None
    name = match["name"]
    version = match["version"] or _version(
        name, [*lines[:_LINES_SEARCHED], *lines[_LINES_SEARCHED:][-_LINES_SEARCHED:]]
    )
    return f"{name} {version}" if version else name


def _version(name: str, lines: Sequence[Line]) -> str | None:
    """As `pip list`, `pip freeze` and the libraries' own reports print it."""
    stem = name.lower().partition("_")[0]
    pattern = (
        rf"(?i)[\W\d]{{0,8}}(?:\[\w+\] |py)?{name.replace('_', '[-_]')}`?(?: version)?(?:==|\s*:\s*| +)"
        r"v?(\d+\.\d[\w.+]{0,30})(?:\s|$)"
    )
    found = {match[1] for line in lines if stem in line.text[:40].lower() and (match := re.match(pattern, line.text))}
    return found.pop() if len(found) == 1 else None
