"""Restores what Markdown and word processors do to a traceback's `File` lines."""

from tracesift.clean.rows import compiled

_FRAME = r'(\s*)File "([^"]{1,500})"(, line \d+,? in) ?(\S*)\s*'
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


def straighten_quotes(text: str) -> str:
    """Curly quotes in a trace or an error message were straight when it was printed."""
    if not compiled(r"File [“”„]|Error\b|: in function|: in \w+ ‘").search(text):
        return text
    return text.translate({0x201C: '"', 0x201D: '"', 0x201E: '"', 0x2018: "'", 0x2019: "'"})


def restored_frames(texts: set[str]) -> dict[str, str]:
    """The repaired form of each frame line that lost "<module>" or the underscores of a special name."""
    frames = [text for text in texts if '", line ' in text]
    # Had the text been rendered as Markdown, no double underscore would be left.
    rendered = not any("__" in text for text in frames)
    repairs = {}
    for text in frames:
        name = text.rstrip().rpartition(" ")[2]
        suspect = name == "in" or "**" in text or (rendered and (_may_be_special(name) or "init.py" in text))
        if suspect and (frame := compiled(_FRAME).fullmatch(text)):
            indent, path, middle, name = frame.groups()
            path, name = (compiled(r"\*\*([a-z_]+)\*\*").sub(r"__\1__", part) for part in (path, name))
            if rendered:
                path, name = _with_underscores(path, name)
            repairs[text] = f'{indent}File "{path}"{middle} {name or "<module>"}'
    return repairs


def _may_be_special(name: str) -> bool:
    return name in _ONLY_SPECIAL or name in ("call", "init", "iter", "next", "len", "enter", "exit")


def _with_underscores(path: str, name: str) -> tuple[str, str]:
    portable = path.replace("\\", "/")
    if compiled(r"-packages/(?:torch|numpy|tensorflow|mxnet)/(?:.*/)?(?<!/nn/)init\.py$").search(portable):
        path = path.removesuffix("init.py") + "__init__.py"
    known = any(portable.endswith(file) and name in names for file, names in _SPECIAL_IN.items())
    is_special = known or (name in _ONLY_SPECIAL and "-packages/" not in portable) or name == "del"
    return path, f"__{name}__" if is_special else name
