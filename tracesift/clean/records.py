"""The headers that loggers put before a message: times, levels, logger names and source positions."""

from typing import Any, NamedTuple

from tracesift.clean.rows import compiled

LEVELS = {
    **dict.fromkeys(("TRACE", "DEBUG", "D", "V"), "debug"),
    **dict.fromkeys(("INFO", "NOTICE", "SUCCESS", "I"), "info"),
    **dict.fromkeys(("WARNING", "WARN", "W"), "warning"),
    **dict.fromkeys(("ERROR", "SEVERE", "E"), "error"),
    **dict.fromkeys(("CRITICAL", "FATAL", "F"), "fatal"),
}
LEVEL_WORDS = tuple(word for word in LEVELS if len(word) > 1)
LEVEL = "|".join(LEVEL_WORDS)
CLOCK = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?"
_ZONE = r"(?:Z| ?[+-]\d\d:?\d\d| UTC| [AP]M)?"
_NUMERIC_TIME = rf"(?:\d{{2,4}}[-/.]\d\d(?:[-/.]\d{{2,4}})?[T ,_-]|\d{{8}}[T -])?{CLOCK}{_ZONE}"
_NAMED_TIME = rf"(?:[A-Z][a-z]{{2}} )?[A-Z][a-z]{{2}} [ \d]?\d {CLOCK}(?: [A-Z]{{3,4}}(?= \d{{4}}))?(?: \d{{4}}\b)?"
_AFTER_TIME = r"(?:(?<!Z) [-|] |:? |:?\t|:?$|:?(?=\[))"
_BRACKETED = r"\[[^\[\]]{1,80}\](?!:|<std)"
_SEPARATOR = r"(?: {1,8}[-|] | {0,8})"
# Between the time and the level. A bare word might start the message, unless a dash or a bar sets it off.
_EARLY_FIELD = (
    rf"(?:{_BRACKETED}{_SEPARATOR}|[\w.:/=-]{{1,80}}(?: \d{{1,7}})? {{1,20}}[-|] "
    r"|(?:[a-z_]\w{0,60}\.[\w.]{1,120}|root|__main__|\d{1,15}):? {1,20})"
)
_LEVEL_FIELD = (
    rf"(?:\[ ?(?P<boxed>(?i:{LEVEL})) {{0,7}}\](?::(?= ))?|(?P<bare>{LEVEL})(?! THREAD)(?= |$))"
    r"(?: {1,8}[-|](?: |$)| |$|(?=\[))"
)
# After the level: only what no message starts with.
_LATE_FIELD = (
    r"(?: {0,7}\[(?:[\w./-]{1,80}(?::[\w<>]{1,60}){1,2}|[a-z_][\w.]{0,80}|(?:rank|RANK)[ =:]?\d{1,7}(?:/\d+)?)\]"
    r"(?<!\[bt\])(?:(?<!\d\]):)?(?: [-|] | |$|(?=\[))"
    r"| {0,7}(?:[\w.]{1,80}:[\w<>]{1,60}:\d+|\w{1,60}\.py:\d+) (?:--?|\|) "
    r"|(?:[a-z_]\w{0,40}(?:\.[a-z_]\w{0,40}){1,9}(?<!\.py)(?<!\.lua)(?<!error)(?<!\.timeout)"
    r"|root|__main__)(?:: | [-|] ))"
)
_GLOG_SOURCE = r"[^\s\]]{1,300}:\d+\](?: |$)"
RANK_FIELD = r"(?i)(?<![a-z])(?<!local.)(?<!node.)rank[ =:_-]{0,2}(\d{1,7})\b"
PID_FIELD = r"(?i)\bpid[ =:]{0,2}(\d{1,9})\b"


class Header(NamedTuple):
    end: int
    time: str | None = None
    level: str | None = None
    fields: dict[str, Any] | None = None


def read_header(text: str, timed: bool) -> Header | None:
    """The first logging header of a text, or a part of one. `timed` says that a timestamp came just before."""
    first = text[0]
    if first in "DVIWEF[" and (header := _glog(text)):
        return header
    if ":" in text[:32] and (header := read_timestamp(text)):
        return header
    if first == "[" and (uptime := compiled(r"\[( {0,4}\d{1,9}\.\d{6})\](?:\[ *[TC]\d+\])?(?: |$)").match(text)):
        return Header(uptime.end(), uptime[1].lstrip())
    if text.startswith(LEVEL_WORDS) and (header := _level_first(text)):
        return header
    if first == "[" and "|" in text[:10]:  # Hugging Face's
        match = compiled(rf"\[({LEVEL})\|[\w.]{{1,80}}:\d+\] ({_NUMERIC_TIME}) >>(?: |$)").match(text)
        return Header(match.end(), match[2], LEVELS[match[1]]) if match else None
    if timed or first == "[":
        return _level_and_names(text, timed)
    return None


def stated_level(text: str) -> str | None:
    """The level of "ERROR: ...". The word stays, since programs print it as part of their messages."""
    word, colon, _ = text[:10].partition(": ")
    return LEVELS.get(word) if colon and len(word) > 1 else None


def _glog(text: str) -> Header | None:
    if text[0] == "[":
        if text[1:2] not in ("I", "W", "E", "F") or text[2:3].isalpha():
            return None
        match = compiled(rf"\[([IWEF])(?:(\d{{3,4}} {CLOCK}))? (){_GLOG_SOURCE}").match(text)
    elif text[1:2].isdigit():
        clock = r"\d\d:\d\d:[\d.]{2,20}"
        match = compiled(rf"([DVIWEF])(\d{{4,8}} {clock}) +(?:(\d{{1,20}}) )?{_GLOG_SOURCE}").match(text)
    elif text[1:2] == " ":
        match = compiled(rf"([DIWEF]) ()(){_GLOG_SOURCE}").match(text)  # TensorFlow's, which follows a timestamp
    else:
        return None
    if match is None:
        return None
    level, time, process = match.groups()
    # Longer numbers are thread addresses.
    fields = {"pid": int(process)} if process and len(process) <= 7 else None
    return Header(match.end(), time or None, LEVELS[level], fields)


def read_timestamp(text: str) -> Header | None:
    if text[0] == "[":
        if text[1:2].isdigit():
            match = compiled(rf"\[({_NUMERIC_TIME})(?:\](?:{_AFTER_TIME})?|:? (?=(?:{LEVEL})))").match(text)
            if match and not match[0].count("]"):
                return _rest_of_bracket(text, match.end(), match[1])
        elif text[4:5] == " " and text[1].isupper():
            match = compiled(rf"\[({_NAMED_TIME})\](?:{_AFTER_TIME})?").match(text)
        elif "] " in text[:26] and (tag := compiled(r"\[[\w.-]{1,20}\] (?=\d{4}-\d\d-\d\d )").match(text)):
            # The program's name, unless it is the level.
            return None if tag[0][1:-2].upper() in LEVELS else Header(tag.end(), fields=_writer_in(tag[0]))
        else:
            return None
    elif text[0].isdigit():
        match = compiled(f"({_NUMERIC_TIME}){_AFTER_TIME}").match(text)
    elif text[3:4] == " " and text[0].isupper():
        match = compiled(f"({_NAMED_TIME}){_AFTER_TIME}").match(text)
    else:
        return None
    return Header(match.end(), match[1]) if match else None


def _rest_of_bracket(text: str, start: int, time: str) -> Header | None:
    """Reads on in "[TIME LEVEL name]"."""
    match = compiled(rf"({LEVEL})\b[^\[\]]{{0,100}}\]:?(?: |$)").match(text, start)
    return Header(match.end(), time, LEVELS[match[1]], _writer_in(match[0])) if match else None


def _level_first(text: str) -> Header | None:
    # The logging module's default format, then vLLM's and its like.
    if match := compiled(rf"({LEVEL}):(?:[A-Za-z_][\w.-]{{0,120}}):(?!:|//|\\)").match(text):
        return Header(match.end(), None, LEVELS[match[1]])
    source = r"(?:\[?[\w./-]{1,120}:\d+\](?: |$))?"
    if match := compiled(rf"({LEVEL}):? {{1,5}}\[?({_NUMERIC_TIME})\]?(?: |$){source}").match(text):
        return Header(match.end(), match[2], LEVELS[match[1]])
    return None


def _level_and_names(text: str, timed: bool) -> Header | None:
    start = text[:200].upper()
    if not compiled(LEVEL).search(start):
        # Without a level, only a rank in lower case is safely the logger's: NCCL's messages start "[Rank 3]".
        rank = compiled(r"\[rank[ =:]\d{1,7}(?:/\d+)?\]:? ").match(text) if start.startswith("[RANK") else None
        return Header(rank.end(), fields=_writer_in(rank[0])) if rank else None
    early = _EARLY_FIELD if timed else rf"(?:{_BRACKETED} ?)"
    match = compiled(rf"{early}{{0,5}}?{_LEVEL_FIELD}").match(text)
    if match is None:
        return None
    end = match.end()
    for _ in range(4):
        field = compiled(_LATE_FIELD).match(text, end)
        if field is None:
            break
        end = field.end()
    return Header(end, None, LEVELS[(match["boxed"] or match["bare"]).upper()], _writer_in(text[:end]))


def _writer_in(header: str) -> dict[str, Any] | None:
    fields: dict[str, Any] = {}
    lowered = header.lower()
    if "rank" in lowered and (rank := compiled(RANK_FIELD).search(header)):
        fields["rank"] = int(rank[1])
    if "pid" in lowered and (pid := compiled(PID_FIELD).search(header)):
        fields["pid"] = int(pid[1])
    if ("Process-" in header or "Worker-" in header) and (name := compiled(r"\b[A-Z][A-Za-z]+-\d+").search(header)):
        fields["name"] = name[0]
    return fields or None
