"""How likely one frame is to be followed by another, from their text alone.

The figures are pseudo-counts: 1 weighs as much as having seen the call once.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from tracesift.model.stacks import Frame
from tracesift.tracebacks.traces import starts_process
from tracesift.untangle.code import names_in

NAMED = 4.0
HINTED = 0.4
UNKNOWN = 0.02  # the line calls something that could be anything
UNLIKELY = 0.001
IMPOSSIBLE = 1e-5

_LOOPS = ("for ", "iter(", "next(", "list(", "sum(", "tuple(", "sorted(", "join(", "yield from")
# What a line must hold for Python to call a function that it does not name.
_IMPLICIT = {
    "__enter__": ("with ",),
    "__exit__": ("with ",),
    "__aenter__": ("with ",),
    "__getitem__": ("[",),
    "__setitem__": ("] =",),
    "__iter__": _LOOPS,
    "__next__": _LOOPS,
    "next": _LOOPS,
    "__len__": ("len(",),
    "<module>": ("import", "exec(", "exec ", "execfile("),
    "_find_and_load": ("import",),
}
_COMPREHENSIONS = ("<listcomp>", "<genexpr>", "<dictcomp>", "<setcomp>")
_OUTERMOST = ("_bootstrap_inner", "__bootstrap_inner", "_run_module_as_main")
_BLOCKING = frozenset(("sleep", "acquire", "read", "recv", "select", "poll", "waitpid", "accept"))
_BUILTINS = frozenset(("int", "float", "open", "min", "max", "len", "input"))
_CALLED_VARIABLE = re.compile(r"(?:^|[^\w.]|self\.)\w+\(|[)\]]\(")
_PASSES_ON = re.compile(r"\(\*|, \*\w|[)\]]\(")


class Hints:
    def __init__(self, frames: Iterable[Frame]) -> None:
        frames = list(frames)
        self.functions = frozenset(frame.function for frame in frames)
        codes = [frame.code for frame in frames if frame.code]
        self.named = frozenset(name for code in codes for name in names_in(code)[0])
        self.managers = frozenset(name for code in codes if code.startswith("with ") for name in names_in(code)[0])
        # Functions that hand their arguments on to another one stand where that one is named.
        self.wrappers = frozenset(
            frame.function
            for frame in frames
            if frame.function not in self.named and frame.code and _PASSES_ON.search(frame.code[:300])
        ) | {"__call__", "wrapper", "wrapped", "inner"}
        self.uses_contextlib = any(_is_contextlib(frame) for frame in frames)

    def first(self, frame: Frame) -> float:
        return NAMED if starts_process(frame) else UNKNOWN

    def call(self, caller: Frame, callee: Frame) -> float:
        code, name = caller.code, callee.function
        if name in _OUTERMOST and caller.function != "_bootstrap":
            return IMPOSSIBLE
        if code is None:
            if name == "_bootstrap" or (name == "<module>" and not caller.file.startswith("<frozen")):
                return UNLIKELY
            return HINTED if name == "spawn_main" or (caller.file == callee.file and caller != callee) else UNKNOWN
        called, words = names_in(code)
        if _is_contextlib(caller):
            return NAMED if name in self.managers else UNLIKELY if self.managers & self.functions else UNKNOWN
        if name in called:
            return self._named(caller, callee, code)
        if name in _COMPREHENSIONS:
            near = caller.file == callee.file and abs((callee.line or 0) - (caller.line or 0)) <= 3
            if near and name != caller.function and (name == "<genexpr>" or "for" in words or code[-1] in "[({"):
                return NAMED * 2
            return UNKNOWN if name == "<genexpr>" or (near and "for" in words) else IMPOSSIBLE
        if name == "_bootstrap" or code.startswith("raise "):
            return IMPOSSIBLE if name != "__init__" else UNLIKELY
        if name in words:
            return HINTED * 2
        if name in _IMPLICIT:
            return self._implicit(callee, code)
        if name in {other.lstrip("_") for other in called}:
            return HINTED * 2
        if name == "__init__" and any(word[0].isupper() for word in called):
            return HINTED * 2
        return self._unnamed(caller, callee, code) * _crossing(caller.file, callee.file)

    def _named(self, caller: Frame, callee: Frame, code: str) -> float:
        name, same_file = callee.function, caller.file == callee.file
        if self.uses_contextlib and code.startswith("with "):
            return HINTED / 4  # calling a generator runs none of it
        if f"self.{name}(" in code or f".{name}(" not in code:
            return NAMED if same_file else NAMED / 4 * _crossing(caller.file, callee.file)
        if caller == callee or (name == caller.function == "__enter__" and same_file):
            return UNKNOWN
        if name == "__enter__" and _is_contextlib(callee):
            return UNKNOWN
        return NAMED / 2 * _crossing(caller.file, callee.file)

    def _implicit(self, callee: Frame, code: str) -> float:
        name = callee.function
        called = names_in(code)[0]
        if not any(sign in code for sign in _IMPLICIT[name]):
            return IMPOSSIBLE if name == "<module>" else UNLIKELY
        names_another = not called.isdisjoint(self.functions)
        if _is_contextlib(callee):
            return NAMED if names_another else HINTED
        return HINTED / 2 if names_another else NAMED / 2

    def _unnamed(self, caller: Frame, callee: Frame, code: str) -> float:
        called = names_in(code)[0]
        name = callee.function
        if any(sign in code for sign in _LOOPS[:3]) or "yield from" in code:
            return HINTED if "yield" in (callee.code or "") or "for " in (callee.code or "") else UNKNOWN * 2
        if not called and ")(" not in code and "](" not in code:
            return UNKNOWN / 4 if name not in self.named else UNLIKELY  # a property, an operator
        names_another = not called.isdisjoint(self.functions - {caller.function})
        variable = _CALLED_VARIABLE.search(code[:300]) is not None
        if _PASSES_ON.search(code[:300]) and not names_another:
            return HINTED / 4 if name in self.wrappers or name in self.named else HINTED
        if name in self.wrappers:
            if name == "__call__":
                return UNKNOWN / 4 if names_another else HINTED if variable else UNLIKELY
            return HINTED / 2 if names_another or variable else UNKNOWN
        if names_another:
            return UNLIKELY
        weight = UNKNOWN * 2 if variable else UNKNOWN / 8
        return weight / 4 if name in self.named else weight

    def ending(self, last: Frame, exception: str) -> float:
        if last.code is None:
            return UNKNOWN
        called, words = names_in(last.code)
        short = exception.rpartition(".")[2]
        if "raise" in words:
            if short in words:
                return NAMED * 2
            return UNLIKELY / 10 if any(word[0].isupper() for word in called) else HINTED
        if "assert" in words:
            return NAMED if short == "AssertionError" else UNKNOWN
        if short in ("KeyError", "IndexError") and "[" in last.code:
            return HINTED
        if called & (self.functions - {last.function}) or _is_contextlib(last):
            return UNLIKELY * 2
        if short == "KeyboardInterrupt" and (called & _BLOCKING or last.function in called):
            return HINTED * 2
        if called and called <= _BUILTINS:
            return HINTED
        return UNKNOWN if _CALLED_VARIABLE.search(last.code[:300]) else UNKNOWN * 4


def _is_contextlib(frame: Frame) -> bool:
    return frame.function in ("__enter__", "__exit__") and frame.file.endswith("contextlib.py")


def _crossing(caller: str, callee: str) -> float:
    """Calls stay in a file more often than not, and a library rarely calls the code that uses it."""
    if caller == callee:
        return 2.0
    return 0.25 if _layer(caller) < _layer(callee) else 1.0


@lru_cache(1024)
def _layer(file: str) -> int:
    path = file.replace("\\", "/").lower()
    return 1 if "-packages/" in path else 0 if "/lib/" in path and "python" in path else 2
