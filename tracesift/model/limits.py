"""The stated limits of one analysis. Each lies above what real jobs bring; docs/limits.md explains them."""

from typing import NamedTuple


class Limits(NamedTuple):
    line_length: int = 256 << 10  # bytes kept of one line
    nesting: int = 8  # layers of archives and compression around one log
    unpacked_bytes: int | None = None  # all the input, once unpacked
    expansion: int = 500  # unpacked bytes for each byte of input ...
    expansion_grace: int = 1 << 30  # ... beyond this many
    files: int = 100_000  # files, folders and archive members
    notebook_bytes: int = 256 << 20  # a notebook is read whole
    kept_lines: int = 1_000_000  # lines handed to the parsers
    kept_bytes: int = 256 << 20  # the size of those lines
    stacks: int = 100_000
    incidents: int = 1_000
