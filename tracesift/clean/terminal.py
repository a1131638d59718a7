"""Removes what was meant for a terminal: escape codes, their remnants and control characters."""

from re import Match

from tracesift.clean.rows import Row, compiled

_ESCAPE = (
    r"(?:\x1b\[|\x9b)(?P<arguments>[0-?]{0,64})[ -/]{0,4}(?P<command>[@-~])"
    r"|\x1b[\]P_^X][^\x07\x1b\r]{0,2048}+(?:\x07|\x1b\\)"
    r"|\x1b[()*+#][0-~]|\x1b[=>78cDEHM\\]"
)
_INVISIBLE = (
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    "\U000e0000-\U000e007f]"
    "|(?<![^\x00-\x7f])[\u200c\u200d]+|[\u200c\u200d](?![^\x00-\x7f])"  # emoji and Persian need their joiners
)
_ODD_SPACE = "[\xa0\u2000-\u200a\u2028\u2029\u202f\u205f]"
_COLOUR = r"\[(?:\d{1,3}(?:;\d{1,3}){0,12})?m"
_SPELT_ESCAPE = r"(?:\^\[|␛|#033|←|\ufffd|ESC|<0x1[bB]>|\\{1,2}(?:x1[bB]|u001[bB]|033|e))"
_SPELT_CODE = _SPELT_ESCAPE + r"(?=\[(?:[\d;]{0,40}m|[\d;?]{0,9}[A-DGHJKhl]))"
_CODE_IN_STRING = r"""(?:\[\w+\]: ?)?(?: {4,}\w|[\w.]*Error: )[^'"\\]*+['"].*\\(?:x1[bB]|033|u001[bB])\["""
# "[5m" may be five minutes, so codes that lost their escape character count only where a reset shows too.
_BARE_RESET = r"\[(?:00?|0;0|39|39;49|39;00|39;49;00)m(?! ?\d+(?:\.\d+)?s|\])|\[[39][0-7]m\w{1,40}\[0m"
_BARE_CODE = rf"\??(?!\[m){_COLOUR}(?! ?\d+(?:\.\d+)?s\b|(?<!\[0m)(?<![;\[]39m)(?<!00m)\])|\[[012]K|\[\?25[hl]"
# rsyslog and SageMaker write control characters in octal. "#015" may also be somebody's fifteenth item.
_OCTAL_SIGN = (
    r'#0(?:33\[|15(?: *\d+%|#0|(?<=\S#015)(?!\d)|[^\n#]{0,80}%\|)|12 *(?:File "|Traceback|#011)|11(?:\[C\]|\S+:\d+:))'
)
_OCTALS = {"#011": "\t", "#012": "\n", "#015": "\r", "#010": "\b"}
_SPELT_RETURNS = ("^M", "␍")
_BYTE_BEFORE_TIME = r"(?<![^\s\x00-\x1f])\S(?=\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z )"
_NO_CONTROLS = b"\t\n" + bytes(range(0x20, 0x7F)) + bytes(range(0x80, 0x100))
_SAMPLE = 4000  # characters
_REDRAW = 4  # so many backspaces redraw a bar; fewer correct a typo


def strip_codes(rows: list[Row], whole: str) -> bool:
    """Leaves only text, tabs and inner line breaks. Tells whether anything may have changed."""
    changed = _strip_docker_headers(rows, whole) | _restore_spelt_codes(rows, whole)
    has_controls = changed or bool(whole.encode(errors="surrogatepass").translate(None, _NO_CONTROLS))
    suspects = rows if has_controls else [row for row in rows if not row.text.isascii()]
    for row in [row for row in suspects if not row.text.isprintable()]:
        text = without_codes(row.text)
        changed = changed or text != row.text
        row.text = text
    return changed


def _strip_docker_headers(rows: list[Row], whole: str) -> bool:
    """Docker's API puts 8 bytes before each write: the stream, NULs and the size, which may end in a letter."""
    changed = False
    if "\x01" in whole or "\x02" in whole:
        for row in rows:
            if header := compiled(r"(?s)[\x01\x02][\x01-\x08]?(.)").match(row.text):
                rest = row.text[header.end() :]
                size = (len(rest.encode(errors="replace")) + 1) % 256
                if header[1] == (chr(size) if size < 128 else "\ufffd"):
                    row.text, changed = rest, True
    # A viewer drops the control bytes. What is left shows as a different character before each line's time.
    if "Z " in whole[-_SAMPLE:] and len(set(compiled(_BYTE_BEFORE_TIME).findall(whole[-_SAMPLE:]))) > 2:
        for row in rows:
            row.text = compiled(_BYTE_BEFORE_TIME).sub("", row.text, count=1)
        changed = True
    return changed


def without_codes(text: str) -> str:
    if "\x1b" in text or "\x9b" in text:
        text = compiled(_ESCAPE).sub(_effect, text)
    if not text.replace("\t", "").replace("\r", "").isprintable():
        if "\b" in text:
            text = _apply_backspaces(text)
        text = compiled(_INVISIBLE).sub("", text)
        if not text.isascii():
            text = compiled("[\ud800-\udfff]").sub("\ufffd", compiled(_ODD_SPACE).sub(" ", text))
    return text.rstrip("\r")


def _effect(code: Match[str]) -> str:
    """The few codes that move text rather than colour it."""
    command, arguments = code["command"], code["arguments"]
    if command == "G" and arguments in ("", "0", "1"):
        return "\r"
    if command == "C" and arguments.isdigit():
        return " " * min(int(arguments), 16)
    return ""


def _apply_backspaces(text: str) -> str:
    kept: list[str] = []
    for character in compiled(f"\b{{{_REDRAW},}}").sub("\r", text):
        if character != "\b":
            kept.append(character)
        elif kept and kept[-1] not in "\r\n":
            kept.pop()
    return "".join(kept)


def _restore_spelt_codes(rows: list[Row], whole: str) -> bool:
    changed = False
    if "#" in whole and compiled(_OCTAL_SIGN).search(whole):
        changed = True
        for row in rows:
            if "#01" in row.text:
                row.text = compiled("#01[0125]").sub(lambda octal: _OCTALS[octal[0]], row.text)
    for sign in _SPELT_RETURNS:
        if sign[0] in whole and f"{sign}\n" in whole:
            changed = True
            for row in rows:
                row.text = row.text.replace(sign, "\r")
    if "[" not in whole or not compiled(r"\[(?<!\x1b\[)(?:[\d;]{1,40}[mK]|(?<=\^\[\[)[A-D])").search(whole):
        return changed
    has_bare_codes = compiled(_BARE_RESET).search(whole) is not None
    for row in rows:
        # A JSON record's codes are removed once it is decoded.
        if "[" in row.text and not ('{"' in row.text and "\\u001b" in row.text) and not _quotes_a_code(row.text):
            text = compiled(_ESCAPE).sub(_effect, compiled(_SPELT_CODE).sub("\x1b", row.text))
            row.text = compiled(_BARE_CODE).sub("", text) if has_bare_codes else text
    return True


def _quotes_a_code(text: str) -> bool:
    """A source line or a message may spell a colour code inside a string, and mean just those characters."""
    return "\\" in text and "\x1b" not in text and "\\n" not in text and bool(compiled(_CODE_IN_STRING).match(text))


def one_line(text: str) -> str:
    """A name or another short value, made safe to print."""
    return text if text.isprintable() else " ".join(without_codes(text).split())
