"""Restores what Markdown and word processors do to a traceback's `File` lines."""

from tracesift.clean.rows import Row, compiled

_FRAME = r'(\s*)File "([^"]{1,500})"(, line \d+,? in) ?(\S*)\s*'
_CURLED_FRAMES = ("File “", "File ”", "File „", ": in function ‘")
_CURLED_MESSAGE = (
    r"^[^'\"]*(?:KeyError:|AttributeError:|TypeError:|module named|import name|NameError: name|argument) ‘"
)
# Nobody gives a function one of these names without its underscores.
_ONLY_SPECIAL = frozenset({"getitem", "setitem", "delitem", "getattr", "setattr", "getattribute", "getitems", "del"})
# These are common names too, but not in these files.
_SPECIAL_IN = {
    "torch/nn/modules/module.py": ("call",),
    "data/dataloader.py": ("init", "iter", "next", "len"),
    "torch/serialization.py": ("init", "enter", "exit"),
    "multiprocessing/synchronize.py": ("init", "enter", "exit"),
    "multiprocessing/popen_fork.py": ("init",),
    "torch/nn/parallel/distributed.py": ("init",),
    "torch/distributed/launcher/api.py": ("call",),
    "contextlib.py": ("enter", "exit"),
    "tqdm/std.py": ("iter",),
}


def straighten_quotes(rows: list[Row], whole: str) -> bool:
    """Curly quotes were straight where Python or Lua prints straight ones, and so in the rest of such a trace."""
    is_curled = any(start in whole for start in _CURLED_FRAMES)
    # Lines that an editor took for code keep their straight quotes beside a message that lost them.
    pattern = compiled(r"File [“”„]|Error\b|: in \w+ ‘" if is_curled else _CURLED_MESSAGE)
    curled = [row for row in rows if not row.text.isascii() and pattern.search(row.text)]
    for row in curled:
        row.text = row.text.translate({0x201C: '"', 0x201D: '"', 0x201E: '"', 0x2018: "'", 0x2019: "'"})
    return bool(curled)


def restored_frames(texts: set[str]) -> dict[str, str]:
    """The repaired form of each frame line that lost "<module>" or the underscores of a special name."""
    frames = [text for text in texts if '", line ' in text]
    # Had the text been rendered as Markdown, no double underscore would be left.
    rendered = not any("__" in text for text in frames)
    # Nor would "<module>", unless a repair put it back: then only the names that a library's file fixes are sure.
    is_sure = not any("<module>" in text and text.startswith(" ") for text in frames)
    repairs = {}
    for text in frames:
        name = text.rstrip().rpartition(" ")[2]
        suspect = name == "in" or "**" in text or (rendered and (_may_be_special(name) or "init.py" in text))
        if suspect and (frame := compiled(_FRAME).fullmatch(text)):
            indent, path, middle, name = frame.groups()
            path, name = (compiled(r"\*\*([a-z_]+)\*\*").sub(r"__\1__", part) for part in (path, name))
            if rendered:
                path, name = _with_underscores(path, name, is_sure)
            repairs[text] = f'{indent}File "{path}"{middle} {name or "<module>"}'
    return repairs


def _may_be_special(name: str) -> bool:
    return name in _ONLY_SPECIAL or name in ("call", "init", "iter", "next", "len", "enter", "exit")


def _with_underscores(path: str, name: str, was_rendered: bool) -> tuple[str, str]:
    portable = path.replace("\\", "/")
    if compiled(r"-packages/(?:torch|numpy|tensorflow|mxnet)/(?:.*/)?(?<!/nn/)init\.py$").search(portable):
        path = path.removesuffix("init.py") + "__init__.py"
    known = any(portable.endswith(file) and name in names for file, names in _SPECIAL_IN.items())
    is_special = known or name == "del" or (was_rendered and name in _ONLY_SPECIAL and "-packages/" not in portable)
    return path, f"__{name}__" if is_special else name
