"""Repairs the last words of processes that died together. Each writes such a line in pieces, so they run together."""

from tracesift.clean.rows import compiled

_LONGEST = 2000
_FATAL = "Fatal Python error: "
_SIGNAL = r"Aborted|Segmentation fault|Bus error|Floating[- ]point exception|Illegal instruction"
_PIECE_OF_A_DUMP = r'hread 0x|most recent call first|  File |", line |^, line |[0-9a-f]{16}'
_THROW, _WHAT = "terminate called after throwing an instance of '", "  what():  "
_SYNTAX_ERROR = r"[\^~]*((?:Syntax|Indentation|Tab)Error)\1*(?:: )+(.*)"


def mended_last_words(texts: set[str]) -> dict[str, str]:
    """Each torn line as one process would have written it. Torn tracebacks are left to `untangle`."""
    suspects = [text for text in texts if ("rror" in text or _THROW in text or _WHAT in text) and len(text) < _LONGEST]
    repairs = _signals([text for text in suspects if _FATAL in text]) | _throws(suspects)
    unread = [match for text in suspects if "Error" in text and (match := compiled(_SYNTAX_ERROR).fullmatch(text))]
    if unread and not any("Traceback (most" in text for text in texts):
        repairs |= {one.string: f"{one[1]}: {_once(one[2])}" for one in unread}
    return {text: repaired for text, repaired in repairs.items() if repaired != text}


def _signals(texts: list[str]) -> dict[str, str]:
    named = {text: match[0] for text in texts if (match := compiled(rf"(?<={_FATAL})(?:{_SIGNAL})").search(text))}
    repairs = {}
    for text in texts if named else ():
        rest = compiled(rf"{_FATAL}|{_SIGNAL}").sub("", text)
        if not rest:
            repairs[text] = _FATAL + named.get(text, min(named.values()))
        elif compiled(_PIECE_OF_A_DUMP).search(rest) and not text.startswith(_FATAL + named.get(text, "\n")):
            repairs[text] = rest
    return repairs


def _throws(texts: list[str]) -> dict[str, str]:
    if not any(text.count(_THROW) > 1 or text.count(_WHAT) > 1 for text in texts):
        return {}
    # No process can write more than its type before the first has ended this line.
    headings = {text: text.replace(_THROW, "") for text in texts if text.startswith(_THROW)}
    types = {text: _once(rest[:-1]) for text, rest in headings.items() if compiled(r"[\w:]+'").fullmatch(rest)}
    names = set(types.values())
    repairs = {text: f"{_THROW}{name}'" for text, name in types.items()}
    for text in (text for text in texts if names and _WHAT in text and text.startswith((_WHAT, _THROW, *names))):
        said = (_once(_without_types(piece, names)) for piece in text.replace(_THROW, _WHAT).split(_WHAT))
        repairs[text] = _WHAT + " ".join(dict.fromkeys(filter(None, said)))
    return repairs


def _without_types(piece: str, names: set[str]) -> str:
    piece = piece.removesuffix("'") if piece.count("'") % 2 else piece
    while name := next((name for name in names if piece.startswith(name) or piece.endswith(name)), None):
        piece = piece.removeprefix(name).removesuffix(name)
    return piece


def _once(text: str) -> str:
    """Without the copies of itself that follow it."""
    return text[: (text + text).find(text, 1)] if len(text) > 8 else text
