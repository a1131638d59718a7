"""Rejoins lines that a terminal or an editor wrapped."""

from itertools import pairwise
from keyword import iskeyword

from tracesift.clean.layout import LONGEST_PASTE, blocks
from tracesift.clean.rows import Row, compiled

_WIDTHS = range(40, 321)
_USUAL_WIDTHS = (79, 80, 100, 120, 132, 160)
_MOST_PIECES = 4  # of one word-wrapped frame line

_WHOLE_FRAME = r'File "[^"]{1,500}", line \d+(?:,? in (?:[\w.]+|<[\w .]+>))? *$'
_NAMED_FRAME = r'File "[^"]{1,500}", line \d+,? in (?:[\w.]+|<[\w .]+>) *$'
_CUT_FRAME = r'\s*File(?: "[^"]*+(?:"(?:,(?: line(?: \d+(?:,(?: in)?)?)?)?)?)?)? ?'
_NEW_LINE = (
    r'\s*(?:File "|Traceback \(|stack traceback:|frame #\d|\[(?:rank|default)\d+\]:|\[C\]: |[~^]+\s*$'
    r"|\S{1,300}:\d+: in )"
    r"|(?:[a-z_]+\.)*[A-Z]\w*(?:Error|Exception|Interrupt)(?::|$)|\[?\d{4}-\d\d-\d\d[ T]|\[?[EWIF]\d{3,4} \d|[=-]{10}"
)
# Boxes, bars and rules fill the width without running on.
_DRAWING = (
    r"^\s*[│╭╰┃|+]|[│╮╯┃|]\s*$|(?:it/s|s/it)[^\]]{0,100}\]\s*$"
    r"|[=\-_*#─]{8}\s*$|[=.]{8}[>\]]|\S   +$|call (?:last|first)\):$"
)


def join_hard_wraps(rows: list[Row]) -> list[Row]:
    """Joins each line that fills the terminal's width to the next, if the log shows that it was wrapped."""
    if len(rows) > LONGEST_PASTE:
        return rows
    result: list[Row] = []
    for block in blocks(rows):
        width = _wrap_width([row.text for row in block])
        result += _joined(block, width) if width else block
    return result


def _wrap_width(texts: list[str]) -> int | None:
    longest = max(map(len, texts), default=0)
    # Prose round a log may be longer than the terminal was wide, but no frame line is.
    longest_frame = max((len(text) for text in texts if 'File "' in text or ": in " in text), default=0)
    if longest_frame in _WIDTHS and any(
        len(text) == longest_frame and 'File "' in text and _is_cut_frame(text, following, longest_frame)
        for text, following in pairwise(texts)
    ):
        return longest_frame
    for width in dict.fromkeys((longest, longest_frame)):
        if width in _WIDTHS and _is_margin(texts, width):
            return width
    return None


def _is_cut_frame(text: str, following: str, width: int) -> bool:
    if ", in " in text and not text.endswith(" in ") and "<" not in text[text.rfind(", in ") :]:
        # Cut within the function's name, perhaps.
        return width in _USUAL_WIDTHS and following.isidentifier() and following.islower() and not iskeyword(following)
    if text.endswith(">") or " in " in text[text.rfind('"') :].rstrip():
        return not text.rstrip().endswith(">") and following.endswith(">") and " " not in following
    if 'File "' in following or (compiled(_WHOLE_FRAME).search(text) and following.startswith("  ")):
        return False
    return bool(compiled(_NAMED_FRAME).search(text + following)) or (len(following) == width and text.count('"') == 1)


def _is_margin(texts: list[str], width: int) -> bool:
    """Unlike lines of one length are a coincidence unless the text runs on from them."""
    shapes = set()
    full = running_on = 0
    candidates = {pair for pair in pairwise(texts) if len(pair[0]) == width}
    if len({text for text, _ in candidates}) < (1 if width == 80 else 2):
        return False
    for text, following in candidates:
        if "   " in text.strip().partition(":     ")[0] or compiled(_DRAWING).search(text):
            continue
        full += 1
        if _continues(text, following) and not (compiled(_WHOLE_FRAME).search(text) and following[0].isupper()):
            running_on += 1
            if not following[:2].istitle() and not following.startswith("  "):
                shapes.add(_shape(text))
    needed = 1 if width == 80 and any("Error: " in shape for shape in shapes) else 2 if width in _USUAL_WIDTHS else 3
    return len(shapes) >= needed and 3 * running_on >= 2 * full


def _shape(text: str) -> str:
    shape: str = compiled(r"\d+").sub("0", text)
    return shape


def _continues(text: str, following: str) -> bool:
    if not following.strip() or _shape(text[:24])[:8] == _shape(following[:24])[:8]:
        return False
    if following.startswith("    ") and compiled(_WHOLE_FRAME).search(text):
        return False
    if text.rstrip().endswith(("^", "~")) and following.strip("^~") == "":
        return True
    if following[0] not in " \t" and compiled(r"(?:<|\s)[^\s:]*$").search(text[-200:]) and ": in " in following[:80]:
        return text[0] in " \t" and ": in " not in text  # a Lua frame, cut within its path
    return not compiled(_NEW_LINE).match(following)


def _joined(rows: list[Row], width: int) -> list[Row]:
    result: list[Row] = []
    pieces: list[list[str]] = []
    for row in rows:
        last = pieces[-1][-1] if pieces else ""
        # Copying drops a space in the last column.
        lost_space = len(last) == width - 1 and compiled(r'(?:File|",|", line|\d,|, in)$').search(last[-8:])
        if (len(last) == width or lost_space) and not row.after_gap and len(row.text) <= width:
            start = pieces[-1][0]
            text = start + last if len(pieces[-1]) > 1 else last
            if not compiled(_DRAWING).search(last) and _continues(text, row.text):
                pieces[-1] += [" ", row.text] if lost_space else [row.text]
                continue
        result.append(row)
        pieces.append([row.text])
    for row, parts in zip(result, pieces, strict=True):
        row.text = "".join(parts)
    return result


def is_cut_frame_line(text: str) -> bool:
    bare = text.strip()
    if not bare.startswith("File") or ", in " in bare or len(bare) > 600:
        return False
    return compiled(_CUT_FRAME).fullmatch(bare) is not None


def join_frame_lines(rows: list[Row], cut: set[str]) -> list[Row]:
    """Joins the pieces of each frame line that was wrapped between words, or anywhere in its path."""
    result: list[Row] = []
    index = 0
    while index < len(rows):
        row = rows[index]
        result.append(row)
        index += 1
        if row.text not in cut:
            continue
        text = row.text.rstrip()
        for count, following in enumerate(rows[index : index + _MOST_PIECES], 1):
            piece = following.text.strip()
            if following.after_gap or not piece or piece in ("raise", "pass", "return", "yield"):
                break
            if following.text.startswith("    ") and text[-1] not in ",e":
                break
            text += piece if text.count('"') == 1 or piece[0] == "," else f" {piece}"
            if compiled(_NAMED_FRAME).fullmatch(text.lstrip()):
                row.text = text
                index += count
                break
    return result
