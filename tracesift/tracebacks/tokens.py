"""Says what one line of a traceback is, without looking at its neighbours."""

import re
from functools import lru_cache
from typing import Final, NamedTuple

from tracesift.model.stacks import CHAIN_SENTENCES, Frame

# Plain integers: an enum's attribute lookup would be the reader's largest cost.
BLANK: Final = 0
TEXT: Final = 1
CARETS: Final = 2
ELLIPSIS: Final = 3  # somebody left lines out
MAYBE_EXCEPTION: Final = 4  # `Timeout: 3 s` could be chatter as well
EXCEPTION: Final = 5
# These are written with their newline, so they end a line but may start in the middle of one.
FRAME: Final = 6
REPEAT: Final = 7
HEADER: Final = 8
LINK: Final = 9
ANNOUNCEMENT: Final = 10

HEADER_TEXT: Final = "Traceback (most recent call last)"
LINKS: Final = {sentence: fate for fate, sentence in CHAIN_SENTENCES.items()}
EXCEPTION_ENDINGS: Final = ("Error", "Exception", "Interrupt", "Exit", "StopIteration", "StopAsyncIteration")

FRAME_PATTERN: Final = re.compile(r'File ["“]([^"“”]{1,1000})["”], line (-?\d{1,9}|None)(, in\b ?(<[^<>]{1,80}>|\S*))?')
_EXCEPTION = re.compile(
    r"((?:(?:\w+|<locals>)\.){0,12}([^\W\d]\w*))(\([\w.]+\))?(?: \(see above for traceback\))?(:|$)"
)
_LOG_WORDS = frozenset(
    "epoch step iter iteration batch train training test val valid validation eval loss progress info debug note "  # noqa: SIM905
    "warning warn time eta edit update thanks output result results rank node hint usage help traceback".split()
)
_NO_FILE_ENDINGS = frozenset(("py", "txt", "log", "sh", "cpp", "cc", "cu", "so", "json", "yaml", "pt", "com", "org"))


class Token(NamedTuple):
    kind: int
    indent: int
    text: str  # stripped; an exception's type, a link's fate, an announced name, a repeat count
    detail: str = ""  # an exception's message, an announcement's role, the source that follows a frame on its line
    lead: str = ""  # what other writers left on the line before this token
    frame: Frame | None = None


@lru_cache(16384)
def classify(line: str) -> Token:
    text = line.strip()
    if not text:
        return Token(BLANK, 0, "")
    indent = len(line) - len(line.lstrip())
    if token := _frame(text, indent) or _marker(text, indent):
        return token
    if not text.strip("^~ "):
        return Token(CARETS, indent, text)
    if _is_ellipsis(text):
        return Token(ELLIPSIS, indent, text)
    return read_exception(without_interrupt_marks(text), indent) or Token(TEXT, indent, text)


def without_interrupt_marks(text: str) -> str:
    """A terminal echoes `^C` in front of whatever is printed next."""
    start = 0
    while text.startswith("^C", start):
        start += 2
    return text[start:].lstrip()


def read_exception(text: str, indent: int = 0) -> Token | None:
    match = _EXCEPTION.match(text)
    if not match:
        return None
    name, short, wrapped, _ = match.groups()
    message = text[match.end() :]
    if wrapped and not (short.endswith("Error") and match[4]):  # RayTaskError(KeyError): is a type, run(job) is not
        return None
    dotted = name != short
    spaced = message[:1] in ("", " ")
    is_a_setting = short.isupper() and ("_" in short or name.startswith(("cfg.", "config.")))
    if short.endswith(EXCEPTION_ENDINGS) and short != "Error" and not message.startswith(":"):
        kind = EXCEPTION
    elif not spaced or is_a_setting or (short.lower() in _LOG_WORDS and not dotted):
        return None
    elif dotted and short[0].isupper():
        kind = EXCEPTION
    elif dotted:  # socket.timeout, struct.error
        if short in _NO_FILE_ENDINGS or name.startswith("self."):
            return None
        kind = MAYBE_EXCEPTION
    elif (short.lstrip("_")[:1].isupper() and not short.isupper()) or short in ("error", "timeout", "gaierror"):
        kind = MAYBE_EXCEPTION
    else:
        return None
    return Token(kind, indent, name + (wrapped or ""), message.strip())


def _frame(text: str, indent: int) -> Token | None:
    match = FRAME_PATTERN.search(text) if ", line " in text else None
    if not match:
        return None
    file, number, has_function, function = match.groups()
    lead, after = text[: match.start()], text[match.end() :].strip()
    if (after and not has_function) or lead.endswith(("'", '"', "`", "\\n  ")):
        return None  # quoted in a sentence or a string
    if lead and after and not lead.endswith("  ") and HEADER_TEXT not in lead and without_interrupt_marks(lead):
        return None
    # Markdown takes `<module>` for a tag and drops it. A SyntaxError's frame never has a function.
    name = (function or "<module>") if has_function else ""
    name = "<module>" if name.startswith("<cell line: ") else name  # a notebook cell's top level
    frame = Frame(file, None if number == "None" else int(number), name)
    return Token(FRAME, 2 if lead else indent, "", after.lstrip("* "), _lead(lead), frame)


def _marker(text: str, indent: int) -> Token | None:
    if text.endswith("]"):
        lead, found, count = text.rpartition("[Previous line repeated ")
        count = count.partition(" ")[0]
        return (
            Token(REPEAT, indent, count, "", _lead(lead)) if found and count.isdecimal() and len(count) < 10 else None
        )
    bare = text.removesuffix(":")
    bare = bare.partition(": (RANK ")[0]  # as a distributed checkpoint relays it
    bare = bare.replace("calls WITHOUT Sacred internals)", "call last)")
    if bare.endswith(HEADER_TEXT):
        return Token(HEADER, indent, "", "", _lead(bare.removesuffix(HEADER_TEXT)))
    for sentence, fate in LINKS.items():
        if bare.endswith(sentence):
            return Token(LINK, indent, fate, "", _lead(bare.removesuffix(sentence)))
    if bare == text:
        return None
    lead, found, name = bare.rpartition("Exception in thread ")
    if found and name:
        return Token(ANNOUNCEMENT, indent, name, "thread", _lead(lead))
    lead, found, name = bare.rpartition("Process ")
    if found and _is_process_name(name) and (not lead.endswith(" ") or lead.endswith(("  ", ": "))):
        return Token(ANNOUNCEMENT, indent, name, "worker", _lead(lead))
    return None


def _is_process_name(name: str) -> bool:
    """Tells `Process shard reader 3:` from `Process 3 terminated with the following error:`."""
    words = name.split()
    return 0 < len(words) <= 3 and len(name) <= 80 and not words[0].isdecimal() and ": " not in name


def _lead(text: str) -> str:
    return without_interrupt_marks(text).rstrip()


def _is_ellipsis(text: str) -> bool:
    if len(text) > 60 or text.startswith("...<"):
        return False
    core = text.strip("[]()<>.…-# ").lower()
    if not core:
        return "..." in text or "…" in text
    return text[0] in "[(<.…" and any(word in core for word in ("snip", "truncated", "omitted", "skipp", "more frames"))
