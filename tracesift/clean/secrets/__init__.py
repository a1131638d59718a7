"""Masks credentials: by their known form, by a word near them, by the lines above, and wherever one of those recurs."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from re import Match

from tracesift.clean.rows import Row, compiled
from tracesift.clean.secrets import known, multiline, names
from tracesift.clean.secrets.values import MASK, Span, looks_random
from tracesift.text.phrases import PhraseFinder, lines_at

__all__ = ["MASK", "redact_rows", "redact_text", "redactions"]

_HINTS = PhraseFinder((*known.HINTS.phrases, *names.HINTS.phrases))
_OF_A_MODEL = (b"okens", b"okeniz")  # a language model's log has "tokens" or "tokenizer" on most lines
_ESCAPE = r"""\\+(?:[nrt"']|x[0-9a-f]{2}|u[0-9a-f]{4})|%[0-9A-Fa-f]{2}"""
_SIGNS = {"%3d": "=", "%3a": ":", "%22": '"', "%27": "'"}


def redact_rows(rows: list[Row], distinct: set[str]) -> None:
    whole = "\n".join(distinct)
    by_text, hinted = _find(whole)
    by_row = list(multiline.next_line_spans(rows, hinted))
    if "PRIVATE KEY" in whole:
        by_row += multiline.private_key_spans(rows)
    if "└" in whole or " locals " in whole or "  -> " in whole:
        by_row += multiline.local_value_spans(rows)
    for row, span in by_row:
        by_text[row.text].append(span)
    if by_text:
        masked = _mask_all(by_text, whole)
        for row in rows:
            row.text = masked.get(row.text, row.text)


def redact_text(text: str) -> str:
    masked = _mask_all(_find(text)[0], text)
    return "\n".join(masked.get(line, line) for line in text.split("\n")) if masked else text


def redactions(texts: Iterable[str]) -> dict[str, str]:
    """The masked form of each one-line text that holds a secret."""
    whole = "\n".join(texts)
    return _mask_all(_find(whole)[0], whole)


def _find(whole: str) -> tuple[defaultdict[str, list[Span]], set[str]]:
    """The secrets in each line, and the lines that held a hint. Most lines hold none, and meet no pattern."""
    data = whole.encode(errors="surrogatepass")
    hinted = lines_at(data, (end for end in _HINTS.ends(data) if not data.startswith(_OF_A_MODEL, end - len("oken"))))
    prefixed = lines_at(data, known.long_run_ends(data))
    found: defaultdict[str, list[Span]] = defaultdict(list)
    for text in hinted | prefixed:
        for view in _views(text):
            spans = [*known.known_spans(view), *names.name_spans(view)] if text in hinted else []
            spans += known.prefixed_spans(view) if text in prefixed else ()
            if spans:
                found[text] += spans
    return found, hinted


def _views(text: str) -> Collection[str]:
    """The text, and the same with `\\n`, `%20` and their like spelt out at the same offsets."""

    def plain(escape: Match[str]) -> str:
        code = escape[0]
        return (code[-1] if code[-1] in "\"'" else _SIGNS.get(code.lower(), " ")).rjust(len(code))

    return {text, compiled(_ESCAPE).sub(plain, text)} if "\\" in text or "%" in text else (text,)


def _mask_all(found: defaultdict[str, list[Span]], whole: str) -> dict[str, str]:
    """A value that was a secret in one line is one in all, unless it could be an ordinary word or number."""
    values = {text[start:end] for text, spans in found.items() for start, end in spans}
    values = {value for value in values if _is_distinctive(value)}
    if values:
        finder = PhraseFinder(value for value in values if value.isascii())
        for text in finder.lines_with(whole) if finder.phrases else ():
            lowered = text.encode("ascii", "replace").decode().lower()  # of the same length
            spans = ((start, start + len(phrase)) for phrase, start in finder.find(lowered))
            found[text] += [(start, end) for start, end in spans if text[start:end] in values]
    return {text: _mask(text, spans) for text, spans in found.items() if spans}


def _is_distinctive(value: str) -> bool:
    mixes_kinds = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return 8 <= len(value) <= 500 and (mixes_kinds or looks_random(value))


def _mask(text: str, spans: list[Span]) -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    masked = "".join([*pieces, text[done:]])
    if text.endswith(" │") and len(masked) < len(text):  # rich's box keeps its right edge
        inside = masked.rstrip(" │")
        return inside + " " * (len(text) - len(masked)) + masked[len(inside) :]
    return masked
