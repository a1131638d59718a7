"""Takes off what a web page or a Markdown editor wrapped round a log."""

from itertools import groupby
from re import Match

from tracesift.clean.rows import TRACE_MARK, Row, compiled, spliced
from tracesift.clean.terminal import without_codes

_TAG_NAME = "details|summary|pre|code|p|div|span|font|b|i|u|strong|em|blockquote|samp|tt"
_TAG = rf"</?(?:{_TAG_NAME})(?: [a-z-]+(?:=[^<>]{{0,300}})?)?>"
_TAG_SIGN = r"<(?:/(?:details|summary|pre|code|p|div|span|font|b|strong|blockquote)>|br ?/?>|pre>|details>)"
_ENTITY = r"&(?:amp;){0,2}(?:[a-z]{2,6}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"
_QUOTE = r" {0,3}(?:>(?: >)*(?: |$|(?=\t))|>>(?: |$))"
_BOLD = r"(?<![^\s`])\*\*(?=[^\s*/])((?:[^*]|\*(?!\*))*+)(?<=[^\s/(])\*\*(?![\w*])"
_ESCAPE_SIGN = (
    r'\\(?:_\\_|<module|\[rank|\[C\\\]|\*\\\*)|File "/[^"\n\\]{0,300}\\_|, in \w{0,80}\\_|\\_[A-Za-z]{1,40}\\_[A-Z]'
)
_MESSAGE = r"Error|error|Exception|Traceback|File \"|FATAL|PANIC|Killed|fault"


def strip_markup(rows: list[Row], whole: str) -> tuple[list[Row], bool]:
    """Also tells whether any repair was tried."""
    tried = False
    if "<" in whole and ("</" in whole or "<br" in whole or "<pre>" in whole) and compiled(_TAG_SIGN).search(whole):
        rows, tried = _strip_tags(rows), True
    has_entities = "&" in whole and compiled(_ENTITY).search(whole) is not None
    if has_entities:
        _decode_entities(rows)
    tried = tried or has_entities
    starts = {row.text[:1] for row in rows}
    for needed, repair in (
        (">" in starts or (" " in starts and "\n >" in whole), _strip_quotes),
        ("|" in starts, _strip_table_bars),
        ("`" in whole or "~" in starts, _mark_fences),
        ("`" in starts or (">" in starts and "> `" in whole), _strip_backticks),
        (_may_have_emphasis(whole, starts), _strip_emphasis),
    ):
        if needed and repair(rows):
            tried = True
    if "\\" in whole and compiled(_ESCAPE_SIGN).search(whole):
        _strip_backslashes(rows)
        tried = True
    return rows, tried


def _strip_tags(rows: list[Row]) -> list[Row]:
    replacements: dict[Row, list[Row]] = {}
    preformatted = False
    for row in rows:
        text = row.text
        row.fenced = preformatted or "<pre" in text
        if "<" in text:
            if "<pre" in text or "</pre>" in text:
                preformatted = text.rfind("<pre") > text.rfind("</pre>")
            lines = compiled(r"<br ?/?>|</summary>(?=.)").split(text)
            lines = [compiled(_TAG).sub("", line) for line in lines]
            replacements[row] = row.split(lines[:-1] if len(lines) > 1 and not lines[-1].strip() else lines)
    return spliced(rows, replacements)


def _decode_entities(rows: list[Row]) -> None:
    from html import unescape

    def decode(entity: Match[str]) -> str:
        single = "&" + entity[0].rpartition("amp;")[2] if entity[0].count(";") > 1 else entity[0]
        decoded = unescape(single if single != "&" else "&amp;")
        return decoded if len(decoded) <= 1 else entity[0]

    for row in rows:
        if "&" in row.text:
            row.text = without_codes(compiled(_ENTITY).sub(decode, row.text))


def _strip_quotes(rows: list[Row]) -> bool:
    changed = in_lua_prompt = False
    quoted = [">" in row.text[:4] for row in rows]
    for index, row in enumerate(rows):
        in_lua_prompt = in_lua_prompt or row.text.startswith(("Lua 5.", "LuaJIT 2."))
        if not quoted[index] or in_lua_prompt:
            continue
        if row.text == ">" and sum(quoted[max(0, index - 1) : index + 2]) == 1:
            continue  # the end of a wrapped "<module>"
        if quote := compiled(_QUOTE).match(row.text):
            row.text, changed = row.text[quote.end() :], True
    return changed


def _strip_table_bars(rows: list[Row]) -> bool:
    """Only from a table that holds a trace, or a file copied off a web page: real tables keep theirs."""
    changed = False
    for is_table, group in groupby(rows, lambda row: row.text.startswith("|") and row.text.rstrip().endswith("|")):
        table = list(group) if is_table else []
        is_listing = len(table) > 1 and all(row.text.rstrip().endswith("| |") for row in table)
        if not is_listing and not any(compiled(TRACE_MARK).search(row.text) for row in table):
            continue
        if not is_listing and any("❱" in row.text or "| > " in row.text for row in table):
            continue  # rich's box, drawn in ASCII
        changed = True
        for row in table:
            cell = row.text.rstrip()[1:-1].removesuffix("| ")
            number = compiled(r" *\d* \|(?= )").match(cell)
            cell = cell[number.end() if number else 0 :].removeprefix(" ").rstrip().replace("\\|", "|")
            row.text = "" if "--" in cell and not cell.strip("-:| ") and len(cell) < 12 else cell
    return changed


def _mark_fences(rows: list[Row]) -> bool:
    changed = False
    fence = ""
    previous = ""
    for row in rows:
        text = row.text
        if "```" in text or text.startswith("~~~"):
            text, fence_after = _read_fence(text, fence, previous)
            changed = changed or text != row.text
            row.text, row.fenced = text, row.fenced or bool(text and (fence or fence_after or text != row.text))
            fence = fence_after
        elif fence:
            row.fenced = True
        previous = text
    return changed


def _read_fence(text: str, fence: str, previous: str) -> tuple[str, str]:
    """The line without its fence marks, and the fence that is open after it."""
    bare = text.strip()
    if fence:
        if bare.startswith(fence) and not bare.strip(fence[0]):
            return "", ""
        if fence == "```" and bare.endswith(fence) and bare.count(fence) == 1:
            return text.rstrip().rstrip("`"), ""
        return text, fence
    if bare.startswith("~"):
        # Python underlines source lines with tildes too, and a torn write can leave them alone on a line.
        opens = not previous or (previous.endswith(":") and previous[0] != " " and "Traceback" not in previous)
        return ("", "~~~") if opens and compiled(r"~~~[a-z]*").fullmatch(bare) else (text, "")
    if not bare.startswith("```"):
        return (text.rstrip().rstrip("`"), "```") if bare.endswith("```") and bare.count("`") == 3 else (text, "")
    content = bare.lstrip("`")
    if content.endswith("```"):
        return content.rstrip("`"), ""
    is_language = compiled(r" ?(?:\w[\w+#.-]{0,20})?").fullmatch(content) and not compiled(_MESSAGE).search(content)
    return "" if is_language else content, bare[: len(bare) - len(content)]


def _strip_backticks(rows: list[Row]) -> bool:
    """Inline code marks round a whole line, or round a block, where Markdown does not honour them."""
    changed = is_open = False
    for row in rows:
        text = row.text.rstrip()
        if row.fenced or "`" not in text:
            continue
        is_odd = text.count("`") % 2 == 1
        if is_open and is_odd and text.endswith("`"):
            row.text, is_open = text[:-1], False
        elif text.startswith("`") and is_odd:
            row.text, is_open = text[1:], True
        elif text[0] == text[-1] == "`" and (text.count("`") == 2 or compiled(_MESSAGE).search(text.split("`")[1])):
            row.text = text[1:-1]
        else:
            continue
        changed = True
    return changed


def _may_have_emphasis(whole: str, starts: set[str]) -> bool:
    if not starts.isdisjoint("*_>|`"):
        return True
    # Unlike "**kwargs", bold text has a mark at its end.
    return "*" in whole and compiled(r"\*\*(?![\w*])").search(whole) is not None


def _strip_emphasis(rows: list[Row]) -> bool:
    changed = False
    for row in [row for row in rows if row.text.count("**") > 1 or row.text.startswith(("*", "_"))]:
        text = row.text
        if text.count("**") > 1 and '", line ' not in text:
            text = compiled(_BOLD).sub(r"\1", text)
        bare = text.rstrip()
        for mark in ("***", "**", "__", "*", "_"):
            if bare.startswith(mark) and bare.endswith(mark):
                inner = bare[len(mark) : -len(mark)]
                is_marked = inner[:1] not in ("", " ", "*", "_") and inner[-1] not in " *_"
                if is_marked and compiled(_MESSAGE).search(inner):
                    text = inner
                break
        if text != row.text:
            row.text, changed = text, True
    return changed


def _strip_backslashes(rows: list[Row]) -> None:
    for row in rows:
        if "\\" in row.text and not compiled(r"\b[A-Za-z]:\\(?!\\)").search(row.text):
            row.text = compiled(r"\\([!-/:-@\[-`{-~])").sub(r"\1", row.text)
