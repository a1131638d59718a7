"""Regular expressions that compile on first use: most runs need few of them, and each costs start-up time."""

import re
from collections.abc import Callable
from functools import cached_property

ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
HEX_ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15)


def with_zeros(text: str) -> str:
    """The text with every digit made 0. Most patterns match it as they match the text, and it recurs far more."""
    return text.encode(errors="surrogatepass").translate(ZEROS).decode(errors="surrogatepass")


class LazyPattern:
    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self._source)

    # From their first use on, these are the compiled pattern's own methods.
    @cached_property
    def search(self) -> Callable[[str], re.Match[str] | None]:
        return self.compiled.search

    @cached_property
    def match(self) -> Callable[[str], re.Match[str] | None]:
        return self.compiled.match


_NUMBERS = LazyPattern(r"0x[0-9a-f]+|\d+")


def without_numbers(text: str) -> str:
    return _NUMBERS.compiled.sub("N", text)
