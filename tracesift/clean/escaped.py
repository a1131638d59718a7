"""Unpacks a trace that was printed inside a string: a repr, a bytes literal or a piece of JSON."""

from re import Match

from tracesift.clean.rows import compiled

_SIGN = (
    r'\\n(?:\[rank\d+\]:)?[ |]{0,12}File \\{0,7}"[^"]{1,500}", line \d'
    r'|", line \d+, in [\w<>.]{1,200}(?:\\{1,4}r)?\\{1,4}n'
    r"|stack traceback:(?:\\{1,4}r)?\\{1,4}n(?:\\{1,4}t| )|\\nframe #\d"
)
# A Windows path whose backslashes were not doubled holds no escapes: C:\new\train.py.
_ESCAPE = (
    r'(?P<path>File "(?:[A-Za-z]:|\.{0,2}[\w-]{0,60})\\(?![\\"])[^"]{0,500}"(?=, line)|\b[A-Z]:\\(?!\\)[^\s\'"]{0,300})'
    r"|(?P<bytes>(?:\\x[0-9a-f]{2})+)|(?P<units>(?:\\u[0-9a-fA-F]{4})+)|\\(?P<character>.)"
)
_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"', "/": "/"}
_REPR_START = r"(?<![\w.])([A-Za-z_][\w.]{0,100}(?:Error|Exception))(?:\(|: )$"
_MOST_LAYERS = 3


def split_escaped(text: str, layers: int = _MOST_LAYERS) -> list[str] | None:
    """The text before the string, the string's lines, and the text after it."""
    sign = compiled(_SIGN).search(text)
    if sign is None:
        return None
    before, body, after = _enclosing_string(text, sign.start())
    body = compiled(_ESCAPE).sub(_unescape, body)
    if "\n" in body:
        lines = body.removesuffix("\n").split("\n")
    elif layers > 1 and (inner := split_escaped(body, layers - 1)):
        lines = inner
    else:
        return None
    if exception := compiled(_REPR_START).search(before[-120:]):
        before, lines[0] = before[: -len(exception[0])], f"{exception[1]}: {lines[0]}"
    before = before.removesuffix("b") if before[-2:-1] in " =(:" else before
    return [*_if_worded(before.rstrip()), *lines, *_if_worded(after.lstrip(",)]} "))]


def unescape_quotes(text: str) -> str:
    """Repairs a message that was copied out of a repr."""
    if text.startswith((" ", "\t")) or text.count("'") != text.count("\\'") or ":\\" in text:
        return text
    return text.replace("\\'", "'")


def _if_worded(text: str) -> list[str]:
    return [text] if any(map(str.isalnum, text)) else []


def _enclosing_string(text: str, inside: int) -> tuple[str, str, str]:
    opening: Match[str] | None = None
    for token in compiled(r"""\\.|(?<=[^\Wb])'(?=\w)|(?P<quote>['"])""").finditer(text):
        quote = token["quote"]
        if opening is None and token.start() > inside:
            break
        if quote and opening is None:
            opening = token
        elif opening is not None and quote == opening[0]:
            if token.start() > inside:
                if text[token.end() : token.end() + 1] not in ",)]} `":
                    continue  # not the string's end: whoever wrote it did not escape quotes
                if text.startswith(", line ", token.end()):
                    break
                return text[: opening.start()], text[opening.end() : token.start()], text[token.end() :]
            opening = None
    else:
        if opening is not None:
            return text[: opening.start()], text[opening.end() :], ""
    return "", text, ""


def _unescape(escape: Match[str]) -> str:
    if escape["path"]:
        return escape[0]
    if escape["bytes"]:
        data = bytes.fromhex(escape[0].replace("\\x", ""))
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("latin-1")
    if escape["units"]:
        return bytes.fromhex(escape[0].replace("\\u", "")).decode("utf-16-be", "replace")
    return _CHARACTERS.get(escape["character"], escape[0])
