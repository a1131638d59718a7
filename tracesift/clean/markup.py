"""Takes off what a web page or a Markdown editor wrapped round a log, where the text shows that one did."""

from itertools import groupby

from tracesift.clean.frames import straighten_quotes
from tracesift.clean.html_paste import may_hold_html, strip_html
from tracesift.clean.rows import TRACE_MARK, Row, compiled, joined
from tracesift.clean.terminal import without_codes

_QUOTE = r" {0,3}(?:>(?: >)*(?: |$|(?=\t))|>>(?: |$))"
_BOLD = r"(?<![^\s`])\*\*(?=[^\s*/])((?:[^*]|\*(?!\*))*+)(?<=[^\s/(])\*\*(?![\w*])"
# A backslash in what Python, Lua or a launcher prints itself, as opposed to one in a message or a source line.
_ESCAPE_SIGN = (
    r'(?m)File "/[^"\n\\]{0,300}\\_|", line \d+, in (?:\w{0,80}\\_|\\<)|^\s*\\\[(?:rank\d|C\\\])|^\\\*\\\*\\\* '
    r"|\b(?:CUDA|NCCL|TORCH|PYTORCH|CUDNN|CUBLAS)\\_[A-Z]+\\_[A-Z]"
)
_UNESCAPED_FRAME = r'", line \d+, in (?:<|[A-Za-z0-9]*_)'
_JSON_STRING = r' *"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+",?'
_MESSAGE = r"Error|error|Exception|Traceback|File \"|FATAL|PANIC|Killed|fault"


def strip_markup(rows: list[Row], whole: str) -> tuple[list[Row], bool]:
    """Also tells whether any repair was made."""
    pasted = False
    if may_hold_html(whole):
        rows, pasted = strip_html(rows)
        whole = joined(rows) if pasted else whole
    starts = set(compiled(r"\n([>|~`*_]| >)").findall(whole))
    for needed, repair in (
        (">" in starts or " >" in starts, _strip_quotes),
        ("|" in starts, _strip_table_bars),
        ('call last):\\n",\n' in whole, _unquote_json_list),
        (("`" in whole and "```" in whole) or "~" in starts, _mark_fences),
        ("`" in starts or (">" in starts and "> `" in whole), _strip_backticks),
    ):
        if needed and repair(rows):
            pasted = True
    if _may_have_emphasis(whole, starts) and _strip_emphasis(rows, pasted):
        pasted = True
    if "\\" in whole and compiled(r"\\[_<\[*]").search(whole) and compiled(_ESCAPE_SIGN).search(whole):
        _strip_backslashes(rows, everywhere=not compiled(_UNESCAPED_FRAME).search(whole))
        pasted = True
    if not whole.isascii() and any(quote in whole for quote in "“”‘") and straighten_quotes(rows, whole):
        pasted = True
    return rows, pasted


def _strip_quotes(rows: list[Row]) -> bool:
    """Megatron, pdb and Lua's prompt start lines with ">" too, but neither as a paragraph nor in front of an error."""
    changed = False
    previous = ""
    is_pytests = any(row.text.startswith("E  ") for row in rows)
    for is_quoted, group in groupby(rows, lambda row: ">" in row.text[:4] and bool(compiled(_QUOTE).match(row.text))):
        run = list(group)
        if not is_quoted:
            if any(row.text.startswith(("Lua 5.", "LuaJIT 2.")) for row in run):
                break
        elif len(run) == 1 and run[0].text == ">":
            pass  # the end of a wrapped "<module>"
        elif len(run) == 1 and run[0].text.startswith('> File "') and run[0] not in (rows[0], rows[-1]):
            pass  # the frame at which loguru caught an error
        elif len(run) == 1 and run[0].text.startswith(">   ") and is_pytests:
            pass  # the line of a function at which pytest stood
        elif not previous.strip() or previous.endswith(":") or any(compiled(_MESSAGE).search(row.text) for row in run):
            for row in run:
                row.text = compiled(f"^{_QUOTE}").sub("", row.text)
            changed = True
        previous = run[-1].text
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


def _unquote_json_list(rows: list[Row]) -> bool:
    """A piece of a notebook's source holds a trace as a list of strings, a line each."""
    import json

    changed = after_list = False
    for is_string, group in groupby(rows, lambda row: bool(compiled(_JSON_STRING).fullmatch(row.text))):
        run = list(group)
        if after_list and run[0].text.strip() in ("]", "],"):
            run[0].text = ""  # or the rest of the document would go on the exception's message
        after_list = is_string and any(row.text.endswith('call last):\\n",') for row in run)
        if after_list:
            changed = True
            for row in run:
                row.text = without_codes(json.loads(row.text.removesuffix(","), strict=False).removesuffix("\n"))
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
        opens = bare.endswith("```") and bare.count("`") == 3 and not previous.startswith("  ")
        return (text.rstrip().rstrip("`"), "```") if opens else (text, "")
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


def _strip_emphasis(rows: list[Row], pasted: bool) -> bool:
    changed = False
    for index in [i for i, row in enumerate(rows) if "*" in row.text or row.text[:1] == "_"]:
        row = rows[index]
        text = row.text
        if text.count("**") > 1 and '", line ' not in text:
            in_trace = text.startswith("  ") or (index > 0 and rows[index - 1].text.startswith("  "))
            if text.lstrip().startswith("**"):
                is_bold = pasted or in_trace or compiled(_MESSAGE).search(text) is not None
            else:
                is_bold = not (in_trace or row.fenced) and (pasted or "**`" in text)
            text = compiled(_BOLD).sub(r"\1", text) if is_bold else text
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


def _strip_backslashes(rows: list[Row], everywhere: bool) -> None:
    for row in rows:
        text = row.text
        if "\\" not in text or compiled(r"\b[A-Za-z]:\\(?!\\)").search(text):
            continue
        if everywhere or compiled(_ESCAPE_SIGN).search(text):
            row.text = compiled(r"\\([!-/:-@\[-`{-~])").sub(r"\1", text)
