"""Takes off the HTML that a web page or an editor wrapped round a log.

A job prints tags and entities too, in its messages and source lines. So they count as damage only where they stand in
a place that a program would not put them: round a whole trace, at its line breaks, or in its own syntax.
"""

from collections import Counter
from re import Match

from tracesift.clean.rows import TRACE_MARK, Row, compiled, joined, spliced
from tracesift.clean.terminal import without_codes

_NAME = "details|summary|pre|code|p|div|span|font|b|i|u|strong|em|blockquote|samp|tt|html|body"
_TAG = rf"<(?P<closing>/?)(?P<name>{_NAME})(?P<attributes> [a-z-]+(?:=[^<>]{{0,300}})?)?>"
_BREAK = r"<br ?/?>"
_QUOTED = r"""(?<!\w)[bfr]?(?:'[^']{0,4000}+'|"[^"]{0,4000}+")"""
_ERROR = r"[\w.]{0,80}(?:Error|Exception)\b"
_OUTPUT = rf"(?:\s|&nbsp;)*+(?:Traceback \(|stack traceback:|File (?:\"|&quot;)|{_ERROR}|Killed|\[rank\d)"
_WRAPPER_TAG = rf"<(?:(?<=\n<)(?:{_NAME})|/?(?:details|pre)|code>)"  # far quicker to rule out than the sign
_WRAPPER_SIGN = (
    r"(?m)^[> ]{0,4}</?(?:details|pre)[ >]|</(?:details|pre)>\s*$"
    rf"|^(?:<(?:{_NAME})(?: [^<>\n]{{0,300}})?>){{1,9}}{_OUTPUT}|<(?:pre|code)>(?:Traceback \(|stack traceback:)"
)
_BREAK_SIGN = (
    rf"(?:call last\):|stack traceback:|, line \d+, in [^\s<]{{1,200}}|in <module>)\s*{_BREAK}"
    rf"|{_BREAK}(?:\s|&nbsp;)*File (?:\"|&quot;)"
)
_ENTITY = r"&(?:[a-z]{2,6}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"
_QUOTE_ENTITY = r"&(?:amp;)*(?:quot|apos|#0?3[49]|#x2[27]);"
_ENTITY_SIGN = (
    rf"(?m)(?:File|KeyError:|module named|no attribute|in function|NameError: name) {_QUOTE_ENTITY}"
    r"|(?:, in |in function |\]|: {1,8}|File \")&(?:amp;)*lt;"
    r"(?:module|lambda|\w+comp|genexpr|std(?:in|out|err)|string|frozen|unknown|ipython|N/A|/[\w/]+)"
    r"|^(?:&gt;(?: |$)|\s*&nbsp;|&#160;|&#x20;)|-&gt; ?\d|Assertion `[^`\n]{0,200}&(?:[lg]t|amp);"
)
_ESCAPE_LAYERS = 3


def may_hold_html(whole: str) -> bool:
    return compiled("<(?:/|br|pre|details)").search(whole) is not None or _has_entity(whole)


def _has_entity(text: str) -> bool:
    return compiled(_ENTITY).search(text) is not None


def strip_html(rows: list[Row]) -> tuple[list[Row], bool]:
    """Also tells whether the rows showed that they were HTML."""
    marked = [row for row in _outside_pages(rows) if "<" in row.text or "&" in row.text]
    text = joined(marked)
    # Whatever escapes a log escapes all of it, so beside a raw "<module>" only the lines that show it were escaped.
    has_raw = ", in <module>" in text
    escaped = _has_entity(text) and compiled(_ENTITY_SIGN).search(text) is not None
    wrapped = compiled(_WRAPPER_TAG).search(text) is not None and compiled(_WRAPPER_SIGN).search(text) is not None
    replacements = _split_at_breaks(marked, rows, escaped and not has_raw) if "<br" in text else {}
    if not (escaped or wrapped or replacements):
        return rows, False
    rows = spliced(rows, replacements)
    own = _outside_pages(rows)
    if wrapped or (escaped and not has_raw):
        rows = spliced(rows, _strip_tags(own, escaped and not has_raw))
        own = _outside_pages(rows)
    if escaped and has_raw:
        own = [row for row in own if "&" in row.text and compiled(_ENTITY_SIGN).search(row.text)]
    elif not escaped:
        own = [] if has_raw else [row for row in own if row.fenced]
    _decode_entities([row for row in own if "&" in row.text])
    return rows, True


def _outside_pages(rows: list[Row]) -> list[Row]:
    """Leaves out each page that the log only carries, such as a server's answer in an error message."""
    outside, in_page = [], False
    for index, row in enumerate(rows):
        text = row.text
        if "<" in text:
            lower = text.lower()
            start = max(lower.find("<html"), lower.find("<!doctype html"))
            in_page = in_page or (start >= 0 and not (index < 2 and rows[0].text.startswith("<")))
            if in_page and "</html>" in lower:
                in_page = False
                continue
        if not in_page:
            outside.append(row)
    return outside


def _split_at_breaks(marked: list[Row], rows: list[Row], escaped: bool) -> dict[Row, list[Row]]:
    broken = [row for row in marked if compiled(_BREAK).search(row.text)]
    at_ends = [row for row in broken if compiled(_BREAK + r"\s*$").search(row.text[-20:])]
    is_most = 2 * sum(len(row.text) for row in broken) > sum(len(row.text) for row in rows)
    ends_lines = (is_most and len(at_ends) > 1) or any(compiled(_BREAK_SIGN).search(row.text) for row in at_ends)
    replacements = {}
    for row in broken:
        text = row.text
        is_whole_log = is_most and len(broken) == 1 and text.count("<br") > 1 and not compiled(_ERROR).match(text)
        if escaped:
            lines = compiled(_BREAK).split(text)
        elif is_whole_log or compiled(_BREAK_SIGN).search(text):
            lines = _split_outside_strings(text)
        elif ends_lines:
            lines = [compiled(_BREAK + r"\s*$").sub("", text)]
        else:
            continue
        replacements[row] = row.split(lines[:-1] if len(lines) > 1 and not lines[-1].strip() else lines)
    return replacements


def _split_outside_strings(text: str) -> list[str]:
    lines, start = [], 0
    for token in compiled(rf"(?P<cut>{_BREAK})|{_QUOTED}").finditer(text):
        if token["cut"]:
            lines.append(text[start : token.start()])
            start = token.end()
        elif compiled(TRACE_MARK).search(token[0]) or compiled(_BREAK_SIGN).search(token[0]):
            return compiled(_BREAK).split(text)  # a lone quote mark, and no string
    return [*lines, text[start:]]


def _strip_tags(rows: list[Row], escaped: bool) -> dict[Row, list[Row]]:
    """In escaped text every tag is markup. Elsewhere one must open a line, style it, or close one that did."""
    opened: Counter[str] = Counter()
    edge = 0  # where the tags at the start of the line end

    def strip(token: Match[str]) -> str:
        nonlocal edge
        name = token["name"]
        if not name:
            return token[0]
        if token["closing"]:
            if not (opened[name] or escaped or token.start() == edge):
                return token[0]
            opened[name] = max(0, opened[name] - 1)
        elif (
            escaped
            or token.start() == edge
            or (opened["pre"] and token["attributes"] and name in ("span", "font"))
            or (opened["details"] and not opened["pre"] and name in ("summary", "pre"))
            or (opened["summary"] or compiled(_OUTPUT).match(token.string, token.end()))
        ):
            opened[name] += 1
        else:
            return token[0]
        edge = token.end() if token.start() == edge or name == "summary" else edge
        return "\n" if name in ("summary", "p", "div") and token["closing"] else ""

    replacements = {}
    in_fence = False
    for row in rows:
        text = row.text
        in_fence ^= text.lstrip("> ").startswith("```") and text.count("```") == 1
        row.fenced = row.fenced or opened["pre"] > 0
        if "<" in text and not (in_fence and not escaped):
            margin = len(text) - len(text.lstrip("> "))
            edge = margin if margin < 4 and not opened["pre"] else 0
            stripped = compiled(_TAG if escaped else f"{_TAG}|{_QUOTED}").sub(strip, text)
            if stripped != text:
                row.fenced = row.fenced or "<pre" in text
                replacements[row] = row.split(stripped.rstrip("\n").split("\n"))
    return replacements


def _decode_entities(rows: list[Row]) -> None:
    from html import unescape

    def decode(entity: Match[str]) -> str:
        decoded = unescape(entity[0])
        return decoded if len(decoded) <= 1 else entity[0]

    for _ in range(_ESCAPE_LAYERS):
        for row in rows:
            row.text = without_codes(compiled(_ENTITY).sub(decode, row.text))
        text = joined(rows)
        if ", in <module>" in text or 'File "' in text or not compiled(_ENTITY_SIGN).search(text):
            return
