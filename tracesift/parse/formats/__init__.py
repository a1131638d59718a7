"""Stack formats other than Python's ordinary traceback, one module each.

To add one, write a module with `parse(lines) -> Parsed`, list it in FORMATS, and give the prefilter its LITERALS.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module

from tracesift.model.log import Line
from tracesift.model.stacks import Parsed, Stack
from tracesift.parse.formats.linking import link
from tracesift.text.phrases import PhraseFinder

__all__ = ["LITERALS", "SIGNS", "link", "parse"]


def _with_digit(template: str) -> tuple[str, ...]:
    return tuple(template.format(digit) for digit in range(10))


# Each module gets what those before it left, and is not even imported unless one of its lower-case markers occurs.
FORMATS: dict[str, tuple[str, ...]] = {
    "rich_box": ("call last) ─", "call last) -", "❱", "\\u2771", "| > ", "│ /", "─╯"),
    "pytest_report": ("\n>   ", ": in ", "_ _ _ _ "),
    "ipython": (
        *("call last)\n", "call last) ", "  traceback (most", "cell in[", "cell in [", "input in [", ".py in "),
        *("--> ", "\n-> ", *(f"{edge}file {root}" for edge in ("\n", "  ") for root in ("~", "/", "c:", "d:"))),
    ),
    "loguru": ('> file "', "└ ", "  -> ", "\n-> "),
    "exception_group": ("exception group traceback", "sub-exception", "+---------------- "),
    "dagster": ("\nstack trace:\n",),
    "failed_collective": ("\n#0 ",),
    "sanitizer": ("========= invalid __",),
    "gdb": ("(lwp ", ") at ", ") from ", " in ?? ()", "traceback (most recent call first)", ", for file ", "  0x0000"),
    "faulthandler": ("(most recent call first)", *_with_digit("{} in ")),
    "py_spy": ("(idle)", "(active", "\npython v", "\nthread 0x"),
    "native": ("frame #", "[bt] (", "@ 0x", "@  ", "[0x", " 0x0000", "capturedtraceback", " from ??:", "! segfault "),
    "lua": ("stack traceback:", ": in function ", ": in main chunk"),
}
# faulthandler's frames are ordinary ones, but for a comma.
SIGNS = tuple(marker.strip("\n") for name, markers in FORMATS.items() if name != "faulthandler" for marker in markers)

# For the reader's prefilter, which ignores case and keeps only the lines near a hit: long dumps need one that recurs.
LITERALS: tuple[str, ...] = (
    *("most recent call", '", line ', "sub-exception", "+---------------- ", "_ _ _ _ ", "= failures ="),
    *("❱", "\\u2771", "│ > ", "─ locals ─"),
    *("<ipython-input-", "cell in[", "cell in [", "input in [", ".py in ", "--> \x1b", *_with_digit("--> {}")[1:]),
    *("(idle)", "(active)", "(active+gil)", " (torch/", "(libpython", "(libtorch", "(libc.so", "]: at 0x"),
    *("(lwp ", " () from ", " in ?? ()", "  0x0000", " from ??:"),
    *("stack trace of the failed collective", "/torch/distributed/c10d_logger.py:", 'binary file "'),
    *("frame #", "[bt] (", "@     0x", "@ 0x", ")[0x", ") [0x", "==== backtrace", "=========     "),
    *("stack traceback:", ": in function '", ": in main chunk"),
)


@cache
def _markers() -> PhraseFinder:
    return PhraseFinder(marker for markers in FORMATS.values() for marker in markers)


def parse(lines: Sequence[Line]) -> Parsed:
    """Reads one writer's lines. Ordinary Python tracebacks stay in `rest`."""
    rest = list(lines)
    text = "\n".join(["", *{line.text for line in rest}, ""])
    found = _markers().phrases_in(text.encode(errors="replace"))
    if not found:
        return Parsed([], rest)
    stacks: list[Stack] = []
    unplaced: list[Line] = []
    for module, markers in FORMATS.items():
        if not found.isdisjoint(markers):
            parsed: Parsed = import_module(f"{__name__}.{module}").parse(rest)
            stacks += parsed.stacks
            unplaced += parsed.unplaced
            rest = parsed.rest
    stacks.sort(key=lambda stack: stack.lines[0].position)
    return Parsed(stacks, rest, unplaced=tuple(unplaced))
